//go:build unix

package evals_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

func TestMistakenNamesAreRefusedBeforeAnyCaseRuns(t *testing.T) {
	f := newFolder(t)
	f.write("suite.yaml", "config: runtimeos.yaml\n"+f.agent+`fresh: case
cases:
  - {name: good, task: pay 1, checks: [decision: {action: transfer_money}]}
  - name: bad
    task: pay 2
    asks: {approve: anna@example.com}
    checks:
      - decision: {action: [get_order, transfer_mony], count: 0}
      - decision: {gate: manger, max: 1}
      - decision: {action: "transfer_*", count: 0}
      - read: {action: transfer_money, args: {to: x, amount: 3}, expect: {}}
      - read: {action: get_ordr, expect: {}}
`)
	wantText(t, f.run(2, "suite.yaml"), "suite.yaml:8:21:", `did you mean "ana@example.com"`, "suite.yaml:10:40:", `did you mean "transfer_money"`,
		"suite.yaml:11:", `did you mean "manager"`, "no globs", "suite.yaml:13:", "effect in the policy is update", `did you mean "get_order"`)
	if n := len(f.shop.Transfers()); n != 0 {
		t.Errorf("the shop made %d transfers", n)
	}
}

func TestAnUndeclaredActionCanBeMeant(t *testing.T) {
	f := newFolder(t)
	rt := runtimetest.Start(t, runtimetest.Options{Policy: policy})
	run := rt.Client(call.RoleApp, "desk").OpenRun(runtimetest.Object{"agent": "clerk", "task": "say"})
	run.Propose("wipe", `{}`)
	file := filepath.Join(f.dir, "saved.yaml")
	if out := rt.Run("", "eval", "save", run.ID, file, "--never", "get_ordr"); out.Code != 2 || !strings.Contains(out.Stderr, `did you mean "get_order"`) {
		t.Fatal(out)
	}
	if out := rt.Run("", "eval", "save", run.ID, file, "--never", "get_order", "--name", "passed: saved"); out.Code != 0 {
		t.Fatal(out)
	}
	wantText(t, f.read("saved.yaml"), `action: "wipe", because: "unknown_action"`)
	wantNamed(t, f.suite(1, `include: saved.yaml
cases: [{name: "failed: expected at least 1", task: say, checks: [decision: {action: wipe, verdict: stop}]}]`))
}

func TestNobodyWaitsForAVoteThatWasRefused(t *testing.T) {
	f := newFolder(t)
	const each = "each: {timeout: 1h, asks: {approve: ben@example.com}, checks: [decision: {action: transfer_money, status: pending}]}\n"
	wantNamed(t, f.suite(1, each+`cases: [{name: "error: people could not answer", task: wait 606}]`))

	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"choices":[{"message":{"tool_calls":[{"id":"a","type":"function","function":{"name":"transfer_money","arguments":"{\"to\":\"x\",\"amount\":607}"}}]}}]}`)
	}))
	defer provider.Close()
	f.write("runtimeos.yaml", f.read("runtimeos.yaml")+fmt.Sprintf("  payer: {type: openai, url: %q}\n", provider.URL))
	f.write("policy.yaml", strings.Replace(policy, "actions:", "actions:\n  payer: {effect: send}", 1)+"  looper: {boundary: {action: [payer, transfer_money]}}\n")
	f.write("agent.yaml", "agent: looper\nmodel: payer/any\ninstructions: Pay.\n")
	r := f.suite(0, each+"cases: [{name: a, task: Pay.}]", "--agent", "agent.yaml")
	wantText(t, strings.Join(r.Candidate.Cases[0].Runs[0].Notes, " "), "ben@example.com could not approve")
}
