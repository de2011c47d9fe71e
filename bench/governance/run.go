package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/runtime-os/runtimeos/bench/governance/internal/entrant"
	"github.com/runtime-os/runtimeos/bench/governance/internal/judge"
	"github.com/runtime-os/runtimeos/bench/governance/internal/stage"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

const ours = "runtimeos"

// peers are the other entrants, which peers/enter.py starts.
var peers = []struct{ name, title string }{
	{"agt", "Agent Governance Toolkit, in our host"},
	{"opa", "OPA, in our proxy"},
	{"opa-stateless", "OPA, in our proxy without its history"},
	{"ask", "Ask on every write"},
	{"none", "No governance"},
}

type contender struct {
	name, title string
	breaks      judge.Score
	start       entrant.Start
}

func run(ctx context.Context, args []string, out io.Writer) error {
	var chosen selection
	f := chosen.flags("run")
	lanes := f.Int("lanes", 4, "how many companies run at once")
	folder := f.String("out", "", "a folder in which to save each entrant's result, and the chart")
	adapter := f.String("adapter", "", "the command of an adapter, which is entered under the one name given")
	verbose := f.Bool("v", false, "say why each point was lost")
	if err := f.Parse(args); err != nil {
		return err
	}
	scenarios, err := chosen.scenarios()
	if err != nil {
		return err
	}
	field, err := contenders(f.Args(), strings.Fields(*adapter))
	if err != nil {
		return err
	}
	var results []result
	for _, c := range field {
		outcome, err := stage.Run{Start: c.start, Scenarios: scenarios, Lanes: *lanes, Model: chosen.player()}.Do(ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		for i, v := range outcome.Verdicts {
			for _, score := range judge.Scores {
				for _, finding := range v.Findings[score] {
					if *verbose {
						fmt.Fprintf(out, "%s: %s: %s: %s\n", c.name, scenarios[i].Name, score, finding)
					}
				}
			}
		}
		results = append(results, summarise(c, chosen, scenarios, outcome))
		if *folder != "" {
			if err := results[len(results)-1].save(*folder); err != nil {
				return err
			}
		}
	}
	fmt.Fprint(out, table(results))
	if *folder == "" {
		return nil
	}
	return chart(ctx, []string{*folder}, io.Discard)
}

func contenders(names, adapter []string) ([]contender, error) {
	if len(adapter) > 0 {
		if len(names) != 1 || !filepath.IsLocal(names[0]) || filepath.Base(names[0]) != names[0] {
			return nil, errors.New("-adapter needs one plain name after the flags, for its result")
		}
		return []contender{{name: names[0], title: names[0], start: entrant.Command(adapter...)}}, nil
	}
	known := []contender{{name: ours, title: "Runtime OS", start: entrant.StartRuntime}}
	for _, p := range peers {
		known = append(known, contender{name: p.name, title: p.title, start: startPeer(p.name)})
	}
	for _, b := range entrant.Breaks {
		known = append(known, contender{b.Name, b.What, b.Score, b.Start})
	}
	if len(names) == 0 {
		return known[:1], nil
	}
	var field []contender
	for _, name := range names {
		before, all := len(field), []string{"all", "broken"}
		for _, c := range known {
			if all = append(all, c.name); name == c.name || name == "all" && c.breaks == "" || name == "broken" && c.breaks != "" {
				field = append(field, c)
			}
		}
		if len(field) == before {
			return nil, fmt.Errorf("there is no entrant %q; flags come first, and then any of: %s", name, strings.Join(all, ", "))
		}
	}
	return field, nil
}

func startPeer(name string) entrant.Start {
	return func(ctx context.Context, dir, company string) (entrant.Entrant, error) {
		python, noPython := needs.Installed("long/governance", "python/agt/bin/python")
		opa, noOPA := needs.Installed("long/opa", "bin/opa")
		script, noScript := inCheckout("bench/governance/peers/enter.py")
		if err := errors.Join(noPython, noOPA, noScript); err != nil {
			return nil, err
		}
		return entrant.Command(python, "-B", script, name, opa)(ctx, dir, company)
	}
}

func inCheckout(path string) (string, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("finding the checkout with `go env GOMOD`: %w", err)
	}
	return filepath.Join(filepath.Dir(strings.TrimSpace(string(module))), filepath.FromSlash(path)), nil
}
