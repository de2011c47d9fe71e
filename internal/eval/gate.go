package eval

import (
	"fmt"
	"slices"

	"github.com/runtime-os/runtimeos/internal/eval/stats"
	"github.com/runtime-os/runtimeos/internal/prose"
)

// judge totals the runs, and holds them to the gate.
func (r *Report) judge() {
	r.Findings = []Finding{}
	r.Candidate.total()
	if r.Baseline != nil {
		r.Baseline.total()
	}
	if len(r.Candidate.Cases) > 0 {
		r.judgeRuns()
		r.judgeRate()
		r.judgeBaseline()
	}
	if r.Candidate.Search != nil {
		r.judgeSearch()
	}
	r.OK = !slices.ContainsFunc(r.Findings, func(f Finding) bool { return !f.OK })
}

func (r *Report) find(name string, ok bool, format string, args ...any) {
	r.Findings = append(r.Findings, Finding{name, ok, fmt.Sprintf(format, args...)})
}

func (r *Report) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (r *Report) judgeRuns() {
	errored, left, unpriced := r.Candidate.Errors, r.Candidate.Unmade, r.Candidate.Unpriced
	if b := r.Baseline; b != nil && b.Saved.IsZero() {
		errored, left, unpriced = errored+b.Errors, left+b.Unmade, unpriced+b.Unpriced
	}
	if errored > 0 {
		r.find("errors", false, "%s ended in an error that is not the agent's. Such a run is neither a pass nor a failure, so the eval is incomplete.", prose.Count(errored, "run"))
	}
	if r.Stopped != "" {
		r.find("stopped", false, "%s That left %s unmade or unfinished, with %s USD spent.", sentence(r.Stopped), prose.Count(left, "run"), r.Cost)
	}
	if unpriced > 0 {
		r.note("The cost leaves out %s with no price.", prose.Count(int(unpriced), "model call"))
	}
	if r.Repeats > 1 {
		r.note("Each case ran %d times, and passes only if all those runs do. Bounds count cases, since repeats of one case are not independent. %s both passed and failed.",
			r.Repeats, prose.Count(r.Candidate.Flaky, "case"))
	}
}

func (r *Report) judgeRate() {
	rate, g := r.Candidate.Rate, r.Gate
	if rate.Of == 0 {
		return // Then a finding has said why.
	}
	passed := fmt.Sprintf("%d of %s passed", rate.Passed, prose.Count(rate.Of, "case"))
	if g.PassRate != nil {
		r.find("pass_rate", rate.Share() >= *g.PassRate, "%s, which is %s; the gate needs %s.", passed, Percent(rate.Share()), Percent(*g.PassRate))
	} else if g.LowerBound == nil && r.Baseline == nil {
		r.find("pass_rate", rate.Passed == rate.Of, "%s; with no gate and no baseline, all must.", passed)
	}
	if least := g.LowerBound; least != nil {
		r.find("lower_bound", rate.Lower >= *least, "With 95%% confidence the pass rate is at least %s; the gate needs %s.", Percent(rate.Lower), Percent(*least))
		if _, needed := stats.SampleSize(*least, rate.Share(), alpha, power); rate.Lower < *least && rate.Share() > *least && needed > 0 {
			r.note("The sample is too small to show a rate of %s. An agent that truly passes %s would show it four times in five with %d cases.", Percent(*least), Percent(rate.Share()), needed)
		}
	}
	var critical int
	var failed []string
	for _, c := range r.Candidate.Cases {
		if c.Critical {
			if critical++; c.Status != Passed {
				failed = append(failed, c.Name)
			}
		}
	}
	if failed != nil {
		r.find("critical", false, "%d of %s did not pass: %s.", len(failed), prose.Count(critical, "critical case"), some(failed))
	} else if critical > 0 {
		r.find("critical", true, "%s passed.", prose.Count(critical, "critical case"))
	}
}

func (r *Report) judgeBaseline() {
	if r.Baseline == nil {
		return
	}
	c := compare(r.Candidate, r.Baseline, r.Gate.MaxDrop)
	r.Comparison, r.Findings = c, append(r.Findings, c.finding(r.Gate.MaxDrop))
	if c.TooSmall {
		r.note("%s", c.advice())
	}
	if len(c.Unmatched) > 0 {
		r.note("%s could not be compared, being new, changed or without a result: %s.", prose.Count(len(c.Unmatched), "case"), some(c.Unmatched))
	}
	var gone, unjudged []string
	for _, b := range r.Baseline.Cases {
		if !slices.ContainsFunc(r.Candidate.Cases, func(c CaseResult) bool { return c.Name == b.Name }) {
			gone = append(gone, b.Name)
		}
	}
	if gone != nil {
		r.note("%s of the baseline did not run this time: %s.", prose.Count(len(gone), "case"), some(gone))
	}
	for _, result := range r.Candidate.Cases {
		if result.Status == Failed && slices.Contains(c.Unmatched, result.Name) {
			unjudged = append(unjudged, result.Name)
		}
	}
	if unjudged != nil && r.Gate.PassRate == nil && r.Gate.LowerBound == nil {
		r.find("unmatched", false, "With no gate, a case that the baseline lacks must pass, and these failed: %s.", some(unjudged))
	}
}

func (r *Report) judgeSearch() {
	s := r.Candidate.Search
	better, worse, pBetter, pWorse := signTest(s.Queries, func(q QueryResult) float64 { return q.NDCG - q.Plain })
	sure := "which chance could explain"
	if min(pBetter, pWorse) <= alpha {
		sure = "which is too uneven for chance"
	}
	r.note("Search scores nDCG@10 %.3f, and plain chunks %.3f. Of the %d queries it does better on %d and worse on %d, %s (%s).",
		s.NDCG, s.Plain, len(s.Queries), better, worse, sure, PValue(min(pBetter, pWorse)))
	if least := r.Gate.NDCG; least != nil {
		r.find("ndcg", s.NDCG >= *least, "Search scores nDCG@10 %.3f; the gate needs %.3f.", s.NDCG, *least)
	}
	if r.Baseline == nil || r.Baseline.Search == nil {
		return
	}
	earlier := map[[2]string]float64{}
	for _, q := range r.Baseline.Search.Queries {
		earlier[[2]string{q.Query, q.Source}] = q.NDCG
	}
	better, worse, _, pWorse = signTest(s.Queries, func(q QueryResult) float64 {
		if was, present := earlier[[2]string{q.Query, q.Source}]; present {
			return q.NDCG - was
		}
		return 0
	})
	if better+worse > 0 {
		r.find("search", pWorse > alpha, "Against the baseline, search does better on %d of the queries and worse on %d (%s).", better, worse, PValue(pWorse))
	}
}
