package exposure

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/expr"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// keeps reports whether a new hold is as strict as an old one. It takes the
// policy's word that a higher risk is stricter.
func (c *comparer) keeps(next, old policy.Hold) bool {
	switch {
	case next.Stop || old.Stop:
		return next.Stop
	case next.Gate == "":
		return old.Gate == "" && next.Risk.Rank() >= old.Risk.Rank()
	}
	gate := old.Gate
	if g := c.old.p.GateFor(old.Risk); g != nil {
		gate = g.Name
	}
	return c.heirs[gate] != nil && c.heirs[gate].Name == next.Gate
}

func describe(h policy.Hold) string {
	switch {
	case h.Stop:
		return "stop"
	case h.Gate != "":
		return fmt.Sprintf("ask at the gate %q", h.Gate)
	}
	return fmt.Sprintf("ask at %s risk", h.Risk)
}

// compareRules proves, of each old rule, that a call which passes all that is as
// strict in the new policy would have passed it too. Ids play no part. Observe
// mode excuses no rule, since each holds again once an enforced agent joins the chain.
func (c *comparer) compareRules(p pair) {
	g, currency := p.next, p.next.currency()
	premises := map[policy.Hold]*formula{}
	for _, r := range p.old.rules() {
		if premises[r.Hold] == nil {
			var parts []*formula
			if g.action.Risk != policy.Low && c.keeps(policy.Hold{Risk: g.action.Risk}, r.Hold) {
				parts = append(parts, never)
			}
			for _, agent := range g.chain {
				parts = append(parts, g.within(agent.Boundary.AmountLimit, currency, 1))
			}
			for _, next := range g.rules() {
				if c.keeps(next.Hold, r.Hold) {
					parts = append(parts, g.passes(next, currency))
				}
			}
			premises[r.Hold] = and(parts...)
		}
		if !(proofs{}).implies(premises[r.Hold], p.old.passes(r, p.old.currency())) {
			c.note(c.explainRule(p, r), g)
		}
	}
}

// explainRule says what became of a rule that is not proved to be kept.
func (c *comparer) explainRule(p pair, old *policy.Rule) Change {
	rules := c.next.p.Rules
	i := slices.IndexFunc(rules, func(r *policy.Rule) bool { return r.ID == old.ID })
	if i < 0 {
		i = slices.IndexFunc(rules, func(r *policy.Rule) bool {
			return condition(r) == condition(old) && !slices.ContainsFunc(c.old.p.Rules, func(was *policy.Rule) bool { return was.ID == r.ID })
		})
	}
	if i < 0 {
		return may("rule %q is gone, and nothing is sure to hold what it held", old.ID).at(old.Pos, document.Position{})
	}
	next := rules[i]
	was, is := p.old.passes(old, p.old.currency()), p.next.passes(next, p.next.currency())
	change := may("rule %q may hold fewer calls: %s, from %s", old.ID, condition(next), condition(old))
	switch reads := c.changedReads(p, old.When); {
	case !slices.Contains(p.next.rules(), next):
		change = widens("rule %q covers fewer actions or agents", old.ID)
	case !c.keeps(next.Hold, old.Hold):
		change = may("rule %q says %s, and said %s", old.ID, describe(next.Hold), describe(old.Hold))
		change.Certain = old.Hold.Stop || next.Hold.Gate+old.Hold.Gate == ""
	case condition(next) == condition(old) && reads != "":
		change = may("rule %q reads what has changed: %s", old.ID, reads)
	case condition(next) == condition(old):
		change = may("rule %q is tried with other agents of a chain", old.ID)
	case (proofs{}).implies(was, is):
		change = widens("rule %q holds fewer calls: %s, from %s", old.ID, condition(next), condition(old))
	}
	return change.at(old.Pos, next.Pos)
}

func condition(r *policy.Rule) string {
	switch {
	case r.When == nil:
		return "always"
	case r.Unless:
		return "unless `" + oneLine(r.When) + "`"
	}
	return "when `" + oneLine(r.When) + "`"
}

func oneLine(x *expr.Program) string { return strings.Join(strings.Fields(x.Source()), " ") }

// changedReads lists what x reads that the two policies define differently.
func (c *comparer) changedReads(p pair, x *expr.Program) string {
	if x == nil {
		return ""
	}
	var reads []string
	for _, ref := range x.Refs() {
		if c.old.definition(p.old.action, ref.Path, "") == c.next.definition(p.next.action, ref.Path, "") {
			continue
		}
		switch ref.Path[0] {
		case "trusted", "run":
			reads = add(reads, "which results are trusted or masked")
		case "principal":
			reads = add(reads, "people's roles")
		default:
			reads = add(reads, strings.Join(ref.Path[:min(len(ref.Path), 2)], "."))
		}
	}
	return strings.Join(reads, ", ")
}

// compareLimits looks, for each old limit, for one new limit that does all its work.
// Two that share its calls between them would allow twice as much.
func (c *comparer) compareLimits() {
	days := calendarOf(c.next.p.Location, c.now)
	for _, old := range c.old.p.Limits {
		pairs := c.charged[old]
		if pairs == nil || slices.ContainsFunc(pairs[0].next.limits(), func(next *policy.Limit) bool {
			return !slices.ContainsFunc(pairs, func(p pair) bool { return c.shortfall(p, next, old, days) != nil })
		}) {
			continue
		}
		i := slices.IndexFunc(c.next.p.Limits, func(l *policy.Limit) bool { return l.ID == old.ID })
		if i < 0 {
			i = slices.IndexFunc(c.next.p.Limits, func(l *policy.Limit) bool { return l.Meter == old.Meter })
		}
		for _, p := range pairs {
			if i < 0 {
				c.note(may("limit %q is gone, and no other limit does all its work", old.ID).at(old.Pos, document.Position{}), p.next)
			} else if change := c.shortfall(p, c.next.p.Limits[i], old, days); change != nil {
				c.note(change.at(old.Pos, c.next.p.Limits[i].Pos), p.next)
			}
		}
	}
}

// shortfall returns how next is looser than old over the pair's calls, or nil.
func (c *comparer) shortfall(p pair, next, old *policy.Limit, days calendar) *Change {
	split := old.Max.ByCurrency == nil && next.Max.ByCurrency != nil &&
		(p.next.currency() == OtherCurrency || p.next.currency() != c.charged[old][0].next.currency())
	switch {
	case next.Counts != old.Counts:
		return new(may("limit %q changes between counting calls and adding amounts", old.ID))
	case !slices.Contains(p.next.limits(), next):
		return new(widens("limit %q covers fewer actions or agents", old.ID))
	case higher(&next.Max, &old.Max, p.next.currency()):
		return new(widens("limit %q is higher: %s, from %s", old.ID, maximum(&next.Max), maximum(&old.Max)))
	case split:
		return new(widens("limit %q keeps a total for each currency, and kept one for all", old.ID))
	case !c.keeps(next.Hold, old.Hold):
		change := may("limit %q says %s, and said %s", old.ID, describe(next.Hold), describe(old.Hold))
		change.Certain = old.Hold.Stop || next.Hold.Gate+old.Hold.Gate == ""
		return &change
	case !days.contains(next.Window, old.Window):
		return new(may("limit %q has a window that may hold less: %s, from %s", old.ID, next.Window, old.Window))
	case old.Per == nil && next.Per != nil:
		return new(widens("limit %q keeps a total for each %s, and kept one for all", old.ID, oneLine(next.Per)))
	case p.old.key(old.Per, c.payer(old)) != p.next.key(next.Per, c.payer(next)) && (next.Per != nil || p.old.mayFail(old.Per)):
		return new(may("limit %q works out its per key differently", old.ID))
	}
	return nil
}

// payer stands for the agent that a limit's per reads: the first in the chain that
// the limit is over. So where agents delegate, its agents decide its keys.
func (c *comparer) payer(l *policy.Limit) string {
	if !c.delegates || l.Per == nil || !l.Per.Reads("agent") {
		return ""
	}
	agents := slices.Sorted(maps.Keys(c.next.p.Agents))
	return fmt.Sprintf("%q", slices.DeleteFunc(agents, func(agent string) bool { return !covers(l.Agent, agent) }))
}

// mayFail reports whether a key can stop a call that nothing else would.
func (g *grant) mayFail(per *expr.Program) bool {
	return !slices.Contains([]string{"agent.id", "principal.id", "action", "currency", "purpose"}, per.Form()) &&
		(g.action.Target == nil || g.key(per, "a payer") != g.key(g.action.Target, ""))
}

// contains reports whether, at every moment, outer reaches as far back as inner.
func (c calendar) contains(outer, inner policy.Window) bool {
	const day = 24 * time.Hour
	switch {
	case outer == inner:
		return true
	case outer.Run || inner.Run:
		return false
	case outer.Calendar != "":
		return inner.Calendar == "hour" || inner.Calendar == "day" && outer.Calendar != "hour"
	}
	lengths := map[string]time.Duration{"": inner.Rolling, "hour": time.Hour, "day": c.longest, "week": 6*day + c.longest, "month": 30*day + c.longest}
	return outer.Rolling >= lengths[inner.Calendar]
}
