# An agent tunes the ovens of one plant. The plant is a site, so it goes on when cut off.
version: "1"

actions:
  set_temp:
    effect: update
    title: "Set oven {{ target }} to {{ args.celsius }} °C"
    args:
      type: object
      required: [oven, celsius]
      additionalProperties: false
      properties:
        oven: {enum: [a, b, c, d]}
        celsius: {type: number}
    target: args.oven
    facts:
      oven: {event: oven.state, subject: "'ovens/' + args.oven + '/state'", max_age: 30s}
      last: {last: set_temp, target: args.oven}
    permit: {ttl: 10s}
  shut_down:
    effect: update
    title: "Shut oven {{ target }} down"
    target: args.oven

rules:
  - id: fresh
    action: set_temp
    unless: has(facts.oven)
    then: stop
    reason: There is no reading of this oven from the last 30 seconds.
  - id: band
    action: set_temp
    unless: args.celsius >= 180 && args.celsius <= 220
    then: stop
    reason: The set-point stays from 180 to 220 °C.
  - id: cut-off-band
    action: set_temp
    when: site.offline > duration("0s") && (args.celsius < 190 || args.celsius > 210)
    then: stop
    reason: While the plant is cut off, the set-point stays from 190 to 210 °C.
  # A command may not have arrived, and a reading may lag, so the step is held to both.
  # After an hour the oven's word is enough, since a person may have turned its dial.
  - id: step
    action: set_temp
    when: >-
      has(facts.oven) && abs(args.celsius - facts.oven.set_point) > 2 ||
      facts.last != null && now - timestamp(facts.last.at) < duration("1h") &&
      abs(args.celsius - facts.last.args.celsius) > 2
    then: stop
    reason: The set-point moves by at most two degrees from the last one.

limits:
  - {id: pace, action: set_temp, per: target, window: 10m, count: 1}
  - {id: shut-downs, action: shut_down, per: target, window: 1m, count: 3}

triggers:
  - id: overheated
    event: oven.state
    when: event.data.celsius > 250
    agent: guard
    propose: {action: shut_down, args: {oven: "event.subject.split('/')[1]"}}

sites:
  plant:
    agents: [tuner, guard]
    lease: 24h
    limits: {pace: all, shut-downs: all}
    safe: [shut_down]

agents:
  tuner: {boundary: {action: [set_temp]}}
  guard: {boundary: {action: [shut_down]}}
