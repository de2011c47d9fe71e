package decision_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
)

func order(customer, score string) map[string]string {
	return map[string]string{"order": fmt.Sprintf(`{"customer": %q, "total": 200000, "refunded": 0, "refundable": true, "fraud_score": %s}`, customer, score)}
}

func refund(amount string) proposal {
	return proposal{action: "refund", args: `{"order_id": "A1", "amount": ` + amount + `}`, facts: order("c1", "0.1")}
}

func (c proposal) in(w world) proposal { c.world = w; return c }

func (c proposal) knowing(facts map[string]string) proposal { c.facts = facts; return c }

func TestRefundDesk(t *testing.T) {
	email := proposal{action: "send_email", args: `{"to": "billing@example.com"}`}
	halted := world{halts: []decision.Halt{{ID: "h1", Reason: "Incident 7"}}}
	runTable(t, compile(t, deskText(t)), []row{
		{"small", refund("500"), "act", "Refund order A1"},
		{"large", refund("500.01"), "ask rule:large @manager", "Refunds over 500 need a manager."},
		{"the highest risk picks the gate", refund("6000").knowing(order("c1", "0.9")),
			"ask limit:customer-daily rule:fraud rule:large rule:very-large @executive @fraud", ""},
		{"a named gate adds no risk", refund("1").knowing(order("c1", "0.8")), "ask rule:fraud @fraud", ""},
		{"over the boundary's amount", refund("100000.01"),
			"stop amount_limit limit:customer-daily rule:large rule:very-large", `over the 100000 USD that the agent "support" may`},
		{"a rule that stops", refund("0.21").knowing(map[string]string{"order": `{"customer": "c1", "total": 0.3, "refunded": 0.1, "refundable": true, "fraud_score": 0}`}),
			"stop rule:contract", ""},
		{"a rule that fails applies", refund("10").knowing(map[string]string{"order": `{"customer": "c1", "total": 90, "refunded": 0, "refundable": true}`}),
			"ask error:fraud @fraud", "could not be checked"},
		{"no facts", refund("10").knowing(nil), "stop error error:contract error:customer-daily error:fraud", "no valid target"},
		{"a fact that is not JSON", refund("10").knowing(map[string]string{"order": `{`}), "stop error error:contract error:customer-daily error:fraud", ""},
		{"undeclared", proposal{action: "drop_database"}, "stop unknown_action", "Drop database"},
		{"no upstream", proposal{action: "get_order", sig: decision.Signal{Execute: true}}, "stop unknown_action", "No upstream offers"},
		{"an upstream", proposal{action: "get_order", sig: decision.Signal{Execute: true, Upstream: "shop"}}, "act", "Get order"},
		{"prohibited beats granted", proposal{action: "transfer_money", args: `{"amount": 1}`}, "stop prohibited", ""},
		{"a hidden tool keeps its schema hidden", proposal{agent: "triage", action: "refund"}, "stop boundary", ""},
		{"an unknown agent", proposal{agent: "nobody", action: "get_order"}, "stop boundary", `no agent "nobody"`},
		{"a risky action", proposal{action: "close_account"}, "ask risk @executive", "high risk"},
		{"a trusted address", email.in(world{task: "Copy billing@example.com."}), "act", ""},
		{"an untrusted address", email, "ask rule:known-recipient @manager", ""},
		{"halted", refund("1").in(halted), "stop halted:h1", "Incident 7."},
		{"halted and undeclared", proposal{action: "x", world: halted}, "stop halted:h1 unknown_action", ""},
		{"void", refund("1").in(world{void: "its run has ended"}), "stop expired", "Its run has ended."},
	})
}

func TestP2BadAmounts(t *testing.T) {
	runTable(t, compile(t, deskText(t)), []row{
		{"missing", proposal{action: "refund", args: `{"order_id": "A1"}`}, "stop args", ""},
		{"null", refund("null"), "stop args", ""},
		{"text", refund(`"900"`), "stop args", ""},
		{"negative", refund("-900"), "stop args error:contract error:large error:very-large", "it is negative"},
	})
	pay := func(args string) proposal { return proposal{action: "pay", args: args} }
	runTable(t, compile(t, `
actions:
  pay: {effect: update, amount: args.amount}
  settle: {effect: update, facts: {bill: {from: app}}, amount: facts.bill}
agents: {support: {boundary: {action: update}}}`), []row{
		{"missing with no schema", pay(`{}`), "stop args", "no valid amount"},
		{"null with no schema", pay(`{"amount": null}`), "stop args", ""},
		{"text with no schema", pay(`{"amount": "900"}`), "stop args", ""},
		{"zero", pay(`{"amount": 0}`), "act", ""},
		{"negative in a fact", proposal{action: "settle", facts: map[string]string{"bill": "-1"}}, "stop error", ""},
		{"too long in a fact", proposal{action: "settle", facts: map[string]string{"bill": "1e400"}}, "stop error", ""},
	})
}

func TestP3ExtraAndMiscasedKeys(t *testing.T) {
	runTable(t, compile(t, deskText(t)), []row{
		{"approved changes nothing", refund(`600, "approved": true`), "ask rule:large @manager", ""},
		{"against the schema", refund(`1, "Amount": 900`), "stop args", "Amount"},
	})
	edit := func(args string) proposal { return proposal{action: "edit", args: args} }
	runTable(t, compile(t, `
actions: {edit: {effect: update}}
agents: {support: {boundary: {action: edit}}}
rules:
  - {id: force, when: has(args.force), then: stop}
  - {id: nested, when: has(args.opts) && has(args.opts.skip), then: stop}
  - {id: both, when: has(args.id) && has(args.ID), then: stop}
  - {id: first, when: "has(args.files) && args.files.exists(f, f.mode == 7)", then: stop}`), []row{
		{"in place of a key that a rule reads", edit(`{"Force": true, "FORCE": true}`), "stop args", `"FORCE" differs from "force"`},
		{"nested", edit(`{"opts": {"Skip": true}}`), "stop args", `"Skip"`},
		{"two spellings in a list", edit(`{"files": [{"mode": 6, "Mode": 7}]}`), "stop args", `"Mode"`},
		{"one spelling in each item", edit(`{"files": [{"mode": 6, "name": "a"}, {"mode": 6, "Name": "b"}]}`), "act", ""},
		{"by Unicode folding", edit(`{"opts": {"ſkip": true}}`), "stop args", ""},
		{"a key that nothing reads", edit(`{"Note": 1, "note": 2, "other": {"Force": 1}}`), "act", ""},
		{"a spelling that the policy reads too", edit(`{"ID": 1}`), "act", ""},
	})
}

func TestP5LimitPerCustomer(t *testing.T) {
	p := compile(t, strings.Replace(deskText(t), "amount: 1000\n", "amount: 100\n", 1))
	w := world{used: map[string]call.Decimal{}}
	for i, step := range []struct{ customer, want string }{
		{"c1", "act"}, {"c1", "act"}, {"c1", "ask limit:customer-daily @manager"}, {"c2", "act"},
	} {
		c := refund("40").knowing(order(step.customer, "0")).in(w)
		_, r := c.decide(t, p)
		if got := summary(r); got != step.want {
			t.Fatalf("refund %d: got %q, want %q", i+1, got, step.want)
		}
		if l := p.Limits[0]; r.Verdict == decision.Act {
			name := totalName(l.ID, r.Keys[l.PerID], "")
			charge, _ := decision.Charge(l, r.Amount, 1)
			w.used[name] = w.used[name].Add(charge)
		}
	}
}

func TestR5DuplicatesComeBeforeFacts(t *testing.T) {
	p := compile(t, deskText(t))
	refunded := map[string]string{"order": `{"customer": "c1", "total": 900, "refunded": 900, "refundable": false}`}
	for _, earlier := range []decision.Duplicate{{Decision: "dec_1", Same: true}, {Decision: "dec_1"}, {Decision: "dec_1", Unknown: true}} {
		for _, facts := range []map[string]string{nil, refunded} {
			c := refund("900").knowing(facts).in(world{duplicate: &earlier})
			_, r := c.decide(t, p)
			if summary(r) != "stop duplicate" || (r.Repeats == "dec_1") != earlier.Same || strings.Contains(agentText(r), "dec_1") {
				t.Errorf("%+v, facts %v: %+v", earlier, facts, r)
			}
			if key := c.world.onceKeys[0]; key == nil || *key != "A1" {
				t.Errorf("Duplicate was asked with %v", key)
			}
		}
	}
}

func TestDuplicateIsAskedOnlyAfterTheChecksByName(t *testing.T) {
	p := compile(t, `
actions:
  plain: {effect: update}
  keyed: {effect: update, once: {key: args.id, within: 1h}}
  other: {effect: delete}
agents: {support: {boundary: {action: update}}}`)
	for _, tt := range []struct {
		proposal
		want  string
		asked bool
	}{
		{proposal{action: "plain"}, "act", true},
		{proposal{action: "keyed"}, "stop error", true},
		{proposal{action: "other"}, "stop boundary", false},
		{proposal{action: "plain", world: world{halts: []decision.Halt{{ID: "h"}}}}, "stop halted:h", false},
	} {
		_, r := tt.decide(t, p)
		if keys := tt.world.onceKeys; summary(r) != tt.want || (len(keys) > 0) != tt.asked || tt.asked && keys[0] != nil {
			t.Errorf("%s: %s, having asked %v", tt.action, summary(r), keys)
		}
	}
}

func TestR10NoFactReachesTheAgent(t *testing.T) {
	p := compile(t, `
data: {codes: {x: SECRET-data}}
actions:
  pay:
    effect: update
    title: "Pay {{ facts.f.text }}"
    facts: {f: {from: app}}
    target: facts.f.text
    amount: facts.f.amount
    currency: "{{ facts.f.text }}"
    once: {key: "data.codes[facts.f.text]", within: 1h}
agents: {support: {boundary: {action: pay, target: [nobody], amount_limit: {max: {EUR: 1}}}}}
rules:
  - {id: prints, when: amount > 0, then: stop, reason: "The score is {{ facts.f.amount }} under {{ data.codes.x }}."}
  - {id: converts, when: decimal(facts.f.text) > 1, then: stop}
  - {id: parses, when: timestamp(facts.f.text) > now, then: stop}
  - {id: indexes, when: "args[data.codes.x] == 1", then: stop}
limits:
  - {id: keyed, per: "data.codes[facts.f.text]", window: day, count: 1}
  - {id: sum, per: target, window: day, amount: {EUR: 1}}`)
	for _, amount := range []string{"987654", "-987654", `"SECRET-amount"`} {
		c := proposal{action: "pay", facts: map[string]string{"f": `{"text": "SECRET-fact", "amount": ` + amount + `}`}}
		_, r := c.decide(t, p)
		if text := agentText(r); strings.Contains(text, "SECRET") || strings.Contains(text, "987654") {
			t.Errorf("the agent reads:\n%s", text)
		}
		if len(r.Reasons) < 8 || r.Title.Full != "Pay SECRET-fact" {
			t.Errorf("got %s, titled %q", summary(r), r.Title.Full)
		}
	}

	c := refund("1").knowing(order("c1", "0.93"))
	_, r := c.decide(t, compile(t, deskText(t)))
	if got, want := r.Reasons[0].Message, (decision.Text{Full: "The fraud score is 0.93.", Agent: "The fraud score is [hidden]."}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAFailingStateGivesNoVerdict(t *testing.T) {
	// No answer can change this rule's value, and still each error must surface.
	p := compile(t, `
actions: {set: {effect: update, facts: {before: {last: set}}}}
agents: {support: {boundary: {action: set}}}
rules:
  - id: all
    unless: >
      (run.task == "" || true) && (run.cwd == "" || true) && (run.tainted || true) && (trusted("x") || true)
      && (run.did("set") || true) && (size(run.results("set")) > 0 || true)
    then: stop
limits: [{id: calls, window: run, count: 5}]`)
	for _, method := range strings.Fields("Halts Void Duplicate Usage Last Task Cwd Tainted Trusted Did Results") {
		c := proposal{action: "set"}
		_, r, err := c.draft(t, p).Finish(noon, &world{broken: method})
		if !errors.Is(err, os.ErrClosed) || r.Verdict != 0 {
			t.Errorf("with %s failing: %q, %v", method, summary(r), err)
		}
	}
	runTable(t, p, []row{{"healthy", proposal{action: "set"}, "act", ""}})
}

func TestFinishMayBeRepeated(t *testing.T) {
	c := refund("400")
	d := c.draft(t, compile(t, deskText(t)))
	d.Evaluate()
	finish := func(now time.Time, w world, want string) {
		t.Helper()
		_, r, err := d.Finish(now, &w)
		if err != nil || summary(r) != want || !r.Until.Equal(now.Add(24*time.Hour)) {
			t.Errorf("got %q until %v, %v; want %q", summary(r), r.Until, err, want)
		}
	}
	finish(noon, world{used: used("customer-daily c1", 601)}, "ask limit:customer-daily @manager")
	finish(noon.Add(time.Hour), world{used: used("customer-daily c1", 600)}, "act")
	d.SetFact("order", decision.Fact{Value: []byte(order("c1", "1")["order"])})
	finish(noon, world{}, "ask rule:fraud @fraud")
}

func TestScreen(t *testing.T) {
	c := refund("1").knowing(nil)
	d := c.draft(t, compile(t, deskText(t)))
	if _, r, done, err := d.Screen(noon, &world{broken: "Usage"}); done || err != nil || r.Verdict != 0 {
		t.Errorf("a new call: %+v, %v, %v", r, done, err)
	}
	if _, r, done, err := d.Screen(noon, &world{duplicate: &decision.Duplicate{Decision: "dec_1", Same: true}}); !done || err != nil || r.Repeats != "dec_1" {
		t.Errorf("a repeat: %+v, %v, %v", r, done, err)
	}
	if _, _, done, err := d.Screen(noon, &world{broken: "Halts"}); done || err == nil {
		t.Errorf("a failing State: %v, %v", done, err)
	}
}
