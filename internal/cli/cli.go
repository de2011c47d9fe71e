// Package cli is the runtimeos command line. To add a command, write a function
// that makes it from an *app, and name that function in groups. The names of its
// values, such as FILE, say what a shell completes them with: see offers.
package cli

//go:generate go test -run TestReference . -update

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/hook/brief"
)

type maker = func(*app) *cobra.Command

// groups are the commands, in the order of the help and the reference.
var groups = []struct {
	title    string
	commands []maker
}{
	{"Get started", []maker{
		demoCommand,
		initCommand,
		serveCommand,
		doctorCommand,
		tokenCommand,
		loginCommand,
		versionCommand,
		completionCommand,
	}},
	{"Write and test a policy", []maker{
		checkCommand,
		decideCommand,
		testCommand,
		replayCommand,
		exposureCommand,
		actionsCommand,
	}},
	{"Connect and run agents", []maker{
		mcpCommand,
		hookCommand,
		sandboxCommand,
		runAgentCommand,
		evalCommand,
		delegateCommand,
		revokeCommand,
	}},
	{"Answer what waits", []maker{
		inboxCommand,
		approveCommand,
		rejectCommand,
		settleCommand,
		standingCommand,
		deputyCommand,
	}},
	{"Operate", []maker{
		haltCommand,
		resumeCommand,
		usageCommand,
		toolsCommand,
		sitesCommand,
		backupCommand,
		restoreCommand,
		storeCommand,
	}},
	{"Audit", []maker{
		traceCommand,
		ledgerCommand,
	}},
}

// app is what every command shares: the streams and the global flags.
type app struct {
	in  io.Reader
	out *screen.Screen // results
	log *screen.Screen // progress, questions and errors

	json      bool
	config    string
	tokenFile string

	// savedLogin is the file of the token that login kept, if the command uses it.
	savedLogin string

	// running is set once cobra has accepted the call. An error before that is a wrong call.
	running bool
	// working is the progress that shows while a command has none of its own.
	working *screen.Progress
}

// Main runs the command in os.Args, and returns its exit code. The first SIGINT
// or SIGTERM ends the command's context, and the second ends the process.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	a := &app{in: os.Stdin, out: screen.New(os.Stdout), log: screen.New(os.Stderr)}
	cmd, err := a.root().ExecuteContextC(ctx)
	if a.working != nil {
		a.working.Done()
	}
	return a.exit(cmd, err)
}

// outliveReader keeps a command that has to clean up from being killed when
// whatever reads its output goes away. Ignoring the signal would pass to children.
func outliveReader() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

func init() { cobra.EnableCommandSorting = false }

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "runtimeos",
		Short: "Decide, approve and record what AI agents do",
		Long: `Runtime OS stands between AI agents and the systems that they act on. An agent
only proposes. The Runtime decides Act, Ask or Stop from your policy, asks the
right person, runs the call, and writes every step to a ledger.

Commands that need a server read RUNTIMEOS_URL and RUNTIMEOS_TOKEN, and fall
back on --config and its admin token. Voting needs a person's token.`,
		Example: `  runtimeos demo
  mkdir ~/runtime && cd ~/runtime && runtimeos init ~/project/.mcp.json`,
		Version:           version().Version,
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		PersistentPreRun:  func(cmd *cobra.Command, _ []string) { a.begin(cmd) },
	}
	root.SetOut(a.out)
	root.SetErr(a.log)
	flags := root.PersistentFlags()
	flags.StringVar(&a.config, "config", defaultConfig, "read the configuration from `FILE`")
	flags.BoolVar(&a.json, "json", false, "print the result as JSON")
	flags.StringVar(&a.tokenFile, "token-file", "", "read the token from `FILE`, in place of RUNTIMEOS_TOKEN")
	if brief.Hook() { // It has no time to build the rest.
		root.AddCommand(hookCommand(a))
		return root
	}
	for _, group := range groups {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, command := range group.commands {
			cmd := command(a)
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	root.SetHelpCommand(helpCommand())
	root.SetHelpCommandGroupID(groups[0].title)
	return parent(root)
}

// begin runs before each command. Whatever it then waits for, a terminal shows that it is at work.
func (a *app) begin(cmd *cobra.Command) {
	a.running = true
	switch {
	case cmd.Name() == cobra.ShellCompRequestCmd:
		a.offerCompletions(cmd.Root())
	case a.log.Terminal() && (a.out.Terminal() || a.out.File() != nil) && !keepsTerminal(cmd): // Behind a pipe, a pager may have the terminal.
		a.working = a.log.Progress("Working", 0)
	}
}

// keepsTerminal reports whether a command's silences are no work: it serves, or waits for its user.
func keepsTerminal(cmd *cobra.Command) bool {
	switch strings.TrimPrefix(cmd.CommandPath(), "runtimeos ") {
	case "demo", "serve", "login", "mcp", "sandbox", "run", "ledger stream":
		return true
	}
	return false
}

// parent makes a command that only holds others: alone it prints its help, and
// with an unknown one it is a wrong call.
func parent(cmd *cobra.Command) *cobra.Command {
	cmd.Args = takes(0, 0)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	return cmd
}

// takes accepts from least to most arguments. A most of -1 sets no limit.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing; the form is: %s", cmd.UseLine())
		case most < 0 || len(args) <= most:
			return nil
		case cmd.HasSubCommands():
			return unknownCommand(cmd, args[most])
		}
		return fmt.Errorf("%q is one argument too many; the form is: %s", args[most], cmd.UseLine())
	}
}

func unknownCommand(under *cobra.Command, word string) error {
	under.SuggestionsMinimumDistance = 2
	if near := under.SuggestionsFor(word); len(near) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %q?", word, near[0])
	}
	return fmt.Errorf("unknown command %q", word)
}

func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "help [COMMAND...]",
		Short:   "Explain a command",
		Example: "  runtimeos help ledger verify",
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, err := cmd.Root().Find(args)
			if err == nil && len(rest) > 0 {
				err = unknownCommand(topic, rest[0])
			}
			if err != nil {
				return badInput(err)
			}
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
	}
}
