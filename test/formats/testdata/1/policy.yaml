version: "1"
actions:
  get_order: {effect: read}
  refund:
    effect: update
    title: "Refund order {{ args.order_id }}"
    facts:
      order: {call: get_order, args: {order_id: args.order_id}}
    target: facts.order.customer
    amount: args.amount
    currency: USD
    once: {key: args.order_id, within: 24h}
  pay: {effect: update, target: args.to, amount: args.amount, currency: USD}
  charge: {effect: update, redact: [card]}
agents:
  clerk:
    owner: ana@example.com
    boundary: {action: [read, update], delegate_to: [helper]}
  helper:
    owner: ana@example.com
    boundary: {action: [read]}
rules:
  - {id: large, action: refund, when: amount > 500, then: ask, gate: signed, reason: Refunds over 500 need a signature.}
  - {id: costly, action: pay, when: amount > 100, then: ask, reason: Over 100 needs a manager.}
gates:
  manager: {risk: medium, approvers: [ana@example.com], timeout: 1h, escalate: board, standing: {within: 8h}}
  board: {approvers: [bo@example.com], timeout: 1h}
  signed: {approvers: [ana@example.com], auth: passkey, timeout: 1h}
people:
  ana@example.com: {roles: [manager]}
  bo@example.com: {roles: [manager]}
limits:
  - {id: daily, action: pay, per: target, window: 30d, amount: 5000}
