package replay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/cases"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
)

// maxLeadUp is the most earlier calls that a saved test repeats: the latest ones.
const maxLeadUp = 200

// Saved is a past decision as a policy test.
type Saved struct {
	Case cases.Case
	// Reproduces says that the case gives the recorded decision under the policy of its
	// day. It may not, since a case has no halts, delegations or other runs.
	Reproduces bool
}

// Save makes a test that expects what a past decision was. It has the fewest steps
// that give that decision again: the call alone, or with the executed calls that
// it depended on.
func Save(ctx context.Context, h History, id string) (saved Saved, err error) {
	subject, p, task, err := find(h, id)
	if err != nil {
		return saved, err
	}
	steps, err := leadUp(h, subject)
	if err != nil {
		return saved, err
	}
	body := record.As[record.RulingBody](subject.Body)
	signal := body.Input.Signal
	last := step(subject)
	last.Expect, last.Gates = body.Result.Verdict, body.Result.Gates
	for _, reason := range body.Result.Reasons {
		if name := because(reason); !slices.Contains(last.Because, name) {
			last.Because = append(last.Because, name)
		}
	}

	stage, err := lifecycle.NewStage(ctx)
	if err != nil {
		return saved, err
	}
	defer func() { err = errors.Join(err, stage.Close()) }()
	saved.Case = cases.Case{
		Name: fmt.Sprintf("%s (%s)", body.Result.Title.Full, id), Agent: signal.Agent, Principal: signal.Principal, Task: task,
	}
	// reproduces plays the earlier steps and the call, and leaves them in the case.
	reproduces := func(earlier []cases.Step) bool {
		saved.Case.Steps = append(slices.Clone(earlier), last)
		played, failed := cases.Play(ctx, stage, p, saved.Case)
		if err = errors.Join(err, failed); failed != nil {
			return false
		}
		for i := range earlier {
			s := &saved.Case.Steps[i]
			s.Expect = played[i].Result.Verdict
			s.Approve = s.Expect == decision.Ask
		}
		got := played[len(earlier)].Result
		return describe(got) == describe(body.Result) && slices.EqualFunc(got.Reasons, body.Result.Reasons, func(a, b decision.Reason) bool {
			return a.Code == b.Code && a.ID == b.ID
		})
	}
	if saved.Reproduces = reproduces(nil); saved.Reproduces {
		return saved, err
	}
	if saved.Reproduces = reproduces(steps); !saved.Reproduces {
		saved.Case.Steps = []cases.Step{last}
		return saved, err
	}
	for i := len(steps) - 1; i >= 0; i-- {
		if fewer := slices.Delete(slices.Clone(steps), i, i+1); reproduces(fewer) {
			steps = fewer
		}
	}
	reproduces(steps)
	return saved, err
}

func because(r decision.Reason) string {
	if r.ID != "" && r.Code != decision.CodeHalted {
		return r.ID
	}
	return string(r.Code)
}

var errDone = errors.New("found")

// find returns a decision's record, with the policy that made it and its run's task.
func find(h History, id string) (subject record.Record, p *policy.Policy, task string, err error) {
	index, _ := record.DecisionID.Index(id)
	var active record.Record
	err = h(func(stored ledger.Record) error {
		leaf, err := ledger.ParseLeaf(stored.Leaf)
		switch {
		case err != nil:
			return err
		case leaf.Kind == ledger.KindPolicy:
			active, err = record.Decode(stored)
		case leaf.Index >= index:
			if subject, err = record.Decode(stored); err == nil {
				err = errDone
			}
		}
		return err
	})
	switch {
	case err != nil && !errors.Is(err, errDone):
		return subject, nil, "", err
	case subject.ID != id || subject.Kind != ledger.KindDecision:
		return subject, nil, "", fmt.Errorf("the ledger has no decision %q", call.Shorten(id, 60))
	case subject.Body == nil:
		return subject, nil, "", errors.New(absent(subject))
	}
	err = h.each(func(r record.Record) error {
		if r.Kind != ledger.KindRun || r.ID != subject.Run {
			return nil
		}
		task = record.As[record.RunBody](r.Body).Task
		return errDone
	})
	if err != nil && !errors.Is(err, errDone) {
		return subject, nil, "", err
	}
	p, err = compile(active)
	return subject, p, task, err
}

// leadUp returns the calls that ran before the subject and may have borne on it:
// those of its run, and those that share its once key or a limit's key.
func leadUp(h History, subject record.Record) ([]cases.Step, error) {
	about := record.As[record.Ruling](subject.Terms)
	shared := slices.ContainsFunc(slices.Collect(maps.Values(record.As[record.RulingBody](subject.Body).Input.Evidence.Limits)),
		func(u decision.Usage) bool { return u.Key == "" })
	related := func(r record.Record) bool {
		terms := record.As[record.Ruling](r.Terms)
		for per, key := range about.Keys {
			if terms.Keys[per] == key {
				return true
			}
		}
		return r.Run == subject.Run || about.Once != "" && terms.Once == about.Once || shared && !terms.Read
	}
	var ids []string
	var steps []cases.Step
	err := h.each(func(r record.Record) error {
		switch i := slices.Index(ids, r.ID); {
		case r.Index >= subject.Index:
			return errDone
		case (r.Kind == ledger.KindDecision || r.Kind == ledger.KindRecheck) && r.Body != nil && i < 0:
			if record.As[record.Ruling](r.Terms).Permit != nil && related(r) {
				drop := max(0, len(ids)+1-maxLeadUp)
				ids, steps = append(ids[drop:], r.ID), append(steps[drop:], step(r))
				steps[len(steps)-1].Approve = true
			}
		case r.Kind == ledger.KindOutcome && i >= 0 && call.Outcome(r.Outcome) == call.Succeeded:
			return giveResult(&steps[i], record.As[record.OutcomeBody](r.Body))
		}
		return nil
	})
	if errors.Is(err, errDone) {
		err = nil
	}
	return steps, err
}

// step returns a ruling's call as a step.
func step(r record.Record) cases.Step {
	in := record.As[record.RulingBody](r.Body).Input
	s := cases.Step{
		At: in.Now, Agent: in.Signal.Agent, Purpose: in.Signal.Purpose, Action: in.Signal.Action, Args: in.Signal.Args, Paths: in.Signal.Paths,
		Price: in.Signal.Price, Event: in.Signal.Event, Offline: in.Offline, Facts: map[string]json.RawMessage{},
	}
	for name, fact := range in.Facts {
		if fact.Error == "" {
			s.Facts[name] = fact.Value
		}
	}
	return s
}

func giveResult(s *cases.Step, outcome *record.OutcomeBody) error {
	if outcome.Result == nil {
		return nil
	}
	value, err := outcome.Result.Value()
	if err == nil {
		s.Result, err = call.Marshal(value)
	}
	return err
}
