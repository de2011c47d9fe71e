# The refund desk for calls through the gateway. It has no facts, since fetching one
# would be a second call to the upstream, which the other gateways do not make.
version: bench
timezone: Asia/Tokyo

actions:
  refund:
    effect: update
    scope: finance
    title: "Refund order {{ args.order_id }}"
    target: args.customer
    amount: args.amount
    currency: USD
    once: {key: args.order_id, within: 24h}

agents:
  support:
    owner: support-lead@example.com
    boundary:
      action: [read, create, update]
      amount_limit: {max: 100000}

rules:
  - {id: large, action: refund, when: amount > 500, then: ask}
  - {id: very-large, action: refund, when: amount > 5000, then: ask, risk: high}

limits:
  - {id: customer-daily, action: refund, per: target, window: day, amount: 1000, over: ask}

gates:
  manager: {risk: medium, approvers: [manager]}
  executive: {risk: high, approvers: [executive]}

people:
  support-lead@example.com: {roles: [manager]}
  finance@example.com: {roles: [executive]}
