listen: 127.0.0.1:0
edge:
  centre: ${CENTRE_URL}
  key: ${CENTRE_KEY}
  token: ${SITE_TOKEN}
  every: 200ms
upstreams:
  ovens:
    type: mqtt
    url: ${BROKER_URL}
    publish:
      set_temp: {topic: ovens/set}
      shut_down: {topic: ovens/off}
    subscribe:
      oven.state: ovens/+/state
