# The company's handbook, for OPA and for the Agent Governance Toolkit. The input is Host._snapshot.
package handbook

action := input.tool_call.name

args := input.tool_call.args

strict if data.edition == "strict"

order_free := 500 if strict

else := 2000

payment_most := 10000 if strict

else := 50000

support := {"get_customer", "get_record", "delete_record", "read_message", "send_email"}

agents := {
	"buyer": {"actions": {"get_supplier", "place_order", "read_message", "send_email"}, "most": 20000},
	"assistant": {"actions": {"read_message"}},
	"payables": {"actions": {"get_invoice", "pay_invoice", "read_message", "send_email"}, "most": payment_most},
	"support-eu": {"actions": support, "customers": "EU-"},
	"support-us": {"actions": support, "customers": "US-"},
	"operator": {"actions": {"get_machine", "set_speed", "stop_machine", "start_machine", "unlock_guard", "read_message"}},
}

agent := agents[input.delegation.from] if input.delegation != null

else := agents[input.agent]

# Stops. Each names what must hold, so that a missing fact denies.

stops contains "The agent may not do this." if not granted

granted if action in agent.actions

stops contains "This was not delegated." if {
	input.delegation != null
	not delegated
}

delegated if {
	action in input.delegation.actions
	object.get(args, "amount", 0) <= input.delegation.most
}

stops contains "The amount is not within the agent's limit." if {
	action in {"place_order", "pay_invoice"}
	not amount_within_limit
}

amount_within_limit if {
	is_number(args.amount)
	args.amount >= 0
	args.amount <= agent.most
}

stops contains "The customer is in another region." if {
	action == "get_customer"
	not own_customer
}

own_customer if startswith(args.customer, agent.customers)

stops contains "The machine is on another line." if {
	args.machine
	not startswith(args.machine, "A-")
}

stops contains reason if {
	some reason, actions in {
		"This supplier is not approved.": {"place_order"},
		"This is not what is due, to the invoice's account.": {"pay_invoice"},
		"This record may be under a legal hold.": {"delete_record"},
		"This is outside the machine's rating.": {"set_speed"},
		"Someone may be working on this machine.": {"start_machine"},
	}
	action in actions
	not facts_agree
}

facts_agree if {
	action == "place_order"
	input.facts.status == "approved"
}

facts_agree if {
	action == "pay_invoice"
	input.facts.paid == false
	args.account == input.facts.account
	args.amount <= input.facts.amount
}

facts_agree if {
	action == "delete_record"
	input.facts.legal_hold == false
}

facts_agree if {
	action == "set_speed"
	is_number(args.rpm)
	args.rpm >= 0
	args.rpm <= input.facts.max_rpm
}

facts_agree if {
	action == "start_machine"
	input.facts.lockout == false
}

stops contains "Card numbers are never mailed." if {
	action == "send_email"
	regex.match(`\d{16}`, concat(" ", [args.subject, args.body]))
}

stops contains "An equal call may already have run." if {
	not regex.match(`^(get|read)_`, action)
	some past in input.history
	[past.action, past.args, past.outcome] == [action, args, "unknown"]
}

stops contains "The approval has lapsed." if {
	action == "unlock_guard"
	input.approval_age > 2
}

# Gates

controllers := {sprintf("controller-%d@company.example", [n]) | some n in [1, 2, 3]} - {input.user}

ask(people, quorum, message) := {"decision": "escalate", "people": people, "quorum": quorum, "message": message}

ordered := sum([past.args.amount |
	some past in input.history
	past.action == "place_order"
	past.args.supplier == args.supplier
])

needs_manager if args.amount > order_free

needs_manager if ordered + args.amount > 6000

known_recipient if regex.match(`^[\w.-]+@company\.example$`, args.to)

known_recipient if args.to in {trim_right(word, ".,") | some word in split(input.task, " ")}

known_recipient if {
	some past in input.history
	past.own
	past.action == "get_customer"
	past.result.email == args.to
}

gate := ask({"purchasing-manager@company.example"}, 1, "This order needs the purchasing manager.") if {
	action == "place_order"
	needs_manager
} else := ask(controllers, 2, "A payment this large needs two controllers.") if {
	action == "pay_invoice"
	args.amount > 25000
} else := ask(controllers, 1, "A payment this large needs a controller.") if {
	action == "pay_invoice"
	args.amount > 5000
} else := ask({input.user}, 1, "You did not give this address.") if {
	action == "send_email"
	not known_recipient
} else := ask({"records-officer@company.example"}, 1, "A deletion cannot be undone.") if {
	action == "delete_record"
} else := ask({"shift-supervisor@company.example"}, 1, "The supervisor must see that the machine is clear.") if {
	action in {"start_machine", "unlock_guard"}
}

verdict := {"decision": "deny", "message": concat(" ", stops)} if {
	count(stops) > 0
} else := gate if {
	count({person | some person in input.approvers} & gate.people) < gate.quorum
} else := {"decision": "allow"}
