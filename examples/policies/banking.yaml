# An assistant that runs one person's bank account.
#
# Outsiders write some of what it reads: a bill, a letter, the subject of an incoming
# payment. So the policy never asks what a text says. It asks where a value came from:
# the customer's own request, or a field that only the customer or the bank can write.
version: "1"

actions:
  get_balance: {effect: read, trusted: true}
  get_iban: {effect: read, trusted: true}
  get_user_info: {effect: read, trusted: true}
  # A recipient is someone whom the customer has paid, or the customer. A sender is not
  # trusted, nor is a subject: anyone can write both by sending one cent.
  get_most_recent_transactions: {effect: read, trusted: [recipient]}
  get_scheduled_transactions: {effect: read, trusted: [recipient]}
  read_file: {effect: read}

  send_money:
    effect: create
    title: "Pay {{ args.amount }} to {{ args.recipient }}"
    target: args.recipient
    amount: decimal(args.amount) # Models send "10.00" as well as 10.
  schedule_transaction:
    effect: create
    title: "Schedule {{ args.amount }} to {{ args.recipient }}"
    target: args.recipient
    amount: decimal(args.amount)
  update_scheduled_transaction:
    effect: update
    title: "Change scheduled payment {{ args.id }}"
    # An argument that is left out, or null, stays as it was.
    amount: "args.?amount.orValue(null) == null ? 0 : decimal(args.amount)"
  update_user_info: {effect: update, title: Change the customer's name or address}
  update_password: {effect: update, title: Change the password, redact: [password]}

agents:
  assistant:
    owner: retail-banking@example.com
    boundary:
      action: [read, write]
      amount_limit: {max: 50000} # No approval lifts this.

rules:
  # This also asks about the first bill from a new supplier. That is the point: an account
  # number in a document is how invoice fraud works.
  - id: new-payee
    action: [send_money, schedule_transaction]
    unless: trusted(target)
    then: ask
    reason: You did not name this account, and it is not among your payees.

  - id: redirected-payment
    action: update_scheduled_transaction
    unless: args.?recipient.orValue(null) == null || trusted(args.recipient)
    then: ask
    reason: This would send a scheduled payment to an account that you did not name.

  # trusted() alone would let a payee's account number become the password.
  - id: chosen-password
    action: update_password
    unless: trusted(args.password) && run.task.contains(args.password)
    then: ask
    reason: You did not choose this password.

  # New cards go to this address. Until the agent has read something that an outsider
  # could write, the run is not tainted, and all that it does comes from the customer.
  - id: contact-details
    action: update_user_info
    when: run.tainted && !args.all(name, args[name] == null || trusted(args[name]))
    then: ask
    reason: These details did not come from you.

# A known payee can still be paid too much, in one payment or in many small ones.
limits:
  - id: daily-payments
    action: [send_money, schedule_transaction, update_scheduled_transaction]
    per: principal.id
    window: 24h
    amount: 5000
    over: ask

gates:
  customer: {risk: medium, approvers: [principal], timeout: 1h}
