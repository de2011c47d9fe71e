package exposure

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// Comparison says what a new policy allows that an old one does not.
type Comparison struct {
	// Widens is false only if, after the same past, no call fares better under the
	// new policy, and no gate is easier to pass.
	Widens  bool     `json:"widens"`
	Changes []Change `json:"changes"`
	// Rises are the figures of the exposure that the changes raise.
	Rises []Rise `json:"rises"`
}

// Change is one way in which the new policy is wider, or may be.
type Change struct {
	// Certain is true of a setting that is looser as written. It is false where the
	// two could not be compared.
	Certain bool     `json:"certain"`
	Message string   `json:"message"`
	Old     Place    `json:"old,omitzero"`
	New     Place    `json:"new,omitzero"`
	Agents  []string `json:"agents,omitempty"`
	Actions []string `json:"actions,omitempty"`
}

// Rise is a figure that is higher under the new policy.
type Rise struct {
	Agent  string `json:"agent"`
	Action string `json:"action"`
	// Figure is calls_per_day, per_call, per_permit or per_day.
	Figure   string `json:"figure"`
	Currency string `json:"currency,omitempty"`
	Old      Bound  `json:"old"`
	New      Bound  `json:"new"`
}

// Compare returns all that next allows, from now on, and that old may not.
func Compare(old, next *policy.Policy, now time.Time) *Comparison {
	names, complete := namesOf(old, next)
	c := &comparer{
		old: newReader(old, names), next: newReader(next, names), now: now,
		changes: []Change{}, index: map[string]int{}, heirs: heirsOf(old, next), charged: map[*policy.Limit][]pair{},
	}
	if !complete && old.Digest != next.Digest {
		c.note(may("%s", tooManyGlobs))
	}
	if old.Location.String() != next.Location.String() {
		c.note(may("the time zone changes from %s to %s, and with it the windows and the times that rules read", old.Location, next.Location))
	}
	for _, chain := range chainsOf(next) {
		c.delegates = c.delegates || len(chain) > 1
		if slices.ContainsFunc(chain, func(agent *policy.Agent) bool { return ended(agent, now) }) {
			continue
		}
		for _, n := range names {
			if g := c.next.grant(chain, n); g != nil {
				c.compareGrant(g)
			}
		}
	}
	c.compareLimits()
	c.compareGates()
	c.comparePeople()
	c.compareSites()
	slices.SortStableFunc(c.changes, func(a, b Change) int { return cmp.Compare(a.rank(), b.rank()) })
	out := &Comparison{Widens: len(c.changes) > 0, Changes: c.changes, Rises: []Rise{}}
	if out.Widens {
		out.Rises = rises(Of(old, now), Of(next, now), old)
	}
	return out
}

// comparer is the work of one Comparison.
type comparer struct {
	old, next *reader
	now       time.Time
	delegates bool // some agent of the new policy can
	changes   []Change
	index     map[string]int // of changes
	// heirs has the new gate that stands for each old one.
	heirs map[string]*policy.Gate
	// charged has the calls under each old limit that can still be made.
	charged map[*policy.Limit][]pair
}

// pair is the same calls under both policies.
type pair struct{ old, next *grant }

func widens(format string, args ...any) Change {
	return Change{Certain: true, Message: fmt.Sprintf(format, args...)}
}

func may(format string, args ...any) Change { return Change{Message: fmt.Sprintf(format, args...)} }

func (ch Change) at(old, next document.Position) Change {
	ch.Old, ch.New = place(old), place(next)
	return ch
}

func (ch Change) rank() int {
	if ch.Certain {
		return 0
	}
	return 1
}

// note records a change once, with all the grants that it touches.
func (c *comparer) note(ch Change, grants ...*grant) {
	key := fmt.Sprint(ch.Message, ch.Old, ch.New)
	if _, seen := c.index[key]; !seen {
		c.index[key], c.changes = len(c.changes), append(c.changes, ch)
	}
	noted := &c.changes[c.index[key]]
	for _, g := range grants {
		noted.Agents, noted.Actions = add(noted.Agents, g.chain[0].Name), add(noted.Actions, g.label())
	}
}

// compareGrant holds calls that the new policy grants against the old one.
func (c *comparer) compareGrant(g *grant) {
	var was chain
	for _, agent := range g.chain {
		if c.old.p.Agents[agent.Name] == nil {
			c.note(widens("agent %q is new", agent.Name).at(document.Position{}, agent.Pos), g)
			return
		}
		was = append(was, c.old.p.Agents[agent.Name])
	}
	caller, root := g.chain[0], g.chain.root()
	if caller != root && !was.root().Boundary.DelegateTo.Match(caller.Name) {
		c.note(widens("agent %q may now delegate to %q", root.Name, caller.Name).at(was.root().Boundary.Pos, root.Boundary.Pos), g)
		return
	}
	p := pair{c.old.grant(was, g.name), g}
	if p.old == nil {
		c.noteGranted(was, g)
		return
	}
	for i := range was {
		c.compareAgent(p, was[i], g.chain[i])
	}
	c.compareAction(p)
	c.compareRules(p)
	for _, l := range p.old.limits() {
		c.charged[l] = append(c.charged[l], p)
	}
}

// noteGranted says what had kept the grant's calls out.
func (c *comparer) noteGranted(was chain, g *grant) {
	root := g.chain.root()
	change := widens("agent %q is granted more actions", root.Name).at(was.root().Boundary.Pos, root.Boundary.Pos)
	if a, err := c.old.p.Action(g.name.text); err == nil && was.root().Boundary.Action.Selects(g.name.text, a.Effect) {
		for i, agent := range was {
			switch b := &agent.Boundary; {
			case b.Prohibited.Selects(g.name.text, a.Effect):
				change = widens("agent %q has fewer prohibited actions", agent.Name).at(b.Pos, g.chain[i].Boundary.Pos)
			case b.Scope != nil && a.Scope != "" && !b.Scope.Match(a.Scope):
				change = widens("agent %q reaches actions of the scope %q", agent.Name, a.Scope).at(b.Pos, g.chain[i].Boundary.Pos)
			}
		}
	}
	c.note(change, g)
}

// rises lists the figures that are higher in next. What could not be Act was 0.
func rises(old, next *Report, p *policy.Policy) []Rise {
	list := []Rise{}
	for _, agent := range next.Agents {
		for _, a := range agent.Actions {
			if !a.Acts {
				continue
			}
			entry := a.Name
			if declared, err := p.Action(a.Name); err == nil {
				entry = declared.Name
			}
			was := old.action(agent.Name, a.Name, entry)
			if was == nil || !was.Acts {
				was = &Action{Calls: nothing}
			}
			note := func(figure, currency string, from, to Bound) {
				if to.above(from) {
					list = append(list, Rise{agent.Name, a.Name, figure, currency, from, to})
				}
			}
			for _, m := range a.Amounts {
				from := cmp.Or(was.amount(m.Currency), &Amount{"", nothing, nothing, nothing})
				if note("per_call", m.Currency, from.PerCall, m.PerCall); a.MaxExecution > 1 {
					note("per_permit", m.Currency, from.PerPermit, m.PerPermit)
				}
				note("per_day", m.Currency, from.PerDay, m.PerDay)
			}
			note("calls_per_day", "", was.Calls, a.Calls)
		}
	}
	return list
}
