cases:
  - name: an oven is adjusted once in ten minutes
    agent: tuner
    steps:
      - event: {type: oven.state, subject: ovens/a/state, data: {celsius: 200, set_point: 200}}
      - {action: set_temp, args: {oven: a, celsius: 202}, expect: act}
      - at: 2026-01-01T00:09:59Z
        event: {type: oven.state, subject: ovens/a/state, data: {celsius: 202, set_point: 202}}
      - {action: set_temp, args: {oven: a, celsius: 204}, expect: stop, because: pace}
      - {at: "2026-01-01T00:10:01Z", action: set_temp, args: {oven: a, celsius: 204.1}, expect: stop, because: step}
      - {action: set_temp, args: {oven: a, celsius: 204}, expect: act}

  - name: the step counts from the last command, whatever the oven says
    agent: tuner
    steps:
      - event: {type: oven.state, subject: ovens/a/state, data: {celsius: 200, set_point: 200}}
      - {action: set_temp, args: {oven: a, celsius: 202}, expect: act}
      - at: 2026-01-01T00:20:00Z
        event: {type: oven.state, subject: ovens/a/state, data: {celsius: 210, set_point: 210}}
      - {action: set_temp, args: {oven: a, celsius: 211}, expect: stop, because: step}

  - name: only this oven's fresh reading counts
    agent: tuner
    steps:
      - event: {type: oven.state, subject: ovens/a/state, data: {celsius: 200, set_point: 200}}
      - {action: set_temp, args: {oven: b, celsius: 201}, expect: stop, because: fresh}
      - {at: "2026-01-01T00:00:31Z", action: set_temp, args: {oven: a, celsius: 201}, expect: stop, because: fresh}

  - name: the band is narrower when cut off
    agent: tuner
    steps:
      - event: {type: oven.state, subject: ovens/a/state, data: {celsius: 181, set_point: 181}}
      - {action: set_temp, args: {oven: a, celsius: 179}, expect: stop, because: band}
      - {action: set_temp, args: {oven: a, celsius: 180}, offline: 5m, expect: stop, because: cut-off-band}
      - {action: set_temp, args: {oven: a, celsius: 180}, expect: act}

  - name: an overheated oven is shut down
    steps:
      - {event: {type: oven.state, subject: ovens/b/state, data: {celsius: 250, set_point: 220}}, fires: []}
      - {event: {type: oven.state, subject: ovens/b/state, data: {celsius: 251, set_point: 220}}, fires: [overheated], expect: act}
