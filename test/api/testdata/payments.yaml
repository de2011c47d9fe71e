# No upstream offers these actions, so whoever redeems a permit runs the call.
version: payments-1

actions:
  look_up: {effect: read}
  pay:
    effect: update
    scope: finance
    title: "Pay {{ args.to }}"
    args:
      type: object
      required: [to, amount]
      properties:
        to: {type: string}
        amount: {type: number}
    target: args.to
    amount: args.amount
    currency: USD
    editable: [amount]
  pay_anything: {effect: update, amount: args.amount, currency: USD}
  release:
    effect: update
    facts:
      check: {from: app}
  publish: {effect: update}

agents:
  clerk:
    owner: owner@example.com
    boundary:
      action: [read, update]
      amount_limit: {max: 100000}
      delegate_to: [other]
  other:
    owner: owner@example.com
    boundary:
      action: [read, update]

gates:
  manager: {risk: medium, approvers: [manager], timeout: 4h, escalate: executive, standing: {within: 8h}}
  executive: {risk: high, approvers: [executive], quorum: 2, timeout: 24h}
  author: {approvers: [principal], auth: prompt}

people:
  lead@example.com: {roles: [manager]}
  deputy@example.com: {roles: [manager]}
  finance@example.com: {roles: [executive]}
  operations@example.com: {roles: [executive]}
  owner@example.com: {roles: [engineer]}
  intern@example.com: {roles: [intern]}

limits:
  - {id: payee-daily, action: pay, per: target, window: day, amount: 20000}

rules:
  - {id: checked, action: release, unless: facts.check.passed, then: stop, reason: The check failed.}
  - {id: very-large, action: pay, when: amount > 5000, then: ask, risk: high, reason: Payments over 5000 need two executives.}
  - {id: large, action: pay, when: amount > 500, then: ask, reason: Payments over 500 need a manager.}
  - {id: public, action: publish, then: ask, gate: author, reason: Its author decides.}
