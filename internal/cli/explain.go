package cli

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/view"
)

// explained is a decision and its working, as the command line shows them. It holds
// facts and data, so it is not for an agent.
type explained struct {
	Decision decision.Verdict `json:"decision"`
	Observed decision.Verdict `json:"observed,omitempty"`
	Title    string           `json:"title"`
	Agent    string           `json:"agent"`
	At       time.Time        `json:"at"`
	Target   string           `json:"target,omitempty"`
	Amount   *call.Decimal    `json:"amount,omitempty"`
	Currency string           `json:"currency,omitempty"`
	Risk     policy.Risk      `json:"risk,omitempty"`
	Gates    []string         `json:"gates"`
	Reasons  []view.Reason    `json:"reasons"`
	// Absent says why each fact with no value has none.
	Absent map[string]string `json:"absent_facts,omitempty"`
	Checks []explainedCheck  `json:"checks"`
}

type explainedCheck struct {
	Kind       decision.Kind    `json:"kind"`
	Name       string           `json:"name,omitempty"`
	Decision   decision.Verdict `json:"decision"`
	Reasons    []view.Reason    `json:"reasons"`
	File       string           `json:"file,omitempty"`
	Line       int              `json:"line,omitempty"`
	Text       string           `json:"text,omitempty"` // that line of the policy
	Expression string           `json:"expression,omitempty"`
	Unless     bool             `json:"unless,omitempty"`
	Values     []decision.Value `json:"values,omitempty"`
	Total      *decision.Total  `json:"total,omitempty"`
}

var verdictStyles = map[decision.Verdict]screen.Style{decision.Act: screen.Green, decision.Ask: screen.Yellow, decision.Stop: screen.Red}

// explain prepares an Explanation that was made under p, to print or to encode.
func explain(p *policy.Policy, x decision.Explanation) explained {
	r := x.Result
	e := explained{
		Decision: r.Verdict, Observed: r.Observed, Title: cmp.Or(r.Title.Full, x.Input.Signal.Action), Agent: x.Input.Signal.Agent,
		At: x.Input.Now.In(p.Location), Target: r.Target, Amount: r.Amount, Currency: r.Currency, Risk: r.Risk,
		Gates: append([]string{}, r.Gates...), Reasons: fullReasons(r.Reasons), Absent: map[string]string{},
	}
	for name, fact := range x.Input.Facts {
		if fact.Error != "" {
			e.Absent[name] = fact.Error
		}
	}
	for _, c := range x.Checks {
		e.Checks = append(e.Checks, explainedCheck{
			Kind: c.Kind, Name: c.Name, Decision: c.Verdict, Reasons: fullReasons(c.Reasons), File: c.Pos.File, Line: c.Pos.Line,
			Text: policyLine(p, c.Pos.File, c.Pos.Line), Expression: c.Expression, Unless: c.Unless, Values: c.Values, Total: c.Total,
		})
	}
	return e
}

func fullReasons(reasons []decision.Reason) []view.Reason {
	list := make([]view.Reason, len(reasons))
	for i, r := range reasons {
		list[i] = view.Reason{Code: string(r.Code), ID: r.ID, Message: r.Message.Full, Source: r.Source, RetryAt: r.RetryAt}
	}
	return list
}

// policyLine returns a line of the policy. A position names its file as the user did,
// which ends in the name that the source has for it.
func policyLine(p *policy.Policy, file string, line int) string {
	match := ""
	for name := range p.Source.Documents {
		if strings.HasSuffix("/"+filepath.ToSlash(file), "/"+name) && len(name) > len(match) || len(p.Source.Documents) == 1 {
			match = name
		}
	}
	if lines := strings.Split(p.Source.Documents[match], "\n"); line > 0 && line <= len(lines) {
		return strings.TrimSpace(lines[line-1])
	}
	return ""
}

// print shows the verdict, then the checks that held the call, strictest first, then
// the rules and limits that did not.
func (e explained) print(out *screen.Screen) {
	out.Hang(fmt.Sprintf("%-4s ", strings.ToUpper(e.Decision.String())), verdictStyles[e.Decision], screen.Bold, e.Title)
	out.Field("Agent", e.Agent)
	if e.Amount != nil {
		out.Field("Amount", prose.Money(e.Amount.String(), e.Currency))
	}
	if e.Target != "" {
		out.Field("Target", e.Target)
	}
	if len(e.Gates) > 0 {
		out.Field("Gates", prose.List(e.Gates, "and"))
	}
	if e.Observed != 0 {
		out.Field("Observed", e.Observed.String()+", which observe mode lets through")
	}
	for _, name := range slices.Sorted(maps.Keys(e.Absent)) {
		out.Field("Absent", "facts."+name+": "+e.Absent[name])
	}
	checks := slices.SortedStableFunc(slices.Values(e.Checks), func(a, b explainedCheck) int { return cmp.Compare(b.Decision, a.Decision) })
	var passed []string
	for _, c := range checks {
		if c.Decision != decision.Act || c.Kind == decision.KindRule || c.Kind == decision.KindLimit {
			out.Blank()
			c.print(out)
		} else if kind := string(c.Kind); c.Kind != decision.KindValue && !slices.Contains(passed, kind) {
			passed = append(passed, kind)
		}
	}
	if len(passed) > 0 {
		out.Blank()
		out.Hang("pass ", screen.Green, screen.Dim, strings.Join(passed, ", "))
	}
	// A repeat has the reasons of the decision that it repeats, which no check here gave.
	for _, reason := range e.Reasons {
		if !slices.ContainsFunc(checks, func(c explainedCheck) bool { return slices.Contains(c.Reasons, reason) }) {
			out.Field("Earlier", reason.Message)
		}
	}
}

func (c explainedCheck) print(out *screen.Screen) {
	const indent = 5
	label := c.Decision.String()
	if c.Decision == decision.Act {
		label = "pass"
	}
	out.Hang(fmt.Sprintf("%-*s", indent, label), verdictStyles[c.Decision], screen.Bold, strings.TrimSpace(string(c.Kind)+" "+c.Name))
	for _, reason := range c.Reasons {
		out.Text(indent, screen.Plain, reason.Message)
		if reason.Source != "" {
			out.Text(indent, screen.Plain, "Source: "+reason.Source)
		}
	}
	if c.Line > 0 {
		out.Text(indent, screen.Dim, fmt.Sprintf("%s:%d: %s", c.File, c.Line, c.Text))
	}
	if expression := prose.OneLine(c.Expression); !strings.Contains(c.Text, expression) {
		out.Text(indent, screen.Cyan, decision.Check{Kind: c.Kind, Name: c.Name, Unless: c.Unless}.Keyword()+": "+expression)
	}
	for _, v := range c.Values {
		out.Text(indent+2, screen.Plain, v.Name+" = "+cmp.Or(v.Text, "(no value)"))
	}
	if t := c.Total; t != nil {
		out.Text(indent+2, screen.Plain, strings.TrimSpace(fmt.Sprintf("%s used + %s for this call, of %s %s", t.Used, t.Charge, t.Max, t.Currency)))
	}
}
