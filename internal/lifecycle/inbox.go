package lifecycle

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/gate"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	// maxInboxScan is the most waiting decisions that one page of an inbox looks at or counts.
	maxInboxScan = 200
	// maxNewsScan is the most that are looked at for arrivals.
	maxNewsScan = 40
)

// InboxFilter selects a page of an inbox.
type InboxFilter struct {
	Unsettled bool // only outcomes to settle
	Paging
}

// desk is one state of the store, as each token of one browser sees it: a person's
// and an overseer's, since an admin's token never votes. The person's comes first.
type desk []*txn

func (rt *Runtime) atDesk(ctx context.Context, callers []call.Caller, fn func(desk) error) error {
	if len(callers) == 0 {
		return errToken
	}
	for _, who := range callers {
		if err := allow(who, "read an inbox", call.RolePerson, call.RoleAuditor, call.RoleAdmin); err != nil {
			return err
		}
	}
	return rt.read(ctx, callers[0], func(t *txn) error {
		d := desk{t}
		for _, who := range callers[1:] {
			other := *t
			other.who = who
			d = append(d, &other)
		}
		return fn(d)
	})
}

func (d desk) seesAll() bool {
	return slices.ContainsFunc(d, func(t *txn) bool { return seesAll(t.who) })
}

func (d desk) sees(f *trace.File) bool {
	return slices.ContainsFunc(d, func(t *txn) bool { return t.sees(f) })
}

func (d desk) open(id string) *trace.File { return trace.Open(d[0].Tx, d[0].Decision(id)) }

// Inbox lists, newest first, the Asks whose gates name the person and the outcomes
// that they may settle. An overseer's holds everyone's. Its work does not grow with
// what is waiting, so a page may come short and still have a next.
func (rt *Runtime) Inbox(ctx context.Context, callers []call.Caller, filter InboxFilter) (inbox view.Inbox, err error) {
	err = rt.atDesk(ctx, callers, func(d desk) error {
		inbox = view.Inbox{Size: d[0].Size()}
		waiting := d.waiting(filter.Cursor, filter.Unsettled, maxInboxScan+1)
		if inbox.Capped = len(waiting) > maxInboxScan; inbox.Capped {
			waiting = waiting[:maxInboxScan]
			inbox.Next = waiting[maxInboxScan-1].id
		}
		for _, w := range waiting {
			if !d.awaited(w) {
				continue
			}
			if w.queue == store.Unsettled {
				inbox.Unsettled++
			} else {
				inbox.Asks++
			}
			if n := len(inbox.Items); n < filter.size() {
				inbox.Items = append(inbox.Items, d.card(d.open(w.id)))
			} else {
				inbox.Next = inbox.Items[n-1].ID
			}
		}
		return ctx.Err()
	})
	return inbox, err
}

// waiter is a decision in a queue. Unless sure, only its records can tell whom it waits for.
type waiter struct {
	id    string
	queue store.Queue
	sure  bool
}

// waiting returns up to limit of the decisions that may wait for the desk, newest first.
func (d desk) waiting(before string, onlyUnsettled bool, limit int) []waiter {
	t := d[0]
	var found []waiter
	for _, queue := range t.Queues() {
		if onlyUnsettled && queue != store.Unsettled {
			continue
		}
		sure, maybe := d.seesAll(), queue == store.Unsettled
		if !sure && !maybe {
			sure, maybe = t.namedAt(queue.Gates())
		}
		if sure || maybe {
			for _, id := range t.Queued(queue, before, limit) {
				found = append(found, waiter{id, queue, sure})
			}
		}
	}
	slices.SortFunc(found, func(a, b waiter) int { return strings.Compare(b.id, a.id) })
	return found[:min(len(found), limit)]
}

// namedAt reports whether gates name the caller for every call, and whether they
// might for some, by naming the principal.
func (t *txn) namedAt(gates []string) (sure, maybe bool) {
	ask := &trace.File{Decision: &store.Decision{Status: view.Pending}, Body: &record.RulingBody{}}
	for _, name := range gates {
		ask.Terms.Gates = append(ask.Terms.Gates, gate.Open{Name: name})
		if g := t.policy().Gates[name]; g != nil && slices.Contains(g.Approvers, "principal") {
			maybe = true
		}
	}
	return len(t.capacities(ask)) > 0, maybe
}

func (d desk) awaited(w waiter) bool {
	switch {
	case w.sure:
		return true
	case w.queue == store.Unsettled:
		return d[0].settles(d.open(w.id))
	default:
		return len(d[0].capacities(d.open(w.id))) > 0
	}
}

// Card returns a decision with all that a person weighs, and what they may do about it.
func (rt *Runtime) Card(ctx context.Context, callers []call.Caller, id string) (card view.Card, steps []view.Step, err error) {
	err = rt.upToDate(ctx, id, func() (overdue bool, err error) {
		err = rt.atDesk(ctx, callers, func(d desk) error {
			t := d[0]
			if t.Decision(id) == nil || !d.sees(d.open(id)) {
				return notFound("decision", id)
			}
			f := d.open(id)
			overdue, card, steps = t.overdue(f.Decision), d.card(f), trace.Steps(t.Tx, f.Decision, trace.People)
			return nil
		})
		return overdue, err
	})
	return card, steps, err
}

func (d desk) card(f *trace.File) view.Card {
	t := d[0]
	run := t.Run(f.Run)
	c := f.Card(t.Tx, func(key string) bool { return t.Trusts(run, trustHash(t.keys, key)) }, d.sees)
	c.Run.Readable = slices.ContainsFunc(d, func(t *txn) bool { return t.seesRun(run) })
	c.Options = t.options(f)
	for _, other := range d[1:] {
		c.Options.Settle = c.Options.Settle || other.options(f).Settle
	}
	if f.Status == view.Pending {
		c.Limits = t.headroom(f, run)
		for _, h := range t.halts(f.Agents(), f.Action, f.Upstream, f.Run, f.Terms.Home) {
			c.Halts = append(c.Halts, h.Reason)
		}
	}
	return c
}

// headroom returns the present totals of the limits that a call would be charged to.
func (t *txn) headroom(f *trace.File, run *store.Run) []view.Headroom {
	p := t.policy()
	action, err := p.Action(f.Action)
	if err != nil {
		return nil
	}
	var left []view.Headroom
	for _, limit := range p.LimitsFor(f.Action, action, f.Agents()) {
		demand := store.Demand{Limit: limit, Run: run}
		if limit.Max.ByCurrency != nil {
			demand.Currency = f.Terms.Currency
		}
		charge, charged := decision.Charge(limit, f.Terms.Amount, max(action.Permit.MaxExecution, 1))
		most, listed := limit.Max.For(demand.Currency)
		key, keyed := f.Body.Result.Keys[limit.PerID]
		if !charged || !listed || limit.Per != nil && !keyed {
			continue
		}
		if demand.Maximum = most; keyed {
			demand.Key = t.perHash(key)
		}
		left = append(left, view.Headroom{
			ID: limit.ID, Key: key, Window: limit.Window.String(), Used: t.Usage(demand).Used, Charge: charge, Max: most, Counts: limit.Counts,
		})
	}
	return left
}

// News says where the decisions that were shown now stand, and counts the others
// that have reached the inbox since the ledger had a size.
func (rt *Runtime) News(ctx context.Context, callers []call.Caller, size int64, shown []string) (news view.News, err error) {
	err = rt.atDesk(ctx, callers, func(d desk) error {
		t := d[0]
		for _, id := range shown {
			if t.Decision(id) == nil {
				continue
			}
			if f := d.open(id); d.sees(f) {
				news.Shown = append(news.Shown, f.Complete(t.Tx).View(trace.People))
			}
		}
		if t.Size() <= size {
			return nil
		}
		for _, w := range d.waiting("", false, maxNewsScan) {
			if !slices.Contains(shown, w.id) && t.movedSince(t.Decision(w.id), size) && d.awaited(w) {
				news.Arrived++
			}
		}
		return nil
	})
	return news, err
}

// movedSince reports whether a decision may have changed queues since the ledger had a size.
func (t *txn) movedSince(d *store.Decision, size int64) bool {
	return d.Ruling >= size || slices.ContainsFunc(d.Later, func(index int64) bool {
		return index >= size && slices.Contains([]ledger.Kind{ledger.KindEscalation, ledger.KindOutcome}, t.Record(index).Kind)
	})
}

// Profile returns what decides which Asks reach a person's inbox.
func (rt *Runtime) Profile(who call.Caller) view.Profile {
	p := rt.store.Snapshot().Policy
	profile := view.Profile{Roles: slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.Roles(who.Name), who.Roles))))}
	person := p.People[who.Name]
	if person == nil {
		return profile
	}
	profile.Colleagues = slices.DeleteFunc(slices.Sorted(maps.Keys(p.People)), func(id string) bool { return id == who.Name })
	if most := person.AmountLimit; most != nil {
		if profile.AmountLimit = most.ByCurrency; most.ByCurrency == nil {
			profile.AmountLimit = map[string]call.Decimal{"": most.Plain}
		}
	}
	return profile
}
