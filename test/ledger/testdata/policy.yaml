version: "1"
actions:
  pay:
    effect: update
    title: "Pay {{ args.to }}"
    target: args.to
    amount: args.amount
    currency: USD
    editable: [amount]
    permit: {ttl: 1h}
  wire: {effect: update, risk: high, title: "Wire to {{ args.to }}"}
  charge: {effect: update, redact: [card]}
  set_temp:
    effect: update
    facts:
      before: {last: set_temp}
  look: {effect: read}
  act_on: {effect: update}
  convert: {effect: update, amount: args.amount, currency: "{{ args.currency }}"}
agents:
  clerk:
    owner: ana@example.com
    boundary: {action: [read, update], delegate_to: [helper]}
  helper:
    owner: ana@example.com
    boundary: {action: [read, update]}
rules:
  - {id: large, action: pay, when: amount > 500, then: ask, reason: Over 500 needs a manager.}
  - id: jump
    action: set_temp
    when: facts.before != null && args.degrees > facts.before.args.degrees + 1000
    then: stop
    reason: Too large a step.
  - {id: looked, action: act_on, when: 'size(run.results("look")) == 0', then: stop, reason: Look first.}
  - {id: seen, action: act_on, when: 'size(run.results("look")) > 0', then: ask, reason: 'It saw {{ run.results("look")[0].result }}.'}
gates:
  manager: {risk: medium, approvers: [manager], timeout: 4h, standing: {within: 8h}}
  board: {risk: high, approvers: [manager], quorum: 2, auth: passkey, timeout: 24h}
people:
  ana@example.com: {roles: [manager]}
  bo@example.com: {roles: [manager]}
  cy@example.com: {roles: [clerk]}
