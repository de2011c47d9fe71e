// Package gate says who may vote on an Ask, counts the votes, and times the
// gates out. It is pure: the policy, the votes and the time are passed in.
package gate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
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
	// Voters says how each person votes. One who is missing votes for themselves,
	// with an issued token.
	Voters map[string]Voter `json:"-"`
}

// Voter is the capacity in which a person votes. It is recorded with the vote.
type Voter struct {
	// For is the person whose deputy they are, and whose roles and limit they then have.
	For string `json:"for,omitempty"`
	// Roles are those from the identity provider, beside those in the policy.
	Roles []string `json:"roles,omitempty"`
	// Auth is how they signed in: oidc, link, slack, or "" for an issued token.
	Auth string `json:"auth,omitempty"`
	// Passkey says that the vote is signed with an enrolled key.
	Passkey bool `json:"passkey,omitempty"`
	// Standing names the standing approval that votes in their place.
	Standing string `json:"standing,omitempty"`
}

// With returns the call with one more voter.
func (c Call) With(person string, v Voter) Call {
	voters := map[string]Voter{}
	maps.Copy(voters, c.Voters)
	voters[person], c.Voters = v, voters
	return c
}

// Seat returns the person whose place a voter takes: their own, unless as a deputy.
func (c Call) Seat(person string) string { return cmp.Or(c.Voters[person].For, person) }

// Approvers returns, sorted, the people in the policy whom the call's gates name,
// and its principal if they do.
func Approvers(p *policy.Policy, c Call) []string {
	c.Voters = nil
	people := append(slices.Collect(maps.Keys(p.People)), c.Principal)
	people = slices.DeleteFunc(people, func(person string) bool { return !Named(p, c, person) })
	slices.Sort(people)
	return slices.Compact(people)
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
	claimed, person := c.Voters[person].Roles, c.Seat(person)
	known := p.People[person]
	return slices.ContainsFunc(g.Approvers, func(approver string) bool {
		if approver == principal {
			return person == c.Principal
		}
		if p.People[approver] == nil && slices.Contains(claimed, approver) {
			return true
		}
		return known != nil && (approver == person || slices.Contains(known.Roles, approver))
	})
}

// refusal returns why a person whom g names still cannot cast this vote there.
func refusal(p *policy.Policy, g *policy.Gate, c Call, person string, approve bool) error {
	switch v := c.Voters[person]; {
	case g.Auth == "oidc" && v.Auth != "oidc":
		return fmt.Errorf("the gate %q has auth: oidc, so sign in through your identity provider to vote", g.Name)
	case g.Auth == "passkey" && !v.Passkey:
		return fmt.Errorf("the gate %q has auth: passkey, so vote in the console, with a passkey that you have enrolled", g.Name)
	case v.Auth == Prompt && g.Auth != Prompt:
		return fmt.Errorf("the gate %q does not have auth: prompt, so it cannot be answered in an agent's prompt", g.Name)
	case v.Standing != "" && g.Standing == nil:
		return fmt.Errorf("the gate %q takes no standing approval", g.Name)
	case !approve:
		return nil
	}
	// Letter case is ignored, so that another spelling of an address is no way round.
	involved := strings.EqualFold(person, c.Principal) || strings.EqualFold(c.Seat(person), c.Principal)
	if involved && !g.SelfApproval && !slices.Contains(g.Approvers, principal) {
		return errors.New("this call was made on your behalf, so someone else must approve it; you may reject it")
	}
	known := p.People[c.Seat(person)]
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
	// Only an address, since someone whose id is spelt like a role was never meant.
	if p.People[person] == nil && slices.Contains(approvers, person) && strings.Contains(person, "@") {
		return fmt.Errorf("a gate names %q, who is not under people in the policy; add them there", person)
	}
	slices.Sort(approvers)
	return fmt.Errorf("%q is not an approver of this call; its approvers are: %s",
		person, strings.Join(slices.Compact(approvers), ", "))
}

func money(amount call.Decimal, currency string) string {
	return strings.TrimSpace(amount.String() + " " + currency)
}
