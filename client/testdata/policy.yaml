actions:
  pay: {effect: update, amount: args.amount, currency: USD, editable: [amount]}
  settle: {effect: update, once: {key: args.invoice}}
  retry: {effect: update, permit: {max_execution: 3}}
agents:
  clerk: {owner: lead@example.com, boundary: {action: [pay, settle, retry]}}
rules:
  - {id: large, action: pay, when: amount > 500, then: ask, reason: Payments over 500 need a manager.}
  - {id: huge, action: pay, when: amount > 10000, then: stop, reason: Too much for an agent to pay.}
gates:
  manager: {risk: medium, approvers: [manager]}
people:
  lead@example.com: {roles: [manager]}
