package store

import (
	"iter"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/record"
)

// The usage table holds a row for each model call, and running totals of those for each
// run and for periods of rising length. A query reads the longest periods that fit its
// range, and single calls only at its ragged ends.
var spends = newTable[Spend](14, "usage", nil, nil)

// period is one way to total calls. Periods are aligned to the Unix epoch.
type period struct {
	name   string
	micros int64
	byRun  bool
}

const dayMicros = int64(24 * time.Hour / time.Microsecond)

var (
	eachCall = period{"call", 1, true}
	eachHour = period{"hour", dayMicros / 24, false}
	eachDay  = period{"day", dayMicros, false}
	eachAge  = period{"32 days", 32 * dayMicros, false}
	runDay   = period{"run's day", dayMicros, true}
)

// Spender is who called which model. Principal and Model are keyed hashes.
type Spender struct {
	Agent     string `json:"agent,omitempty"`
	Run       string `json:"run,omitempty"`
	Principal string `json:"principal,omitempty"`
	Upstream  string `json:"upstream,omitempty"`
	Model     string `json:"model,omitempty"`
}

// Spend is what some of one spender's calls used.
type Spend struct {
	Spender
	Start time.Time `json:"start,omitzero"` // of its period

	Calls     int64        `json:"calls,omitempty"`
	Estimated int64        `json:"estimated,omitempty"`
	Unpriced  int64        `json:"unpriced,omitempty"`
	Tokens    call.Tokens  `json:"tokens,omitzero"`
	Cost      call.Decimal `json:"cost"`
}

// Add adds another's figures, so many times.
func (s *Spend) Add(other *Spend, times int64) {
	s.Calls += times * other.Calls
	s.Estimated += times * other.Estimated
	s.Unpriced += times * other.Unpriced
	s.Tokens.Input += times * other.Tokens.Input
	s.Tokens.Output += times * other.Tokens.Output
	s.Tokens.CacheRead += times * other.Tokens.CacheRead
	s.Tokens.CacheWrite += times * other.Tokens.CacheWrite
	s.Cost = s.Cost.Add(other.Cost.Mul(call.DecimalOf(times)))
}

// meterUsage adds an outcome, which has just been applied to d, to the usage table.
// A later outcome of the same execution takes the place of the earlier.
func (tx *Tx) meterUsage(d *Decision, r record.Record) {
	if !d.Terms.Metered {
		return
	}
	e := d.Execution(r.Execution)
	key, spent := join(eachCall.name, ordered(e.Started.UnixMicro()), e.ID), spendOf(d, e, record.As[record.Outcome](r.Terms).Tokens)
	if earlier := spends.get(tx, key); earlier != nil {
		tx.addToTotals(earlier, -1)
	} else if spent == nil {
		return
	}
	if spends.put(tx, key, spent, time.Time{}); spent == nil {
		return
	}
	tx.addToTotals(spent, 1)
	for _, hash := range []string{spent.Principal, spent.Model} {
		if hash != "" {
			tx.pointAt(join("spender", hash), d.Ruling)
		}
	}
}

// spendOf returns nil for a call that was given back, or that ran no model.
func spendOf(d *Decision, e *Execution, tokens call.Tokens) *Spend {
	s := &Spend{Spender: Spender{d.Agent, d.Run, d.Terms.Principal, d.Upstream, d.Terms.Target}, Start: e.Started.UTC(), Calls: 1, Tokens: tokens}
	switch {
	case e.Released, e.Cost != nil && e.Cost.Sign() == 0 && tokens == call.Tokens{}:
		return nil
	case e.Cost != nil:
		s.Cost = *e.Cost
	case d.Terms.Amount != nil:
		s.Cost, s.Estimated = *d.Terms.Amount, 1
	default:
		s.Unpriced = 1
	}
	return s
}

func (tx *Tx) addToTotals(spent *Spend, times int64) {
	add := func(total Spend, key ...string) {
		row := join(append(key, total.Agent, total.Run, total.Principal, total.Upstream, total.Model)...)
		if known := spends.get(tx, row); known != nil {
			total = *known
		}
		if total.Add(spent, times); total.Calls == 0 {
			spends.delete(tx, row)
		} else {
			spends.put(tx, row, &total, time.Time{})
		}
	}
	add(Spend{Spender: spent.Spender}, "run", spent.Run)
	for _, p := range []period{eachHour, eachDay, eachAge, runDay} {
		start := spent.Start.UnixMicro() / p.micros * p.micros
		total := Spend{Spender: spent.Spender, Start: time.UnixMicro(start).UTC()}
		if !p.byRun {
			total.Run = ""
		}
		add(total, p.name, ordered(start))
	}
}

// SpendQuery says which calls are wanted, and what must be told apart.
type SpendQuery struct {
	// Since and Until bound when the calls began. Either may be zero.
	Since, Until time.Time
	Run          string
	ByRun, ByDay bool
}

// Spends yields totals that together hold each wanted call once.
func (tx *Tx) Spends(q SpendQuery) iter.Seq[*Spend] {
	if q.Run != "" && q.Since.IsZero() && q.Until.IsZero() && !q.ByDay {
		from, to := under("run", q.Run)
		return values(spends.between(tx, from, to))
	}
	periods := []period{eachAge, eachDay, eachHour, eachCall}
	if q.ByRun || q.Run != "" {
		periods = []period{runDay, eachCall}
	} else if q.ByDay {
		periods = periods[1:]
	}
	until := eachAge.micros << 16 // The end of a period, thousands of years on.
	if !q.Until.IsZero() {
		until = min(until, q.Until.UnixMicro())
	}
	return func(yield func(*Spend) bool) {
		tx.cover(periods, max(0, q.Since.UnixMicro()), until, func(s *Spend) bool {
			return q.Run != "" && s.Run != q.Run || yield(s)
		})
	}
}

// cover fills a range with whole periods of the first length, and its ends with shorter ones.
func (tx *Tx) cover(periods []period, since, until int64, yield func(*Spend) bool) bool {
	if since >= until {
		return true
	}
	p, shorter := periods[0], periods[1:]
	first, last := (since+p.micros-1)/p.micros*p.micros, until/p.micros*p.micros
	if first >= last {
		return tx.cover(shorter, since, until, yield)
	}
	for _, s := range spends.between(tx, join(p.name, ordered(first)), join(p.name, ordered(last))) {
		if !yield(s) {
			return false
		}
	}
	return tx.cover(shorter, since, first, yield) && tx.cover(shorter, last, until, yield)
}

// SpenderRuling returns the body of the latest ruling that has a spender's principal or
// model, which holds the name behind the hash. It is nil once that has been erased.
func (tx *Tx) SpenderRuling(hash string) *record.RulingBody {
	index, ok := tx.pointed(join("spender", hash))
	if !ok {
		return nil
	}
	body, _ := tx.Record(index).Body.(*record.RulingBody)
	return body
}
