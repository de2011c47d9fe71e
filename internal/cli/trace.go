package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/view"
)

func traceCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "trace DECISION|RUN",
		Short: "Tell the story of a decision or a run",
		Long: `Trace prints each step of a decision, or of every decision in a run, in the
ledger's order. The number after # is the step's record in the ledger. For a run
that has called a model, it first says what the model saw and called, where time
and money went, and which layer failed.`,
		Example: `  runtimeos trace dec_01KD9W3V5T8Q2M7XH4B6N0CZRE
  runtimeos trace run_01KD9W2Y0JA5F3S8PG1T7V4MKD --json`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := a.client()
			if err != nil {
				return err
			}
			kind := "decisions"
			if strings.HasPrefix(args[0], "run_") {
				kind = "runs"
			}
			var trace view.Trace
			if err := c.Get(cmd.Context(), remote.Path("v1", kind, args[0], "trace"), &trace); err != nil {
				return err
			}
			about := trace.ID
			if kind == "decisions" && !a.json {
				d, err := c.Decision(cmd.Context(), args[0])
				if err != nil {
					return err
				}
				if d.Context.Run != "" {
					about += ", in " + d.Context.Run
				}
			}
			return a.result(trace, func(out *screen.Screen) {
				out.Hang("● ", screen.Cyan, screen.Bold, trace.Title)
				out.Text(2, screen.Dim, about)
				out.Blank()
				if trace.Account != nil {
					showAccount(out, trace.Account)
				}
				out.Steps(trace.Steps)
			})
		},
	}
}
