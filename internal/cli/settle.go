package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/view"
)

type settlement struct {
	Outcome call.Outcome    `json:"outcome"`
	Result  json.RawMessage `json:"result,omitempty"`
}

func settleCommand(a *app) *cobra.Command {
	var s settlement
	var result string
	cmd := &cobra.Command{
		Use:   "settle DECISION|EXECUTION --outcome OUTCOME",
		Short: "Say what came of a call whose outcome is unknown",
		Long: `After a crash, a timeout or a lost reply, the Runtime cannot know whether a call
took effect, and it never sends the call again. Look in the system that the call
went to, and settle it. Say failed only if nothing happened: that gives back its
charge to limits, and lets the agent try again.`,
		Example: "  runtimeos settle dec_01KD9W3V5T8Q2M7XH4B6N0CZRE --outcome succeeded",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if s.Outcome != call.Succeeded && s.Outcome != call.Failed {
				return badInputf("--outcome must be succeeded, if the call took effect, or failed, if nothing happened")
			}
			if result != "" {
				s.Result = json.RawMessage(result)
				if _, err := call.Parse(s.Result); err != nil {
					return badInputf("--result: %w", err)
				}
			}
			return a.settle(cmd.Context(), args[0], s)
		},
	}
	cmd.Flags().StringVar((*string)(&s.Outcome), "outcome", "", "the `OUTCOME`: succeeded or failed")
	cmd.Flags().StringVar(&result, "result", "", "record this `JSON` as the call's result")
	return cmd
}

func (a *app) settle(ctx context.Context, id string, s settlement) error {
	c, err := a.personClient()
	if err != nil {
		return err
	}
	if strings.HasPrefix(id, "dec_") {
		d, err := c.Decision(ctx, id)
		if err != nil {
			return err
		}
		switch open := unknownExecutions(d); len(open) {
		case 0:
			return fmt.Errorf("%s has no unknown outcome to settle; see what happened with:\n  %s", id, a.commandAs("trace", id))
		case 1:
			id = open[0].ID
		default:
			return badInputf("%s has %d unknown outcomes; name one execution, as the inbox prints it", id, len(open))
		}
	}
	var e view.Execution
	if err := c.Post(ctx, remote.Path("v1", "executions", id, "outcome"), s, &e); err != nil {
		return err
	}
	return a.result(e, func(out *screen.Screen) {
		out.Hang("✓ ", screen.Green, screen.Plain, fmt.Sprintf("Settled %s as %s.", e.Decision, e.Outcome))
	})
}
