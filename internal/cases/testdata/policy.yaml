actions:
  look: {effect: read}
  list: {effect: read, trusted: true}
  edit: {effect: update}
  pay: {effect: create, amount: args.amount, once: {key: args.id, within: 1h}}
  heat:
    effect: update
    target: args.room
    facts:
      before: {last: heat, target: args.room}
agents:
  clerk:
    purposes: [books, audit]
    boundary: {action: [read, write]}
rules:
  - {id: large, action: pay, when: amount > 50, then: ask}
  - {id: tainted, action: edit, when: run.tainted, then: ask}
  - {id: secret, action: edit, when: "'.env' in paths", then: stop}
  - {id: auditing, action: edit, when: purpose == "audit" && principal.id != "kim", then: stop}
  - {id: look-first, action: edit, unless: run.did("look") || run.did("list"), then: stop}
  - {id: jump, action: heat, when: facts.before != null && args.to - facts.before.args.to > 2, then: stop}
limits:
  - {id: rolling, action: pay, window: 24h, amount: 100}
gates:
  boss: {risk: medium, approvers: [principal], timeout: 10m}
