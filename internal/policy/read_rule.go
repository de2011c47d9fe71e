package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
)

func (c *compiler) readRule(id string, n *document.Node) {
	r := &Rule{
		ID:     id,
		Action: n.Get("action").Texts(),
		Agent:  n.Get("agent").Texts(),
		Unless: n.Get("unless") != nil,
		Hold:   readHold(n, n.Require("then").Choice("ask", "stop")),
		Source: n.Get("source").Text(),
		Pos:    n.Pos(),
	}
	if r.Unless && n.Get("when") != nil {
		n.Get("unless").Key().Errorf(`it has both "when" and "unless"; join them, as in when: A && !(B)`)
	}
	r.When = c.program(r, condition(n))
	r.Reason = c.template(r, n.Get("reason"))
	if r.When != nil {
		if value, constant := r.When.Constant(); constant && value != true && value != false {
			condition(n).Errorf("this is a fixed value, not a condition; remove any second pair of quotes, or compare it with something")
		}
	}
	c.Rules, c.nodes[r] = append(c.Rules, r), n
}

func condition(rule *document.Node) *document.Node {
	if n := rule.Get("when"); n != nil {
		return n
	}
	return rule.Get("unless")
}

// readHold leaves the Hold empty if the verdict could not be read.
func readHold(n *document.Node, verdict string) Hold {
	risk, gate := n.Get("risk"), n.Get("gate")
	h := Hold{Stop: verdict == "stop", Risk: readAskRisk(risk), Gate: gate.Text()}
	switch {
	case h.Stop:
		const message = "nobody is asked about a call that is stopped; remove this, or use ask"
		risk.Key().Errorf(message)
		gate.Key().Errorf(message)
		return Hold{Stop: true}
	case risk != nil && gate != nil:
		gate.Key().Errorf(`it has both "risk" and "gate"; keep one`)
	case verdict == "ask" && risk == nil && gate == nil:
		h.Risk = Medium
	}
	return h
}

func (c *compiler) readLimit(id string, n *document.Node) {
	over := "stop"
	if n.Get("over") != nil {
		over = n.Get("over").Choice("stop", "ask")
	}
	l := &Limit{
		ID:     id,
		Action: n.Get("action").Texts(),
		Agent:  n.Get("agent").Texts(),
		Window: readWindow(n.Require("window")),
		Hold:   readHold(n, over),
		Pos:    n.Pos(),
	}
	l.Per = c.program(l, n.Get("per"))
	switch amount, count := n.Get("amount"), n.Get("count"); {
	case amount != nil && count != nil:
		count.Key().Errorf(`it has both "amount" and "count"; write two limits`)
	case amount != nil:
		l.Max = readMaximum(amount)
	case count != nil:
		l.Counts, l.Max.Plain = true, call.DecimalOf(int64(count.Int()))
		if l.Max.Plain.Sign() < 0 {
			count.Errorf("a count cannot be negative; write 0 to allow nothing")
		}
	case !n.Failed():
		n.Errorf(`it has no maximum; add "amount" or "count"`)
	}
	c.Limits, c.nodes[l] = append(c.Limits, l), n
}

func readWindow(n *document.Node) Window {
	words := []string{"run", "hour", "day", "week", "month"}
	text := strings.ToLower(strings.TrimSpace(n.Text()))
	switch {
	case n == nil || n.Failed():
		return Window{}
	case text == "run":
		return Window{Run: true}
	case slices.Contains(words, text):
		return Window{Calendar: text}
	case strings.IndexAny(text, "0123456789") == 0:
		return Window{Rolling: positiveDuration(n, 0)}
	}
	n.Errorf("unknown window %q; use run, hour, day, week or month, or a rolling duration such as 24h or 30d", text)
	return Window{}
}

// nameMeter fills in a limit's Meter and PerID.
func (c *compiler) nameMeter(l *Limit) {
	if l.Per != nil {
		per := strings.TrimSpace(l.Per.Source())
		if l.Per.Reads("agent") && l.Agent != nil {
			// In a chain, agent is the first that the limit is over, so the key depends on those.
			per += fmt.Sprintf("\n%q", slices.Sorted(slices.Values(l.Agent)))
		}
		l.PerID = shortHash(per)
	}
	zone := ""
	if l.Window.Calendar != "" {
		zone = c.Location.String()
	}
	// What an effect's word selects depends on the policy's actions.
	var byEffect []string
	for _, entry := range l.Action {
		if effectWords[entry] != nil {
			for _, a := range c.actionsOf(entry) {
				byEffect = append(byEffect, a.Name)
			}
		}
	}
	set := func(items []string) string {
		if items == nil || slices.Contains(items, "*") {
			return "every"
		}
		return fmt.Sprintf("%q", slices.Compact(slices.Sorted(slices.Values(items))))
	}
	l.Meter = shortHash(fmt.Sprintln(set(l.Action), set(byEffect), set(l.Agent), l.PerID, l.Window, zone, l.Counts, l.Max.ByCurrency != nil))
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}
