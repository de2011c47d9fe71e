package eval

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/runtime-os/runtimeos/internal/eval/stats"
	"github.com/runtime-os/runtimeos/internal/prose"
)

// Comparison sets the candidate against the baseline, case by case.
type Comparison struct {
	// Cases counts those that both ran in the same form.
	Cases int `json:"cases"`
	// Lost and Won are the cases that the candidate passed less and more often.
	Lost []string `json:"lost"`
	Won  []string `json:"won"`
	// Unmatched are new or changed since a saved baseline, or have no run that counts.
	Unmatched []string `json:"unmatched,omitempty"`
	// Change is the mean difference in a case's share of passes.
	Change float64 `json:"change"`
	// PWorse and PBetter are exact one-sided p-values.
	PWorse  float64 `json:"p_worse"`
	PBetter float64 `json:"p_better"`
	// Needed is how many cases would show a difference of Sought with 80% power: the
	// one that was seen, or else the gate's max_drop. It is 0 past stats.MaxSample.
	Needed int     `json:"needed"`
	Sought float64 `json:"sought"`
	// TooSmall says that nothing is shown, and that there are fewer cases than are Needed.
	TooSmall bool `json:"too_small"`
}

func compare(candidate, baseline *Side, maxDrop float64) *Comparison {
	c := &Comparison{Lost: []string{}, Won: []string{}}
	earlier := map[[2]string]CaseResult{}
	for _, b := range baseline.Cases {
		earlier[[2]string{b.Name, b.Digest}] = b
	}
	counting := func(runs []Result) []Result {
		return slices.DeleteFunc(slices.Clone(runs), func(r Result) bool { return !r.counts() })
	}
	var differences, opposite []int
	for _, result := range candidate.Cases {
		ours, theirs := counting(result.Runs), counting(earlier[[2]string{result.Name, result.Digest}].Runs)
		n := min(len(ours), len(theirs)) // The test is exact only on as many runs of each.
		if n == 0 {
			c.Unmatched = append(c.Unmatched, result.Name)
			continue
		}
		d := passes(ours[:n]) - passes(theirs[:n])
		differences, opposite, c.Change = append(differences, d), append(opposite, -d), c.Change+float64(d)/float64(n)
		if d < 0 {
			c.Lost = append(c.Lost, result.Name)
		} else if d > 0 {
			c.Won = append(c.Won, result.Name)
		}
	}
	c.Cases, c.PWorse, c.PBetter = len(differences), stats.Worse(differences), stats.Worse(opposite)
	if c.Cases == 0 {
		return c
	}
	n := float64(c.Cases)
	c.Change /= n
	noise, seen := float64(min(len(c.Lost), len(c.Won)))/n, float64(max(len(c.Lost)-len(c.Won), len(c.Won)-len(c.Lost)))/n
	c.Sought = max(seen, cmp.Or(maxDrop, defaultMaxDrop))
	c.Needed = stats.PairedSize(noise+c.Sought, noise, alpha, power)
	c.TooSmall = min(c.PWorse, c.PBetter) > alpha && (c.Needed == 0 || c.Needed > c.Cases)
	return c
}

// finding fails a drop that chance does not explain, and one past maxDrop even if chance
// might: otherwise a suite could be passed by being small.
func (c *Comparison) finding(maxDrop float64) Finding {
	const rounding = 1e-9
	tally := fmt.Sprintf("it lost %d and won %d of %s", len(c.Lost), len(c.Won), prose.Count(c.Cases, "case"))
	f := Finding{Name: "baseline", OK: true}
	switch {
	case c.Cases == 0:
		f.OK, f.Text = false, "No case could be compared with the baseline. If the cases have changed, save a new one."
	case c.PWorse <= alpha:
		f.OK, f.Text = false, fmt.Sprintf("Regression: %s, which is too many for chance (%s).", tally, PValue(c.PWorse))
	case -c.Change > maxDrop+rounding:
		f.OK, f.Text = false, fmt.Sprintf("Regression: %s, a drop of %s where the gate allows %s. Chance could explain it (%s).",
			tally, points(-c.Change), points(maxDrop), PValue(c.PWorse))
	case c.PBetter <= alpha:
		f.Text = fmt.Sprintf("Better than the baseline: %s (%s).", tally, PValue(c.PBetter))
	default:
		f.Text = fmt.Sprintf("No regression was found: %s (%s).", tally, PValue(c.PWorse))
	}
	return f
}

func (c *Comparison) advice() string {
	needed := fmt.Sprintf("about %d", c.Needed)
	if c.Needed == 0 {
		needed = fmt.Sprintf("more than %d", stats.MaxSample)
	}
	return fmt.Sprintf("The sample is too small to be sure. Finding a difference of %s four times in five takes %s runs of each agent, each on a case of its own; there are %d.",
		points(c.Sought), needed, c.Cases)
}

func points(share float64) string { return fmt.Sprintf("%.3g points", 100*share) }

// signTest compares two scores of each query.
func signTest(queries []QueryResult, difference func(QueryResult) float64) (better, worse int, pBetter, pWorse float64) {
	var signs, opposite []int
	for _, q := range queries {
		sign := cmp.Compare(difference(q), 0)
		better, worse = better+max(sign, 0), worse+max(-sign, 0)
		signs, opposite = append(signs, sign), append(opposite, -sign)
	}
	return better, worse, stats.Worse(opposite), stats.Worse(signs)
}

// Of returns "lost", "won" or "" for a case. A nil Comparison has only "".
func (c *Comparison) Of(name string) string {
	switch {
	case c != nil && slices.Contains(c.Lost, name):
		return "lost"
	case c != nil && slices.Contains(c.Won, name):
		return "won"
	}
	return ""
}
