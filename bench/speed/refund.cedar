// The rules of policy.yaml, for Cedar. It has no arithmetic on decimals, so amounts are in
// cents and the fraud score in hundredths. It keeps no state, so it has no once key, and the
// limit sees only this call's amount. It has no Ask either, so those rules forbid.
permit (principal == Agent::"support", action == Action::"refund", resource)
when { context.args.amount <= 10000000 };

forbid (principal, action == Action::"refund", resource)
unless { context.order.refundable && context.args.amount + context.order.refunded <= context.order.total };

forbid (principal, action == Action::"refund", resource)
when { context.order.fraud_score >= 80 };

forbid (principal, action == Action::"refund", resource)
when { context.args.amount > 50000 };

forbid (principal, action == Action::"refund", resource)
when { context.args.amount > 500000 };

forbid (principal, action == Action::"refund", resource)
when { context.args.amount > 100000 };
