package insight

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sort"
	"strconv"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/view"
)

// A cause is a likely rubber stamp once it has this many answers, with at least
// this percentage of them approving the call unchanged.
const (
	StampAnswers = 10
	StampRate    = 95
)

const (
	shownCauses = 12
	shownKeys   = 5
	// limitPages bounds the totals, in thousands, that are searched for the fullest.
	limitPages = 3
)

// Overview is the figures of a period, which ends with the present hour or day.
type Overview struct {
	Figures
	Hourly bool      // the periods are hours, and not days
	Series []Figures // oldest first
	Causes []Asker   // those that ask most, first
	Limits []Limit
	// MoreLimits says that there were too many totals to look at them all.
	MoreLimits bool
	// Behind is the number of records that are not counted yet.
	Behind int64
}

// Figures are those of one stretch of time. An answer counts where its Ask does.
type Figures struct {
	Start time.Time // in the policy's time zone
	Verdicts
	Answers
	// Median and P90 are of the time until people decided, to within 5%.
	Median, P90 time.Duration
	// Spent is the amount of the executions that were not released, by currency.
	Spent map[string]call.Decimal
}

// Asker is a cause, and what came of its Asks.
type Asker struct {
	Cause
	Answers
	Median      time.Duration // until approval
	RubberStamp bool
}

// Limit is a limit, with its fullest totals in the present window.
type Limit struct {
	ID, Window string
	Counts     bool
	Totals     []Total
	Others     int // the number of emptier totals
}

// Total is a limit's total for one key.
type Total struct {
	view.Limit
	Share float64 // of the maximum; it may pass 1
}

// Overview returns the figures of the last 1, 7 or 30 days.
func (in *Insight) Overview(ctx context.Context, who call.Caller, days int) (o Overview, err error) {
	if err := allow(who, "see the overview"); err != nil {
		return o, err
	}
	if days != 1 && days != 7 && days != 30 {
		return o, refuse(lifecycle.CodeInvalid, "The overview covers 1, 7 or 30 days.")
	}
	if o.Behind, err = in.catchUp(ctx, time.Now().Add(patience)); err != nil {
		return o, err
	}
	o.Hourly = days == 1
	starts := periods(in.Now(), days)
	parts, whole := in.follower.sum(starts)
	for i := range parts {
		o.Series = append(o.Series, parts[i].figures(starts[i]))
	}
	o.Figures, o.Causes = whole.figures(starts[0]), whole.askers()
	o.Limits, o.MoreLimits, err = in.limits(ctx, who)
	return o, err
}

// periods returns the starts of the last 24 hours, or of the last days.
func periods(now time.Time, days int) []time.Time {
	window, n := policy.Window{Calendar: "day"}, days
	if days == 1 {
		window.Calendar, n = "hour", 24
	}
	starts := make([]time.Time, n)
	for i := n - 1; i >= 0; i-- {
		starts[i], _ = window.Bounds(now, now.Location())
		now = starts[i].Add(-1)
	}
	return starts
}

func (f *follower) sum(starts []time.Time) (parts []slot, whole slot) {
	parts = make([]slot, len(starts))
	f.mu.Lock()
	defer f.mu.Unlock()
	for at, s := range f.slots {
		if i := sort.Search(len(starts), func(i int) bool { return starts[i].Unix() > at }) - 1; i >= 0 {
			parts[i].merge(s)
		}
	}
	for i := range parts {
		whole.merge(&parts[i])
	}
	return parts, whole
}

func (s *slot) figures(start time.Time) Figures {
	waits := s.asks.waits
	return Figures{Start: start, Verdicts: s.Verdicts, Answers: s.asks.Answers, Median: waits.percentile(50), P90: waits.percentile(90), Spent: s.spent}
}

func (s *slot) askers() []Asker {
	var askers []Asker
	for cause, a := range s.causes {
		stamp := a.Answered() >= StampAnswers && a.Rate() >= StampRate
		askers = append(askers, Asker{Cause: cause, Answers: a.Answers, Median: a.approvals.percentile(50), RubberStamp: stamp})
	}
	slices.SortFunc(askers, func(a, b Asker) int {
		return cmp.Or(cmp.Compare(b.Asked, a.Asked), cmp.Compare(a.Code, b.Code), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Action, b.Action))
	})
	return askers[:min(len(askers), shownCauses)]
}

func (in *Insight) limits(ctx context.Context, who call.Caller) (limits []Limit, more bool, err error) {
	totals, paging := map[string][]Total{}, lifecycle.Paging{Limit: 1000}
	for range limitPages {
		page, err := in.rt.Limits(ctx, who, paging)
		if err != nil {
			return nil, false, err
		}
		for _, l := range page.Items {
			totals[l.ID] = append(totals[l.ID], Total{l, share(l)})
		}
		if paging.Cursor = page.Next; page.Next == "" {
			break
		}
	}
	for _, l := range in.store.Snapshot().Policy.Limits {
		all := totals[l.ID]
		slices.SortFunc(all, func(a, b Total) int { return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Key, b.Key)) })
		shown := min(len(all), shownKeys)
		limits = append(limits, Limit{ID: l.ID, Window: l.Window.String(), Counts: l.Counts, Totals: all[:shown], Others: len(all) - shown})
	}
	return limits, paging.Cursor != "", nil
}

// share is for drawing and ordering only, so a float will do.
func share(l view.Limit) float64 {
	used, _ := strconv.ParseFloat(l.Used, 64)
	maximum, _ := strconv.ParseFloat(l.Max, 64)
	if maximum <= 0 || math.IsInf(used, 0) {
		return 1
	}
	return used / maximum
}
