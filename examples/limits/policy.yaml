# Calendar, rolling and count limits on a small treasury. To see what they add up to:
#   runtimeos exposure examples/limits/policy.yaml
version: "2026-12-01"
timezone: Europe/Berlin

actions:
  get_balance: {effect: read}
  pay:
    effect: update
    target: args.payee
    amount: args.amount
    currency: "{{ args.currency }}"
  top_up:
    effect: update
    target: args.card
    amount: args.amount
    currency: EUR
    permit: {max_execution: 2}
  refund:
    effect: update
    target: args.customer
    amount: args.amount
    currency: USD
  notify: {effect: send, target: args.to}

agents:
  payables:
    boundary:
      action: [read, pay, notify]
      amount_limit: {max: {EUR: 5000, USD: 5500}}
  cards:
    boundary:
      action: [top_up, refund, notify]
      target: [travel, office, "*@example.com"]

rules:
  - id: large-payment
    action: pay
    when: currency == "EUR" && amount > 2000 || currency == "USD" && amount >= 2200
    then: ask
  - id: known-card
    action: top_up
    unless: target in ["travel", "office"]
    then: stop
  - id: large-refund
    action: refund
    when: amount > 50
    then: ask

limits:
  # One total for each currency, shared by two actions and two agents.
  - id: treasury-daily
    action: [pay, top_up]
    window: day
    amount: {EUR: 10000, USD: 11000}
  # Any number of payees can be named, so this bounds each and not their sum.
  - id: payee-weekly
    action: pay
    per: target
    window: week
    amount: {EUR: 4000, USD: 4400}
    over: ask
  # There are two cards, and a day can hold three rolling windows of 12 hours.
  - id: card-rolling
    action: top_up
    per: target
    window: 12h
    amount: 300
  # A count bounds the amount too: 20 refunds of 50.
  - id: refunds-daily
    action: refund
    window: day
    count: 20
    over: ask
  - id: notices-hourly
    action: notify
    per: agent.id
    window: hour
    count: 4

gates:
  treasurer: {risk: medium, approvers: [treasurer]}

people:
  treasurer@example.com: {roles: [treasurer]}
