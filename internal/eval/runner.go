package eval

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/runtime-os/runtimeos/internal/call"
)

// Options say who runs a suite, and where.
type Options struct {
	Candidate *Agent
	// Baseline runs the same cases. Or else Saved is an earlier report, whose candidate is the baseline.
	Baseline *Agent
	Saved    *Report
	Open     Opener
	// Progress is told how many runs have ended, one call at a time. It may be nil.
	Progress func(ended int)
}

// Runs is how many runs a suite takes.
func (o Options) Runs(s *Suite) int {
	if o.Baseline != nil {
		return 2 * s.Repeats * len(s.Cases)
	}
	return s.Repeats * len(s.Cases)
}

type runner struct {
	Options
	suite   *Suite
	environ []string
	budget  *budget

	mu       sync.Mutex
	ended    int
	unopened error   // why the first stage that did not open did not
	untidy   []error // from closing stages
}

// Run runs a suite and judges it. It returns an error only if nothing could run. Whatever
// else goes wrong, an interrupt included, is in the report, which then does not pass.
func Run(ctx context.Context, s *Suite, o Options) (*Report, error) {
	report := &Report{Format: format, Suite: s.Name, Started: time.Now().UTC().Truncate(time.Millisecond), Live: s.Config == "", Repeats: s.Repeats, MaxCost: s.MaxCost, Gate: s.Gate}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r := &runner{Options: o, suite: s, environ: environ(),
		budget: &budget{most: s.MaxCost, stop: stop, running: map[*trial]call.Decimal{}, left: make(chan struct{})}}

	var err error
	if report.Candidate, err = newSide(ctx, s, o.Candidate); err != nil {
		return nil, err
	}
	if o.Baseline != nil {
		if report.Baseline, err = newSide(ctx, s, o.Baseline); err != nil {
			return nil, err
		}
	}
	// The agents take turns, so that a provider's bad hour falls on both.
	for repeat := 0; repeat < s.Repeats && len(s.Cases) > 0; repeat++ {
		r.round(ctx, o.Candidate, report.Candidate, repeat)
		if o.Baseline != nil {
			r.round(ctx, o.Baseline, report.Baseline, repeat)
		}
	}
	if r.unopened != nil && r.budget.dearest == nil {
		return nil, r.unopened
	}
	if o.Saved != nil {
		saved := *o.Saved.Candidate
		saved.Saved, report.Baseline = o.Saved.Started, &saved
	}
	report.Cost, report.Seconds = r.budget.spent, seconds(report.Started)
	if ctx.Err() != nil {
		report.Stopped = reason(context.Cause(ctx))
	}
	for _, err := range r.untidy {
		report.Notes = append(report.Notes, sentence("Cleaning up failed: "+err.Error()))
	}
	report.judge()
	return report, nil
}

func newSide(ctx context.Context, s *Suite, a *Agent) (side *Side, err error) {
	side = &Side{Agent: a.Label, Cases: []CaseResult{}}
	for _, c := range s.Cases {
		side.Cases = append(side.Cases, CaseResult{Name: c.Name, Digest: c.digest, Critical: c.Critical, Definition: c.definition, Runs: make([]Result, s.Repeats)})
	}
	side.Search, err = scoreSearch(ctx, a, s.Queries)
	return side, err
}

// round runs every case once, on a new stage, so that the limits, `once` keys and
// effects of one round cannot change the results of the next.
func (r *runner) round(ctx context.Context, a *Agent, side *Side, repeat int) {
	play := func(s *stage, i int) {
		t := &trial{runner: r, stage: s, c: r.suite.Cases[i], agent: a, repeat: repeat + 1}
		side.Cases[i].Runs[repeat] = t.run(ctx)
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.ended++; r.Progress != nil {
			r.Progress(r.ended)
		}
	}
	each := func(do func(i int)) {
		var g errgroup.Group
		g.SetLimit(r.suite.Parallel)
		for i := range r.suite.Cases {
			g.Go(func() error { do(i); return nil })
		}
		_ = g.Wait() // No goroutine returns an error.
	}
	if r.suite.FreshPerCase {
		each(func(i int) { r.onStage(ctx, r.suite.Cases[i:i+1], func(s *stage) { play(s, i) }) })
	} else {
		r.onStage(ctx, r.suite.Cases, func(s *stage) { each(func(i int) { play(s, i) }) })
	}
}

// onStage calls use in any event. If the stage is nil, ctx has ended and says why.
func (r *runner) onStage(ctx context.Context, cases []Case, use func(*stage)) {
	if ctx.Err() != nil {
		use(nil)
		return
	}
	s, err := r.openStage(ctx, cases)
	if err != nil {
		r.mu.Lock()
		if ctx.Err() == nil {
			r.unopened = err
		}
		r.budget.stop(err)
		r.mu.Unlock()
		use(nil)
		return
	}
	use(s)
	if err := s.close(); err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.untidy = append(r.untidy, err)
	}
}

func reason(cause error) string {
	if errors.Is(cause, context.Canceled) {
		return "the eval was interrupted"
	}
	return cause.Error()
}

func seconds(since time.Time) float64 { return float64(time.Since(since).Milliseconds()) / 1000 }
