package cli

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/prose"
)

type checkReport struct {
	OK       bool          `json:"ok"`
	Version  string        `json:"version,omitempty"`
	Digest   string        `json:"digest,omitempty"`
	Errors   []fileProblem `json:"errors"`
	Warnings []fileProblem `json:"warnings"`
}

type fileProblem struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
}

func checkCommand(a *app) *cobra.Command {
	var strict bool
	cmd := &cobra.Command{
		Use:   "check [POLICY]",
		Short: "Find the mistakes in a policy",
		Long: `Check reads a policy, a file or a folder, and reports every error and warning
with its line and column. With none named, it reads the configuration's. It
needs no server. It exits 1 if the policy would not load.`,
		Example: `  runtimeos check
  runtimeos check policy.yaml`,
		Args: takes(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			paths, err := a.policyFirst(args)
			if err != nil {
				return err
			}
			return a.check(paths[0], strict)
		},
	}
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on warnings too")
	return cmd
}

func (a *app) check(path string, strict bool) error {
	p, err := loadPolicy(path)
	var problems, warnings document.Problems
	if err != nil && !errors.As(err, &problems) {
		return err
	}
	if err != nil && (filepath.Base(path) == defaultConfig || filepath.Clean(path) == filepath.Clean(a.config)) {
		a.config = path
		return badInputf("%s is the configuration, and check reads a policy. To check both:\n  %s", path, a.command("doctor"))
	}
	var report checkReport
	if err == nil {
		warnings = p.Warnings
		report = checkReport{OK: !strict || len(warnings) == 0, Version: p.Version, Digest: p.Digest}
	}
	report.Errors, report.Warnings = fileProblems(problems), fileProblems(warnings)
	err = a.result(report, func(out *screen.Screen) {
		for _, warning := range warnings {
			warning.Message = "warning: " + warning.Message
			printLines(out, warning.String()+"\n")
		}
		switch {
		case len(problems) > 0:
			printLines(out, problems.Error()+"\n")
			out.Hang("✗ ", screen.Red, screen.Plain, path+" does not load: "+prose.Count(len(problems), "error")+".")
		case len(warnings) > 0:
			out.Hang("! ", screen.Yellow, screen.Plain, path+" loads, with "+prose.Count(len(warnings), "warning")+": "+contents(p)+".")
		default:
			out.Hang("✓ ", screen.Green, screen.Plain, path+" is good: "+contents(p)+".")
		}
	})
	if err == nil && !report.OK {
		return errFailed
	}
	return err
}

func fileProblems(problems document.Problems) []fileProblem {
	list := []fileProblem{}
	for _, p := range problems {
		list = append(list, fileProblem{p.Pos.File, p.Pos.Line, p.Pos.Column, p.Message})
	}
	return list
}

func contents(p *policy.Policy) string {
	return strings.Join([]string{
		prose.Count(len(p.Actions), "action"),
		prose.Count(len(p.Agents), "agent"),
		prose.Count(len(p.Rules), "rule"),
		prose.Count(len(p.Limits), "limit"),
		prose.Count(len(p.Gates), "gate"),
	}, ", ")
}
