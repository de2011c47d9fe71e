// Package recording replays recorded agent runs under a policy, to show what it would
// have held. A recording cannot react, so every step is taken as executed.
package recording

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/cases"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// Run is one line of a runs file.
type Run struct {
	ID    json.RawMessage // a string or a number, as it was written
	Line  int
	Task  string
	Steps []Step
}

// Step is one recorded call.
type Step struct {
	User   string // trusted text that came before the call
	Action string
	Args   call.Args
	// Refused is why the Runtime would not have accepted the arguments, or nil.
	Refused error
	Result  json.RawMessage // the error, if Failed
	Failed  bool
}

// Replay decides each step of a run that starts empty, at the time that a case does.
func Replay(ctx context.Context, stage *lifecycle.Stage, p *policy.Policy, agent string, run Run) ([]decision.Result, error) {
	results := make([]decision.Result, len(run.Steps))
	err := stage.Rehearse(ctx, p, cases.Start, func(r *lifecycle.Rehearsal) (err error) {
		id := r.OpenRun(lifecycle.RunRequest{Agent: agent, Task: run.Task})
		for i, s := range run.Steps {
			if err := ctx.Err(); err != nil {
				return err
			}
			if results[i], err = s.replay(r, id, agent); err != nil {
				return fmt.Errorf("step %d: %w", i+1, err)
			}
		}
		return nil
	})
	return results, err
}

func (s Step) replay(r *lifecycle.Rehearsal, run, agent string) (decision.Result, error) {
	if s.User != "" {
		r.Hear(run, s.User)
	}
	d, err := r.Propose(run, decision.Signal{Agent: agent, Action: s.Action, Args: s.Args}, nil)
	if err != nil {
		return decision.Result{}, err
	}
	result, outcome := d.Result, call.Succeeded
	if s.Refused != nil {
		result = decision.Result{Verdict: decision.Stop, Reasons: []decision.Reason{{
			Code: decision.CodeArgs, Verdict: decision.Stop, Message: decision.Text{Full: "The arguments would be refused: " + s.Refused.Error()},
		}}}
	}
	// With no arguments to compare it with, an echo could pass for a trusted value.
	if s.Failed || s.Refused != nil {
		outcome = call.Failed
	}
	return result, r.Execute(d, outcome, &call.Result{Raw: s.Result})
}
