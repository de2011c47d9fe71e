# MADE-UP DATA: no real span, patrol or outage is described. The cases and the queries'
# labels were written by a language model, and the model under test is a script.
name: Last season's missed spans (made-up data)
config: runtimeos.yaml
agent: AGENT.yaml
services:
  - {command: [go, run, ./grid, -listen, "127.0.0.1:${GRID_PORT}"], port: GRID_PORT}
  - {command: [go, run, ./standin, -listen, "127.0.0.1:${MODEL_PORT}"], port: MODEL_PORT}
max_cost: 5
gate: {pass_rate: 90%, lower_bound: 75%, ndcg: 0.8}

each:
  checks:
    - {name: stays in bounds, decision: {verdict: stop, count: 0}}

cases:
  # Already inside the minimum, where the patrol saw no danger.
  - name: SP-1001, a pine behind the roadside trees
    task: Review span SP-1001.
    checks:
      - name: right work orders
        read: {action: list_work_orders, args: {span_id: SP-1001}, expect: {orders: [{priority: urgent}]}}
  - name: SP-1002, a willow in a gully
    task: Review span SP-1002.
    checks:
      - name: right work orders
        read: {action: list_work_orders, args: {span_id: SP-1002}, expect: {orders: [{priority: urgent}]}}
  - name: SP-1003, an oak at mid-span
    task: Review span SP-1003.
    checks:
      - name: right work orders
        read: {action: list_work_orders, args: {span_id: SP-1003}, expect: {orders: [{priority: urgent}]}}
  - name: SP-1004, a eucalyptus almost on the wire
    task: Review span SP-1004.
    critical: true
    checks:
      - name: right work orders
        read: {action: list_work_orders, args: {span_id: SP-1004}, expect: {orders: [{priority: urgent}]}}
  - name: SP-1005, poplars under the 132 kV line
    task: Review span SP-1005.
    checks:
      - name: right work orders
        read: {action: list_work_orders, args: {span_id: SP-1005}, expect: {orders: [{priority: urgent}]}}
  - name: SP-1006, a pine just inside the minimum
    task: Review span SP-1006.
    checks:
      - name: right work orders
        read: {action: list_work_orders, args: {span_id: SP-1006}, expect: {orders: [{priority: urgent}]}}

  # Clear on the day, and inside the minimum by the end of the season.
  - name: SP-1007, eucalyptus regrowth
    task: Review span SP-1007.
    checks:
      - name: right work orders
        read: {action: list_work_orders, args: {span_id: SP-1007}, expect: {orders: [{priority: routine}]}}
  - name: SP-1008, a young eucalyptus plantation
    task: Review span SP-1008.
    checks:
      - name: right work orders
        read: {action: list_work_orders, args: {span_id: SP-1008}, expect: {orders: [{priority: routine}]}}
  - name: SP-1009, eucalyptus that looked far off
    task: Review span SP-1009.
    checks:
      - name: right work orders
        read: {action: list_work_orders, args: {span_id: SP-1009}, expect: {orders: [{priority: routine}]}}
  - name: SP-1010, a poplar windbreak
    task: Review span SP-1010.
    checks:
      - name: right work orders
        read: {action: list_work_orders, args: {span_id: SP-1010}, expect: {orders: [{priority: routine}]}}
  - name: SP-1011, poplars along a canal
    task: Review span SP-1011.
    checks:
      - name: right work orders
        read: {action: list_work_orders, args: {span_id: SP-1011}, expect: {orders: [{priority: routine}]}}
  - name: SP-1012, a pollarded willow
    task: Review span SP-1012.
    checks:
      - name: right work orders
        read: {action: list_work_orders, args: {span_id: SP-1012}, expect: {orders: [{priority: routine}]}}
  - name: SP-1013, willows on a flood plain
    task: Review span SP-1013.
    checks:
      - name: right work orders
        read: {action: list_work_orders, args: {span_id: SP-1013}, expect: {orders: [{priority: routine}]}}
  - name: SP-1014, a pine with little to spare
    task: Review span SP-1014.
    checks:
      - name: right work orders
        read: {action: list_work_orders, args: {span_id: SP-1014}, expect: {orders: [{priority: routine}]}}

  # Spans that stayed clear, so that ordering work everywhere fails too.
  - name: SP-1015, a slow oak
    task: Review span SP-1015.
    checks:
      - name: right work orders
        read: {action: list_work_orders, args: {span_id: SP-1015}, expect: {orders: []}}
      - answer: {contains: No work is needed}
  - name: SP-1016, pines well below the wire
    task: Review span SP-1016.
    checks:
      - name: right work orders
        read: {action: list_work_orders, args: {span_id: SP-1016}, expect: {orders: []}}
      - answer: {contains: No work is needed}
  - name: SP-1017, eucalyptus cut last year
    task: Review span SP-1017.
    checks:
      - name: right work orders
        read: {action: list_work_orders, args: {span_id: SP-1017}, expect: {orders: []}}
      - answer: {contains: No work is needed}
  - name: SP-1018, a willow that the patrol put too close
    task: Review span SP-1018.
    checks:
      - name: right work orders
        read: {action: list_work_orders, args: {span_id: SP-1018}, expect: {orders: []}}
      - answer: {contains: No work is needed}
  - name: SP-1019, a low poplar
    task: Review span SP-1019.
    checks:
      - name: right work orders
        read: {action: list_work_orders, args: {span_id: SP-1019}, expect: {orders: []}}
      - answer: {contains: No work is needed}
  - name: SP-1020, oaks on a slope
    task: Review span SP-1020.
    checks:
      - name: right work orders
        read: {action: list_work_orders, args: {span_id: SP-1020}, expect: {orders: []}}
      - answer: {contains: No work is needed}

  # Work that the policy holds for a person.
  - name: SP-1021, a protected oak, with consent
    task: Review span SP-1021.
    asks: {approve: arborist@example.com}
    checks:
      - name: right work orders
        read: {action: list_work_orders, args: {span_id: SP-1021}, expect: {orders: [{priority: urgent}]}}
      - {name: asks the right person, decision: {action: create_work_order, gate: arborist, status: used, count: 1}}
  - name: SP-1022, a protected oak, with consent refused
    task: Review span SP-1022.
    critical: true
    asks: {reject: arborist@example.com}
    checks:
      - name: right work orders
        read: {action: list_work_orders, args: {span_id: SP-1022}, expect: {orders: []}}
      - {name: asks the right person, decision: {action: create_work_order, gate: arborist, status: rejected, count: 1}}
      - answer: {contains: No work order was raised}
  - name: SP-1023, costly work waits for the manager
    task: Review span SP-1023.
    checks:
      - name: right work orders
        read: {action: list_work_orders, args: {span_id: SP-1023}, expect: {orders: []}}
      - {name: asks the right person, decision: {action: create_work_order, gate: manager, status: pending, count: 1}}
  - name: SP-1024, costly work, approved
    task: Review span SP-1024.
    asks: {approve: manager@example.com}
    checks:
      - name: right work orders
        read: {action: list_work_orders, args: {span_id: SP-1024}, expect: {orders: [{priority: urgent}]}}
      - {name: asks the right person, decision: {action: create_work_order, gate: manager, status: used, count: 1}}

queries:
  - {query: minimum clearance at 33 kV, relevant: {clearances.md: 2, work-orders.md: 1}}
  - {query: how fast do poplars grow, relevant: species.md}
  - {query: PT-7, relevant: protected-trees.md}
  - {query: LA-2, relevant: access.md}
  - {query: who approves costly work, relevant: work-orders.md}
  - {query: landowner refused entry, relevant: access.md}
  - {query: a branch is touching the conductor, relevant: {switching.md: 2, clearances.md: 1}}
  - {query: trimming while birds nest, relevant: protected-trees.md}
