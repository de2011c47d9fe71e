package lifecycle_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

const cards = `
actions:
  charge:
    effect: update
    risk: medium
    title: "Charge {{ args.card }}"
    target: args.customer
    amount: args.amount
    once: {key: args.card}
    redact: [card]
    mask: [iban]
    editable: [card]
agents:
  clerk: {boundary: {action: charge}}
limits:
  - {id: l, action: charge, per: args.card, window: day, amount: 100}
gates:
  manager: {risk: medium, approvers: marianne@example.com}
people:
  marianne@example.com: {}
`

func TestWhatIsPersonalStaysWhereItBelongs(t *testing.T) {
	w := newWorld(t, cards, "charge")
	w.always(lifecycle.Reply{Outcome: call.Succeeded, Result: &call.Result{Format: call.FormatMCP, Raw: json.RawMessage(
		`{"content":[{"type":"text","text":"Charged 5555-4444 to DE89370400"},{"type":"text","text":"{\"iban\":\"DE89370400\"}"}],"structuredContent":{"bank":{"iban":"DE89370400"},"fee":0.10}}`)}})
	clerk := w.run(lifecycle.RunRequest{Agent: "clerk", Task: "Bill Zebedee", Principal: "quentin@example.com"})
	manager := w.as(call.RolePerson, "marianne@example.com")
	d := w.call(clerk, "charge", `{"customer":"Zebedee","card":"4242-1111","amount":5}`)
	if shown := w.get(manager, d.ID); shown.Title != "Charge 4242-1111" {
		t.Fatalf("the approver is shown %q", shown.Title)
	}
	d = w.vote(manager, d.ID, lifecycle.Ballot{Approve: true, Comment: "Not 4242-1111.", Args: new(w.args(`{"customer":"Zebedee","card":"5555-4444","amount":5}`))})
	w.want(d, view.Used)

	for _, secret := range []string{"4242-1111", "5555-4444"} {
		for line := range bytes.Lines(w.export()) {
			if bytes.Contains(line, []byte(secret)) {
				t.Errorf("the export holds the redacted %s: %s", secret, line)
			}
		}
	}
	w.must(w.history()(func(r ledger.Record) error {
		for _, personal := range []string{"Zebedee", "marianne", "quentin", "4242-", "DE893"} {
			if bytes.Contains(r.Leaf, []byte(personal)) {
				t.Errorf("a leaf, which can never be erased, holds %s: %s", personal, r.Leaf)
			}
		}
		return nil
	}))

	story, err := w.Trace(ctx, clerk, d.ID)
	w.must(err)
	forAgent, err := call.Marshal([]any{story, w.get(clerk, d.ID)})
	w.must(err)
	if strings.Contains(string(forAgent), "DE893") || !strings.Contains(string(forAgent), `"fee":0.10`) {
		t.Errorf("the agent is shown a masked field, or not the rest: %s", forAgent)
	}
	if result := w.get(manager, d.ID).Executions[0].Result; !bytes.Contains(result, []byte("DE893")) {
		t.Errorf("a person is not shown the whole result: %s", result)
	}
}

func TestARedactedArgumentStaysHiddenWhereAnotherCallReadsIt(t *testing.T) {
	w := newWorld(t, `
actions:
  change_bank: {effect: update, redact: [iban]}
  pay: {effect: update, facts: {bank: {last: change_bank}}}
  audit: {effect: read}
agents:
  clerk: {boundary: {action: [read, write]}}
rules:
  - {id: changed, action: pay, when: facts.bank != null, then: stop, reason: "Changed to {{ facts.bank.args.iban }}."}
  - {id: seen, action: audit, when: size(run.results("change_bank")) > 0, then: stop}
`, "change_bank")
	clerk := w.as(call.RoleAgent, "clerk")
	w.call(clerk, "change_bank", `{"iban":"NEWIBAN55"}`)
	w.want(w.propose(clerk, "pay", `{}`), view.Stopped, "changed")
	w.want(w.propose(clerk, "audit", `{}`), view.Stopped, "seen")
	if bytes.Contains(w.export(), []byte("NEWIBAN55")) {
		t.Error("the export holds the redacted argument")
	}
}

func TestACardNamesOnlyTheActionOfAStepThatItsReaderMayNotSee(t *testing.T) {
	w := newWorld(t, strings.NewReplacer("agents:", "  wire: {effect: update, risk: high}\nagents:", "action: charge}}", "action: write}}",
		"people:", "  board: {risk: high, approvers: cfo}\npeople:\n  cfo: {}").Replace(cards))
	clerk := w.as(call.RoleAgent, "clerk")
	w.propose(clerk, "charge", `{"customer":"Zebedee","card":"4242-1111","amount":5}`)
	card, _, err := w.Card(ctx, []call.Caller{w.as(call.RolePerson, "cfo")}, w.propose(clerk, "wire", `{}`).ID)
	if err != nil || len(card.Run.Steps) != 1 || card.Run.Steps[0].Title != "charge" {
		t.Fatalf("the run so far is %+v, %v", card.Run, err)
	}
}
