# A made-up utility, with made-up people.
version: "1"

actions:
  llm: {effect: send}
  "documents/*": {effect: read}
  get_span: {effect: read}
  get_asset: {effect: read}
  get_photo: {effect: read}
  list_work_orders: {effect: read}
  create_work_order:
    effect: create
    title: "Trim the trees under {{ args.span_id }} ({{ args.priority }})"
    args:
      type: object
      required: [span_id, priority, clearance_m]
      additionalProperties: false
      properties:
        span_id: {type: string}
        priority: {enum: [routine, urgent]}
        clearance_m: {type: number, minimum: 0}
    facts:
      span: {call: get_span, args: {span_id: args.span_id}}
    target: args.span_id
    # The price comes from the asset system, and never from the agent.
    amount: facts.span.trim_cost_usd
    currency: USD
    once: {key: args.span_id, within: 90d}
    editable: [priority]
  switch_off_line: {effect: execute, target: args.asset_id}

rules:
  - id: protected-trees
    action: create_work_order
    when: facts.span.protected_trees
    then: ask
    gate: arborist
    reason: Protected trees are cut only with the arborist's consent.
    source: documents/protected-trees.md
  - id: costly
    action: create_work_order
    when: amount > 5000
    then: ask
    reason: Work over 5,000 USD needs the vegetation manager.
    source: documents/work-orders.md

limits:
  - {id: daily-work, action: create_work_order, window: day, amount: 60000, over: ask}
  - {id: model-per-run, action: llm, window: run, amount: 2}

gates:
  manager: {risk: medium, approvers: [manager], timeout: 24h}
  arborist: {approvers: [arborist], timeout: 3d}

people:
  manager@example.com: {roles: [manager]}
  arborist@example.com: {roles: [arborist]}

agents:
  vegetation:
    owner: manager@example.com
    boundary:
      prohibited: [switch_off_line]
      action: [read, llm, create_work_order]
