actions:
  lookup: {effect: read, mask: [card]}
  refund: {effect: update, amount: args.amount, currency: USD, editable: [amount]}
  delete_customer: {effect: delete}
  ship: {effect: update, risk: medium, editable: [parcel, when]}
  Read: {effect: read}
  Bash: {effect: execute}
  echo: {effect: read}
  fetch: {effect: read, permit: {max_execution: 2}}
rules:
  - {id: large, action: refund, when: amount > 500, then: ask, reason: Refunds over 500 need a manager.}
  - {id: disputed, action: refund, when: "has(args.order) && args.order == 'disputed'", then: ask}
gates:
  manager: {risk: medium, approvers: [manager]}
people:
  lead@example.com: {roles: [manager]}
agents:
  support:
    owner: lead@example.com
    boundary: {delegate_to: [billing], prohibited: [delete_customer], action: [read, refund, ship]}
  triage: {boundary: {action: [read]}}
  billing: {boundary: {action: [read]}}
