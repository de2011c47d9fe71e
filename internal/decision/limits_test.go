package decision_test

import (
	"maps"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/policy"
)

const gates = `
gates:
  manager: {risk: medium, approvers: [boss]}
  executive: {risk: high, approvers: [boss]}
  legal: {approvers: [boss]}
people: {pat: {roles: [boss]}}
`

func TestLimits(t *testing.T) {
	p := compile(t, `
actions:
  pay: {effect: update, target: args.to, amount: args.amount, currency: "{{ args.currency }}"}
  drip: {effect: update, amount: args.amount, currency: EUR, permit: {max_execution: 3}}
  note: {effect: update}
  ping: {effect: send, permit: {max_execution: 2}}
agents: {support: {boundary: {action: [update, send]}}}
limits:
  - {id: spend, action: update, window: day, amount: {EUR: 100, USD: 50}}
  - {id: payee, action: pay, per: target, window: run, count: 9}
  - {id: pings, action: ping, per: args.host, window: 1h, count: 4, over: ask, gate: legal}`+gates)
	pay := func(amount, currency string) proposal { return payment("a", amount, `"`+currency+`"`) }
	sixty := world{used: used("spend EUR", 60)}
	drip := func(amount string) proposal { return proposal{action: "drip", args: `{"amount": ` + amount + `}`} }
	ping := proposal{action: "ping", args: `{"host": "h"}`}
	runTable(t, p, []row{
		{"exactly", pay("40", "EUR").in(sixty), "act", ""},
		{"over", pay("40.01", "EUR").in(sixty), "stop limit:spend", "of 100 EUR a day"},
		{"currencies add up apart", pay("50", "USD").in(sixty), "act", ""},
		{"an unlisted currency", pay("1", "JPY"), "stop limit:spend", "EUR, USD"},
		{"the worst case fits", drip("13").in(sixty), "act", ""},
		{"the worst case does not", drip("14").in(sixty), "stop limit:spend", ""},
		{"no amount to limit", proposal{action: "note", world: world{broken: "Usage"}}, "act", ""},
		{"a count", ping.in(world{used: used("pings h", 2)}), "act", ""},
		{"over a count", ping.in(world{used: used("pings h", 3)}), "ask limit:pings @legal", "4 calls in any 1h"},
		{"a failed key stops even a limit that asks", proposal{action: "ping"}, "stop error:pings", ""},
	})

	for amount, want := range map[string]time.Time{"41": noon.Add(12 * time.Hour), "101": {}} {
		c := pay(amount, "EUR").in(sixty)
		_, r := c.decide(t, p)
		if got := r.Reasons[0].RetryAt; !got.Equal(want) {
			t.Errorf("%s: RetryAt = %v, want %v", amount, got, want)
		}
		if !maps.Equal(r.Keys, map[string]string{p.Limits[1].PerID: "a"}) {
			t.Errorf("Keys = %v", r.Keys)
		}
	}
}

func TestCharge(t *testing.T) {
	five := new(call.DecimalOf(5))
	for _, tt := range []struct {
		counts     bool
		amount     *call.Decimal
		executions int
		want       string
		applies    bool
	}{{true, nil, 3, "3", true}, {true, five, 1, "1", true}, {false, five, 3, "15", true}, {false, five, 0, "0", true}, {false, nil, 1, "0", false}} {
		if got, applies := decision.Charge(&policy.Limit{Counts: tt.counts}, tt.amount, tt.executions); got.String() != tt.want || applies != tt.applies {
			t.Errorf("%+v: got %s, %v", tt, got, applies)
		}
	}
}

const modes = `
actions:
  look: {effect: read}
  pay: {effect: update, amount: args.amount}
  fire: {effect: delete, risk: high}
  leak: {effect: send}
agents:
  support: {mode: observe, boundary: {action: [read, write], amount_limit: {max: 100}, delegate_to: ["*"]}}
  strict: {boundary: {action: [read, write], delegate_to: ["*"]}}
  novice: {autonomy: supervised, boundary: {action: [read, write], delegate_to: ["*"]}}
  trial: {mode: observe, autonomy: supervised, boundary: {action: [read, write]}}
rules:
  - {id: large, action: pay, when: amount > 10, then: ask, gate: legal}
  - {id: unlucky, action: pay, when: amount == 13, then: stop}
  - {id: vip, action: pay, when: amount == 2 && args.vip, then: stop}
limits: [{id: spend, action: pay, window: day, amount: 50}]` + gates

func TestObserveAndSupervised(t *testing.T) {
	pay := func(agent, amount string) proposal {
		return proposal{agent: agent, action: "pay", args: `{"amount": ` + amount + `}`}
	}
	link := func(from, to string) decision.Link {
		return decision.Link{ID: "d", From: from, To: to, Boundary: boundaryOf(t, `{"action": ["*"]}`)}
	}
	runTable(t, compile(t, modes), []row{
		{"nothing to observe", pay("support", "1"), "act", ""},
		{"an asking rule", pay("support", "11"), "act(ask) rule:large", `The rule "large" asks for approval.`},
		{"a stopping rule", pay("support", "13"), "act(stop) rule:unlucky rule:large", ""},
		{"a failing rule", pay("support", "2"), "act(stop) error:vip", ""},
		{"a limit", pay("support", "51"), "act(stop) limit:spend rule:large", ""},
		{"risk", proposal{action: "fire"}, "act(ask) risk", ""},
		{"not the boundary", proposal{action: "leak"}, "stop boundary", ""},
		{"not its amount", pay("support", "101"), "stop amount_limit limit:spend rule:large", ""},
		{"not a halt", pay("support", "1").in(world{halts: []decision.Halt{{ID: "h"}}}), "stop halted:h", ""},
		{"not a duplicate", pay("support", "1").in(world{duplicate: &decision.Duplicate{Decision: "d"}}), "stop duplicate", ""},
		{"not for an enforced delegator", pay("", "13").under(link("strict", "support")), "stop rule:unlucky rule:large", ""},
		{"not for an enforced delegate", pay("", "11").under(link("support", "strict")), "ask rule:large @legal", ""},
		{"supervised reads", proposal{agent: "novice", action: "look"}, "act", ""},
		{"supervised writes", pay("novice", "1"), "ask risk @manager", "supervised"},
		{"supervised, and a named gate", pay("novice", "11"), "ask risk rule:large @legal @manager", ""},
		{"supervised, and a higher risk", proposal{agent: "novice", action: "fire"}, "ask risk risk @executive", ""},
		{"a supervised delegator", pay("", "1").under(link("novice", "strict")), "ask risk @manager", ""},
		{"observe does not lift supervision", pay("trial", "13"), "ask(stop) rule:unlucky risk rule:large @manager", ""},
	})
}

// No policy like these loads, so they are made by hand.
func TestAnAskWithoutItsGateStops(t *testing.T) {
	p := compile(t, modes)
	delete(p.Gates, "legal")
	fire, _ := p.Action("fire")
	fire.Risk = policy.Critical
	runTable(t, p, []row{
		{"named", proposal{agent: "strict", action: "pay", args: `{"amount": 11}`}, "stop error rule:large", `no gate "legal"`},
		{"by risk", proposal{agent: "strict", action: "fire"}, "stop error risk", "no gate for critical risk"},
	})
}
