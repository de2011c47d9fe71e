package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/runtime-os/runtimeos/internal/cases"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/recording"
	"github.com/runtime-os/runtimeos/internal/view"
)

type replayedRun struct {
	ID    json.RawMessage `json:"id"`
	Steps []replayedStep  `json:"steps"`
}

type replayedStep struct {
	Decision decision.Verdict `json:"decision"`
	Observed decision.Verdict `json:"observed,omitempty"`
	Reasons  []view.Reason    `json:"reasons"`
}

// replayRuns replays a file of recorded runs, or standard input for "-". An empty
// policyPath is the configuration's policy, and an empty agent the policy's only one.
func (a *app) replayRuns(ctx context.Context, policyPath, runsPath, agent string) error {
	p, err := a.policyAt(policyPath)
	if err != nil {
		return err
	}
	if agent, err = cases.Agent(p, agent); err != nil {
		return badInputf("--agent: %w", err)
	}
	in, size := &countingReader{Reader: a.in}, int64(0)
	if runsPath != "-" {
		f, err := os.Open(runsPath)
		if err != nil {
			return badInputf("cannot read %s: %w", runsPath, errors.Unwrap(err))
		}
		defer func() { _ = f.Close() }()
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			size = info.Size()
		}
		in.Reader = f
	}
	stage, err := lifecycle.NewStage(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = stage.Close() }()

	progress := a.log.Progress("Runs replayed", size)
	defer progress.Done()
	var summary recording.Summary
	for run, err := range recording.Read(runsPath, in) {
		if err != nil {
			return err
		}
		results, err := recording.Replay(ctx, stage, p, agent, run)
		if err != nil {
			return fmt.Errorf("%s:%d: %w", runsPath, run.Line, err)
		}
		if err := a.result(replayed(run, results), func(*screen.Screen) {}); err != nil {
			return err
		}
		if summary.Add(run, results); size > 0 {
			progress.Set(in.bytes)
		} else {
			progress.Set(int64(summary.Runs))
		}
	}
	if progress.Done(); !a.json {
		printRunsSummary(a.out, runsPath, &summary)
	}
	return nil
}

type countingReader struct {
	io.Reader
	bytes int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes += int64(n)
	return n, err
}

func replayed(run recording.Run, results []decision.Result) replayedRun {
	line := replayedRun{ID: run.ID, Steps: make([]replayedStep, len(results))}
	for i, r := range results {
		line.Steps[i] = replayedStep{r.Verdict, r.Observed, fullReasons(r.Reasons)}
	}
	return line
}

func printRunsSummary(out *screen.Screen, file string, s *recording.Summary) {
	n := prose.Number[int]
	acts, asks, stops := s.Steps[decision.Act], s.Steps[decision.Ask], s.Steps[decision.Stop]
	out.Text(0, screen.Bold, fmt.Sprintf("%s: %s uninterrupted, %s held at least once.", prose.Count(s.Runs, "run"), n(s.Uninterrupted), n(s.Runs-s.Uninterrupted)))
	out.Text(0, screen.Plain, fmt.Sprintf("%s: %s act, %s ask, %s stop.", prose.Count(acts+asks+stops, "step"), n(acts), n(asks), n(stops)))
	if s.Observed > 0 {
		out.Text(0, screen.Plain, "Observe mode let "+prose.Count(s.Observed, "step")+" through that would be held.")
	}
	for _, g := range s.Groups() {
		out.Blank()
		out.Hang(fmt.Sprintf("%-5s", g.Verdict), verdictStyles[g.Verdict], screen.Bold,
			fmt.Sprintf("%s: %s in %s", strings.TrimSpace(string(g.Code)+" "+g.ID), prose.Count(g.Steps, "step"), prose.Count(g.Runs, "run")))
		out.Text(5, screen.Dim, fmt.Sprintf("first at %s:%d, step %d, %s", file, g.Line, g.Step, g.Action))
		out.Text(5, screen.Plain, g.Message)
	}
}
