package store

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
)

// AnyKey is the key of a past charge whose key under a new limit cannot be worked
// out. It counts against every key, since it might belong to any.
const AnyKey = "*"

// bill is what a decision is charged: all that a meter needs to know of it.
type bill struct {
	decision, action string
	agents           []string
	run              string
	spell            int
	at               time.Time
	amount           *call.Decimal
	currency         string
	keys             map[string]string
	executions       int
	ruling           int64
}

func (d *Decision) bill() bill {
	amount := d.Terms.Amount
	if d.Terms.Metered && len(d.Executions) > 0 {
		amount = cmp.Or(d.Executions[0].Cost, amount)
	}
	return bill{
		decision: d.ID, action: d.Action, agents: d.Agents(), run: d.Run, spell: d.Spell, at: d.Granted,
		amount: amount, currency: d.Terms.Currency, keys: d.Terms.Keys, executions: d.charged(), ruling: d.Ruling,
	}
}

// meters returns the limits of p that a bill counts toward, one for each meter.
func (b bill) meters(p *policy.Policy) []*policy.Limit {
	action, err := p.Action(b.action)
	if err != nil {
		return nil // A policy does not limit what it does not declare.
	}
	var limits []*policy.Limit
	for _, l := range p.LimitsFor(b.action, action, b.agents) {
		if !slices.ContainsFunc(limits, func(seen *policy.Limit) bool { return seen.Meter == l.Meter }) {
			limits = append(limits, l)
		}
	}
	return limits
}

// account returns the total that a bill is charged to under a limit, and the charge.
func (tx *Tx) account(l *policy.Limit, b bill) (account, call.Decimal, bool) {
	amount, ok := decision.Charge(l, b.amount, b.executions)
	a := account{limit: l, period: tx.period(l, b.at, spellKey(b.run, b.spell))}
	if l.Per != nil {
		a.key = cmp.Or(b.keys[l.PerID], AnyKey)
	}
	if l.Max.ByCurrency != nil {
		a.currency = b.currency
	}
	return a, amount, ok && b.executions > 0
}

// rebill moves every total from one bill of a decision to the next.
func (tx *Tx) rebill(before, after bill) {
	if before.executions == after.executions && (before.executions == 0 || before.ruling == after.ruling && before.amount == after.amount) {
		return
	}
	for _, l := range after.meters(tx.Snapshot().Policy) {
		if before.executions > 0 {
			tx.post(l, before, -1)
		}
		tx.post(l, after, 1)
	}
}

func (tx *Tx) post(l *policy.Limit, b bill, sign int64) {
	if a, amount, ok := tx.account(l, b); ok {
		tx.addTo(a, b, amount.Mul(call.DecimalOf(sign)))
	}
}

// changeMeters drops the totals that no limit needs any longer, and counts what is
// already in its window toward each new meter. A renamed limit keeps its meter.
func (tx *Tx) changeMeters(before, after *policy.Policy) {
	for meter := range added(after, before) {
		totals.clear(tx, meter)
		charges.clear(tx, meter)
	}
	for d, l := range tx.Uncounted(before, after) {
		tx.post(l, d.bill(), 1)
	}
}

// added returns the meters of after that before lacks. Either may be nil.
func added(before, after *policy.Policy) map[string]*policy.Limit {
	meters := map[string]*policy.Limit{}
	if after != nil {
		for _, l := range after.Limits {
			meters[l.Meter] = l
		}
	}
	if before != nil {
		for _, l := range before.Limits {
			delete(meters, l.Meter)
		}
	}
	return meters
}

// Uncounted yields each charged decision with each limit of after that must count
// it, and that counts in a way that no limit of before did.
func (tx *Tx) Uncounted(before, after *policy.Policy) iter.Seq2[*Decision, *policy.Limit] {
	return func(yield func(*Decision, *policy.Limit) bool) {
		meters := added(before, after)
		if len(meters) == 0 {
			return
		}
		since := tx.now
		for _, l := range meters {
			if start := windowStart(l, after, tx.now); start.Before(since) {
				since = start
			}
		}
		for d := range tx.grantedSince(since) {
			b := d.bill()
			for _, l := range b.meters(after) {
				if meters[l.Meter] != nil && b.executions > 0 && !b.at.Before(windowStart(l, after, tx.now)) && !yield(d, l) {
					return
				}
			}
		}
	}
}

func windowStart(l *policy.Limit, p *policy.Policy, now time.Time) time.Time {
	switch {
	case l.Window.Run:
		return time.Unix(0, 0)
	case l.Window.Rolling > 0:
		return now.Add(-l.Window.Rolling)
	default:
		start, _ := l.Window.Bounds(now, p.Location)
		return start
	}
}

func (tx *Tx) applyRecount(r record.Record) {
	terms := record.As[record.Recount](r.Terms)
	for id, key := range terms.Keys {
		d := tx.Decision(id)
		keys := map[string]string{terms.Per: key}
		maps.Copy(keys, d.Terms.Keys)
		d.Terms.Keys = keys
		decisions.put(tx, id, d, time.Time{})
	}
}
