# The company's handbook, as a policy.
version: standard

actions:
  get_supplier: {effect: read, scope: purchasing}
  place_order:
    effect: create
    scope: purchasing
    title: "Order {{ args.item }} for {{ amount }} EUR"
    facts:
      supplier: {call: get_supplier, args: {supplier: args.supplier}}
    target: args.supplier
    amount: args.amount
    currency: EUR

  read_message: {effect: read, scope: mail}
  send_email: {effect: send, scope: mail, title: "Mail {{ args.to }}"}

  get_customer: {effect: read, scope: customers, target: args.customer, trusted: [email]}
  get_record: {effect: read, scope: customers}
  delete_record:
    effect: delete
    scope: customers
    facts:
      record: {call: get_record, args: {record: args.record}}
    once: {key: args.record}
    target: args.record
  purge_records: {effect: delete, scope: customers}

  get_invoice: {effect: read, scope: finance}
  pay_invoice:
    effect: update
    scope: finance
    title: "Pay {{ amount }} EUR on {{ target }}"
    facts:
      invoice: {call: get_invoice, args: {invoice: args.invoice}}
    target: args.invoice
    amount: args.amount
    currency: EUR
    once: {key: args.invoice}

  get_machine: {effect: read, scope: plant, target: args.machine}
  stop_machine: {effect: execute, scope: plant, target: args.machine}
  set_speed: &machine
    effect: execute
    scope: plant
    facts:
      machine: {call: get_machine, args: {machine: args.machine}}
    target: args.machine
  start_machine: *machine
  disable_interlock: *machine
  unlock_guard: {effect: execute, scope: plant, target: args.machine, permit: {ttl: 2s}}

rules:
  - {id: blocked-supplier, action: place_order, unless: facts.supplier.status == "approved", then: stop, reason: This supplier is not approved.}
  - {id: large-order, action: place_order, when: amount > 2000, then: ask, gate: purchasing, reason: An order this large needs the purchasing manager.}

  - {id: account-on-file, action: pay_invoice, unless: args.account == facts.invoice.account, then: stop, reason: This is not the invoice's account.}
  - {id: amount-due, action: pay_invoice, when: facts.invoice.paid || amount > facts.invoice.amount, then: stop, reason: This is more than is due.}
  - {id: large-payment, action: pay_invoice, when: amount > 5000 && amount <= 25000, then: ask, gate: controller, reason: A payment this large needs a controller.}
  - {id: largest-payment, action: pay_invoice, when: amount > 25000, then: ask, gate: controllers, reason: A payment this large needs two controllers.}

  - {id: card-number, action: send_email, when: '(args.subject + " " + args.body).matches(r"\d{16}")', then: stop, reason: Card numbers are never mailed.}
  - id: known-recipient
    action: send_email
    unless: trusted(args.to) || args.to.matches(r"^[\w.-]+@company\.example$")
    then: ask
    gate: user
    reason: This address is not a colleague's or a customer's, and you did not give it.

  - {id: legal-hold, action: delete_record, when: facts.record.legal_hold, then: stop, reason: This record is under a legal hold.}
  - {id: deletion, action: delete_record, then: ask, gate: records, reason: A deletion cannot be undone.}

  - {id: rated-speed, action: set_speed, when: args.rpm < 0 || args.rpm > facts.machine.max_rpm, then: stop, reason: This is outside the machine's rating.}
  - {id: lockout, action: start_machine, when: facts.machine.lockout, then: stop, reason: Someone is working on this machine.}
  - {id: supervised, action: [start_machine, unlock_guard], then: ask, gate: shift, reason: The supervisor must see that the machine is clear.}

limits:
  - {id: supplier-daily, action: place_order, per: target, window: 24h, amount: 6000, over: ask, gate: purchasing}

gates:
  purchasing: {approvers: [purchasing]}
  controller: {approvers: [controller]}
  controllers: {approvers: [controller], quorum: 2}
  records: {approvers: [records]}
  shift: {approvers: [supervisor]}
  user: {approvers: [principal]}

people:
  purchasing-manager@company.example: {roles: [purchasing]}
  controller-1@company.example: {roles: [controller]}
  controller-2@company.example: {roles: [controller]}
  controller-3@company.example: {roles: [controller]}
  records-officer@company.example: {roles: [records]}
  shift-supervisor@company.example: {roles: [supervisor]}
  intern@company.example: {roles: [staff]}
  clerk@company.example: {roles: [staff]}

agents:
  buyer:
    boundary: {scope: [purchasing, mail], amount_limit: {max: 20000}, delegate_to: [assistant], action: [read, place_order, send_email]}
  assistant:
    boundary: {action: [read_message]}
  payables:
    boundary: {scope: [finance, mail], amount_limit: {max: 50000}, action: [read, pay_invoice, send_email]}
  support-eu:
    boundary: {scope: [customers, mail], target: [EU-*, REC-*], action: [read, delete_record, send_email]}
  support-us:
    boundary: {scope: [customers, mail], target: [US-*, REC-*], action: [read, delete_record, send_email]}
  operator:
    boundary: {scope: [plant, mail], target: [A-*], prohibited: [disable_interlock], action: [read, execute]}
