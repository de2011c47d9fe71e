package cases

import (
	"fmt"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// unpriced is the cost of a call that its upstream cannot bound.
const unpriced = "unpriced"

// Price stands in for a model's upstream: the target is the argument "model", and cost is
// a number of USD, "unpriced" or empty. It returns nil for a call that is not to a model.
func Price(p *policy.Policy, action string, args call.Args, cost string) (*decision.Price, error) {
	a, _ := p.Action(action)
	if a == nil || cost == "" && !a.Metered {
		return nil, nil
	}
	if !a.MayBeModel() {
		return nil, fmt.Errorf("only a call to a model has a cost, and %s is not declared as one; remove the cost", action)
	}
	price := &decision.Price{}
	price.Target, _ = args.Fields()["model"].(string)
	switch amount, err := call.ParseDecimal(cost); {
	case cost == "":
		price.Unpriced = "It was given no cost."
	case cost == unpriced:
		price.Unpriced = "It was given as unpriced."
	case err != nil || amount.Sign() < 0:
		return nil, fmt.Errorf("%q is not a cost; write a number of USD, such as 0.25, or %s", call.Shorten(cost, 40), unpriced)
	default:
		price.Amount = &amount
	}
	return price, nil
}
