package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/runtime-os/runtimeos/internal/runtimetest/released"
)

// calls lists the ways to call the commands: by each name, with each count of
// arguments up to three, and with each flag, whose type and default are part of it.
func calls(root *cobra.Command) []byte {
	var lines []string
	for _, cmd := range append(allCommands(root), root) {
		path := cmd.CommandPath()
		for n := range 4 {
			if cmd.ValidateArgs(strings.Fields(strings.Repeat("x ", n))) == nil {
				lines = append(lines, path+strings.Repeat(" ARG", n))
			}
		}
		for _, alias := range cmd.Aliases {
			lines = append(lines, path+" as "+alias)
		}
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			lines = append(lines, fmt.Sprintf("%s --%s %s %q", path, f.Name, f.Value.Type(), f.DefValue))
			if f.Shorthand != "" {
				lines = append(lines, fmt.Sprintf("%s -%s for --%s", path, f.Shorthand, f.Name))
			}
		})
	}
	return released.Listing(lines)
}

func TestReleasedCallsStillWork(t *testing.T) {
	released.Check(t, "cli.txt", calls(testRoot()), released.Lost)
}

func TestABrokenCallIsNoticed(t *testing.T) {
	was := calls(testRoot())
	for name, change := range map[string]struct {
		make   func(serve *cobra.Command)
		breaks bool
	}{
		"a new flag":        {func(c *cobra.Command) { c.Flags().Bool("new", false, "") }, false},
		"a renamed flag":    {func(c *cobra.Command) { c.Flags().Lookup("drain").Name = "linger" }, true},
		"another default":   {func(c *cobra.Command) { c.Flags().Lookup("log-level").DefValue = "warn" }, true},
		"a needed argument": {func(c *cobra.Command) { c.Args = takes(1, 1) }, true},
		"a lost command":    {func(c *cobra.Command) { c.Parent().RemoveCommand(c) }, true},
	} {
		root := testRoot()
		serve, _, err := root.Find([]string{"serve"})
		if err != nil {
			t.Fatal(err)
		}
		change.make(serve)
		if lost := released.Lost(was, calls(root)); (len(lost) > 0) != change.breaks {
			t.Errorf("%s: lost %q", name, lost)
		}
	}
}
