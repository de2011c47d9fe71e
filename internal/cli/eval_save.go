package cli

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/eval"
)

type saveOptions struct {
	from, name, task, as string
	must, never, answer  []string
}

func evalSaveCommand(a *app) *cobra.Command {
	var o saveOptions
	cmd := &cobra.Command{
		Use:   "save RUN FILE",
		Short: "Save a run as a case",
		Long: `Save adds a run to the end of a suite's cases, or to a file of cases that a suite
includes, and leaves the rest of the file as it is.

A real run gives its task, agent and principal. Each call that was stopped or
rejected becomes a check that it is not proposed again; the flags say what else
should have happened. With --from, RUN is a run's id or a case's name in an
eval's report, and the case is copied with its checks.`,
		Example: `  runtimeos eval save run_01K... suite.yaml --name "missed span" --must create_work_order
  runtimeos eval save SP-1042 regressions.yaml --from report.json`,
		Args: takes(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseEmpty(cmd, "from", "name", "task", "as"); err != nil {
				return err
			}
			draft, err := a.draft(cmd.Context(), args[0], o)
			if err != nil {
				return err
			}
			return a.saveCase(draft, args[1], o)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.from, "from", "", "take the run from the report in `FILE`, and not from the Runtime")
	flags.StringVar(&o.name, "name", "", "give the case this `NAME` (default the run's id)")
	flags.StringVar(&o.task, "task", "", "give the case this `TEXT` as its task")
	flags.StringVar(&o.as, "as", "", "run the case as the policy's `AGENT`")
	flags.StringArrayVar(&o.must, "must", nil, "check that `ACTION` runs and succeeds")
	flags.StringArrayVar(&o.never, "never", nil, "check that `ACTION` is not proposed")
	flags.StringArrayVar(&o.answer, "answer", nil, "check that the answer contains `TEXT`")
	return cmd
}

func (a *app) draft(ctx context.Context, run string, o saveOptions) (eval.Draft, error) {
	if o.from == "" {
		c, err := a.publicClient()
		if err != nil {
			return eval.Draft{}, err
		}
		if err := checkNever(ctx, c, o.never); err != nil {
			return eval.Draft{}, err
		}
		return eval.DraftFrom(ctx, c, run)
	}
	report, err := eval.ReadReport(o.from)
	if err != nil {
		return eval.Draft{}, badInput(err)
	}
	draft, err := eval.DraftOf(report, run)
	return draft, badInput(err)
}

// checkNever refuses a misspelt action. If the token may not read the policy, the eval does so later.
func checkNever(ctx context.Context, c *client.Client, actions []string) error {
	if len(actions) == 0 {
		return nil
	}
	active, err := eval.ActivePolicy(ctx, c)
	if p, ok := errors.AsType[*client.Problem](err); ok && p.Status == http.StatusForbidden {
		return nil
	} else if err != nil {
		return err
	}
	for _, action := range actions {
		if fault := eval.NeverFault(active, action); fault != "" {
			return badInputf("--never: %s", fault)
		}
	}
	return nil
}

func (a *app) saveCase(d eval.Draft, path string, o saveOptions) error {
	for key, text := range map[string]string{"name": o.name, "task": o.task, "as": o.as} {
		if text != "" {
			d.Fields[key] = text
		}
	}
	for _, action := range o.must {
		d.Check("decision", map[string]any{"action": action, "outcome": "succeeded"})
	}
	for _, action := range o.never {
		d.Check("decision", map[string]any{"action": action, "count": 0})
	}
	for _, text := range o.answer {
		d.Check("answer", map[string]any{"contains": text})
	}
	switch {
	case d.Fields["task"] == nil:
		return badInputf("the run has no task, or it was erased; pass one with --task")
	case d.Fields["checks"] == nil && o.from == "":
		return badInputf("nothing in this run was stopped or rejected, so say what should have happened with --must, --never or --answer")
	}
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text, err := d.AddTo(path, old)
	if err != nil {
		return badInput(err)
	}
	if err := replaceFile(path, text); err != nil {
		return err
	}
	return a.result(map[string]any{"file": path, "case": d.Fields}, func(out *screen.Screen) {
		out.Hang("✓ ", screen.Green, screen.Plain, "Added the case "+screen.InlineValue(d.Fields["name"])+" to "+path+".")
		if old == nil {
			out.Text(2, screen.Plain, "To run it, name that file under `include` in a suite.")
		}
	})
}
