package insight

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
)

// An agent can choose a currency, and an action's name under a glob. Past these
// caps a slot adds them up under Other.
const (
	maxCurrencies = 16
	maxCauses     = 128
)

// Other stands for the currencies or causes that were too many to keep apart.
const Other = "(other)"

// Verdicts counts decisions by their first verdict.
type Verdicts struct{ Act, Ask, Stop int64 }

// Total returns the number of decisions.
func (v Verdicts) Total() int64 { return v.Act + v.Ask + v.Stop }

func (v *Verdicts) count(verdict string) {
	switch verdict {
	case "act":
		v.Act++
	case "ask":
		v.Ask++
	default:
		v.Stop++
	}
}

// Cause is what asked: a rule or a limit by its id, or else a reason code and the action.
type Cause struct{ Code, ID, Action string }

// Answers counts Asks by what came of them. The rest wait, or were withdrawn or stopped.
type Answers struct {
	Asked, Approved, Edited, Rejected, Expired int64
	// Standing counts those that a standing approval passed. Nobody looked, so they are not answers.
	Standing int64
}

// Answered returns the number of Asks that people decided.
func (a Answers) Answered() int64 { return a.Approved + a.Edited + a.Rejected }

// Rate returns the percentage of answers that approved the call as it was, rounded down.
func (a Answers) Rate() int64 { return 100 * a.Approved / max(1, a.Answered()) }

type asks struct {
	Answers
	waits, approvals histogram
}

func (a *asks) merge(b *asks) {
	a.Answers = Answers{
		a.Asked + b.Asked, a.Approved + b.Approved, a.Edited + b.Edited, a.Rejected + b.Rejected, a.Expired + b.Expired, a.Standing + b.Standing,
	}
	a.waits.merge(b.waits)
	a.approvals.merge(b.approvals)
}

// slot is the figures of a stretch of time. The zero value is empty.
type slot struct {
	Verdicts
	asks   asks
	causes map[Cause]*asks
	spent  map[string]call.Decimal // by currency
}

func (s *slot) cause(c Cause) *asks {
	if s.causes == nil {
		s.causes = map[Cause]*asks{}
	}
	if s.causes[c] == nil && len(s.causes) >= maxCauses {
		c = Cause{ID: Other}
	}
	return entry(s.causes, c)
}

func (s *slot) spend(currency string, amount call.Decimal) {
	if s.spent == nil {
		s.spent = map[string]call.Decimal{}
	}
	if _, ok := s.spent[currency]; !ok && len(s.spent) >= maxCurrencies {
		currency = Other
	}
	s.spent[currency] = s.spent[currency].Add(amount)
}

func (s *slot) merge(o *slot) {
	s.Verdicts = Verdicts{s.Act + o.Act, s.Ask + o.Ask, s.Stop + o.Stop}
	s.asks.merge(&o.asks)
	for c, a := range o.causes {
		s.cause(c).merge(a)
	}
	for currency, amount := range o.spent {
		s.spend(currency, amount)
	}
}

// histogram holds durations in bins that are each 5% wider than the last.
type histogram map[int]bin

type bin struct {
	count   int64
	seconds float64 // their sum
}

func (h *histogram) add(d time.Duration) {
	h.merge(histogram{int(math.Log(max(1, 10*d.Seconds())) / math.Log(1.05)): {1, d.Seconds()}})
}

func (h *histogram) merge(o histogram) {
	if *h == nil && len(o) > 0 {
		*h = histogram{}
	}
	for i, b := range o {
		(*h)[i] = bin{(*h)[i].count + b.count, (*h)[i].seconds + b.seconds}
	}
}

// percentile returns the mean of the bin that holds the nearest rank, or 0 if it is empty.
func (h histogram) percentile(p int64) time.Duration {
	var total int64
	for _, b := range h {
		total += b.count
	}
	rank := (total*p + 99) / 100
	for _, i := range slices.Sorted(maps.Keys(h)) {
		if rank -= h[i].count; rank <= 0 {
			return time.Duration(h[i].seconds / float64(h[i].count) * float64(time.Second))
		}
	}
	return 0
}
