package cli

import (
	"bytes"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
)

// TestEveryCommandHasHelp holds each to a summary that fits a line, and to examples whose flags exist.
func TestEveryCommandHasHelp(t *testing.T) {
	root := testRoot()
	root.InitDefaultHelpCmd()
	for _, cmd := range allCommands(root) {
		var help bytes.Buffer
		asked := (&app{out: screen.New(&help), log: screen.New(io.Discard)}).root()
		asked.SetArgs(append(strings.Fields(cmd.CommandPath())[1:], "--help"))
		if err := asked.Execute(); err != nil {
			t.Errorf("%s --help: %v", cmd.CommandPath(), err)
		}
		if _, examples, _ := strings.Cut(help.String(), "Examples:"); !strings.Contains(cmd.Example, cmd.CommandPath()) || !strings.Contains(examples, cmd.Example) {
			t.Errorf("the help of %s needs an example that calls it", cmd.CommandPath())
		}
		if n := len(cmd.Short); n == 0 || n > 66 {
			t.Errorf("%s needs a summary of at most 66 characters, to fit in a list of commands", cmd.CommandPath())
		}
		for _, example := range strings.Split(cmd.Example, "runtimeos ")[1:] {
			example, _, _ = strings.Cut(example, "\n")
			example, _, _ = strings.Cut(example, ")")
			example, _, _ = strings.Cut(example, " | ")
			called, words, err := root.Find(strings.Fields(example))
			if err == nil {
				err = called.ParseFlags(words)
			}
			if err != nil || called == root {
				t.Errorf("the example %q of %s does not parse: %v", example, cmd.CommandPath(), err)
			}
		}
	}
}

func TestEveryValueCompletes(t *testing.T) {
	root, all := testRoot(), new(app).offers()
	root.InitDefaultHelpCmd()
	unused := maps.Clone(all)
	for _, cmd := range append(allCommands(root), root) {
		check := func(what, key string) {
			if delete(unused, key); key == "" {
				t.Errorf("%s %s has no completion; name its value as others do, or add it to offers", cmd.CommandPath(), what)
			}
		}
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if f.Value.Type() != "bool" {
				check("--"+f.Name, offerKey(all, cmd, f, ""))
			}
		})
		names, _ := argumentNames(cmd)
		for _, name := range names {
			check(name, offerKey(all, cmd, nil, name))
		}
		if len(names) == 0 && cmd.ValidateArgs([]string{"x"}) == nil {
			t.Errorf("%s takes an argument that its form does not name", cmd.CommandPath())
		}
	}
	for key := range unused {
		t.Errorf("offers has %q, which no command uses", key)
	}
}

// TestEveryCommandShowsThatItWorks leaves out only those that are named here.
func TestEveryCommandShowsThatItWorks(t *testing.T) {
	var silent []string
	for _, cmd := range allCommands(testRoot()) {
		if keepsTerminal(cmd) {
			silent = append(silent, cmd.Name())
		}
		if cmd.PersistentPreRun != nil || cmd.PersistentPreRunE != nil {
			t.Errorf("%s replaces the root's PersistentPreRun, and so would show no progress", cmd.CommandPath())
		}
	}
	if got, want := strings.Join(silent, " "), "demo serve login mcp sandbox run stream"; got != want {
		t.Errorf("the commands that keep the terminal are %q, want %q", got, want)
	}
}

// TestOnlyAScreenColours holds every command to NO_COLOR, and to plain text in a pipe.
func TestOnlyAScreenColours(t *testing.T) {
	escape := regexp.MustCompile(`(?i)\\x1b|\\033|\\u001b|\x1b`)
	for _, pattern := range []string{"*.go", "../demo/*.go"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			if source, err := os.ReadFile(path); err != nil || escape.Match(source) && !strings.HasSuffix(path, "_test.go") {
				t.Errorf("%s writes an escape code of its own, or cannot be read (%v); use screen.Paint", path, err)
			}
		}
	}
}
