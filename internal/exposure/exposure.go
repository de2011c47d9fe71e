package exposure

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// Of returns a policy's exposure from now on.
func Of(p *policy.Policy, now time.Time) *Report {
	names, complete := namesOf(p)
	s := survey{reader: newReader(p, names), now: now, calendar: calendarOf(p.Location, now), users: map[total]*users{}}
	report := &Report{Version: p.Version, Digest: p.Digest, Timezone: p.Location.String(), LongestDay: s.calendar.longest.Hours()}
	chains := map[string][]chain{}
	for _, c := range chainsOf(p) {
		chains[c[0].Name] = append(chains[c[0].Name], c)
	}
	for _, agent := range slices.Sorted(maps.Keys(p.Agents)) {
		var labels []string
		grants := map[string][]*grant{}
		for _, n := range names {
			for _, c := range chains[agent] {
				if g := s.grant(c, n); g != nil && (complete || n.exact) {
					if grants[g.label()] == nil {
						labels = append(labels, g.label())
					}
					grants[g.label()] = append(grants[g.label()], g)
				}
			}
		}
		who := Agent{Name: agent, Actions: []Action{}}
		for _, label := range labels {
			who.Actions = append(who.Actions, s.action(grants[label]))
		}
		for _, a := range p.Actions {
			if !complete && isGlob(a.Name) {
				who.Actions = append(who.Actions, unknown(a))
			}
		}
		report.Agents = append(report.Agents, who)
	}
	s.markShared(report)
	return report
}

// survey is the work of one Report.
type survey struct {
	*reader
	now      time.Time
	calendar calendar
	users    map[total]*users
}

// total is a limit, in one currency if it adds up amounts.
type total struct{ limit, currency string }

// users are those that draw on the same totals of a limit.
type users struct{ actions, agents []string }

const tooManyGlobs = "the policy's globs overlap in too many ways to be told apart; use fewer with a star at each end"

// unknown is the exposure of an entry whose names could not be listed.
func unknown(a *policy.Action) Action {
	out := Action{Name: a.Name, Effect: a.Effect, Acts: true, MaxExecution: a.Permit.MaxExecution, Calls: unbounded(), Notes: []string{tooManyGlobs}}
	if a.HasAmount() {
		out.Amounts = []Amount{{OtherCurrency, unbounded(), unbounded(), unbounded()}}
	}
	return out
}

// action bounds one agent's grants of one entry.
func (s *survey) action(grants []*grant) Action {
	first := grants[0]
	out := Action{Name: first.label(), Effect: first.action.Effect, MaxExecution: first.action.Permit.MaxExecution}
	codes := []string{first.currency()}
	if codes[0] == OtherCurrency {
		var named []string
		for _, g := range grants {
			named = append(named, g.currencies(s.now)...)
		}
		slices.Sort(named)
		codes = append(slices.DeleteFunc(slices.Compact(named), func(code string) bool { return code == "" || code == OtherCurrency }), OtherCurrency)
	}
	var every []*flow
	var heldBy []Source
	for _, code := range codes {
		var flows []*flow
		for _, g := range grants {
			f, by := g.flow(code, s.now)
			if heldBy = join(heldBy, by...); f != nil {
				flows = append(flows, f)
			}
		}
		if every = append(every, flows...); flows != nil && first.action.HasAmount() {
			out.Amounts = append(out.Amounts, s.amount(flows))
		}
	}
	if every == nil {
		out.HeldBy = heldBy
		return out
	}
	out.Acts, out.Calls = true, s.calendar.perDay(every, false)
	for _, f := range every {
		if len(f.chain) > 1 {
			out.Via = add(out.Via, f.chain.root().Name)
		}
		s.noteUse(f)
	}
	out.Notes = notes(every)
	return out
}

func (s *survey) amount(flows []*flow) Amount {
	m := Amount{flows[0].code, flows[0].perCall, flows[0].perPermit(), s.calendar.perDay(flows, true)}
	for _, f := range flows[1:] {
		if f.perCall.above(m.PerCall) {
			m.PerCall = f.perCall
		}
		if b := f.perPermit(); b.above(m.PerPermit) {
			m.PerPermit = b
		}
	}
	return m
}

// notes says what a reader of the figures might not expect.
func notes(flows []*flow) (notes []string) {
	for _, f := range flows {
		if f.chain.observes() {
			notes = add(notes, "in observe mode, risk, rules and limits hold nothing")
		}
		for _, l := range f.holding {
			switch i := slices.IndexFunc(flows, func(other *flow) bool { return !slices.Contains(other.limits(), l) }); {
			case i < 0:
			case l.Action != nil && !l.Action.Selects(flows[i].name.text, f.action.Effect):
				notes = add(notes, fmt.Sprintf("limit %q covers only some of these names", l.ID))
			default:
				notes = add(notes, fmt.Sprintf("limit %q does not cover calls with the grant of %s", l.ID, flows[i].chain.root().Name))
			}
		}
	}
	if flows[0].action.Metered {
		notes = append(notes, "it is taken for a model: amounts are costs at the prices in the config")
	}
	if ttl := flows[0].action.Permit.TTL; ttl > time.Hour {
		notes = append(notes, fmt.Sprintf("a permit lasts %s, so those of earlier days can be redeemed together", document.FormatDuration(ttl)))
	}
	return notes
}

func add(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func (s *survey) noteUse(f *flow) {
	for _, l := range f.limits() {
		key := total{l.ID, f.code}
		if l.Counts {
			key.currency = ""
		}
		if s.users[key] == nil {
			s.users[key] = &users{}
		}
		u := s.users[key]
		if l.Per == nil || !l.Per.Reads("action") {
			u.actions = add(u.actions, f.label())
		}
		if l.Per == nil || !l.Per.Reads("agent") {
			u.agents = add(u.agents, f.chain[0].Name)
		}
	}
}

// markShared notes, on each limit behind a day's bound, who else draws on it.
func (s *survey) markShared(r *Report) {
	without := func(list []string, item string) []string {
		return slices.DeleteFunc(slices.Clone(list), func(other string) bool { return other == item })
	}
	for _, agent := range r.Agents {
		for _, a := range agent.Actions {
			mark := func(by []Source, currency string) {
				for i, from := range by {
					if u := cmp.Or(s.users[total{from.Name, currency}], s.users[total{from.Name, ""}]); u != nil && from.Kind == "limit" {
						by[i].SharedActions, by[i].SharedAgents = without(u.actions, a.Name), without(u.agents, agent.Name)
					}
				}
			}
			for _, m := range append([]Amount{{PerDay: a.Calls}}, a.Amounts...) {
				mark(m.PerDay.By, m.Currency)
				for _, part := range m.PerDay.Each {
					mark(part.By, m.Currency)
				}
			}
		}
	}
}
