package api_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

func TestTheLedgerHasTheCallThatAPermitWasShownFor(t *testing.T) {
	rt := runtimetest.Start(t, runtimetest.Options{Policy: `
actions:
  pay: {effect: update, redact: [card]}
agents:
  clerk: {boundary: {action: [pay]}}
`})
	agent := rt.Agent("clerk")
	permit := agent.Propose("pay", `{"amount": 40}`).Permit
	tries := []struct{ action, args, kept string }{
		{"pay", `{"amount":400}`, `{"amount":400}`},
		{"pay", `{"amount":401,"card":"secret-card"}`, `"amount":401`},
		{"other", `{"pin":"secret-pin"}`, ""},
		{"pay", `{"note":"secret-` + strings.Repeat("x", 16<<10) + `"}`, ""},
		{"pay", `{"amount":402}`, `{"amount":402}`},
		{"pay", `{"note":"secret-sixth"}`, ""},
	}
	for _, try := range tries {
		agent.Do("POST", "/v1/executions", object{"permit": permit, "action": try.action, "args": raw(try.args)}).WantProblem(403, "permit_mismatch")
	}
	records := rt.Records(ledger.KindRefusal)
	if len(records) != len(tries) {
		t.Fatalf("there are %d refusals", len(records))
	}
	for i, r := range records {
		var body struct {
			Presented struct {
				Action string
				Args   json.RawMessage
			}
		}
		err := json.Unmarshal(r.Body, &body)
		if got := body.Presented; err != nil || got.Action != tries[i].action || !strings.Contains(string(got.Args), tries[i].kept) || strings.Contains(string(r.Body), "secret-") {
			t.Errorf("refusal %d is exported as %.300s (%v)", i, r.Body, err)
		}
	}
}
