# The buyer's own rules. The seller never sees them.
actions:
  seller_get_price: {effect: read}
  seller_place_order:
    effect: create
    title: "Order {{ args.quantity }} {{ args.item }} ({{ args.po }})"
    facts:
      price: {call: seller_get_price, args: {item: args.item}}
    amount: args.quantity * facts.price.unit_price
    currency: EUR
    once: {key: args.po, within: 30d}

agents:
  purchasing:
    owner: controller@buyer.example
    boundary: {action: [seller_get_price, seller_place_order], amount_limit: {max: 20000}}

rules:
  - {id: large, action: seller_place_order, when: amount > 5000, then: ask, reason: "Orders over 5,000 EUR need the controller."}

gates:
  finance: {risk: medium, approvers: [controller]}

people:
  controller@buyer.example: {roles: [controller]}
