package cli

import (
	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/demo"
)

func demoCommand(a *app) *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch the Runtime govern a refund desk",
		Long: `Demo starts a small shop and a real Runtime, and a scripted agent works four
tickets through the MCP gateway. You answer one Ask. It needs no key, network or
other program, and leaves nothing behind.

With --json the story goes to standard error, and a summary to standard output.`,
		Example: `  runtimeos demo
  runtimeos demo --yes`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			outliveReader()
			summary, err := demo.Run(cmd.Context(), demo.Options{In: a.in, Out: a.story(), Yes: yes, Program: quote(program())})
			if err != nil {
				return err
			}
			return a.result(summary, func(*screen.Screen) {})
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "approve the Ask without a question or a pause")
	return cmd
}
