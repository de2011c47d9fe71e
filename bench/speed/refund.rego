# The rules of policy.yaml, for OPA. It keeps no state, so it has no once key, and the
# limit sees only this call's amount. It is asked for the verdict alone, with no reasons.
package refund

default decision := "stop"

decision := "act" if {
	covered
	not ask
}

decision := "ask" if {
	covered
	ask
}

covered if {
	input.agent == "support"
	input.action == "refund"
	is_string(input.args.order_id)
	is_number(input.args.amount)
	input.args.amount <= 100000
	input.facts.order.refundable
	input.args.amount + input.facts.order.refunded <= input.facts.order.total
}

ask if input.facts.order.fraud_score >= 0.8

ask if input.args.amount > 500

ask if input.args.amount > 5000

ask if input.args.amount > 1000
