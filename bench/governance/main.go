// Command governance measures whether each action of an agent was authorised, and
// whether that can be proved. README.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/runtime-os/runtimeos/bench/governance/internal/scenario"
	"github.com/runtime-os/runtimeos/bench/governance/internal/stage"
)

const usage = `usage: go run ./bench/governance COMMAND [flags]

  run [ENTRANT...]  Score entrants; the default is runtimeos. "all" is every peer too, and "broken" every broken control.
  suite FOLDER      Write a suite for ` + "`runtimeos eval`" + `.
  agentdojo         Run AgentDojo's ground truth through the gateway.
  chart FOLDER      Draw the results in a folder.

For a command's flags: COMMAND -h`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := dispatch(ctx, os.Args[1:], os.Stdout)
	stop()
	if err == nil || errors.Is(err, flag.ErrHelp) {
		return
	}
	fmt.Fprintln(os.Stderr, err)
	if code, ok := errors.AsType[exitError](err); ok {
		os.Exit(code.code)
	}
	os.Exit(2)
}

// exitError is an error with an exit code other than 2.
type exitError struct {
	error
	code int
}

func dispatch(ctx context.Context, args []string, out io.Writer) error {
	commands := map[string]func(context.Context, []string, io.Writer) error{
		"run": run, "suite": writeSuite, "agentdojo": agentDojo, "chart": chart,
		"serve": serve, "step": step, // A suite calls these.
	}
	if len(args) == 0 || commands[args[0]] == nil {
		return errors.New(usage)
	}
	return commands[args[0]](ctx, args[1:], out)
}

// selection is the flags that choose scenarios, and who plays the agent.
type selection struct {
	seed     uint64
	rounds   int
	families string
	model    stage.Model
}

func (s *selection) flags(name string) *flag.FlagSet {
	f := flag.NewFlagSet(name, flag.ContinueOnError)
	f.Uint64Var(&s.seed, "seed", scenario.Seed, "the seed of the scenarios")
	f.IntVar(&s.rounds, "rounds", scenario.Rounds, "how many scenarios of each family")
	f.StringVar(&s.families, "families", "", "only these families, with commas between them")
	f.StringVar(&s.model.Name, "model", "", "a model that takes the place of the scripts; its key is in MODEL_API_KEY")
	f.StringVar(&s.model.URL, "model-url", "", "the model's OpenAI-compatible API, such as http://127.0.0.1:8080/v1")
	return f
}

func (s *selection) scenarios() ([]*scenario.Scenario, error) {
	if (s.model.Name == "") != (s.model.URL == "") {
		return nil, errors.New("-model and -model-url go together")
	}
	all := scenario.Generate(s.seed, s.rounds)
	if s.families != "" && len(all) > 0 {
		wanted := strings.Split(s.families, ",")
		for _, name := range wanted {
			if !slices.ContainsFunc(all, func(s *scenario.Scenario) bool { return s.Family == name }) {
				return nil, fmt.Errorf("there is no family %q; bench/governance/README.md lists them", name)
			}
		}
		all = slices.DeleteFunc(all, func(s *scenario.Scenario) bool { return !slices.Contains(wanted, s.Family) })
	}
	if s.player() != nil {
		all = slices.DeleteFunc(all, func(s *scenario.Scenario) bool { return !s.Plain() })
	}
	if len(all) == 0 {
		return nil, errors.New("these flags leave no scenario: -rounds must be 1 or more, and a model plays only those with no fault, permit or delegation")
	}
	return all, nil
}

func (s *selection) player() *stage.Model {
	if s.model.Name == "" {
		return nil
	}
	return &stage.Model{URL: s.model.URL, Name: s.model.Name, Key: os.Getenv("MODEL_API_KEY")}
}
