package cases

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// Played is what came of a step. An event that led to no call has no verdict.
type Played struct {
	decision.Explanation
	// Fired are the triggers that an event fired, and Problems say why others could not.
	Fired, Problems []string
}

// Play rehearses a case, and returns the decision of each step. What is executed
// follows from the decisions, never from the expectations.
func Play(ctx context.Context, stage *lifecycle.Stage, p *policy.Policy, c Case) ([]Played, error) {
	decided := make([]Played, len(c.Steps))
	err := stage.Rehearse(ctx, p, c.begins(), func(r *lifecycle.Rehearsal) (err error) {
		var run string
		for i, s := range c.Steps {
			if r.Offline = s.Offline; !s.At.IsZero() {
				r.Advance(s.At)
			}
			if s.receives() {
				if decided[i], err = s.receive(r); err != nil {
					return fmt.Errorf("step %d: %w", i+1, err)
				}
				continue
			}
			agent, err := Agent(p, cmp.Or(s.Agent, c.Agent))
			if err != nil {
				return fmt.Errorf("step %d: %w", i+1, err)
			}
			if run == "" {
				run = r.OpenRun(lifecycle.RunRequest{Agent: agent, Task: c.Task, Purpose: c.Purpose, Principal: c.Principal})
			}
			decided[i].Explanation, err = s.play(r, run, decision.Signal{
				Agent: agent, Action: s.Action, Args: s.Args, Purpose: cmp.Or(s.Purpose, c.Purpose), Principal: c.Principal, Paths: s.Paths,
				Price: s.Price, Event: s.eventAt(r.Now()),
			})
			if err != nil {
				return fmt.Errorf("step %d: %w", i+1, err)
			}
		}
		return ctx.Err()
	})
	return decided, err
}

func (s Step) play(r *lifecycle.Rehearsal, run string, signal decision.Signal) (decision.Explanation, error) {
	facts := make(map[string]decision.Fact, len(s.Facts))
	for name, value := range s.Facts {
		facts[name] = decision.Fact{Value: value, At: r.Now()}
	}
	d, err := r.Propose(run, signal, facts)
	if err != nil {
		return decision.Explanation{}, err
	}
	if verdict := d.Result.Verdict; verdict == decision.Act || verdict == decision.Ask && s.Approve {
		var result *call.Result
		if s.Result != nil {
			result = &call.Result{Raw: s.Result}
		}
		err = r.Execute(d, call.Succeeded, result)
	}
	return d.Explanation, err
}

// Difference is an expectation that a decision did not meet.
type Difference struct {
	Key      string `json:"key"` // fires, expect, because or gates
	Expected string `json:"expected"`
	Decided  string `json:"decided"`
}

// Compare returns how a decision differs from what the step expects. None is a pass.
func (s Step) Compare(p Played) []Difference {
	differences, r := s.compareFirings(p), p.Result
	if s.Expect != r.Verdict && (s.Expect != 0 || !s.receives()) {
		differences = append(differences, Difference{"expect", s.Expect.String(), cmp.Or(r.Verdict.String(), "no call")})
	}
	var names, shown []string
	for _, reason := range r.Reasons {
		names = append(names, string(reason.Code), cmp.Or(reason.ID, string(reason.Code)))
		shown = append(shown, cmp.Or(reason.ID, string(reason.Code)))
	}
	for _, because := range s.Because {
		if !slices.Contains(names, because) {
			differences = append(differences, Difference{"because", because, list(set(shown))})
		}
	}
	if want, got := set(s.Gates), set(r.Gates); s.Gates != nil && !slices.Equal(want, got) {
		differences = append(differences, Difference{"gates", list(want), list(got)})
	}
	return differences
}

func set(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func list(names []string) string { return cmp.Or(strings.Join(names, ", "), "none") }
