// Package cli is the runtimeos command line. To add a command, write a function
// that makes it from an *app, and name that function in groups.
package cli

//go:generate go test -run TestReference . -update

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
)

type maker = func(*app) *cobra.Command

// groups are the commands, in the order of the help and the reference.
var groups = []struct {
	title    string
	commands []maker
}{
	{"Start", []maker{
		demoCommand,
		initCommand,
		serveCommand,
		doctorCommand,
		tokenCommand,
		loginCommand,
		versionCommand,
		completionCommand,
	}},
	{"Policy", []maker{
		checkCommand,
		actionsCommand,
		exposureCommand,
		testCommand,
		decideCommand,
		replayCommand,
	}},
	{"Operate", []maker{
		inboxCommand,
		approveCommand,
		rejectCommand,
		traceCommand,
		settleCommand,
		haltCommand,
		resumeCommand,
		sitesCommand,
		toolsCommand,
		delegateCommand,
		revokeCommand,
		usageCommand,
	}},
	{"Ledger", []maker{
		ledgerCommand,
		backupCommand,
		restoreCommand,
		storeCommand,
	}},
	{"Agents", []maker{
		mcpCommand,
		hookCommand,
		sandboxCommand,
		runAgentCommand,
		evalCommand,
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
}

// Main runs the command in os.Args, and returns its exit code. The first SIGINT
// or SIGTERM ends the command's context, and the second ends the process.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	a := &app{in: os.Stdin, out: screen.New(os.Stdout), log: screen.New(os.Stderr)}
	cmd, err := a.root().ExecuteContextC(ctx)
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
  runtimeos init .mcp.json`,
		Version:           version().Version,
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		PersistentPreRun:  func(*cobra.Command, []string) { a.running = true },
	}
	root.SetOut(a.out)
	root.SetErr(a.log)
	flags := root.PersistentFlags()
	flags.StringVar(&a.config, "config", defaultConfig, "read the configuration from `FILE`")
	flags.BoolVar(&a.json, "json", false, "print the result as JSON")
	flags.StringVar(&a.tokenFile, "token-file", "", "read the token from `FILE`, in place of RUNTIMEOS_TOKEN")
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

// refuseEmpty refuses a flag that narrows a command but is given empty, as when
// a script's variable is unset.
func refuseEmpty(cmd *cobra.Command, flags ...string) error {
	for _, name := range flags {
		if f := cmd.Flag(name); f.Changed && f.Value.String() == "" {
			return badInputf("--%s is empty; give it a value, or leave it out", name)
		}
	}
	return nil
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
		Use:     "help [COMMAND]",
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
