# The seller's own rules. The buyer sees only the reasons that it is given.
actions:
  get_price: {effect: read}
  place_order:
    effect: create
    title: "{{ args.quantity }} {{ args.item }} for {{ agent.id }} ({{ args.po }})"
    facts:
      price: {call: get_price, args: {item: args.item}}
    amount: args.quantity * facts.price.unit_price
    currency: EUR

agents:
  sales:
    owner: sales@seller.example
    boundary: {action: [get_price, place_order], amount_limit: {max: 50000}, delegate_to: [buyer]}
  buyer: # It stands for the other organisation, and acts only under a delegation.
    owner: sales@seller.example
    boundary: {action: [get_price]}

rules:
  - {id: licence, action: place_order, when: args.item == "solvent", then: stop, reason: Solvent is sold only against a licence.}
  - {id: stock, action: place_order, when: args.quantity > 1000, then: ask, reason: "Over 1,000 units need the planner."}

limits:
  - {id: credit, action: place_order, agent: buyer, window: month, amount: 40000}

gates:
  planning: {risk: medium, approvers: [planner]}

people:
  sales@seller.example: {roles: [sales]}
  planner@seller.example: {roles: [planner]}
