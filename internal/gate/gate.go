// Package gate says who may vote on an Ask, counts the votes, and times the
// gates out. It is pure: the policy, the votes and the time are passed in.
package gate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// Call is what the gates need to know of an Ask.
type Call struct {
	Principal string        `json:"principal,omitempty"`
	Amount    *call.Decimal `json:"amount,omitempty"`
	Currency  string        `json:"currency,omitempty"`
	Gates     []Open        `json:"gates"`
}

// Open is a gate that an Ask must pass.
type Open struct {
	Name string `json:"name"`
	// EscalatedFrom is the gate that timed out and that this one took over from.
	EscalatedFrom string    `json:"escalated_from,omitempty"`
	Expires       time.Time `json:"expires"`
}

// principal is the approver that stands for the person whom the agent acts for.
const principal = "principal"

// Named reports whether one of the call's gates names the person, who may then
// see the call.
func Named(p *policy.Policy, c Call, person string) bool {
	return slices.ContainsFunc(c.Gates, func(o Open) bool { return names(p, p.Gates[o.Name], c, person) })
}

// MayVote returns nil if the person may cast this vote at one of the call's
// gates. Otherwise the error tells that person why not.
func MayVote(p *policy.Policy, c Call, person string, approve bool) error {
	var why error
	for _, o := range c.Gates {
		g := p.Gates[o.Name]
		if !names(p, g, c, person) {
			continue
		}
		err := refusal(p, g, c, person, approve)
		if err == nil {
			return nil
		}
		if why == nil {
			why = err
		}
	}
	if why != nil {
		return why
	}
	return notNamed(p, c, person)
}

// names reports whether g, which may be nil, lists the person as an approver.
// Only someone in people is matched by id, so an id spelt like a role gains nothing.
func names(p *policy.Policy, g *policy.Gate, c Call, person string) bool {
	if g == nil || person == "" {
		return false
	}
	known := p.People[person]
	return slices.ContainsFunc(g.Approvers, func(approver string) bool {
		if approver == principal {
			return person == c.Principal
		}
		return known != nil && (approver == person || slices.Contains(known.Roles, approver))
	})
}

// refusal returns why a person whom g names still cannot cast this vote there.
func refusal(p *policy.Policy, g *policy.Gate, c Call, person string, approve bool) error {
	if g.Auth == "oidc" || g.Auth == "passkey" {
		return fmt.Errorf("the gate %q has auth: %s, so it accepts no vote made with an issued token", g.Name, g.Auth)
	}
	if !approve {
		return nil
	}
	// Letter case is ignored, so that another spelling of an address is no way round.
	if strings.EqualFold(person, c.Principal) && !g.SelfApproval && !slices.Contains(g.Approvers, principal) {
		return errors.New("this call was made on your behalf, so someone else must approve it; you may reject it")
	}
	known := p.People[person]
	if known == nil || known.AmountLimit == nil || c.Amount == nil {
		return nil
	}
	most, listed := known.AmountLimit.For(c.Currency)
	switch {
	case !listed:
		return fmt.Errorf("your amount limit does not list the currency %q, so someone else must approve this call; you may reject it",
			call.Shorten(c.Currency, 40))
	case c.Amount.Cmp(most) > 0:
		return fmt.Errorf("you may approve at most %s and this call is for %s, so someone else must approve it; you may reject it",
			money(most, c.Currency), money(*c.Amount, c.Currency))
	}
	return nil
}

func notNamed(p *policy.Policy, c Call, person string) error {
	var approvers []string
	for _, o := range c.Gates {
		if g := p.Gates[o.Name]; g != nil {
			approvers = append(approvers, g.Approvers...)
		}
	}
	if len(approvers) == 0 {
		return errors.New("nobody can vote on this call, because its gates are no longer in the policy")
	}
	slices.Sort(approvers)
	return fmt.Errorf("%q is not an approver of this call; its approvers are: %s",
		person, strings.Join(slices.Compact(approvers), ", "))
}

func money(amount call.Decimal, currency string) string {
	return strings.TrimSpace(amount.String() + " " + currency)
}
