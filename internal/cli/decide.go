package cli

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/cases"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
)

type decideFlags struct {
	policy, agent, facts, task, principal, purpose, at, cost, event string

	offline time.Duration
}

func decideCommand(a *app) *cobra.Command {
	var f decideFlags
	cmd := &cobra.Command{
		Use:   "decide ACTION [ARGS_JSON]",
		Short: "Explain what a policy says of one call",
		Long: `Decide prints the verdict on one call, then each finding with the values that it
read and its line in the policy. It needs no server, and fetches and runs
nothing: the call is the first of an empty run, every limit is at zero, and a
fact that you do not give is absent. It exits 0 whatever the verdict.`,
		Example: `  runtimeos decide --policy policy.yaml --agent support close_account
  runtimeos decide send_email '{"to": "kim@example.com"}' --task "Write to kim@example.com"`,
		Args: takes(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseEmpty(cmd, "policy", "agent", "facts", "at", "cost", "event"); err != nil {
				return err
			}
			return a.decide(cmd.Context(), f, args[0], append(args, "")[1])
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.policy, "policy", "", "read the `POLICY`, a file or a folder (default: the configuration's)")
	flags.StringVar(&f.agent, "agent", "", "propose as `AGENT` (default: the policy's only one)")
	flags.StringVar(&f.facts, "facts", "", "give the action's facts by name, as a `JSON` object")
	flags.StringVar(&f.task, "task", "", "give the run this trusted `TEXT`")
	flags.StringVar(&f.principal, "principal", "", "act for `PERSON`")
	flags.StringVar(&f.purpose, "purpose", "", "state this `PURPOSE`")
	flags.StringVar(&f.at, "at", "", "decide at `TIME`, such as 2027-01-31T09:00:00Z (default: now)")
	flags.StringVar(&f.cost, "cost", "", "give a call to a model its worst case in `USD`, or unpriced")
	flags.StringVar(&f.event, "event", "", "give the event behind the call, as a `JSON` object with type and data")
	flags.Var((*duration)(&f.offline), "offline", "decide as a site that has been cut off for `DURATION`")
	return cmd
}

func (a *app) decide(ctx context.Context, f decideFlags, action, args string) error {
	p, err := a.policyAt(f.policy)
	if err != nil {
		return err
	}
	agent, err := cases.Agent(p, f.agent)
	if err != nil {
		return badInputf("--agent: %w", err)
	}
	step := cases.Step{Action: action, Offline: f.offline}
	if f.event != "" {
		if step.Event, err = cases.Event(p, f.event); err != nil {
			return badInputf("--event: %w", err)
		}
	}
	if step.Args, err = call.ParseArgs([]byte(args)); err != nil {
		return badInputf(`the arguments must be one JSON object, such as '{"id": "A1"}': %w`, err)
	}
	if step.Facts, err = givenFacts(p, action, f.facts); err != nil {
		return badInputf("--facts: %w", err)
	}
	if step.At, err = givenTime(p, f.at); err != nil {
		return badInputf("--at: %w", err)
	}
	if step.Price, err = cases.Price(p, action, step.Args, f.cost); err != nil {
		return badInputf("--cost: %w", err)
	}
	stage, err := lifecycle.NewStage(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = stage.Close() }()
	decided, err := cases.Play(ctx, stage, p, cases.Case{Agent: agent, Principal: f.principal, Purpose: f.purpose, Task: f.task, Steps: []cases.Step{step}})
	if err != nil {
		return err
	}
	x := explain(p, decided[0].Explanation)
	return a.result(x, func(out *screen.Screen) { x.print(out) })
}

func givenFacts(p *policy.Policy, action, text string) (map[string]json.RawMessage, error) {
	object, err := call.ParseArgs([]byte(text))
	if err != nil {
		return nil, errors.New(`give one JSON object, such as '{"order": {"total": 90}}': ` + err.Error())
	}
	var facts map[string]json.RawMessage
	if err := json.Unmarshal(object.Raw(), &facts); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(facts)) {
		if err := cases.CheckFact(p, action, name); err != nil {
			return nil, err
		}
	}
	return facts, nil
}

func givenTime(p *policy.Policy, text string) (time.Time, error) {
	if text == "" {
		return time.Now(), nil
	}
	n := document.FromJSON(text)
	at := n.Time(p.Location)
	if n.Failed() {
		return at, errors.New("give a time such as 2027-01-31T09:00:00Z, or a date such as 2027-01-31")
	}
	return at, cases.CheckTime(at)
}
