package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/exposure"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/prose"
)

func exposureCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "exposure [POLICY [NEW_POLICY]]",
		Short: "Show the most that each agent can do with no person involved",
		Long: `Exposure gives, for each agent and action, the most that can be Act in one call
and in one day, and the line of the policy that sets each bound. Every figure is
an upper bound: what cannot be proved to be held is counted. It needs no server.
With no policy named, it reads the configuration's.

With two policies it lists what the second allows that the first does not, and
exits 1 if there is anything, or if it cannot tell.`,
		Example: `  runtimeos exposure policy.yaml
  runtimeos exposure main/policy.yaml policy.yaml`,
		Args: takes(0, 2),
		RunE: func(_ *cobra.Command, args []string) error { return a.exposure(args) },
	}
}

func (a *app) exposure(args []string) error {
	paths, err := a.policyFirst(args)
	if err != nil {
		return err
	}
	var policies []*policy.Policy
	for _, path := range paths {
		p, err := loadPolicy(path)
		if err != nil {
			return err
		}
		policies = append(policies, p)
	}
	if len(policies) == 1 {
		report := exposure.Of(policies[0], time.Now())
		return a.result(report, func(out *screen.Screen) { showExposure(out, paths[0], report) })
	}
	comparison := exposure.Compare(policies[0], policies[1], time.Now())
	err = a.result(comparison, func(out *screen.Screen) { showWidening(out, paths[0], paths[1], comparison) })
	if err == nil && comparison.Widens {
		return errFailed
	}
	return err
}

func showExposure(out *screen.Screen, path string, report *exposure.Report) {
	day := "A day is a calendar day in " + report.Timezone
	if report.LongestDay > 24 {
		day += fmt.Sprintf(", and may have %g hours", report.LongestDay)
	}
	out.Text(0, screen.Bold, "The most that each agent can do with no person involved")
	out.Text(0, screen.Dim, day+".")
	var money, calls int
	for _, agent := range report.Agents {
		out.Blank()
		out.Text(0, screen.Bold, agent.Name)
		if len(agent.Actions) == 0 {
			out.Text(2, screen.Plain, "It is granted nothing.")
		}
		var reads []string
		for _, action := range agent.Actions {
			if action.PlainRead() {
				reads = append(reads, action.Name)
				continue
			}
			showActionExposure(out, action)
			if slices.ContainsFunc(action.Amounts, func(m exposure.Amount) bool { return m.PerDay.Unbounded }) {
				money++
			} else if action.Calls.Unbounded && action.Effect != policy.Read {
				calls++
			}
		}
		if reads != nil {
			out.Hang("  unbounded reads: ", screen.Yellow, screen.Plain, strings.Join(reads, ", "))
		}
	}
	out.Blank()
	var open []string
	if money > 0 {
		open = append(open, prose.Count(money, "grant")+" with no bound on the amount in a day")
	}
	if calls > 0 {
		open = append(open, prose.Count(calls, "grant")+" with no bound on the calls in a day")
	}
	if open == nil {
		out.Hang("✓ ", screen.Green, screen.Plain, path+" bounds every amount, and every action but reads.")
	} else {
		out.Hang("! UNBOUNDED: ", screen.Red, screen.Plain, path+" has "+prose.List(open, "and")+".")
	}
}

func showActionExposure(out *screen.Screen, a exposure.Action) {
	heading := string(a.Effect)
	if a.Via != nil {
		heading += ", counting what " + prose.List(a.Via, "and") + " can delegate"
	}
	out.Hang("  "+a.Name+"  ", screen.Cyan, screen.Dim, heading)
	if !a.Acts {
		showFigure(out, "", screen.Green, "never by itself", a.HeldBy)
		return
	}
	for _, m := range a.Amounts {
		unit := func(most string) string { return amountText(most, m.Currency) }
		in := ""
		if m.Currency != "" {
			in = " in " + currencyText(m.Currency)
		}
		if showBound(out, "per call", m.PerCall, unit, in); a.MaxExecution > 1 {
			showBound(out, "per permit", m.PerPermit, func(most string) string {
				return fmt.Sprintf("%s in %d executions", unit(most), a.MaxExecution)
			}, in)
		}
		showBound(out, "per day", m.PerDay, unit, in)
	}
	showBound(out, "calls a day", a.Calls, func(most string) string { return prose.Money(most, "") }, "")
	for _, note := range a.Notes {
		out.Hang(figureLabel("note"), screen.Dim, screen.Yellow, note)
	}
}

func currencyText(currency string) string {
	if currency == exposure.OtherCurrency {
		return "any other currency"
	}
	return currency
}

func amountText(most, currency string) string {
	if currency == exposure.OtherCurrency {
		return prose.Money(most, "") + " in " + currencyText(currency)
	}
	return prose.Money(most, currency)
}

func boundText(b exposure.Bound, unit func(string) string) string {
	switch {
	case b.Unbounded:
		return "UNBOUNDED"
	case b.Under:
		return "under " + unit(b.Most.String())
	}
	return unit(b.Most.String())
}

func showBound(out *screen.Screen, label string, b exposure.Bound, unit func(string) string, in string) {
	var over []string
	for _, part := range b.Each {
		if part.Per == "target" && !slices.Contains(over, "targets") {
			over = append(over, "targets")
		} else if part.Per != "target" && part.Per != "" && !slices.Contains(over, "keys") {
			over = append(over, "keys")
		}
		if part.Run && !slices.Contains(over, "runs") {
			over = append(over, "runs")
		}
	}
	switch {
	case !b.Unbounded:
		showFigure(out, label, screen.Bold, boundText(b, unit), b.By)
	case over == nil:
		showFigure(out, label, screen.Red, "UNBOUNDED"+in, nil)
	default:
		showFigure(out, label, screen.Red, "UNBOUNDED"+in+" over all "+prose.List(over, "and"), nil)
	}
	for _, part := range b.Each {
		text := unit(part.Most.String())
		if part.Per != "" {
			text += " for each " + part.Per
		}
		if part.Run {
			text += " in each run"
		}
		showFigure(out, "", screen.Plain, text, part.By)
	}
}

func figureLabel(label string) string { return fmt.Sprintf("    %-12s ", label) }

// showFigure puts the first source beside the figure if both fit, and the rest below.
func showFigure(out *screen.Screen, label string, style screen.Style, figure string, by []exposure.Source) {
	const column = 18
	label = figureLabel(label)
	if len(by) > 0 && len(figure) < column && (out.Width == 0 || len(label)+column+len(sourceText(by[0])) <= out.Width) {
		padding := strings.Repeat(" ", column-len(figure))
		out.Line("%s%s%s%s", out.Paint(screen.Dim, label), out.Paint(style, figure), padding, out.Paint(screen.Dim, sourceText(by[0])))
		by = by[1:]
	} else {
		out.Hang(label, screen.Dim, style, figure)
	}
	for _, s := range by {
		out.Text(len(label)+column, screen.Dim, sourceText(s))
	}
}

func sourceText(s exposure.Source) string {
	text := s.Words()
	if s.Times > 1 {
		text += " × " + prose.Number(s.Times)
	}
	text += fmt.Sprintf(" (%s:%d)", filepath.Base(s.File), s.Line)
	if shared := slices.Concat(s.SharedActions, s.SharedAgents); len(shared) > 0 {
		text += ", shared with " + prose.Some(shared)
	}
	return text
}

func showWidening(out *screen.Screen, old, next string, c *exposure.Comparison) {
	if !c.Widens {
		out.Hang("✓ ", screen.Green, screen.Plain, next+" allows nothing that "+old+" does not.")
		return
	}
	verb := "may widen"
	for _, change := range c.Changes {
		if change.Certain {
			verb = "widens"
			out.Hang("widens     ", screen.Red, screen.Plain, change.Message)
		} else {
			out.Hang("may widen  ", screen.Yellow, screen.Plain, change.Message)
		}
		if change.Actions != nil {
			out.Text(11, screen.Plain, prose.Some(change.Actions)+", by "+prose.Some(change.Agents))
		}
		var places []string
		if change.New.Line > 0 {
			places = append(places, fmt.Sprintf("now %s:%d", change.New.File, change.New.Line))
		}
		if change.Old.Line > 0 {
			places = append(places, fmt.Sprintf("was %s:%d", change.Old.File, change.Old.Line))
		}
		if places != nil {
			out.Text(11, screen.Dim, strings.Join(places, ", "))
		}
		out.Blank()
	}
	if len(c.Rises) > 0 {
		figures := map[string]string{"per_call": "per call", "per_permit": "per permit", "per_day": "per day", "calls_per_day": "calls a day"}
		rows := [][]string{{"AGENT", "ACTION", "WITH NO PERSON", "WAS", "NOW"}}
		for _, r := range c.Rises {
			unit := func(most string) string { return amountText(most, r.Currency) }
			rows = append(rows, []string{r.Agent, r.Action, figures[r.Figure], boundText(r.Old, unit), boundText(r.New, unit)})
		}
		out.Table(rows)
		out.Blank()
	}
	out.Hang("✗ ", screen.Red, screen.Plain, next+" "+verb+" "+old+": "+prose.Count(len(c.Changes), "change")+" to review.")
}
