package decision_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/decision"
)

const shipping = `
actions:
  get: {effect: read}
  ship:
    effect: update
    facts:
      order: {call: get, args: {id: args.order}}
      stock: {call: get, args: {id: args.item}}
      customer: {call: get, args: {id: facts.order.customer}}
      badge: {from: app}
      before: {last: ship, target: facts.order.customer}
    target: facts.order.customer
agents: {support: {boundary: {action: ship}}}
rules:
  - {id: again, action: ship, when: facts.before != null && facts.before.outcome == "running", then: stop}
`

// fetch answers NextFacts until it is empty, and describes each round.
func fetch(d *decision.Draft, answers map[string]string) string {
	var rounds []string
	for calls := d.NextFacts(); len(calls) > 0; calls = d.NextFacts() {
		var round []string
		for _, c := range calls {
			round = append(round, fmt.Sprintf("%s=%s%s", c.Name, c.Action, c.Args.Raw()))
			if answer, ok := answers[c.Name]; ok {
				d.SetFact(c.Name, decision.Fact{Value: json.RawMessage(answer)})
			}
		}
		rounds = append(rounds, strings.Join(round, " "))
	}
	return strings.Join(rounds, "; ")
}

func TestNextFacts(t *testing.T) {
	p := compile(t, shipping)
	answers := map[string]string{"order": `{"customer": "c1"}`, "stock": "1", "customer": "{}"}
	both := proposal{action: "ship", args: `{"order": 9007199254740993, "item": "i"}`}
	const first = `order=get{"id":9007199254740993} stock=get{"id":"i"}`
	for _, tt := range []struct {
		name string
		proposal
		answers map[string]string
		want    string
	}{
		{"in rounds", both, answers, first + `; customer=get{"id":"c1"}`},
		{"a fetch that is never answered", both, nil, first},
		{"arguments that fail", proposal{action: "ship", args: `{"item": "i"}`}, answers, `stock=get{"id":"i"}`},
		{"already set", both.knowing(map[string]string{"order": `{"customer": "c2"}`}), answers, `stock=get{"id":"i"} customer=get{"id":"c2"}`},
		{"outside the boundary", proposal{agent: "other", action: "ship", args: both.args}, answers, ""},
		{"undeclared", proposal{action: "other"}, answers, ""},
	} {
		if got := fetch(tt.draft(t, p), tt.answers); got != tt.want {
			t.Errorf("%s: got %s, want %s", tt.name, got, tt.want)
		}
	}
}

func TestRecordedFacts(t *testing.T) {
	p := compile(t, shipping)
	running := `{"args": {}, "at": "2026-01-01T00:00:00Z", "outcome": "running"}`
	c := proposal{action: "ship", facts: map[string]string{"order": `{"customer": "c1"}`, "before": running, "extra": "1"}}
	in, r := c.decide(t, p)
	if summary(r) != "act" {
		t.Errorf("a supplied last fact was believed: %s", summary(r))
	}
	if f := in.Facts["before"]; string(f.Value) != "null" || f.Error != "" || f.Source != "last ship" {
		t.Errorf("with no execution, the last fact is %+v", f)
	}
	if len(in.Facts) != 5 || in.Facts["stock"].Error == "" || in.Facts["badge"].Error == "" {
		t.Errorf("want the five declared facts, the unset ones as errors; got %+v", in.Facts)
	}

	runTable(t, p, []row{
		{"on this target", c.in(world{last: map[string]string{"ship c1": running}}), "stop rule:again", ""},
		{"on another", c.in(world{last: map[string]string{"ship c2": running, "ship": running}}), "act", ""},
		{"on a target that failed", c.knowing(nil), "stop error error:again", ""},
	})
}

func TestALastFactCanBeAskedForInEveryWay(t *testing.T) {
	const earlier = `{"args": {}, "at": "2001-01-01T00:00:00Z", "outcome": "succeeded"}`
	for _, ranBefore := range []string{
		"has(facts.before)", "facts.before != null", "'before' in facts", "facts.?before.hasValue()",
		"has(facts.before) && now - facts.before.at > duration('1h')",
		"facts.before != null && timestamp(facts.before.at) < now",
	} {
		p := compile(t, fmt.Sprintf(`
actions: {ship: {effect: update, target: agent.id, facts: {before: {last: ship, target: args.customer}}}}
agents: {support: {boundary: {action: ship}}}
rules: [{id: again, when: %q, then: stop}]`, ranBefore))
		c := proposal{action: "ship", args: `{"customer": "c1"}`}
		runTable(t, p, []row{
			{ranBefore + ", with no target", proposal{action: "ship"}, "stop error:again", ""},
			{ranBefore + ", at first", c, "act", ""},
			{ranBefore + ", later", c.in(world{last: map[string]string{"ship c1": earlier}}), "stop rule:again", ""},
		})
	}
}
