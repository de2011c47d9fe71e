package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/view"
)

func millis(ms int64) string { return (time.Duration(ms) * time.Millisecond).String() }

// showAccount tells where a run stands, and then each of its calls.
func showAccount(out *screen.Screen, a *view.Account) {
	field := func(label string, values ...string) {
		if text := strings.Join(slices.DeleteFunc(values, func(v string) bool { return v == "" }), "; "); text != "" {
			out.Hang(fmt.Sprintf("  %-12s", label), screen.Dim, screen.Plain, text)
		}
	}
	if c := a.Claim; c != nil {
		field("Agent says", c.Verdict(), c.Reason)
		field("Answer", c.Answer)
		field("Done", c.Done...)
		field("Remaining", c.Remaining...)
		field("Verified", c.Verified...)
		field("Unverified", c.Unverified...)
		field("Next", c.Next)
	}
	field("Time", fmt.Sprintf("model %s, tools %s, waiting for people %s", millis(a.ModelMS), millis(a.ToolMS), millis(a.PeopleMS)))
	cost := fmt.Sprintf("%s USD, for %s", a.Cost, prose.Count(a.Tokens, "token"))
	if a.Unpriced > 0 {
		cost += "; that lacks " + prose.Count(a.Unpriced, "call") + " with no price"
	}
	field("Cost", cost)
	if a.Tainted {
		field("Tainted", "It has seen untrusted text.")
	}
	out.Blank()
	for _, e := range a.Calls {
		line, style := fmt.Sprintf("%s: %s", e.Name, e.Status), screen.Plain
		if e.Layer != "" {
			line, style = line+" in the "+e.Layer+" layer", screen.Red
		}
		if line += ", " + millis(e.TookMS); e.WaitedMS > 0 {
			line += " after waiting " + millis(e.WaitedMS)
		}
		if e.Cost != "" {
			line += ", " + e.Cost + " USD"
		} else if e.Unpriced {
			line += ", unpriced"
		}
		out.Hang(fmt.Sprintf("  %-8s", e.Kind), screen.Cyan, style, line+"  "+e.Decision)
		given := "args  "
		if e.Kind == "model" {
			given = "saw   "
		}
		for _, text := range e.Given {
			out.Hang("          "+given, screen.Dim, screen.Dim, excerpt(text))
		}
		if e.Returned != "" {
			out.Hang("          gave  ", screen.Dim, screen.Dim, excerpt(e.Returned))
		}
	}
	out.Blank()
}

func excerpt(text string) string { return call.Shorten(prose.OneLine(text), 240) }
