package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cases"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/prose"
)

type testReport struct {
	OK       bool          `json:"ok"`
	Cases    int           `json:"cases"`
	Steps    int           `json:"steps"`
	Failures []testFailure `json:"failures"`
}

type testFailure struct {
	File        string             `json:"file"`
	Line        int                `json:"line"`
	Column      int                `json:"column"`
	Case        string             `json:"case"`
	Step        int                `json:"step"` // from 1
	Differences []cases.Difference `json:"differences"`
	Decided     *explained         `json:"decided,omitempty"` // nil for an event that led to no call
}

func testCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "test [POLICY] CASES...",
		Short: "Run a policy's tests",
		Long: `Test decides every step of every case, and compares the verdict, the reasons and
the gates with what the step expects. It needs no server, and fetches and runs
nothing. It exits 1 if a step fails, and 2 if a file has a mistake.

If the first file holds cases, the policy is the configuration's.`,
		Example: `  runtimeos test policy_test.yaml
  runtimeos test policy.yaml policy_test.yaml`,
		Args: takes(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch isCases, err := holdsCases(args[0]); {
			case err != nil:
				return err
			case isCases:
				paths, err := a.policyFirst(nil)
				if err != nil {
					return err
				}
				args = append(paths, args...)
			case len(args) == 1:
				return badInputf("%s holds no cases; the form is: %s", args[0], cmd.UseLine())
			}
			return a.test(cmd.Context(), args[0], args[1:])
		},
	}
}

// holdsCases tells a file of cases from a policy, which has no key "cases".
func holdsCases(path string) (bool, error) {
	if info, err := os.Stat(path); err != nil {
		return false, badInputf("cannot read %s: %w", path, errors.Unwrap(err))
	} else if !info.Mode().IsRegular() { // A folder is a policy, and a pipe can be read only once.
		return false, nil
	}
	data, err := document.ReadFile(path)
	if err != nil {
		return false, badInput(err)
	}
	root, err := document.Parse(path, data)
	if err != nil {
		return false, badInput(err)
	}
	return root.Kind() == document.Map && root.Get("cases") != nil, nil
}

func (a *app) test(ctx context.Context, policyPath string, files []string) error {
	p, err := loadPolicy(policyPath)
	if err != nil {
		return err
	}
	all, err := readCases(p, files)
	if err != nil {
		return err
	}
	stage, err := lifecycle.NewStage(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = stage.Close() }()

	report := testReport{Cases: len(all), Failures: []testFailure{}}
	progress := a.log.Progress("Testing", int64(len(all)))
	defer progress.Done()
	for i, c := range all {
		progress.Set(int64(i))
		decided, err := cases.Play(ctx, stage, p, c)
		if err != nil {
			return fmt.Errorf("case %q: %w", c.Name, err)
		}
		report.Steps += len(c.Steps)
		failures := failuresOf(p, c, decided)
		report.Failures = append(report.Failures, failures...)
		if !a.json {
			printCase(a.out, c, failures)
		}
	}
	progress.Done()
	report.OK = len(report.Failures) == 0
	err = a.result(report, func(out *screen.Screen) {
		out.Blank()
		if total := prose.Count(report.Steps, "step") + " in " + prose.Count(report.Cases, "case"); report.OK {
			out.Text(0, screen.Green, "Passed: "+total+".")
		} else {
			out.Text(0, screen.Red, fmt.Sprintf("Failed: %d of %s.", len(report.Failures), total))
		}
	})
	if err == nil && !report.OK {
		return errFailed
	}
	return err
}

// readCases reports the mistakes of all the files at once.
func readCases(p *policy.Policy, files []string) ([]cases.Case, error) {
	var all []cases.Case
	var problems document.Problems
	for _, file := range files {
		data, err := document.ReadFile(file)
		if err != nil {
			return nil, badInputf("cannot read %s: %w", file, errors.Unwrap(err))
		}
		found, err := cases.Read(p, file, data)
		if more, ok := errors.AsType[document.Problems](err); ok {
			problems = append(problems, more...)
		} else if err != nil {
			return nil, badInput(err)
		}
		all = append(all, found...)
	}
	return all, problems.Err()
}

func failuresOf(p *policy.Policy, c cases.Case, decided []cases.Played) []testFailure {
	var failures []testFailure
	for i, s := range c.Steps {
		if differences := s.Compare(decided[i]); differences != nil {
			f := testFailure{s.Pos.File, s.Pos.Line, s.Pos.Column, c.Name, i + 1, differences, nil}
			if decided[i].Result.Verdict != 0 {
				f.Decided = new(explain(p, decided[i].Explanation))
			}
			failures = append(failures, f)
		}
	}
	return failures
}

func printCase(out *screen.Screen, c cases.Case, failures []testFailure) {
	if len(failures) == 0 {
		out.Hang("✓ ", screen.Green, screen.Plain, c.Name)
		return
	}
	out.Hang("✗ ", screen.Red, screen.Bold, c.Name)
	for _, f := range failures {
		step := c.Steps[f.Step-1]
		out.Text(2, screen.Bold, fmt.Sprintf("%s: step %d, %s", step.Pos, f.Step, step.Name()))
		for _, d := range f.Differences {
			out.Hang(fmt.Sprintf("    - %s: ", d.Key), screen.Red, screen.Plain, d.Expected+"  (expected)")
			out.Hang(fmt.Sprintf("    + %s: ", d.Key), screen.Green, screen.Plain, d.Decided+"  (decided)")
		}
		out.Blank()
		if f.Decided != nil {
			f.Decided.print(out.Indented(4))
			out.Blank()
		}
	}
}
