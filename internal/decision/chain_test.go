package decision_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/policy"
)

type change = func(*decision.Link)

func byPerson(l *decision.Link) { l.ByPerson = true }
func forAudit(l *decision.Link) { l.Purpose = "audit-q1" }

// links returns a maker of links that hand on everything, and a way to narrow one.
func links(t *testing.T) (link func(from, to string, changes ...change) decision.Link, within func(boundary string) change) {
	t.Helper()
	link = func(from, to string, changes ...change) decision.Link {
		l := decision.Link{ID: from + ">" + to, From: from, To: to, Boundary: boundaryOf(t, `{"action": ["*"], "delegate_to": ["*"]}`)}
		for _, f := range changes {
			f(&l)
		}
		return l
	}
	return link, func(boundary string) change { return func(l *decision.Link) { l.Boundary = boundaryOf(t, boundary) } }
}

func (c proposal) under(chain ...decision.Link) proposal {
	c.agent, c.sig.Chain = chain[len(chain)-1].To, chain
	return c
}

func TestDelegation(t *testing.T) {
	link, within := links(t)
	look, pay := proposal{action: "look"}, func(amount string) proposal { return payment("acct-1", amount, `"EUR"`) }
	audit := proposal{action: "look", sig: decision.Signal{Purpose: "audit-q1"}}
	first, second := link("support", "helper"), link("helper", "helper2")

	p := compile(t, company)
	runTable(t, p, []row{
		{"two links", pay("100").under(first, second), "act", ""},
		{"the root's amount", pay("101").under(first, second), "stop amount_limit", `agent "support"`},
		{"the root's scope", proposal{action: "hire"}.under(first, second), "stop boundary", ""},
		{"the root's rules", pay("7").under(first, second), "stop rule:no-sevens", ""},
		{"a rule that tests for the root", pay("8").under(first, second), "stop rule:no-eights", ""},
		{"a delegation conveys its grant", pay("1").under(link("support", "helper-reader")), "act", ""},
		{"but not past the delegate's prohibition", pay("1").under(link("support", "helper-wary")), "stop prohibited", ""},
		{"nor what the root lacks", pay("1").under(link("brief", "helper")), "stop boundary", `agent "brief"`},
		{"a person conveys no grant", pay("1").under(link("pat", "helper-reader", byPerson)), "stop boundary", ""},
		{"the root's delegate_to holds further down", look.under(first, link("helper", "stranger")), "stop boundary", `"support" may not delegate`},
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

func TestExceeds(t *testing.T) {
	link, within := links(t)
	type chain = []decision.Link
	handing := func(boundary string) chain { return chain{link("support", "helper", within(boundary))} }
	upTo := func(most string) change {
		return within(`{"action": ["pay"], "delegate_to": ["*"], "amount_limit": {"max": ` + most + `}}`)
	}
	first, second := link("support", "helper"), link("helper", "helper2")
	forFun := func(l *decision.Link) { l.Purpose = "fun" }
	p := compile(t, company)
	for _, tt := range []struct {
		name  string
		chain chain
		want  string
	}{
		{"everything held", chain{first, second}, ""},
		{"names, effects and globs", handing(`{"action": ["pay", "read", "a_b", "a_b*", "l*"]}`), ""},
		{"no links", nil, "1 to 8"},
		{"too many", slices.Repeat(chain{first}, 9), "1 to 8"},
		{"an unknown delegate", chain{link("support", "helper9")}, `no agent "helper9"`},
		{"a delegate that is not allowed", chain{link("support", "stranger")}, "may not delegate"},
		{"not allowed by the link above", append(handing(`{"action": ["*"]}`), second), "handed on"},
		{"to itself", chain{link("helper", "helper")}, "already in this chain"},
		{"a cycle", chain{first, second, link("helper2", "helper")}, "already in this chain"},
		{"no actions", chain{link("support", "helper", func(l *decision.Link) { l.Boundary = policy.Boundary{} })}, "grants nothing"},
		{"a name that is not held", handing(`{"action": ["pay", "hire"]}`), `"hire" selects no action`},
		{"an undeclared name", handing(`{"action": ["fly"]}`), `"fly" selects no action`},
		{"an effect that is not held", handing(`{"action": ["create"]}`), `"create" selects no action`},
		{"what the link above left out", chain{link("support", "helper", upTo("5")), link("helper", "helper2", within(`{"action": ["look"]}`))}, `"look" selects`},
		{"the same amount", chain{link("support", "helper", upTo(`{"USD": 110}`))}, ""},
		{"a higher amount", chain{link("support", "helper", upTo(`{"USD": 111}`))}, "111 USD is above the 110 USD"},
		{"one number above one currency", chain{link("support", "helper", upTo("105"))}, "above the 100 EUR"},
		{"another currency", chain{link("support", "helper", upTo(`{"JPY": 1}`))}, `remove "JPY"`},
		{"above the link above", chain{link("support", "helper", upTo("5")), link("helper", "helper2", upTo("6"))}, "6 is above the 5"},
		{"a purpose", chain{link("auditor", "helper", forAudit)}, ""},
		{"a purpose that the agent lacks", chain{link("auditor", "helper", forFun)}, `purpose "fun"`},
		{"a purpose that the link above lacks", chain{link("support", "helper", forAudit), link("helper", "helper2", forFun)}, `purpose "fun"`},
		{"from a person", chain{link("pat", "helper", byPerson, upTo("20"))}, ""},
		{"above the person's amount", chain{link("pat", "helper", byPerson, upTo("21"))}, `person "pat"`},
		{"what a person's delegate lacks", chain{link("pat", "helper-reader", byPerson, upTo("1"))}, `"pay" selects no action`},
		{"from a stranger", chain{link("sam", "helper", byPerson)}, "people"},
	} {
		if err := decision.Exceeds(p, tt.chain); (err == nil) != (tt.want == "") || err != nil && !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s: got %v, want %q", tt.name, err, tt.want)
		}
	}
}
