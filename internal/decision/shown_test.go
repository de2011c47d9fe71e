package decision_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/runtime-os/runtimeos/internal/decision"
)

func TestR2WhatAVoteBindsTo(t *testing.T) {
	desk := compile(t, deskText(t))
	risky := refund("600").knowing(order("c1", "0.8"))
	tests := []struct {
		name         string
		then, now    proposal
		edits        []string
		same, covers bool
	}{
		{"nothing changed", risky, risky, nil, true, true},
		{"a fact that is not shown", refund("600"), refund("600").knowing(order("c1", "0.2")), nil, true, true},
		{"a total moved", risky.in(world{used: used("customer-daily c1", 500)}), risky.in(world{used: used("customer-daily c1", 900)}), nil, true, true},
		{"a reason dropped", risky, refund("600"), nil, false, true},
		{"every reason dropped", refund("600"), refund("600"), []string{"amount > 500\n", "amount > 700\n"}, false, true},
		{"the risk dropped with a reason", refund("6000"), refund("6000"), []string{"amount > 5000", "amount > 7000"}, false, true},
		{"a reason added", refund("600"), risky, nil, false, false},
		{"the score rose", risky, risky.knowing(order("c1", "0.9")), nil, false, false},
		{"the target", risky, risky.knowing(order("c2", "0.8")), nil, false, false},
		{"the title", risky, risky, []string{"Refund order", "Pay back"}, false, false},
		{"the amount", risky, risky, []string{"    amount: args.amount\n", "    amount: args.amount + 1\n"}, false, false},
		{"a rule's risk", risky, risky, []string{"amount > 500\n", "amount > 500\n    risk: high\n"}, false, false},
		{"another gate for the risk", risky, risky, []string{"  manager: {", "  chief: {"}, true, false},
		{"a stop", risky, risky.in(world{void: "revoked"}), nil, false, false},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			in, then := tt.then.decide(t, desk)
			_, now := tt.now.decide(t, editedDesk(t, tt.edits...))
			if same := decision.Shown(in.Signal.Args, then) == decision.Shown(in.Signal.Args, now); same != tt.same {
				t.Errorf("Shown is the same: %v", same)
			}
			if got := decision.Covers(then, now); got != tt.covers {
				t.Errorf("Covers = %v", got)
			}
		})
	}

	in, r := risky.decide(t, desk)
	if decision.Shown(in.Signal.Args, r) == decision.Shown(argsOf(t, `{"order_id": "A1", "amount": 600, "note": ""}`), r) {
		t.Error("Shown ignores the arguments")
	}
}

func TestLongTextIsCutButStillBinds(t *testing.T) {
	p := compile(t, `
actions: {pay: {effect: update, title: "{{ args.note }} {{ facts.a }}", facts: {a: {from: app}, b: {from: app}}}}
agents: {support: {boundary: {action: pay}}}
rules: [{id: r, when: "true", then: ask, reason: "{{ args.note }} {{ facts.b }}"}]`+gates)
	decide := func(a, b string) (string, decision.Result) {
		c := proposal{action: "pay", args: `{"note": "` + strings.Repeat("語", 20000) + `"}`, facts: map[string]string{"a": a, "b": b}}
		in, r := c.decide(t, p)
		return decision.Shown(in.Signal.Args, r), r
	}
	shown, r := decide("1", "1")
	for _, text := range []string{r.Title.Full, r.Title.ForAgent(), r.Reasons[0].Message.Full, r.Reasons[0].Message.ForAgent()} {
		if n := utf8.RuneCountInString(text); n > 1001 || !utf8.ValidString(text) {
			t.Errorf("a text of %d characters was not cut cleanly", n)
		}
	}
	for _, facts := range [][2]string{{"2", "1"}, {"1", "2"}} {
		if other, now := decide(facts[0], facts[1]); other == shown || decision.Covers(r, now) {
			t.Errorf("facts %v, past the cut, went unnoticed", facts)
		}
	}
}

func TestDefaultTitles(t *testing.T) {
	p := compile(t, `
actions: {"*": {effect: read}, blank_title: {effect: read, title: "{{ args.x }}"}}
agents: {support: {boundary: {action: read}}}`)
	for action, want := range map[string]string{
		"send_email": "Send email", "sendEmail": "Send email", "getURL": "Get URL", "fs__read-file": "Fs read file",
		"Bash": "Bash", "a\x1b\nb": "A b", "_": "Unnamed action", "blank_title": "Blank title",
	} {
		c := proposal{action: action, args: `{"x": " "}`}
		if _, r := c.decide(t, p); r.Title != (decision.Text{Full: want}) {
			t.Errorf("%q is titled %+v, want %q", action, r.Title, want)
		}
	}
}
