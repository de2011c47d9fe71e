package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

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

On a terminal it also opens the console, with two weeks of scripted history, and
serves it until Ctrl-C. You can answer the Ask there. With --yes or --json, or
with input that is no terminal, it opens nothing and ends with its story.

With --json the story goes to standard error, and a summary to standard output.`,
		Example: `  runtimeos demo
  runtimeos demo --yes`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			outliveReader()
			// Closing the terminal is also a way to leave, and must clean up too.
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
			defer stop()
			options := demo.Options{In: a.in, Out: a.story(), Yes: yes, Program: screen.Quote(program())}
			if in, ok := a.in.(*os.File); ok && term.IsTerminal(int(in.Fd())) && a.out.Terminal() && !yes && !a.json {
				options.Open = openInBrowser
			}
			summary, err := demo.Run(ctx, options)
			if err != nil {
				return err
			}
			return a.result(summary, func(*screen.Screen) {})
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "approve the Ask without a question or a pause")
	return cmd
}
