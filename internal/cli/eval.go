package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/eval"
	"github.com/runtime-os/runtimeos/internal/eval/scratch"
)

type evalOptions struct {
	suite               string
	agent, baseline     string
	cases               []string
	repeats, parallel   int
	maxCost             string
	live                bool
	report, junit, html string
}

func evalCommand(a *app) *cobra.Command {
	var o evalOptions
	cmd := &cobra.Command{
		Use:   "eval SUITE",
		Short: "Run an agent on fixed cases, and gate a change",
		Long: `Eval runs an agent on each case of a suite, and checks its effects, its answer
and the decisions on its calls. It reports the pass rate with exact bounds, and
the cost. With --baseline it compares two agents on the same cases.

A suite names a config, which is served on a temporary store. One that names none
runs on a Runtime that is already serving, and only with --live.

It exits 1 on a regression, if the gate is not met, or if any run could not be
made, and 2 if a file has a mistake. It never changes what an agent may do.`,
		Example: `  runtimeos eval suite.yaml --report main.json
  runtimeos eval suite.yaml --agent new.yaml --baseline main.json --html report.html
  runtimeos eval stats 19/20`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseEmpty(cmd, "agent", "baseline", "max-cost", "report", "junit", "html"); err != nil {
				return err
			}
			o.suite = args[0]
			suite, err := eval.Load(o.suite)
			if err != nil {
				return badInput(err)
			}
			if cmd.Flag("config").Changed && suite.Config != "" {
				suite.Config = a.config
			}
			if err := o.adjust(cmd, suite); err != nil {
				return err
			}
			outliveReader()
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
			defer stop()
			return a.eval(ctx, suite, o)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.agent, "agent", "", "try the agent in `FILE`, in place of the suite's")
	flags.StringVar(&o.baseline, "baseline", "", "compare with the agent in `FILE`, or with a saved report (.json)")
	flags.StringArrayVar(&o.cases, "case", nil, "run only the cases whose names contain `TEXT`; it may be repeated")
	flags.IntVar(&o.repeats, "repeats", 0, "run each case `N` times (default the suite's, or 1)")
	flags.IntVar(&o.parallel, "parallel", 0, "run `N` cases at once (default the suite's, or 4)")
	flags.StringVar(&o.maxCost, "max-cost", "", "stop once models have cost this many `USD` (default the suite's)")
	flags.BoolVar(&o.live, "live", false, "allow a Runtime that is serving, or upstreams on other machines, where effects are real")
	flags.StringVar(&o.report, "report", "", "write the report as JSON to `FILE`, which can be a later baseline")
	flags.StringVar(&o.junit, "junit", "", "write JUnit XML to `FILE`")
	flags.StringVar(&o.html, "html", "", "write one HTML page to `FILE`")
	cmd.AddCommand(evalStatsCommand(a), evalSaveCommand(a))
	return cmd
}

// adjust applies the flags that override the suite.
func (o evalOptions) adjust(cmd *cobra.Command, s *eval.Suite) error {
	for _, f := range []struct {
		name        string
		given, most int
		value       *int
	}{{"repeats", o.repeats, eval.MaxRepeats, &s.Repeats}, {"parallel", o.parallel, eval.MaxParallel, &s.Parallel}} {
		if cmd.Flag(f.name).Changed {
			if *f.value = f.given; f.given < 1 || f.given > f.most {
				return badInputf("--%s is %d; give a number from 1 to %d", f.name, f.given, f.most)
			}
		}
	}
	if o.maxCost != "" {
		most, err := call.ParseDecimal(o.maxCost)
		if err != nil || most.Sign() <= 0 {
			return badInputf("--max-cost is %q; give a number of USD above 0, such as 2.50", o.maxCost)
		}
		s.MaxCost = &most
	}
	if len(o.cases) == 0 {
		return nil
	}
	var names []string
	for _, c := range s.Cases {
		names = append(names, c.Name)
	}
	for _, text := range o.cases {
		if text == "" || !slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, text) }) {
			return badInputf("--case %q picks no case%s", text, document.Hint(text, names))
		}
	}
	s.Cases = slices.DeleteFunc(s.Cases, func(c eval.Case) bool {
		return !slices.ContainsFunc(o.cases, func(text string) bool { return strings.Contains(c.Name, text) })
	})
	return nil
}

// agents reads the candidate and the baseline.
func (o evalOptions) agents(s *eval.Suite) (options eval.Options, err error) {
	if options.Candidate = s.Agent; o.agent != "" {
		options.Candidate, err = eval.LoadAgent(o.agent)
	}
	switch {
	case err != nil:
	case options.Candidate == nil:
		err = errors.New("the suite names no agent; add `agent: AGENT.yaml` to it, or pass --agent")
	case strings.EqualFold(filepath.Ext(o.baseline), ".json"):
		options.Saved, err = eval.ReadReport(o.baseline)
	case o.baseline != "":
		options.Baseline, err = eval.LoadAgent(o.baseline)
	}
	return options, badInput(err)
}

// checkOutputs finds out before any money is spent that a report could not be kept.
func (o evalOptions) checkOutputs() error {
	taken := map[string]bool{}
	for _, path := range []string{o.suite, o.baseline, o.agent} {
		taken[fullPath(path)] = path != ""
	}
	for _, path := range []string{o.report, o.junit, o.html} {
		if path == "" {
			continue
		}
		if taken[fullPath(path)] {
			return badInputf("%s is named twice, and would be overwritten; write the report to another file", path)
		}
		taken[fullPath(path)] = true
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return badInputf("%s is a folder; name a file", path)
		} else if err == nil && !info.Mode().IsRegular() {
			continue
		}
		probe, err := os.CreateTemp(filepath.Dir(path), ".eval.*")
		if err != nil {
			return badInputf("cannot write %s: %w", path, errors.Unwrap(err))
		}
		if err := errors.Join(probe.Close(), os.Remove(probe.Name())); err != nil {
			return err
		}
	}
	return nil
}

func fullPath(path string) string {
	full, _ := filepath.Abs(path) // With no working folder, the name alone has to do.
	return cmp.Or(full, path)
}

func (a *app) eval(ctx context.Context, suite *eval.Suite, o evalOptions) error {
	options, err := o.agents(suite)
	if err = cmp.Or(err, o.checkOutputs()); err != nil {
		return err
	}
	switch {
	case suite.Config != "":
		options.Open = scratch.Opener(suite.Config, o.live)
	case len(suite.Cases) == 0:
	case !o.live:
		return badInputf("the suite names no config, so it would run on a Runtime that is serving, where effects are real\n" +
			"Add `config: runtimeos.yaml` to serve one on a temporary store, or pass --live.")
	default:
		admin, err := a.publicClient()
		if err != nil {
			return err
		}
		a.log.Text(0, screen.Yellow, "Running on "+admin.URL()+", where effects are real.")
		options.Open = func(context.Context, string, map[string]string) (*eval.Runtime, error) {
			return &eval.Runtime{Admin: admin, Close: func() error { return nil }}, nil
		}
	}
	progress := a.log.Progress("Running cases", int64(options.Runs(suite)))
	options.Progress = func(ended int) { progress.Set(int64(ended)) }
	report, err := eval.Run(ctx, suite, options)
	progress.Done()
	if errors.Is(err, scratch.ErrRemote) {
		return badInput(err)
	}
	if err != nil {
		return err
	}
	for path, write := range map[string]func(io.Writer) error{o.junit: report.WriteJUnit, o.html: report.WriteHTML, o.report: func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(report)
	}} {
		if path != "" {
			err = errors.Join(err, writeFile(path, write))
		}
	}
	if err = errors.Join(err, a.result(report, func(out *screen.Screen) { printEval(out, report) })); err == nil && !report.OK {
		return errFailed
	}
	return err
}
