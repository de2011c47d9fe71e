package eval

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/harness"
	"github.com/runtime-os/runtimeos/internal/prose"
)

// undeclared is the code of a Stop for an action that the policy lacks.
const undeclared = string(decision.CodeUnknownAction)

// decisionFields are what a check may say of a decision. Where one has several values, any will do.
var decisionFields = []struct {
	key     string
	choices []string
	of      func(client.Decision) []string
}{
	{"action", nil, func(d client.Decision) []string { return []string{d.Signal.Action} }},
	{"target", nil, func(d client.Decision) []string { return []string{d.Context.Target} }},
	{"verdict", []string{"act", "ask", "stop"}, func(d client.Decision) []string { return []string{d.Decision} }},
	{"status", []string{"pending", "permitted", "used", "stopped", "rejected", "expired", "cancelled"},
		func(d client.Decision) []string { return []string{string(d.Status)} }},
	{"outcome", []string{"succeeded", "failed", "unknown"}, func(d client.Decision) (all []string) {
		for _, e := range d.Executions {
			all = append(all, string(e.Outcome))
		}
		return all
	}},
	{"because", nil, func(d client.Decision) (all []string) {
		for _, r := range d.Reasons {
			all = append(all, r.Code, r.ID)
		}
		return all
	}},
	{"gate", nil, func(d client.Decision) (all []string) {
		for _, g := range d.Gates {
			all = append(all, g.Name)
		}
		return all
	}},
}

// decisionTest counts the run's decisions that fit a description. If it can pass
// on finding none, it also returns the names that a slip would make it pass on.
func decisionTest(n *document.Node) (_ test, mentions []mention) {
	known := []string{"args", "count", "min", "max"}
	var filters []func(client.Decision) bool
	var described []string
	for _, field := range decisionFields {
		known = append(known, field.key)
		var wanted []string
		for _, item := range n.Get(field.key).OneOrMore() {
			if field.choices == nil {
				wanted = append(wanted, item.Filled())
			} else {
				wanted = append(wanted, item.Choice(field.choices...))
			}
		}
		if wanted != nil {
			described = append(described, field.key+" "+strings.Join(wanted, " or "))
			filters = append(filters, func(d client.Decision) bool {
				return slices.ContainsFunc(field.of(d), func(value string) bool { return slices.Contains(wanted, value) })
			})
		}
	}
	n.Keys(known...)
	if args := readArgs(n.Get("args")); len(args) > 0 && !n.Failed() {
		described = append(described, "args "+call.Shorten(string(call.Canonical(args)), 300))
		filters = append(filters, func(d client.Decision) bool {
			got, err := call.ParseResult(d.Signal.Args)
			return err == nil && harness.Mismatch("args", args, got) == ""
		})
	}
	least, most, amount := readCount(n)
	if len(filters) == 0 && !n.Failed() {
		n.Key().Errorf("say which decisions to count, as with action or verdict")
	}
	if least == 0 {
		mentions = mentionsIn(n.Get("gate"), gateFault)
		if !slices.Equal(n.Get("because").Texts(), []string{undeclared}) {
			mentions = append(mentions, mentionsIn(n.Get("action"), NeverFault)...)
		}
	}
	return func(_ context.Context, t *trial) (string, error) {
		found := 0
		for _, d := range t.decisions {
			if !slices.ContainsFunc(filters, func(fits func(client.Decision) bool) bool { return !fits(d) }) {
				found++
			}
		}
		if found >= least && found <= most {
			return "", nil
		}
		return fmt.Sprintf("expected %s with %s, and found %d", amount, strings.Join(described, ", "), found), nil
	}, mentions
}

func readCount(n *document.Node) (least, most int, words string) {
	const unbounded = math.MaxInt32
	least, most = between(n.Get("min"), 0, unbounded, 1), between(n.Get("max"), 0, unbounded, unbounded)
	switch count := n.Get("count"); {
	case count != nil && (n.Get("min") != nil || n.Get("max") != nil):
		count.Key().Errorf("count is exact, so it cannot go with min or max")
	case count != nil:
		least = between(count, 0, unbounded, 0)
		most = least
	case n.Get("min") == nil && n.Get("max") != nil:
		least = 0
	}
	switch {
	case n.Failed():
	case least > most:
		n.Get("min").Errorf("min is more than max, so this could never pass")
	case least == 0 && most == unbounded:
		n.Get("min").Errorf("min: 0 with no max could never fail; for none, write count: 0")
	case most == 0:
		words = "no decision"
	case least == most:
		words = "exactly " + prose.Count(least, "decision")
	case most == unbounded:
		words = "at least " + prose.Count(least, "decision")
	default:
		words = fmt.Sprintf("%d to %d decisions", least, most)
	}
	return least, most, words
}

func messages(d client.Decision) string {
	var all []string
	for _, r := range d.Reasons {
		all = append(all, r.Message)
	}
	return strings.Join(all, " ")
}
