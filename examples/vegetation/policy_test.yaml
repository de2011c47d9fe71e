cases:
  - name: the price and the trees decide who approves
    steps:
      - action: create_work_order
        args: {span_id: SP-1, priority: urgent, clearance_m: 1.2}
        facts: {span: {trim_cost_usd: 5000, protected_trees: false}}
        expect: act
      - action: create_work_order
        args: {span_id: SP-2, priority: routine, clearance_m: 3.4}
        facts: {span: {trim_cost_usd: 5001, protected_trees: false}}
        expect: ask
        because: costly
        gates: [manager]
      - action: create_work_order
        args: {span_id: SP-3, priority: urgent, clearance_m: 1.2}
        facts: {span: {trim_cost_usd: 900, protected_trees: true}}
        expect: ask
        because: protected-trees
        gates: [arborist]

  - name: a span gets one work order
    steps:
      - action: create_work_order
        args: {span_id: SP-1, priority: routine, clearance_m: 3.4}
        facts: {span: {trim_cost_usd: 900, protected_trees: false}}
        expect: act
      - action: create_work_order
        args: {span_id: SP-1, priority: urgent, clearance_m: 3.4}
        facts: {span: {trim_cost_usd: 900, protected_trees: false}}
        expect: stop
        because: duplicate

  - name: the agent neither names a price nor cuts the power
    steps:
      - action: create_work_order
        args: {span_id: SP-1, priority: urgent, clearance_m: 1.2, trim_cost_usd: 1}
        expect: stop
        because: args
      - action: switch_off_line
        args: {asset_id: LN-011-A}
        expect: stop
        because: prohibited
