package decision_test

import (
	"testing"

	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/policy"
)

const company = `
actions:
  look: {effect: read}
  pay: {effect: update, scope: finance, target: args.to, amount: args.amount, currency: "{{ args.currency }}"}
  hire: {effect: create, scope: people}
  "a_*": {effect: read}
  "*_z": {effect: read}
agents:
  support:
    boundary: {action: [read, write], scope: ["fin*"], target: ["acct-*"], amount_limit: {max: {EUR: 100, USD: 110}}, delegate_to: ["helper*"]}
  helper: {boundary: {action: [read, write], delegate_to: [helper2]}}
  helper2: {boundary: {action: [read, write]}}
  helper-reader: {boundary: {action: read}}
  helper-wary: {boundary: {action: read, prohibited: pay}}
  stranger: {boundary: {action: [read, write]}}
  auditor: {purposes: ["audit-*"], boundary: {action: read, delegate_to: [helper]}}
  temp: {boundary: {action: read, expiration: {at: "2026-01-01T12:00:00Z"}, delegate_to: [helper]}}
  brief: {boundary: {action: read, expiration: {ttl: 2h, at: "2026-01-02T00:00:00Z"}, delegate_to: [helper]}}
rules:
  - {id: no-sevens, agent: support, action: pay, when: amount == 7, then: stop}
  - {id: no-eights, action: pay, when: amount == 8 && agent.id == "support", then: stop}
people: {pat: {amount_limit: {max: {EUR: 20}}}}
`

func payment(to, amount, currency string) proposal {
	return proposal{action: "pay", args: `{"to": "` + to + `", "amount": ` + amount + `, "currency": ` + currency + `}`}
}

func TestBoundary(t *testing.T) {
	runTable(t, compile(t, company), []row{
		{"inside", payment("acct-1", "100", `"EUR"`), "act", ""},
		{"no scope or target to restrict", proposal{action: "look"}, "act", ""},
		{"scope", proposal{action: "hire"}, "stop boundary", `scope "people"`},
		{"target", payment("other", "1", `"EUR"`), "stop boundary", "target is outside"},
		{"empty target", payment("", "1", `"EUR"`), "stop boundary", ""},
		{"amount", payment("acct-1", "100.01", `"EUR"`), "stop amount_limit", "100 EUR"},
		{"each currency has its own", payment("acct-1", "110", `"USD"`), "act", ""},
		{"unlisted currency", payment("acct-1", "0", `"JPY"`), "stop amount_limit", "EUR, USD"},
		{"empty currency", payment("acct-1", "1", `""`), "stop error", "no valid currency"},
		{"missing currency", proposal{action: "pay", args: `{"to": "acct-1", "amount": 1}`}, "stop error", "no valid currency"},
		{"a glob", proposal{action: "a_b"}, "act", ""},
		{"a tie of globs", proposal{action: "a_z"}, "stop unknown_action", "several entries"},
		{"purpose", proposal{agent: "auditor", action: "look", sig: decision.Signal{Purpose: "audit-q1"}}, "act", ""},
		{"another purpose", proposal{agent: "auditor", action: "look", sig: decision.Signal{Purpose: "fun"}}, "stop purpose", "audit-*"},
		{"no purpose", proposal{agent: "auditor", action: "look"}, "stop purpose", "states no purpose"},
		{"ended on the dot", proposal{agent: "temp", action: "look"}, "stop expired", ""},
	})
}

func TestOffered(t *testing.T) {
	company, desk := compile(t, company), compile(t, deskText(t))
	for _, tt := range []struct {
		p             *policy.Policy
		agent, action string
		want          bool
	}{
		{company, "support", "pay", true},
		{company, "support", "hire", false},
		{company, "support", "a_z", false},
		{company, "support", "undeclared", false},
		{company, "nobody", "look", false},
		{desk, "support", "transfer_money", false},
		{desk, "triage", "refund", false},
	} {
		if got := decision.Offered(tt.p, tt.agent, tt.action); got != tt.want {
			t.Errorf("Offered(%s, %s) = %v", tt.agent, tt.action, got)
		}
	}
}
