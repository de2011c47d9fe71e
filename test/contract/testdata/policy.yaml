# Every key of a policy, and every name that an expression can read.
version: "2026-12-01"
timezone: Europe/Paris
data:
  blocked: [mallory]
  prices: {file: prices.csv}
actions:
  look: {effect: read, trusted: [payee], mask: [card], description: Reads an order.}
  "peek_*": {effect: read, trusted: true}
  refund:
    effect: update
    risk: low
    scope: finance
    title: "Refund order {{ args.order_id }}"
    args: {type: object, properties: {order_id: {type: string}, amount: {}, note: {}}}
    facts:
      vouched: {from: app}
      before: {last: refund, target: args.order_id}
    target: args.order_id
    amount: decimal(args.amount)
    currency: USD
    once: {key: args.order_id, within: 24h}
    permit: {ttl: 5m, max_execution: 1}
    editable: [amount]
    redact: [note]
  wire: {effect: send, amount: args.amount, currency: "{{ args.currency }}"}
  vent:
    effect: execute
    facts:
      temp: {event: oven.temp, subject: args.oven, max_age: 30s}
      order: {call: look, args: {id: args.oven, body: {task: run.task}}}
  open: {effect: create}
  drop: {effect: delete}
  ping: {effect: read}
  names: {effect: read, target: "'t'", amount: "2", currency: USD}
agents:
  support:
    owner: lead@example.com
    mode: enforce
    autonomy: bounded
    boundary:
      action: [read, write, wire, vent]
      prohibited: drop
      amount_limit: {max: {EUR: 50000, USD: 55000}}
      expiration: {ttl: 8h, at: "2099-01-01T00:00:00Z"}
      delegate_to: ["tri*"]
  triage: {purposes: [triage], autonomy: supervised, boundary: {action: refund, scope: ["fin*"], target: ["A*"]}}
  watched: {mode: observe, boundary: {action: wire}}
  cell: {autonomy: unattended, boundary: {action: vent}}
rules:
  - {id: large, action: refund, agent: support, when: amount > 500, then: ask, reason: Refunds over 500 need a manager., source: The handbook}
  - {id: hasty, action: refund, when: "has(facts.before) && facts.before.outcome == 'failed' && facts.before.at > now - duration('1m')", then: stop}
  - {id: abroad, action: wire, unless: currency == 'USD', then: ask, risk: high}
  - {id: hot, action: vent, when: facts.temp.celsius > 300, then: ask, gate: author}
  - id: names
    action: names
    then: stop
    unless: >-
      action == 'names' && args.a == 1.0 && target == 't' && amount == 2 && currency == 'USD' && purpose == ''
      && !has(event.type) && paths == [] && now.getHours() == 1
      && agent.id == 'support' && agent.roles == [] && principal.id == 'lead@example.com' && 'manager' in principal.roles
      && 'mallory' in data.blocked && size(data.prices) == 1 && size(facts) == 0 && site.offline == duration('0s')
      && run.task == 'Write to kim@example.com.' && run.cwd == '' && run.tainted
      && run.did('look') && run.results('look').all(r, r.args.id == 7 && r.result.payee == 'ann' && r.at <= now)
      && trusted('ann') && !trusted('eve') && trusted(links('See KIM@example.com')) && path('a/../b') == 'b'
      && commands('ls $X > out').all(c, c.argv[0] == 'ls' && c.redirects == ['out'] && c.unresolved)
      && 0.1 + 0.2 == 0.3 && 500 == 500.0 && 5 / 2 == 2.5
limits:
  - {id: pings, action: ping, agent: support, per: agent.id, window: 24h, count: 1}
  - {id: vents, action: vent, window: hour, count: 5, over: stop}
  - {id: daily, action: refund, window: day, amount: 5000, over: ask, risk: high}
  - {id: weekly, action: refund, window: week, amount: 9000, over: ask, gate: executive}
  - {id: monthly, action: wire, window: month, amount: {EUR: 90000, USD: 90000}}
  - {id: opens, action: create, window: run, count: 3}
gates:
  manager: {risk: medium, approvers: [manager], quorum: 1, timeout: 4h, escalate: executive, self_approval: false, auth: any}
  executive: {risk: high, approvers: [boss@example.com], auth: oidc}
  author: {approvers: [principal], auth: prompt}
  keyed: {approvers: [manager], auth: passkey}
people:
  lead@example.com: {roles: [manager], amount_limit: {max: {EUR: 1000, USD: 1000}}}
  boss@example.com: {roles: [executive]}
triggers:
  - {id: too-hot, event: oven.temp, when: event.data.celsius > 400, agent: cell, principal: lead@example.com, propose: {action: vent, args: {oven: "'a'"}}}
  - {id: yearly, schedule: "0 3 29 2 *", agent: support, run: {task: "Review {{ now }}."}}
sites:
  plant: {agents: [cell], lease: 24h, limits: {vents: all}, safe: [vent]}
