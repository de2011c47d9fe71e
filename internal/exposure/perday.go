package exposure

import (
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/expr"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// calendar is the worst that a zone's days can be.
type calendar struct {
	longest time.Duration
	hours   int64 // the most calendar hours in a day
}

// calendarOf looks at each change of the clocks from today until ten years on.
func calendarOf(loc *time.Location, now time.Time) calendar {
	c := calendar{24 * time.Hour, 24}
	day, hour := policy.Window{Calendar: "day"}, policy.Window{Calendar: "hour"}
	for at := now.AddDate(0, 0, -2); at.Before(now.AddDate(10, 0, 0)); {
		_, change := at.In(loc).ZoneBounds()
		if change.IsZero() {
			break
		}
		if !change.After(at) { // ZoneBounds can stall on the last day of a leap year.
			change = at.Add(24 * time.Hour)
		}
		for _, moment := range []time.Time{change.Add(-time.Second), change} {
			start, end := day.Bounds(moment, loc)
			var hours int64
			for t := start; t.Before(end); hours++ {
				_, t = hour.Bounds(t, loc)
			}
			c = calendar{max(c.longest, end.Sub(start)), max(c.hours, hours)}
		}
		at = change
	}
	return c
}

// periods returns how often a window, other than a run, can be filled in one day.
func (c calendar) periods(w policy.Window) int64 {
	switch {
	case w.Calendar == "hour":
		return c.hours
	case w.Calendar != "":
		return 1
	}
	return int64((c.longest-1)/w.Rolling) + 1
}

// targets returns all that the flow's calls can have. It is false if they are not few.
func (f *flow) targets() (targets []string, finite bool) {
	if !f.action.HasTarget() {
		return nil, false
	}
	targets, finite = f.needs.choices(f.subjects("target"))
	if f.action.Target != nil {
		if text, fixed := (known{grant: f.grant, agent: f.chain[0].Name, currency: OtherCurrency}).text(f.action.Target); fixed {
			targets, finite = []string{text}, true
		}
	}
	for _, agent := range f.chain {
		if list := agent.Boundary.Target; list != nil && !finite && !slices.ContainsFunc(list, isGlob) {
			targets, finite = list, true
		}
	}
	return slices.DeleteFunc(slices.Clone(targets), func(target string) bool {
		return slices.ContainsFunc(f.chain, func(agent *policy.Agent) bool {
			return agent.Boundary.Target != nil && !agent.Boundary.Target.Match(target)
		})
	}), finite
}

// keys returns every key that the flow's calls can have under a limit, or false.
func (f *flow) keys(l *policy.Limit) (keys []string, finite bool) {
	if l.Per == nil {
		return []string{""}, true
	}
	for _, payer := range f.payers(l) {
		more, ok := f.keysOf(l.Per, payer)
		if !ok {
			return nil, false
		}
		keys = append(keys, more...)
	}
	return keys, true
}

func (f *flow) keysOf(per *expr.Program, payer string) (keys []string, finite bool) {
	k := known{grant: f.grant, agent: payer, currency: f.code}
	if key, fixed := k.text(per); fixed {
		return []string{key}, true
	}
	targets, few := f.targets()
	if few && f.key(per, payer) == f.key(f.action.Target, "") {
		return targets, true
	}
	for _, target := range targets {
		k.target = &target
		key, fixed := k.text(per)
		keys, few = append(keys, key), few && fixed
	}
	if few {
		return keys, true
	}
	return f.needs.choices([]string{f.meaning(f.action, per, payer)})
}

// ceiling is what one limit allows a flow in each of its totals.
type ceiling struct {
	limit  *policy.Limit
	each   call.Decimal // in a day, or in a run for a run's limit
	by     []Source     // what else each rests on
	keys   []string
	finite bool // the totals in a day are those of keys alone
}

// ceilings returns what each limit allows of a flow's calls, or of their amounts.
func (c calendar) ceilings(f *flow, amounts bool) (list []ceiling) {
	for _, l := range f.holding {
		most, listed := l.Max.For(f.code)
		one := ceiling{limit: l, each: most}
		switch {
		case !listed, !amounts && !l.Counts, amounts && l.Counts && f.perCall.Unbounded:
			continue
		case amounts && l.Counts:
			one.each, one.by = most.Mul(*f.perCall.Most), f.perCall.By
		}
		if !l.Window.Run {
			one.each = one.each.Mul(call.DecimalOf(c.periods(l.Window)))
			one.keys, one.finite = f.keys(l)
		}
		list = append(list, one)
	}
	return list
}

// perDay bounds the flows together. Any choice of one limit for each flow gives a
// bound, in which a total that several draw on counts once. It tries each limit
// for all the flows that it is over, with the tightest for the rest.
func (c calendar) perDay(flows []*flow, amounts bool) Bound {
	var options [][]ceiling
	var limits []*policy.Limit
	var free []Source
	for _, f := range flows {
		if amounts && !f.perCall.Unbounded && f.perCall.Most.Sign() == 0 {
			free = join(free, f.perCall.By...)
			continue
		}
		list := c.ceilings(f, amounts)
		slices.SortStableFunc(list, func(a, b ceiling) int { return a.total().Cmp(b.total()) })
		options = append(options, list)
		for _, one := range list {
			if !slices.Contains(limits, one.limit) {
				limits = append(limits, one.limit)
			}
		}
	}
	if options == nil {
		return atMost(call.Decimal{}, free...)
	}
	best := unbounded()
	for _, l := range limits {
		if b := c.choose(options, l); best.above(b) {
			best = b
		}
	}
	for _, l := range limits {
		if part, ok := c.part(options, l); ok && best.above(atMost(part.Most)) {
			best.Each = append(best.Each, part)
		}
	}
	return best
}

func (one ceiling) total() call.Decimal { return one.each.Mul(call.DecimalOf(int64(len(one.keys)))) }

// choose adds up the totals that bound the flows, with one limit preferred.
func (c calendar) choose(options [][]ceiling, preferred *policy.Limit) Bound {
	totals := map[*policy.Limit]map[string]call.Decimal{}
	var chosen []*policy.Limit
	var others []Source
	for _, list := range options {
		i := slices.IndexFunc(list, func(one ceiling) bool { return one.finite && one.limit == preferred })
		if i < 0 {
			i = slices.IndexFunc(list, func(one ceiling) bool { return one.finite })
		}
		if i < 0 {
			return unbounded()
		}
		one := list[i]
		if totals[one.limit] == nil {
			totals[one.limit], chosen = map[string]call.Decimal{}, append(chosen, one.limit)
		}
		for _, key := range one.keys {
			if one.each.Cmp(totals[one.limit][key]) >= 0 {
				totals[one.limit][key] = one.each
			}
		}
		others = join(others, one.by...)
	}
	var sum call.Decimal
	var by []Source
	for _, l := range chosen {
		for _, each := range totals[l] {
			sum = sum.Add(each)
		}
		by = append(by, c.source(l, len(totals[l])))
	}
	return atMost(sum, join(by, others...)...)
}

// part returns what a limit that is over all the flows allows for each key or run,
// where those are too many to add up.
func (c calendar) part(options [][]ceiling, l *policy.Limit) (part Part, open bool) {
	part = Part{Run: l.Window.Run, By: []Source{c.source(l, 1)}}
	if l.Per != nil {
		part.Per = strings.TrimSpace(l.Per.Source())
	}
	for _, list := range options {
		i := slices.IndexFunc(list, func(one ceiling) bool { return one.limit == l })
		if i < 0 {
			return Part{}, false
		}
		if list[i].each.Cmp(part.Most) > 0 {
			part.Most = list[i].each
		}
		part.By, open = join(part.By, list[i].by...), open || !list[i].finite
	}
	return part, open
}

func (c calendar) source(l *policy.Limit, keys int) Source {
	s := limitSource(l)
	if !l.Window.Run && c.periods(l.Window)*int64(keys) > 1 {
		s.Times = c.periods(l.Window) * int64(keys)
	}
	return s
}
