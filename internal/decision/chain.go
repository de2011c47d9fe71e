package decision

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/policy"
)

const maxLinks = 8

// Agents returns the signal's agent, and then every other agent in its chain.
func Agents(sig Signal) []string {
	agents := []string{sig.Agent}
	add := func(name string) {
		if !slices.Contains(agents, name) {
			agents = append(agents, name)
		}
	}
	for _, link := range sig.Chain {
		if !link.ByPerson {
			add(link.From)
		}
		add(link.To)
	}
	return agents
}

// rootAgent returns the agent whose own boundary grants the call: the first in
// the chain. A person has no boundary, so under one it is their delegate.
func (s *Signal) rootAgent() string {
	switch {
	case len(s.Chain) == 0:
		return s.Agent
	case s.Chain[0].ByPerson:
		return s.Chain[0].To
	}
	return s.Chain[0].From
}

// checkLink checks that a link joins its neighbours, and that it could still be
// made today: the root agent and the link above must both allow its holder.
func (d *Draft) checkLink(i int) {
	f, chain := &d.byName, d.sig.Chain
	link := &chain[i]
	holder := d.sig.Agent
	if i+1 < len(chain) {
		holder = chain[i+1].From
	}
	if link.To != holder || link.ByPerson && i > 0 {
		f.stop(CodeBoundary, "", say("The chain of delegations is broken at %s.", quote(link.ID)))
	}
	if i > 0 && !chain[i-1].Boundary.DelegateTo.Match(link.To) {
		f.stop(CodeBoundary, "", say("The delegation %s may not be handed on to %s: its delegate_to does not allow that.", quote(chain[i-1].ID), quote(link.To)))
	}
	check := Check{Kind: KindDelegation, Name: link.ID}
	switch root, person := d.p.Agents[d.sig.rootAgent()], d.p.People[link.From]; {
	case link.ByPerson && person == nil:
		f.stop(CodeBoundary, "", say("The person %s may not delegate, not being among the policy's people.", quote(link.From)))
	case link.ByPerson:
		check.Pos = person.Pos
		d.authority = append(d.authority, authority{Boundary: &policy.Boundary{AmountLimit: person.AmountLimit}, kind: "person", name: link.From, pos: person.Pos})
	case root != nil:
		check.Pos = root.Boundary.Pos
		if !root.Boundary.DelegateTo.Match(link.To) {
			f.stop(CodeBoundary, "", say("The agent %s may not delegate to %s: its delegate_to does not allow that.", quote(root.Name), quote(link.To)))
		}
	}
	f.close(check)
}

// Exceeds returns nil if the chain's last link hands on only part of what its
// maker holds, and otherwise says what is wrong, to that maker. It catches a
// mistake early; each call is still checked against the whole chain.
func Exceeds(p *policy.Policy, chain []Link) error {
	if len(chain) == 0 || len(chain) > maxLinks {
		return fmt.Errorf("a chain has 1 to %d delegations, and this one would have %d", maxLinks, len(chain))
	}
	link, above := &chain[len(chain)-1], chain[:len(chain)-1]
	maker := Signal{Agent: link.From, Chain: above, Purpose: link.Purpose}
	if link.ByPerson {
		maker.Agent = link.To
	} else if slices.Contains(Agents(maker), link.To) {
		return fmt.Errorf("the agent %s is already in this chain; delegate to another", quote(link.To))
	}
	whole := &Draft{p: p, sig: Signal{Agent: link.To, Chain: chain}}
	for _, name := range Agents(whole.sig) {
		if p.Agents[name] == nil {
			return fmt.Errorf("the policy declares no agent %s", quote(name))
		}
	}
	for i := range chain {
		whole.checkLink(i)
	}
	if err := whole.refusal(); err != nil {
		return err
	}

	held := &Draft{p: p, sig: maker, agents: Agents(maker), authority: whole.authority}
	if link.Purpose != "" {
		held.checkPurpose()
		if held.Stopped() {
			return fmt.Errorf("the purpose %s is not one that the agent %s may act for here", quote(link.Purpose), quote(maker.Agent))
		}
	}
	for _, name := range held.agents {
		held.authority = append(held.authority, authority{Boundary: &p.Agents[name].Boundary, kind: "agent", name: name})
	}
	for i := range above {
		held.authority = append(held.authority, authority{Boundary: &above[i].Boundary, kind: "delegation", name: above[i].ID})
	}
	if err := held.exceedsActions(link.Boundary.Action); err != nil {
		return err
	}
	return held.exceedsAmount(link.Boundary.AmountLimit)
}

func (d *Draft) refusal() error {
	if !d.Stopped() {
		return nil
	}
	return errors.New(d.byName.list[0].Message.ForAgent())
}

// exceedsActions refuses an entry that selects nothing that the Draft's agent holds.
func (d *Draft) exceedsActions(entries policy.Selector) error {
	if len(entries) == 0 {
		return errors.New(`the boundary grants nothing; list what is handed on under "action"`)
	}
	// A declared action may be a glob, so what boundaries list is tried as names too.
	names := slices.Clone([]string(entries))
	for _, a := range d.p.Actions {
		names = append(names, a.Name)
	}
	for _, who := range d.authority {
		names = append(names, who.Action...)
	}
	holds := map[string]policy.Effect{}
	for _, name := range names {
		probe := &Draft{p: d.p, sig: d.sig, agents: d.agents}
		probe.sig.Action = name
		if probe.checkDeclared(); probe.action != nil && probe.checkGranted() {
			holds[name] = probe.action.Effect
		}
	}
	for _, entry := range entries {
		if !slices.ContainsFunc(names, func(name string) bool {
			effect, held := holds[name]
			return held && policy.Selector{entry}.Selects(name, effect)
		}) {
			return fmt.Errorf("%s selects no action that the agent %s holds; hand on only what it may do itself", quote(entry), quote(d.sig.Agent))
		}
	}
	return nil
}

// exceedsAmount refuses a maximum that is above one of the Draft's, in any currency.
func (d *Draft) exceedsAmount(asked *policy.Maximum) error {
	for _, who := range d.authority {
		if asked == nil || who.AmountLimit == nil {
			continue
		}
		codes := []string{""}
		if asked.ByCurrency != nil {
			codes = slices.Sorted(maps.Keys(asked.ByCurrency))
		} else if who.AmountLimit.ByCurrency != nil {
			codes = slices.Sorted(maps.Keys(who.AmountLimit.ByCurrency))
		}
		for _, code := range codes {
			amount, _ := asked.For(code)
			switch most, listed := who.AmountLimit.For(code); {
			case !listed:
				return fmt.Errorf("the amount limit of %s covers only these currencies: %s; remove %s", who, currencies(who.AmountLimit), quote(code))
			case amount.Cmp(most) > 0:
				return fmt.Errorf("the amount limit of %s is above the %s of %s; lower it", inCurrency(amount, code), inCurrency(most, code), who)
			}
		}
	}
	return nil
}

func inCurrency(amount call.Decimal, currency string) string {
	if currency == "" {
		return amount.String()
	}
	return amount.String() + " " + call.Shorten(currency, maxName)
}
