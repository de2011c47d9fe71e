package decision_test

import (
	"slices"
	"testing"
	"time"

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
  stranger: {boundary: {action: [read, write]}}
  auditor: {purposes: ["audit-*"], boundary: {action: read, delegate_to: [helper]}}
  temp: {boundary: {action: read, expiration: {at: "2026-01-01T12:00:00Z"}, delegate_to: [helper]}}
  brief: {boundary: {action: read, expiration: {ttl: 2h, at: "2026-01-02T00:00:00Z"}, delegate_to: [helper]}}
rules: [{id: no-sevens, agent: support, action: pay, when: amount == 7, then: stop}]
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

func (c proposal) under(chain ...decision.Link) proposal {
	c.agent, c.sig.Chain = chain[len(chain)-1].To, chain
	return c
}

func TestDelegation(t *testing.T) {
	link := func(from, to string, change ...func(*decision.Link)) decision.Link {
		l := decision.Link{ID: from + ">" + to, From: from, To: to, Boundary: boundaryOf(t, `{"action": ["*"], "delegate_to": ["*"]}`)}
		for _, f := range change {
			f(&l)
		}
		return l
	}
	within := func(boundary string) func(*decision.Link) {
		return func(l *decision.Link) { l.Boundary = boundaryOf(t, boundary) }
	}
	byPerson := func(l *decision.Link) { l.ByPerson = true }
	forAudit := func(l *decision.Link) { l.Purpose = "audit-q1" }
	look, pay := proposal{action: "look"}, func(amount string) proposal { return payment("acct-1", amount, `"EUR"`) }
	audit := proposal{action: "look", sig: decision.Signal{Purpose: "audit-q1"}}
	first, second := link("support", "helper"), link("helper", "helper2")

	p := compile(t, company)
	runTable(t, p, []row{
		{"two links", pay("100").under(first, second), "act", ""},
		{"the root's amount", pay("101").under(first, second), "stop amount_limit", `agent "support"`},
		{"the root's scope", proposal{action: "hire"}.under(first, second), "stop boundary", ""},
		{"the root's rules", pay("7").under(first, second), "stop rule:no-sevens", ""},
		{"the root's purposes", look.under(link("auditor", "helper")), "stop purpose", ""},
		{"the root's end", look.under(link("temp", "helper")), "stop expired", ""},
		{"a link's actions", pay("1").under(link("support", "helper", within(`{"action": ["read"]}`))), "stop boundary", `delegation "support>helper"`},
		{"a link that grants nothing", look.under(link("support", "helper", func(l *decision.Link) { l.Boundary = policy.Boundary{} })), "stop boundary", ""},
		{"a link's prohibition", look.under(link("support", "helper", within(`{"action": ["*"], "prohibited": ["look"]}`))), "stop prohibited", ""},
		{"a link's target", pay("1").under(link("support", "helper", within(`{"action": ["*"], "target": ["acct-2"]}`))), "stop boundary", ""},
		{"a link's amount", pay("6").under(link("support", "helper", within(`{"action": ["*"], "amount_limit": {"max": 5}}`))), "stop amount_limit", ""},
		{"a link's end", look.under(link("support", "helper", func(l *decision.Link) { l.Expires = noon })), "stop expired", ""},
		{"a link's purpose", audit.under(link("support", "helper", forAudit)), "act", ""},
		{"not a link's purpose", look.under(link("support", "helper", forAudit)), "stop purpose", ""},
		{"a link that may not be handed on", look.under(link("support", "helper", within(`{"action": ["*"]}`)), second), "stop boundary", "handed on"},
		{"not in delegate_to", look.under(link("support", "stranger")), "stop boundary", "may not delegate"},
		{"no delegate_to", look.under(link("stranger", "helper")), "stop boundary", "may not delegate"},
		{"a delegator who is gone", look.under(link("gone", "helper")), "stop boundary", `no agent "gone"`},
		{"a gap in the chain", look.under(link("support", "helper2"), second), "stop boundary", "broken"},
		{"another agent's chain", proposal{agent: "stranger", action: "look", sig: decision.Signal{Chain: []decision.Link{first}}}, "stop boundary", "broken"},
		{"from a person", pay("20").under(link("pat", "helper", byPerson), second), "act", ""},
		{"over the person's amount", pay("21").under(link("pat", "helper", byPerson), second), "stop amount_limit", `person "pat"`},
		{"a person who is gone", look.under(link("sam", "helper", byPerson)), "stop boundary", "people"},
	})

	for want, c := range map[time.Duration]proposal{
		2 * time.Hour: look.under(link("brief", "helper")),
		time.Hour:     look.under(link("brief", "helper", func(l *decision.Link) { l.Expires = noon.Add(time.Hour) })),
		time.Minute:   look.under(link("brief", "helper", within(`{"action": ["*"], "expiration": {"ttl": "1m"}}`))),
	} {
		if _, r := c.decide(t, p); !r.Until.Equal(noon.Add(want)) {
			t.Errorf("Until = %v, want %v after noon", r.Until, want)
		}
	}
	if _, r := look.decide(t, p); !r.Until.IsZero() {
		t.Errorf("Until = %v, want never", r.Until)
	}

	got := decision.Agents(decision.Signal{Agent: "helper2", Chain: []decision.Link{link("pat", "helper", byPerson), second}})
	if !slices.Equal(got, []string{"helper2", "helper"}) {
		t.Errorf("Agents = %v", got)
	}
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
