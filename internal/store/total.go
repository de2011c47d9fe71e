package store

import (
	"iter"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// account names one total of a meter.
type account struct {
	limit    *policy.Limit
	period   string // a calendar window's start, a run's spell, or "" if rolling
	key      string // a keyed hash
	currency string
}

func (a account) id() string { return join(a.limit.Meter, a.period, a.key, a.currency) }

// total is a running sum, so that reading a limit never costs more with history.
type total struct {
	Sum  call.Decimal `json:"sum"`
	Last string       `json:"last"` // a decision that it counts, from which its key can be shown
	// From and Until belong to a rolling window. Sum holds the charges after From,
	// the last of which has left the window at Until.
	From  time.Time `json:"from,omitzero"`
	Until time.Time `json:"until,omitzero"`
}

// charge is one part of a rolling total, kept so that it can leave the window.
type charge struct {
	At     time.Time    `json:"at"`
	Amount call.Decimal `json:"amount"`
}

func (tx *Tx) period(l *policy.Limit, at time.Time, spell string) string {
	switch {
	case l.Window.Run:
		return spell
	case l.Window.Rolling > 0:
		return ""
	default:
		return tx.calendar(l.Window, at).name
	}
}

// calendarPeriod is one hour, day or the like, in a time zone.
type calendarPeriod struct {
	window     policy.Window
	zone       *time.Location
	start, end time.Time
	name       string
}

// calendar returns the period that holds a time. A batch mostly asks for the same one.
func (tx *Tx) calendar(w policy.Window, at time.Time) *calendarPeriod {
	zone := tx.Snapshot().Policy.Location
	if p := &tx.lastPeriod; p.window != w || p.zone != zone || at.Before(p.start) || !at.Before(p.end) {
		start, end := w.Bounds(at, zone)
		*p = calendarPeriod{w, zone, start, end, ordered(start.Unix())}
	}
	return &tx.lastPeriod
}

// current returns a copy of an account's total, less what has left a rolling window.
func (tx *Tx) current(a account) total {
	var t total
	stored := totals.get(tx, a.id())
	if stored != nil {
		t = *stored
	}
	if a.limit.Window.Rolling > 0 {
		cutoff := tx.now.Add(-a.limit.Window.Rolling)
		if stored != nil {
			for c := range tx.chargesIn(a, t.From, cutoff) {
				t.Sum = t.Sum.Sub(c.Amount)
			}
		}
		t.From = cutoff
	}
	return t
}

// chargesIn yields an account's charges with after < time <= upTo, oldest first.
func (tx *Tx) chargesIn(a account, after, upTo time.Time) iter.Seq[*charge] {
	bound := func(t time.Time) string { return join(a.id(), ordered(max(t.UnixMicro()+1, 0))) }
	return values(charges.between(tx, bound(after), bound(upTo)))
}

// addTo adds to an account, or takes from it, unless the bill's window is over.
func (tx *Tx) addTo(a account, b bill, amount call.Decimal) {
	t := tx.current(a)
	var expires time.Time
	switch window := a.limit.Window; {
	case window.Run:
		run := tx.Run(b.run)
		if run.Ended || tx.spell(run) != a.period {
			return
		}
	case window.Rolling > 0:
		if !b.at.After(t.From) {
			return
		}
		key := join(a.id(), ordered(b.at.UnixMicro()), b.decision)
		part := &charge{At: b.at, Amount: amount}
		if old := charges.get(tx, key); old != nil {
			part.Amount = old.Amount.Add(amount)
		}
		// A charge must outlast any total that has yet to subtract it: two windows do.
		charges.put(tx, key, part, b.at.Add(window.Rolling).Add(window.Rolling))
		if end := b.at.Add(window.Rolling); end.After(t.Until) {
			t.Until = end
		}
		expires = t.Until
	default:
		if expires = tx.calendar(window, b.at).end; passed(expires, tx.now) {
			return
		}
	}
	t.Sum, t.Last = t.Sum.Add(amount), b.decision
	totals.put(tx, a.id(), &t, expires)
}

// Demand is a call's claim on a limit.
type Demand struct {
	Limit    *policy.Limit
	Run      *Run
	Key      string // a keyed hash, or "" where the limit has no per
	Currency string
	// Charge is what the call would add, and Maximum what the total may reach.
	Charge, Maximum call.Decimal
	// Except is a decision under recheck, whose own charge is left out.
	Except *Decision
}

// Usage returns a limit's total, and when a demand that does not fit would fit.
func (tx *Tx) Usage(d Demand) decision.Usage {
	l := d.Limit
	a := account{limit: l, period: tx.period(l, tx.now, tx.spell(d.Run)), key: d.Key, currency: d.Currency}
	accounts := []account{a}
	if l.Per != nil {
		accounts = append(accounts, account{limit: l, period: a.period, key: AnyKey, currency: d.Currency})
	}
	var usage decision.Usage
	for _, a := range accounts {
		t := tx.current(a)
		usage.Used = usage.Used.Add(t.Sum)
		if d.Except != nil {
			if own, amount, ok := tx.account(l, d.Except.bill()); ok && own == a && d.Except.Granted.After(t.From) {
				usage.Used = usage.Used.Sub(amount)
			}
		}
	}
	if excess := usage.Used.Add(d.Charge).Sub(d.Maximum); excess.Sign() > 0 && d.Charge.Cmp(d.Maximum) <= 0 {
		usage.RetryAt = tx.falls(a, excess)
	}
	// Lost records may have spent all of it.
	if until := tx.LostUntil(l); !until.IsZero() || l.Window.Run && tx.lostSpell(d.Run) {
		if usage.Lost = true; usage.Used.Cmp(d.Maximum) < 0 {
			usage.Used = d.Maximum
		}
		if d.Charge.Sign() > 0 && d.Charge.Cmp(d.Maximum) <= 0 && until.After(usage.RetryAt) {
			usage.RetryAt = until
		}
	}
	return usage
}

// falls returns a time by which an account's total will have fallen by an amount.
func (tx *Tx) falls(a account, amount call.Decimal) time.Time {
	window := a.limit.Window
	switch {
	case window.Run:
		return time.Time{}
	case window.Rolling > 0:
		for c := range tx.chargesIn(a, tx.now.Add(-window.Rolling), tx.now) {
			if amount = amount.Sub(c.Amount); amount.Sign() <= 0 && c.Amount.Sign() > 0 {
				return c.At.Add(window.Rolling)
			}
		}
		return tx.now.Add(window.Rolling)
	default:
		_, end := window.Bounds(tx.now, tx.Snapshot().Policy.Location)
		return end.UTC()
	}
}

// Total is a limit's total for one key, in its present window.
type Total struct {
	Cursor   string
	AnyKey   bool
	Run      string
	Currency string
	Used     call.Decimal
	Resets   time.Time
	Last     string // a decision that it counts
}

// Totals yields a limit's totals that are not zero, from after a cursor.
func (tx *Tx) Totals(l *policy.Limit, after string) iter.Seq[Total] {
	return func(yield func(Total) bool) {
		from, to := under(l.Meter)
		for id := range totals.between(tx, max(from, after), to) {
			parts := strings.SplitN(id, separator, 4)
			a := account{limit: l, period: parts[1], key: parts[2], currency: parts[3]}
			t := tx.current(a)
			out := Total{Cursor: id, AnyKey: a.key == AnyKey, Currency: a.currency, Used: t.Sum, Last: t.Last}
			if l.Window.Run {
				out.Run, _, _ = strings.Cut(a.period, ".")
				if run := tx.Run(out.Run); !run.Live(tx.now) || tx.spell(run) != a.period {
					continue
				}
			}
			if out.Resets = tx.falls(a, call.Decimal{}); t.Sum.Sign() != 0 && !yield(out) {
				return
			}
		}
	}
}

// Gauge is the present level of a total that a decision is charged to.
type Gauge struct {
	Limit *policy.Limit
	// Account names the total: the limit's meter, its key and its window.
	Account   string
	Used, Max call.Decimal
	// Until is when a charge made now leaves the window. It is zero for a run.
	Until time.Time
}

// Gauges returns the totals that a decision is charged to under the active policy.
func (tx *Tx) Gauges(d *Decision) []Gauge {
	p, b := tx.Snapshot().Policy, d.bill()
	action, err := p.Action(b.action)
	if err != nil {
		return nil
	}
	var gauges []Gauge
	for _, l := range p.LimitsFor(b.action, action, b.agents) {
		a, _, charged := tx.account(l, b)
		maximum, listed := l.Max.For(a.currency)
		if !charged || !listed {
			continue
		}
		g := Gauge{Limit: l, Account: a.id(), Used: tx.current(a).Sum, Max: maximum}
		if l.Window.Rolling > 0 {
			g.Until = tx.now.Add(l.Window.Rolling)
		} else if !l.Window.Run {
			_, g.Until = l.Window.Bounds(b.at, p.Location)
		}
		gauges = append(gauges, g)
	}
	return gauges
}
