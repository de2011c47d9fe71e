package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/cases"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/replay"
)

type historyOptions struct {
	policy, export string
	since          time.Time
	all            bool
}

func (a *app) replayHistory(ctx context.Context, o historyOptions) error {
	h, err := a.history(ctx, o.export)
	if err != nil {
		return err
	}
	found := func(c replay.Change) error {
		if !a.json && !o.all {
			return nil
		}
		return a.result(map[string]replay.Change{"change": c}, func(out *screen.Screen) {
			what := c.Was + " → " + c.Now + ": " + strings.Join(c.Causes, ", ")
			if c.CannotTell != "" {
				what = "cannot tell: " + c.CannotTell
			}
			out.Line("%s", screen.Safe(changeLine(c)+"  "+what))
			showChangeArgs(out, c, 2)
		})
	}
	var report replay.Report
	if o.policy == "" {
		report, err = replay.Derive(h, o.since, found)
	} else {
		p, loadErr := a.policyAt(o.policy)
		if loadErr != nil {
			return loadErr
		}
		report, err = replay.WhatIf(ctx, h, p, o.since, found)
	}
	if err != nil {
		return err
	}
	err = a.result(map[string]replay.Report{"report": report}, func(out *screen.Screen) {
		if o.all && len(report.Groups) > 0 {
			out.Blank()
		}
		showGroups(out, report, !o.all)
		showReplayed(out, report, o.policy)
	})
	if err == nil && o.policy == "" && report.Changed > 0 {
		return errFailed
	}
	return err
}

func changeLine(c replay.Change) string {
	line := fmt.Sprintf("%s  %s  %s  %s", c.Time.Local().Format("2006-01-02 15:04"), c.Decision, c.Agent, c.Action)
	if c.Title != "" {
		line = strings.TrimSuffix(line, c.Action) + c.Title
	}
	if c.Recheck {
		line += " (at its recheck)"
	}
	return line
}

func showChangeArgs(out *screen.Screen, c replay.Change, indent int) {
	if c.Args != "" {
		out.Text(indent, screen.Dim, c.Args)
	}
}

func showGroups(out *screen.Screen, report replay.Report, examples bool) {
	for _, g := range report.Groups {
		mark, style, heading := "● ", screen.Yellow, g.Cause+": "+g.Was+" → "+g.Now
		switch {
		case g.CannotTell:
			mark, style, heading = "? ", screen.Dim, "Cannot tell: "+g.Cause
		case strings.HasPrefix(g.Now, "stop"):
			style = screen.Red
		case strings.HasPrefix(g.Now, "act"):
			style = screen.Green
		}
		out.Hang(mark, style, screen.Bold, heading+", "+prose.Count(g.Count, "call"))
		if !examples {
			continue
		}
		for _, c := range g.Examples {
			out.Text(4, screen.Plain, changeLine(c))
			showChangeArgs(out, c, 6)
		}
		if more := g.Count - int64(len(g.Examples)); more > 0 {
			out.Text(4, screen.Dim, fmt.Sprintf("and %d more, which --all lists", more))
		}
		out.Blank()
	}
}

func showReplayed(out *screen.Screen, r replay.Report, policyPath string) {
	all := prose.Count(r.Decisions, "decision")
	if r.Rechecks > 0 && policyPath == "" {
		all += " and " + prose.Count(r.Rechecks, "recheck")
	}
	var unsure string
	if r.CannotTell > 0 {
		unsure = fmt.Sprintf(" Of %d, nobody can tell.", r.CannotTell)
	}
	switch {
	case r.Decisions == 0:
		out.Line("There are no decisions to replay.")
	case policyPath != "" && r.Changed+r.CannotTell == 0:
		out.Hang("✓ ", screen.Green, screen.Bold, fmt.Sprintf("%s changes none of %s.", policyPath, all))
	case policyPath != "":
		out.Hang("! ", screen.Yellow, screen.Bold, fmt.Sprintf("%s changes %d of %s.%s", policyPath, r.Changed, all, unsure))
	case r.Changed > 0:
		out.Hang("✗ ", screen.Red, screen.Bold, fmt.Sprintf("Of %s, %d did not derive again as recorded.%s", all, r.Changed, unsure))
	case r.CannotTell > 0:
		out.Hang("! ", screen.Yellow, screen.Bold, fmt.Sprintf("Of %s, none derived differently.%s", all, unsure))
	default:
		out.Hang("✓ ", screen.Green, screen.Bold, fmt.Sprintf("Derived %s again, exactly as recorded.", all))
	}
}

func (a *app) saveDecision(ctx context.Context, export, id string) error {
	h, err := a.history(ctx, export)
	if err != nil {
		return err
	}
	saved, err := replay.Save(ctx, h, id)
	if err != nil {
		return err
	}
	var text strings.Builder
	if err := cases.Write(&text, saved.Case); err != nil {
		return err
	}
	if !saved.Reproduces {
		a.log.Hang("! ", screen.Yellow, screen.Plain, "This test fails under the policy of its day. The decision rested on what a test "+
			"does not have, such as a halt, a delegation, an upstream's schema or a call that never ran.")
	}
	return a.result(map[string]any{"test": text.String(), "reproduces": saved.Reproduces}, func(out *screen.Screen) {
		fmt.Fprint(out, text.String())
	})
}
