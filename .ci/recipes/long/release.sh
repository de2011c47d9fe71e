# shellcheck shell=bash
# GoReleaser builds the archives and Syft their bills of materials. Compose and
# systemd-analyze only read the files in deploy/.
conda release goreleaser=2.11.2 syft=1.44.0 docker-compose=5.5.1
debian systemd
