package insight

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/cases"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// Trial is a call to try, as it was typed. Args and Facts are JSON objects, or empty.
type Trial struct{ Agent, Action, Args, Facts, Task, Principal, Purpose string }

// Tried is what the active policy says of a trial.
type Tried struct {
	// Mistakes are by field: agent, action, args or facts. With any, nothing was decided.
	Mistakes map[string]string
	Result   decision.Result
	Findings []Finding         // strictest first
	Absent   map[string]string // why each fact with no value has none
}

// Finding is a check, with the line of the policy that it comes from.
type Finding struct {
	decision.Check
	Line string
}

// Quoted reports whether Line already holds the whole expression.
func (f Finding) Quoted() bool { return strings.Contains(f.Line, f.Expression) }

// Try decides a call as the first of an empty run, with every limit at zero.
// Nothing is fetched, run or recorded.
func (in *Insight) Try(ctx context.Context, who call.Caller, t Trial) (tried Tried, err error) {
	p, err := in.Active(who)
	if err != nil {
		return tried, err
	}
	c, mistakes := t.read(p)
	if len(mistakes) > 0 {
		return Tried{Mistakes: mistakes}, nil
	}
	c.Steps[0].At = in.now()
	stage, err := lifecycle.NewStage(ctx)
	if err != nil {
		return tried, err
	}
	defer func() { err = errors.Join(err, stage.Close()) }()
	decided, err := cases.Play(ctx, stage, p, c)
	if err != nil {
		return tried, err
	}
	x := decided[0]
	tried = Tried{Result: x.Result, Absent: map[string]string{}}
	for name, fact := range x.Input.Facts {
		if fact.Error != "" {
			tried.Absent[name] = fact.Error
		}
	}
	for _, check := range x.Checks {
		f := Finding{Check: check}
		if lines := strings.Split(p.Source.Documents[check.Pos.File], "\n"); check.Pos.Line > 0 && check.Pos.Line <= len(lines) {
			f.Line = strings.TrimSpace(lines[check.Pos.Line-1])
		}
		tried.Findings = append(tried.Findings, f)
	}
	slices.SortStableFunc(tried.Findings, func(a, b Finding) int { return cmp.Compare(b.Verdict, a.Verdict) })
	return tried, nil
}

func (t Trial) read(p *policy.Policy) (cases.Case, map[string]string) {
	mistakes := map[string]string{}
	agent, err := cases.Agent(p, t.Agent)
	if err != nil {
		mistakes["agent"] = "Choose an agent: " + err.Error() + "."
	}
	step := cases.Step{Action: strings.TrimSpace(t.Action)}
	if step.Action == "" {
		mistakes["action"] = "Name the action to try."
	}
	if step.Args, err = call.ParseArgs([]byte(strings.TrimSpace(t.Args))); err != nil {
		mistakes["args"] = `Give one JSON object, such as {"id": "A1"}: ` + err.Error()
	}
	facts, err := call.ParseArgs([]byte(strings.TrimSpace(t.Facts)))
	if err == nil {
		err = json.Unmarshal(facts.Raw(), &step.Facts)
	}
	if err != nil {
		mistakes["facts"] = `Give one JSON object, such as {"order": {"total": 90}}: ` + err.Error()
	}
	for _, name := range slices.Sorted(maps.Keys(step.Facts)) {
		if err := cases.CheckFact(p, step.Action, name); err != nil {
			mistakes["facts"] = err.Error()
		}
	}
	return cases.Case{
		Agent: agent, Task: t.Task, Principal: strings.TrimSpace(t.Principal), Purpose: strings.TrimSpace(t.Purpose), Steps: []cases.Step{step},
	}, mistakes
}
