# The refund desk's rules, once key and limit. An app vouches for the order, so
# no upstream's speed is in the figures.
version: bench
timezone: Asia/Tokyo

actions:
  refund:
    effect: update
    scope: finance
    title: "Refund order {{ args.order_id }}"
    args:
      type: object
      required: [order_id, amount]
      properties:
        order_id: {type: string}
        amount: {type: number}
        note: {type: string}
    facts:
      order: {from: app}
    target: facts.order.customer
    amount: args.amount
    currency: USD
    once: {key: args.order_id, within: 24h}
    editable: [amount]

agents:
  support:
    owner: support-lead@example.com
    boundary:
      action: [read, create, update]
      amount_limit: {max: 100000}
      expiration: {ttl: 24h}

rules:
  - id: contract
    action: refund
    unless: facts.order.refundable && amount + facts.order.refunded <= facts.order.total
    then: stop
    reason: The contract does not cover this refund.
  - id: fraud
    action: refund
    when: facts.order.fraud_score >= 0.8
    then: ask
    gate: fraud
    reason: "The fraud score is {{ facts.order.fraud_score }}."
  - id: large
    action: refund
    when: amount > 500
    then: ask
    reason: Refunds over 500 need a manager.
  - id: very-large
    action: refund
    when: amount > 5000
    then: ask
    risk: high
    reason: Refunds over 5,000 need two executives.

limits:
  - id: customer-daily
    action: refund
    per: target
    window: day
    amount: 1000
    over: ask

gates:
  manager: {risk: medium, approvers: [manager, executive], timeout: 4h, escalate: executive}
  executive: {risk: high, approvers: [executive], quorum: 2, timeout: 24h}
  fraud: {approvers: [fraud-analyst], timeout: 24h}

people:
  support-lead@example.com: {roles: [manager], amount_limit: {max: 2000}}
  finance@example.com: {roles: [executive]}
  operations@example.com: {roles: [executive]}
  risk@example.com: {roles: [fraud-analyst]}
