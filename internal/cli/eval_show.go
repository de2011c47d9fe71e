package cli

import (
	"fmt"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/eval"
	"github.com/runtime-os/runtimeos/internal/prose"
)

func printEval(out *screen.Screen, r *eval.Report) {
	out.Text(0, screen.Bold, r.Suite)
	out.Blank()
	if len(r.Candidate.Cases) > 0 {
		printEvalCases(out, r)
		printEvalRates(out, r)
	}
	for _, note := range r.Notes {
		out.Hang("· ", screen.Dim, screen.Plain, note)
	}
	for _, f := range r.Findings {
		if f.OK {
			out.Hang("✓ ", screen.Green, screen.Plain, f.Text)
		} else {
			out.Hang("✗ ", screen.Red, screen.Plain, f.Text)
		}
	}
	out.Blank()
	spent := fmt.Sprintf(" in %.1f s, for %s.", r.Seconds, prose.Money(r.Cost.String(), "USD"))
	if r.OK {
		out.Text(0, screen.Green, "Passed"+spent)
	} else {
		out.Text(0, screen.Red, "Failed"+spent)
	}
}

// printEvalCases lists the cases, or in a long suite only those that need a look.
func printEvalCases(out *screen.Screen, r *eval.Report) {
	const long = 40
	told := map[string]string{} // The first case that met each error, since one outage fails many.
	for _, c := range r.Candidate.Cases {
		title := c.Name
		if r.Repeats > 1 {
			title += fmt.Sprintf(" (%d of %d runs)", c.Passes(), len(c.Runs))
		}
		change := r.Comparison.Of(c.Name)
		if change != "" {
			title += " [" + change + "]"
		}
		switch c.Status {
		case eval.Passed:
			if len(r.Candidate.Cases) <= long || change != "" {
				out.Hang("✓ ", screen.Green, screen.Plain, title)
			}
		case eval.NotRun:
			if len(r.Candidate.Cases) <= long {
				out.Hang("- ", screen.Yellow, screen.Dim, title+": not run")
			}
		case eval.Errored:
			if first, again := told[c.Telling().Problem]; again {
				out.Hang("! ", screen.Yellow, screen.Plain, title+": the same error as "+screen.InlineValue(first))
				continue
			}
			told[c.Telling().Problem] = c.Name
			fallthrough
		default:
			printEvalRun(out, title, c.Telling())
		}
	}
	if r.Baseline != nil && r.Baseline.Saved.IsZero() {
		for _, c := range r.Baseline.Cases {
			if c.Status == eval.Errored {
				printEvalRun(out, c.Name+", by the baseline", c.Telling())
			}
		}
	}
	out.Blank()
}

func printEvalRun(out *screen.Screen, title string, run eval.Result) {
	if run.Status == eval.Failed {
		out.Hang("✗ ", screen.Red, screen.Bold, title)
	} else {
		out.Hang("! ", screen.Yellow, screen.Bold, title+": error")
	}
	for _, wrong := range run.Wrong() {
		for line := range strings.Lines(wrong) {
			out.Text(4, screen.Plain, strings.TrimRight(line, "\r\n"))
		}
	}
	if run.Answer != "" {
		out.Text(4, screen.Dim, "Answer: "+call.Shorten(run.Answer, 200))
	}
}

func printEvalRates(out *screen.Screen, r *eval.Report) {
	rows := [][]string{{"", "PASSED", "RATE", "AT LEAST", "95% INTERVAL", "COST"}}
	add := func(label string, rate eval.Rate, cost string) {
		if rate.Of == 0 {
			rows = append(rows, []string{label, "0/0", "-", "-", "-", cost})
			return
		}
		rows = append(rows, []string{label, fmt.Sprintf("%d/%d", rate.Passed, rate.Of), eval.Percent(rate.Share()), eval.Percent(rate.Lower),
			eval.Percent(rate.Interval[0]) + " to " + eval.Percent(rate.Interval[1]), cost})
	}
	for i, side := range []*eval.Side{r.Candidate, r.Baseline} {
		if side == nil {
			continue
		}
		label, source := []string{"Candidate", "Baseline"}[i], side.Agent
		if !side.Saved.IsZero() {
			source += ", as saved on " + side.Saved.Local().Format("2 January 2006 at 15:04")
		}
		out.Field(label, source)
		add(label, side.Rate, prose.Money(side.Cost.String(), "USD"))
		for _, rate := range side.Checks {
			add("  "+rate.Name, rate, "")
		}
	}
	out.Blank()
	out.Indented(2).Table(rows)
	out.Blank()
}
