# In this folder: docker compose up
name: runtimeos

services:
  runtimeos:
    build: {context: .., dockerfile: deploy/Dockerfile}
    # Set `tls` and `url`, or put a proxy in front, before you publish beyond loopback.
    ports: ["127.0.0.1:7400:7400"]
    volumes:
      - ./config:/etc/runtimeos:ro
      # Two volumes, so that restoring the store never rolls back the keys.
      - data:/var/lib/runtimeos/data
      - keys:/var/lib/runtimeos/keys
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    # The drain, then the longest upstream timeout and 15 s.
    stop_grace_period: 11m

volumes:
  data:
  keys:
