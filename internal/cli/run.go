package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/harness"
	"github.com/runtime-os/runtimeos/internal/prose"
)

// lentTokenLife is how long a run that an admin begins can last.
const lentTokenLife = "30d"

func runAgentCommand(a *app) *cobra.Command {
	var o harness.Options
	cmd := &cobra.Command{
		Use:   "run AGENT.yaml [TASK]",
		Short: "Run an agent on a task, through the gateway",
		Long: `Run is the loop around a model, for teams with no framework. It saves its state
in the Runtime before each call, so --resume goes on after a crash or an Ask, on
any machine, and repeats no effect. It exits 0 only when the agent is done and
its verify checks pass.

It takes an app's token or an agent's. With the admin's, it issues the agent a
token for this one run. A TASK of - is read from standard input.`,
		Example: `  runtimeos run agent.yaml "Refund order A2"
  runtimeos run agent.yaml --resume run_01KD9W2Y0JA5F3S8PG1T7V4MKD --wait`,
		Args: takes(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseEmpty(cmd, "resume", "task", "principal", "purpose"); err != nil {
				return err
			}
			agent, err := harness.Load(args[0])
			if err != nil {
				return err
			}
			if len(args) == 2 && o.Task != "" {
				return badInputf("the task is given twice; keep TASK or --task")
			}
			if o.Task, err = readTask(cmp.Or(o.Task, strings.Join(args[1:], "")), cmd.InOrStdin()); err != nil {
				return err
			}
			if o.Resume != "" && o.Principal+o.Purpose != "" {
				return badInputf("a run keeps its principal and its purpose; leave them out with --resume")
			}
			if !cmd.Flags().Changed("wait") {
				o.Wait = a.log.Terminal()
			}
			return a.runAgent(cmd.Context(), agent, o)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Task, "task", "", "the `TEXT` of the task, in place of TASK or the file's")
	flags.StringVar(&o.Resume, "resume", "", "go on with `RUN`")
	flags.BoolVar(&o.Wait, "wait", false, "wait for approvals, and do not exit; the default on a terminal")
	flags.StringVar(&o.Principal, "principal", "", "the `PERSON` that the agent acts for")
	flags.StringVar(&o.Purpose, "purpose", "", "the `PURPOSE` of the run's calls")
	return cmd
}

func readTask(task string, in io.Reader) (string, error) {
	if task != "-" {
		return strings.TrimSpace(task), nil
	}
	data, err := io.ReadAll(io.LimitReader(in, 1<<20+1))
	if len(data) > 1<<20 {
		return "", badInputf("the task is larger than 1 MiB; give the agent the rest as documents")
	}
	if err == nil {
		task, err = document.Text(data)
	}
	if task = strings.TrimSpace(task); err == nil && task == "" {
		return "", badInputf("standard input holds no task")
	}
	return task, badInput(err)
}

func (a *app) runAgent(ctx context.Context, agent *harness.Agent, o harness.Options) error {
	server, err := a.client()
	if err != nil {
		return err
	}
	var me struct{ Role string }
	if err := server.Get(ctx, "/v1/me", &me); err != nil {
		return err
	}
	given, err := a.publicClient()
	if err != nil {
		return err
	}
	var lent struct{ ID, Token string }
	if o.Client = given; me.Role == "admin" && o.Resume == "" && o.Task+agent.Task != "" {
		request := map[string]any{"role": "agent", "name": agent.Name, "principal": o.Principal, "own_runs": true, "ttl": lentTokenLife}
		if err := given.Do(ctx, http.MethodPost, "/v1/tokens", request, &lent); err != nil {
			return err
		}
		o.Client = given.WithToken(lent.Token)
	}
	o.Progress = a.showProgress
	result, err := harness.Run(ctx, agent, o)

	// Whatever is not tidied here expires, and a token that may not end the run leaves it to its opener.
	_, mistaken := errors.AsType[document.Problems](err)
	over := result.Status == harness.Done && err == nil || mistaken && o.Resume == ""
	if over && result.Run != "" && !standingRun(ctx, given, result.Run) {
		_ = o.Client.EndRun(ctx, result.Run)
	}
	if lent.ID != "" && (result.Run == "" || over) {
		_ = given.Do(ctx, http.MethodDelete, "/v1/tokens/"+url.PathEscape(lent.ID), nil, nil)
	}
	resume := a.command("run", agent.File, "--resume", result.Run)
	switch {
	case errors.Is(err, harness.ErrNoTask):
		return badInputf("there is no task; give one after %s, or add \"task\" to it", agent.File)
	case err != nil && !mistaken && result.Run != "" && !errors.Is(err, harness.ErrTakenOver) && (result.Steps > 0 || errors.Is(err, client.ErrUnreachable) || ctx.Err() != nil):
		a.log.Line("To go on:")
		a.log.Command(2, resume)
		return err
	case err != nil:
		return err
	}
	if err := a.result(result, func(out *screen.Screen) { a.showRunResult(out, result, resume) }); err != nil || result.Status == harness.Done {
		return err
	}
	return errFailed
}

// standingRun is true in doubt too, since such a run holds a token's other work, and its taint.
func standingRun(ctx context.Context, c *client.Client, id string) bool {
	state, err := c.RunState(ctx, id)
	return err != nil || state.Standing
}

func (a *app) showProgress(e harness.Event) {
	switch e.Kind {
	case "start":
		a.log.Hang("● ", screen.Cyan, screen.Bold, e.Run)
	case "wait":
		a.log.Hang(fmt.Sprintf("%3d  %-9s ", e.Step, e.Kind), screen.Yellow, screen.Plain, e.Text)
		a.showWaits(e.Waits)
	default:
		a.log.Hang(fmt.Sprintf("%3d  %-9s ", e.Step, e.Kind), screen.Dim, screen.Plain, e.Text)
	}
}

// showWaits says what a person does about each call that waits.
func (a *app) showWaits(waits []client.Decision) {
	for _, d := range waits {
		if d.Status == client.Pending {
			a.log.Line("An approver answers in the console, or with:")
			a.log.Command(2, a.command("approve", d.ID))
		} else {
			a.log.Line("Look in the system that the call went to, and settle it with one of:")
			a.log.Command(2, a.command("settle", d.ID, "--outcome", "succeeded"))
			a.log.Command(2, a.command("settle", d.ID, "--outcome", "failed"))
		}
	}
}

func spentOn(r harness.Result) string {
	steps := prose.Count(r.Steps, "step")
	switch {
	case r.Unpriced == 0:
		return fmt.Sprintf("%s and %s USD", steps, r.Cost)
	case r.Cost == "0":
		return steps + ", unpriced"
	}
	return fmt.Sprintf("%s and %s USD, with %s", steps, r.Cost, prose.Count(r.Unpriced, "unpriced call"))
}

// showRunResult puts only the answer on standard output.
func (a *app) showRunResult(out *screen.Screen, r harness.Result, resume string) {
	spent := spentOn(r)
	a.log.Blank()
	switch {
	case r.Status == harness.Waiting:
		a.log.Hang("Waiting: ", screen.Yellow, screen.Plain, r.Reason)
		a.showWaits(r.Waits)
		a.log.Line("Once a person has answered, go on with:")
		a.log.Command(2, resume)
	case r.Status == harness.Failed:
		a.log.Text(0, screen.Red, fmt.Sprintf("Failed in the %s layer, after %s:", r.Layer, spent))
		a.log.Text(2, screen.Plain, r.Reason)
		a.log.Line("See what happened, and go on once the cause is mended:")
		a.log.Command(2, a.command("trace", r.Run))
		a.log.Command(2, resume)
	case r.Verified:
		a.log.Line("%s", a.log.Paint(screen.Green, "Done and verified, in "+spent+"."))
	default:
		a.log.Line("%s The agent has no verify, so that is its own word.", a.log.Paint(screen.Green, "Done, in "+spent+"."))
	}
	if r.Status == harness.Done {
		printLines(out, r.Answer)
	}
}
