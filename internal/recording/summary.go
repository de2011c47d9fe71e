package recording

import (
	"cmp"
	"maps"
	"slices"

	"github.com/runtime-os/runtimeos/internal/decision"
)

// Summary adds up replayed runs, in memory that does not grow with their number.
// The zero value is empty.
type Summary struct {
	Runs, Uninterrupted int
	Steps               map[decision.Verdict]int
	// Observed counts the steps that only observe mode let through.
	Observed int

	groups map[Cause]*Group
}

// Cause is a rule, a limit or another kind of reason, with the verdict that it gave.
type Cause struct {
	Verdict decision.Verdict
	Code    decision.Code
	ID      string
}

// Group is all that one cause held.
type Group struct {
	Cause
	Steps, Runs int
	// The first step that it held: its run's line, its number from 1, its action and why.
	Line, Step      int
	Action, Message string

	lastRun, lastStep int
}

// Add counts a run and its results.
func (s *Summary) Add(run Run, results []decision.Result) {
	if s.Runs++; s.groups == nil {
		s.groups, s.Steps = map[Cause]*Group{}, map[decision.Verdict]int{}
	}
	for i, r := range results {
		s.Steps[r.Verdict]++
		if r.Observed != 0 {
			s.Observed++
		}
		for _, reason := range r.Reasons {
			cause := Cause{reason.Verdict, reason.Code, reason.ID}
			g := s.groups[cause]
			if g == nil {
				g = &Group{Cause: cause, Line: run.Line, Step: i + 1, Action: run.Steps[i].Action, Message: reason.Message.Full}
				s.groups[cause] = g
			}
			if g.lastRun != s.Runs {
				g.Runs++
			} else if g.lastStep == i {
				continue
			}
			g.Steps++
			g.lastRun, g.lastStep = s.Runs, i
		}
	}
	if !slices.ContainsFunc(results, func(r decision.Result) bool { return r.Verdict != decision.Act }) {
		s.Uninterrupted++
	}
}

// Groups returns what held steps, the busiest first.
func (s *Summary) Groups() []*Group {
	return slices.SortedFunc(maps.Values(s.groups), func(a, b *Group) int {
		return cmp.Or(cmp.Compare(b.Steps, a.Steps), cmp.Compare(b.Verdict, a.Verdict), cmp.Compare(a.Code, b.Code), cmp.Compare(a.ID, b.ID))
	})
}
