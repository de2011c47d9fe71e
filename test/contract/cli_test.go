package contract_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestTheNamesOfTheCommandLine(t *testing.T) {
	t.Parallel()
	rt := serve(t)
	// run wants an exit code, and with 0, JSON and nothing else on standard output. It returns the last value.
	run := func(code int, token, line string) (last any) {
		t.Helper()
		out := rt.Run(token, append(strings.Fields(line), "--json")...)
		values := json.NewDecoder(strings.NewReader(out.Stdout))
		for values.More() {
			if err := values.Decode(&last); err != nil {
				t.Errorf("%s --json printed %s", line, out.Stdout)
				break
			}
		}
		if out.Code != code || code == 0 && last == nil {
			t.Errorf("%s --json: want exit code %d and JSON, got %+v", line, code, out)
		}
		return last
	}

	rt.WriteFile("runs.jsonl", `{"id": "r1", "task": "Look.", "steps": [{"action": "drop", "args": {}, "result": 1, "error": null, "user": "Go on."}]}`)
	has(t, run(0, "", "replay --policy whole.yaml --runs runs.jsonl --agent support"), "id steps.decision steps.reasons")
	for _, line := range []string{"version", "check whole.yaml", "test whole.yaml cases.yaml cases.yaml", "decide look --agent support", "exposure whole.yaml"} {
		run(0, "", line)
	}

	agent, lead := rt.Agent("support"), text(run(0, "", "token --role person --name lead@example.com"), "token")
	approved, rejected := agent.Propose("refund", `{"order_id": "A1", "amount": 640}`), agent.Propose("refund", `{"order_id": "A2", "amount": 640}`)
	run(0, lead, "inbox")
	run(0, lead, "approve "+approved.ID)
	run(0, lead, "reject "+rejected.ID)
	agent.Report(runtimetest.Decode[view.Execution](agent.Redeem(agent.Decision(approved.ID))).ID, "unknown").Want(200)
	delegation := text(run(0, agent.Token, "delegate --to triage --action refund"), "id")
	for _, line := range []string{
		"settle " + approved.ID + " --outcome succeeded", "trace " + approved.ID, "revoke " + delegation, "halt --reason drill", "resume",
		"login --name lead@example.com", "doctor --config runtimeos.yaml", "replay", "backup --out all.backup",
		"ledger receipt " + approved.ID, "ledger erase --yes " + rejected.ID, "ledger export --out ledger.jsonl", "ledger verify",
	} {
		run(0, "", line)
	}
	rt.WriteFile("kept.checkpoint", string(rt.As("").Do("GET", "/ledger/checkpoint", nil).Body))
	run(0, "", "ledger export --out later.jsonl")
	run(0, "", "ledger verify later.jsonl --checkpoint kept.checkpoint --key "+text(run(0, "", "ledger key"), "key"))
	if out := rt.Run("", "ledger", "verify", "ledger.jsonl"); out.Code != 0 || !strings.Contains(out.Stdout+out.Stderr, "agrees with itself") {
		t.Errorf("with no key or checkpoint, verify gives %+v", out)
	}

	export := strings.TrimSpace(string(rt.Export()))
	rt.WriteFile("cut.jsonl", export[:strings.LastIndex(export, "\n")+1])
	rt.WriteFile("wrong.yaml", "cases: [{name: a, agent: support, steps: [{action: drop, args: {}, expect: act}]}]")
	run(1, "", "ledger verify cut.jsonl")
	run(1, "", "test whole.yaml wrong.yaml")
	for _, line := range []string{"chek", "trace", "check absent.yaml", "check whole.yaml --loud", "test whole.yaml prices.csv", "ledger verify absent.jsonl"} {
		run(2, "", line)
	}

	// These have suites of their own.
	for _, name := range strings.Fields("demo init serve completion restore mcp hook sandbox run eval") {
		if out := rt.Run("", name, "--json", "--help"); out.Code != 0 || !strings.Contains(out.Stdout, "runtimeos "+name) {
			t.Errorf("%s --help gives %+v", name, out)
		}
	}
}
