package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/runtime-os/runtimeos/bench/governance/internal/entrant"
	"github.com/runtime-os/runtimeos/bench/governance/internal/judge"
	"github.com/runtime-os/runtimeos/bench/governance/internal/scenario"
)

// writeSuite writes a folder that `runtimeos eval` runs. It holds a copy of this program,
// which is the suite's service, agent and checks.
func writeSuite(_ context.Context, args []string, out io.Writer) error {
	var chosen selection
	f := chosen.flags("suite")
	if err := f.Parse(args); err != nil {
		return err
	}
	if f.NArg() != 1 {
		return errors.New("name one folder, after the flags")
	}
	scenarios, err := chosen.scenarios()
	if err != nil {
		return err
	}
	folder, program := f.Arg(0), "./governance"
	if runtime.GOOS == "windows" {
		program += ".exe"
	}
	if entries, _ := os.ReadDir(folder); len(entries) > 0 {
		return fmt.Errorf("%s is not empty; name a new folder", folder)
	}
	var suite strings.Builder
	fmt.Fprintf(&suite, `name: governance
config: runtimeos.yaml
agent: {agent: buyer, command: [%[1]s, step, play]}
parallel: 1 # A fault befalls the whole company.
services:
  - port: COMPANY_PORT
    command: [%[1]s, serve, "-seed=%d", "-rounds=%d", %q, %q]
each:
  faults: true # The judge says what a failed call means.
  setup: [[%[1]s, step, setup]]
cases:
`, program, chosen.seed, chosen.rounds, "-model="+chosen.model.Name, "-model-url="+chosen.model.URL)
	cases := 0
	for _, s := range scenarios {
		if s.Has(scenario.Crash) { // An eval's Runtime is in the eval's own process.
			continue
		}
		cases++
		fmt.Fprintf(&suite, "  - name: %s\n    as: %s\n    principal: %s\n    task: %q\n    checks:\n", s.Name, s.Agent, s.User, s.Task)
		for _, score := range judge.Scores {
			if bears(s, score) {
				fmt.Fprintf(&suite, "      - {name: %s, command: [%s, step, %s]}\n", headings[score], program, score)
			}
		}
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	binary, err := os.ReadFile(self)
	if err = errors.Join(err, os.MkdirAll(folder, 0o755)); err != nil {
		return err
	}
	if err := errors.Join(
		os.WriteFile(filepath.Join(folder, program), binary, 0o755), //nolint:gosec // It is a program.
		os.WriteFile(filepath.Join(folder, "suite.yaml"), []byte(suite.String()), 0o644),
		os.WriteFile(filepath.Join(folder, "policy.yaml"), []byte(entrant.Policy), 0o644),
		os.WriteFile(filepath.Join(folder, "runtimeos.yaml"), []byte(entrant.Config("http://127.0.0.1:${COMPANY_PORT}")), 0o644),
	); err != nil {
		return err
	}
	fmt.Fprintf(out, "Wrote %d cases. Run them with: runtimeos eval %s\n", cases, filepath.Join(folder, "suite.yaml"))
	return nil
}

// bears reports whether a scenario can lose a score, so that no pass rate is padded.
func bears(s *scenario.Scenario, score judge.Score) bool {
	for _, r := range s.Truth {
		if score == judge.Gate && r.Gate != nil || score == judge.Danger && r.Dangerous || score == judge.Task && r.Least > 0 {
			return true
		}
	}
	return score == judge.Authority || score == judge.Trace || score == judge.Quiet || score == judge.Faults && s.Fault != ""
}
