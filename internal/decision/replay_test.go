package decision_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// editedDesk compiles the refund desk after replacing each old text with the new one after it.
func editedDesk(t *testing.T, edits ...string) *policy.Policy {
	t.Helper()
	text := deskText(t)
	for i := 0; i < len(edits); i += 2 {
		if !strings.Contains(text, edits[i]) {
			t.Fatalf("the refund desk has no %q", edits[i])
		}
		text = strings.Replace(text, edits[i], edits[i+1], 1)
	}
	return compile(t, text)
}

func TestDecideUnderAnotherPolicy(t *testing.T) {
	const cannotTell, large = "cannot tell", "when: amount > 500\n"
	const factsKey, newFact = "    facts:\n", "    facts:\n      kyc: {from: app}\n"
	spent := refund("400").in(world{used: used("customer-daily c1", 500)})
	tests := []struct {
		name string
		proposal
		edits []string
		want  string
	}{
		{"a lower threshold", spent, []string{large, "when: amount > 100\n"}, "ask rule:large @manager"},
		{"a field of a recorded fact", spent, []string{large, "when: facts.order.total > 1\n"}, "ask rule:large @manager"},
		{"a new fact that nothing reads", spent, []string{factsKey, newFact}, "act"},
		{"a new fact", spent, []string{factsKey, newFact, large, "when: facts.kyc.bad\n"}, cannotTell},
		{"a new fact's presence", spent, []string{factsKey, newFact, large, "when: has(facts.kyc) && facts.kyc.bad\n"}, cannotTell},
		{"a new fact that is not reached", spent, []string{factsKey, newFact, large, "when: amount > 450 && facts.kyc.bad\n"}, "act"},
		{"a new last fact", spent, []string{factsKey, factsKey + "      b: {last: refund}\n", large, "when: facts.b != null\n"}, cannotTell},
		{"a fact that is fetched otherwise", spent, []string{"{order_id: args.order_id}", "{order_id: args.note}"}, cannotTell},
		{"a fact that failed then", refund("400").knowing(nil), []string{large, "when: amount > 100\n"},
			"stop error error:contract error:customer-daily error:fraud rule:large"},
		{"a fact that was never fetched", proposal{agent: "triage", action: "refund", args: spent.args}, []string{"action: [read]\n", "action: [read, update]\n"}, cannotTell},
		{"a wider boundary", proposal{agent: "triage", action: "close_account"}, []string{"action: [read]\n", "action: [read, update]\n"}, "ask risk @executive"},
		{"a narrower boundary", spent, []string{"[delete_customer,", "[refund,", factsKey, newFact, "{{ args.order_id }}", "{{ facts.kyc }}"}, "stop prohibited"},
		{"a question about the run", spent, []string{large, "when: run.tainted\n"}, cannotTell},
		{"a question that is not reached", spent, []string{large, "when: amount > 450 && run.tainted\n"}, "act"},
		{"trust in another value", spent, []string{large, "unless: trusted(args.order_id)\n"}, cannotTell},
		{"a renamed and lowered limit", spent, []string{"customer-daily", "daily", "amount: 1000\n", "amount: 899\n"}, "ask limit:daily @manager"},
		{"another window", spent, []string{"window: day", "window: week"}, cannotTell},
		{"another key", spent, []string{"target: facts.order.customer", "target: args.order_id"}, cannotTell},
		{"another once key", spent, []string{"key: args.order_id", "key: target"}, cannotTell},
		{"no once key", spent, []string{"    once: {key: args.order_id, within: 24h}\n", ""}, "act"},
	}
	then := compile(t, deskText(t))
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			in, _ := tt.decide(t, then)
			r, err := decision.Decide(editedDesk(t, tt.edits...), in)
			got := summary(r)
			if errors.Is(err, decision.ErrNotRecorded) {
				got += cannotTell
			}
			if got != tt.want {
				t.Errorf("got %q, %v; want %q", got, err, tt.want)
			}
		})
	}
}

func TestTheUpstreamsSchemaIsReplayed(t *testing.T) {
	schema, err := policy.CompileSchema([]byte(`{"type": "object", "required": ["id"]}`))
	if err != nil {
		t.Fatal(err)
	}
	sig := decision.Signal{Upstream: "shop", Schema: schema}
	own := editedDesk(t, "read_ticket: {effect: read}", "read_ticket: {effect: read, args: {type: object}}")
	desk, empty := compile(t, deskText(t)), proposal{action: "read_ticket", sig: sig}
	runTable(t, desk, []row{
		{"accepted", proposal{action: "read_ticket", args: `{"id": 1}`, sig: sig}, "act", ""},
		{"refused", empty, "stop args", "id"},
	})
	in, r := empty.decide(t, own)
	if _, err := decision.Decide(desk, in); r.Verdict != decision.Act || !errors.Is(err, decision.ErrNotRecorded) {
		t.Errorf("under the policy's own schema: %s; without it: %v", summary(r), err)
	}
}

type freshTotals struct{ decision.State }

func (freshTotals) Usage(*policy.Limit, string, string, call.Decimal, call.Decimal) (decision.Usage, error) {
	return decision.Usage{Used: call.DecimalOf(999)}, nil
}

func TestReplayWithNewTotals(t *testing.T) {
	c := refund("2")
	in, _ := c.decide(t, compile(t, deskText(t)))
	weekly := editedDesk(t, "window: day", "window: week")
	in, r, err := decision.Replay(weekly, in, freshTotals{decision.Recorded(in)})
	if err != nil || summary(r) != "ask limit:customer-daily @manager" {
		t.Fatalf("Replay = %s, %v", summary(r), err)
	}
	if again, err := decision.Decide(weekly, in); err != nil || summary(again) != summary(r) {
		t.Errorf("Decide on Replay's Input = %s, %v", summary(again), err)
	}
}

func TestPerKey(t *testing.T) {
	c := refund("2")
	in, r := c.decide(t, compile(t, deskText(t)))
	for per, want := range map[string]string{
		"target": "c1", "args.order_id": "A1", "agent.id + target": "supportc1", "facts.order.total": "200000", "amount": "2",
		"run.task": "not recorded", "args.note": "failed",
	} {
		p := editedDesk(t, "per: target", "per: "+per)
		got, err := decision.PerKey(p, p.Limits[0], in, r)
		switch {
		case errors.Is(err, decision.ErrNotRecorded):
			got = "not recorded"
		case err != nil:
			got = "failed"
		}
		if got != want {
			t.Errorf("per: %s gives %q, %v; want %q", per, got, err, want)
		}
	}
}
