package decision

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// authority is a boundary that a call needs, and whose it is.
type authority struct {
	*policy.Boundary
	kind    string // agent, delegation or person
	name    string
	pos     document.Position
	expires time.Time // of a delegation
}

func (a authority) String() string { return "the " + a.kind + " " + quote(a.name) }

// Offered reports whether an action is declared and inside an agent's boundary,
// going by its name alone. Tool lists hide what is not.
func Offered(p *policy.Policy, agent, action string) bool {
	a, err := p.Action(action)
	who := p.Agents[agent]
	return err == nil && who != nil && !prohibits(&who.Boundary, action, a) && grants(&who.Boundary, action, a) && inScope(&who.Boundary, a)
}

func prohibits(b *policy.Boundary, name string, a *policy.Action) bool {
	return len(b.Prohibited) > 0 && b.Prohibited.Selects(name, a.Effect)
}

func grants(b *policy.Boundary, name string, a *policy.Action) bool {
	return len(b.Action) > 0 && b.Action.Selects(name, a.Effect)
}

// inScope holds for an action that declares no scope: a scope list narrows only
// the actions that have one. A target list does the same with targets.
func inScope(b *policy.Boundary, a *policy.Action) bool {
	return b.Scope == nil || a.Scope == "" || b.Scope.Match(a.Scope)
}

// checkGranted gathers the call's authority, and reports whether all of it
// allows the action by name. The grant comes from the first agent of the chain and
// from every link; the boundaries of the other agents only take away.
func (d *Draft) checkGranted() bool {
	f := &d.byName
	before := len(f.list)
	for _, name := range d.agents {
		agent := d.p.Agents[name]
		if agent == nil {
			f.stop(CodeBoundary, "", say("The policy declares no agent %s, so nothing is granted to it.", quote(name)))
			f.close(Check{Kind: KindBoundary, Name: name})
			continue
		}
		d.checkBoundary(authority{Boundary: &agent.Boundary, kind: "agent", name: name, pos: agent.Boundary.Pos}, name == d.sig.rootAgent())
	}
	for i := range d.sig.Chain {
		link := &d.sig.Chain[i]
		d.checkLink(i)
		d.checkBoundary(authority{Boundary: &link.Boundary, kind: "delegation", name: link.ID, expires: link.Expires}, true)
	}
	return len(f.list) == before
}

func (d *Draft) checkBoundary(who authority, mustGrant bool) {
	d.authority = append(d.authority, who)
	f, name := &d.byName, d.sig.Action
	switch {
	case prohibits(who.Boundary, name, d.action):
		f.stop(CodeProhibited, "", say("The action %s is prohibited for %s.", quote(name), who))
	case mustGrant && !grants(who.Boundary, name, d.action):
		f.stop(CodeBoundary, "", say("The action %s is outside the boundary of %s.", quote(name), who))
	case !inScope(who.Boundary, d.action):
		f.stop(CodeBoundary, "", say("The action %s has the scope %s, which is outside the boundary of %s.", quote(name), quote(d.action.Scope), who))
	}
	f.close(Check{Kind: KindBoundary, Name: who.name, Pos: who.pos})
}

func (d *Draft) checkPurpose() {
	f, purpose := &d.byName, d.sig.Purpose
	stated := func() string {
		if purpose == "" {
			return "This call states no purpose"
		}
		return "This call's purpose is " + quote(purpose)
	}
	for _, name := range d.agents {
		agent := d.p.Agents[name]
		if agent == nil || agent.Purposes == nil {
			continue
		}
		if !agent.Purposes.Match(purpose) {
			f.stop(CodePurpose, "", say("%s, and the agent %s may act only for: %s.", stated(), quote(name), list(agent.Purposes)))
		}
		f.close(Check{Kind: KindPurpose, Name: name, Pos: agent.Pos})
	}
	for i := range d.sig.Chain {
		link := &d.sig.Chain[i]
		if link.Purpose == "" {
			continue
		}
		if link.Purpose != purpose {
			f.stop(CodePurpose, "", say("%s, and the delegation %s is only for %s.", stated(), quote(link.ID), quote(link.Purpose)))
		}
		f.close(Check{Kind: KindPurpose, Name: link.ID})
	}
}

// checkExpiry stops a call whose authority has ended, and works out Until.
func (j *judgement) checkExpiry() {
	for _, who := range j.d.authority {
		ends := policy.Earliest(who.Ends, who.expires).UTC()
		j.result.Until = policy.Earliest(j.result.Until, ends).UTC()
		if who.TTL > 0 {
			j.result.Until = policy.Earliest(j.result.Until, j.now.Add(who.TTL)).UTC()
		}
		if ends.IsZero() {
			continue
		}
		if !j.now.Before(ends) {
			j.stop(CodeExpired, "", say("The authority of %s ended at %s.", who, ends.Format(time.RFC3339)))
		}
		j.close(Check{Kind: KindExpiry, Name: who.name, Pos: who.pos})
	}
}

// checkReach holds the target and the amount against every boundary. One that
// the action does not declare is no concern of theirs; one that failed is
// stopped by checkValues. Either may come from a fact, so no message prints them.
func (j *judgement) checkReach() {
	for _, who := range j.d.authority {
		if who.Target != nil && j.vars.Target != nil {
			if !who.Target.Match(*j.vars.Target) {
				j.stop(CodeBoundary, "", say("The call's target is outside the boundary of %s.", who))
			}
			j.explain(Check{Kind: KindTarget, Name: who.name, Pos: who.pos}, j.d.action.Target)
		}
		if who.AmountLimit != nil && j.unpriced() {
			j.stop(CodeAmountLimit, "", j.sayUnpriced("the amount limit of "+who.String()))
			j.close(Check{Kind: KindAmountLimit, Name: who.name, Pos: who.pos})
		}
		if who.AmountLimit != nil && j.priced() {
			most, listed := who.AmountLimit.For(j.vars.Currency)
			switch {
			case !listed:
				j.stop(CodeAmountLimit, "", say("The amount limit of %s covers only these currencies: %s.", who, currencies(who.AmountLimit)))
			case j.vars.Amount.Cmp(most) > 0:
				j.stop(CodeAmountLimit, "", say("The amount is over the %s that %s may commit in one call.", j.money(most), who))
			}
			j.explain(Check{Kind: KindAmountLimit, Name: who.name, Pos: who.pos}, j.d.action.Amount)
		}
	}
}

func currencies(m *policy.Maximum) string { return list(slices.Sorted(maps.Keys(m.ByCurrency))) }

func list(items []string) string {
	if len(items) == 0 {
		return "none"
	}
	return strings.Join(items, ", ")
}
