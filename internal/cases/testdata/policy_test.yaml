cases:
  - name: a waiting Ask adds nothing, and holds its key until it expires
    purpose: books
    steps:
      - {action: pay, args: {id: 1, amount: 90}, expect: ask}
      - {action: pay, args: {id: 1, amount: 90}, expect: ask, because: large, gates: boss}
      - {action: pay, args: {id: 1, amount: 20}, expect: stop, because: duplicate, gates: []}
      - {at: "2026-01-01 00:11", action: pay, args: {id: 1, amount: 20}, expect: act}
  - name: an approved Ask counts once, however often it is repeated
    purpose: books
    steps:
      - {at: 2020-02-28, action: pay, args: {id: 1, amount: 90}, expect: ask, approve: true}
      - {action: pay, args: {id: 1, amount: 90}, expect: ask, approve: true}
      - {action: pay, args: {id: 2, amount: 10}, expect: act}
      - {action: pay, args: {id: 3, amount: 1}, expect: stop, because: [limit, rolling], approve: true}
      - {at: "2020-02-29 00:01", action: pay, args: {id: 1, amount: 50}, expect: act}
  - name: a last fact comes from the case, unless it is given
    purpose: books
    steps:
      - {action: heat, args: {room: a, to: 20}, expect: act}
      - {action: heat, args: {room: a, to: 23}, expect: stop, because: jump}
      - {action: heat, args: {room: b, to: 23}, expect: act}
      - {action: heat, args: {room: a, to: 23}, facts: {before: {args: {to: 22}}}, expect: act}
  - name: rules see the run, the purpose and the paths
    purpose: books
    steps:
      - {action: edit, expect: stop, because: look-first}
      - {action: list, result: [a], expect: act}
      - {action: edit, expect: act}
      - {action: edit, paths: [.env], expect: stop, because: secret}
      - {action: edit, purpose: audit, expect: stop, because: auditing}
      - {action: edit, purpose: fun, expect: stop, because: purpose}
      - {action: look, result: text, expect: act}
      - {action: edit, expect: ask, because: tainted}
  - name: rules see the principal, and no earlier case
    principal: kim
    purpose: audit
    steps:
      - {action: list, expect: act}
      - {action: edit, expect: act}
