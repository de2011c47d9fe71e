cases:
  - name: every name of an expression has its meaning
    agent: support
    principal: lead@example.com
    task: Write to kim@example.com.
    steps:
      - {action: look, args: {id: 7}, result: {payee: ann, note: eve}, expect: act}
      - {action: names, args: {a: 1}, expect: act}
      - {action: names, args: {a: 2}, expect: stop, because: names}
  - name: every key of a step, and every code of a reason that a policy alone can give
    agent: support
    steps:
      - {action: refund, args: {order_id: A1, amount: "640"}, facts: {vouched: true}, expect: ask, because: rule, gates: [manager], approve: true}
      - {action: refund, args: {order_id: A1, amount: 1}, expect: stop, because: duplicate}
      - {action: refund, args: {order_id: 1}, expect: stop, because: args}
      - {action: nothing, args: {}, expect: stop, because: unknown_action}
      - {action: drop, args: {}, expect: stop, because: prohibited}
      - {action: drop, args: {}, agent: watched, expect: stop, because: boundary}
      - {action: wire, args: {amount: 50001, currency: EUR}, expect: stop, because: amount_limit}
      - {action: wire, args: {amount: 1, currency: EUR}, agent: watched, expect: act}
      - {action: refund, args: {order_id: A2, amount: 1}, agent: triage, expect: stop, because: purpose}
      - {action: vent, args: {oven: a}, expect: ask, because: error, gates: [author]}
      - {action: ping, args: {}, expect: act}
      - {action: ping, args: {}, expect: stop, because: limit}
      - {action: ping, args: {}, at: "2099-01-02T00:00:00Z", expect: stop, because: expired}
