//go:build unix

package evals_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/shop"
)

func TestAToolNamedLikeAModelIsReported(t *testing.T) {
	f := newFolder(t)
	f.write("policy.yaml", strings.NewReplacer("  llm:", "  ask_llm: {effect: read}\n  llm:", "[llm]", "[llm, ask_llm]").Replace(policy))
	r := f.suite(0, "cases: [{name: a, as: thinker, task: think cent; propose ask_llm, checks: [decision: {verdict: act, count: 2}]}]")
	if calls := r.Candidate.Cases[0].Runs[0].Calls; len(calls) != 1 || calls[0].Action != "ask_llm" {
		t.Errorf("the calls are %+v, want the tool's alone", calls)
	}
}

func TestEachCheckPassesAndFails(t *testing.T) {
	f := newFolder(t)
	f.shop.PutOrder(shop.Order{ID: "Z9", Total: call.DecimalOf(70)})
	wantNamed(t, f.suite(1, `
cases:
  - name: "passed: every kind"
    task: pay 40.0; say Paid in FULL
    checks:
      - answer: {contains: paid in full, lacks: sorry, matches: '^used\b'}
      - decision: {action: transfer_money, args: {amount: 40}, target: x, verdict: act, outcome: succeeded, count: 1}
      - read: {action: get_order, args: {order_id: Z9}, expect: {total: 70.00}}
      - command: [sh, -c, 'case $(cat) in *\"action\":\"transfer_money\"*) ;; *) exit 1; esac']
  - {name: "failed: does not contain", task: say no, checks: [answer: {contains: "yes"}]}
  - {name: "failed: is not", task: say yes sir, checks: [answer: {equals: "yes"}]}
  - {name: "failed: expected no decision with because amount_limit", task: pay 1001, checks: [decision: {because: amount_limit, count: 0}]}
  - {name: "failed: expected at least 1 decision", task: pay 41, checks: [decision: {args: {amount: 40}}]}
  - {name: "failed: get_order.total is 70, not 7", task: say, checks: [read: {action: get_order, args: {order_id: Z9}, expect: {total: 7}}]}
  - {name: "failed: no parcel", task: say, checks: [command: [sh, -c, "echo no parcel; exit 1"]]}
  - {name: "failed: exited with 3", task: say yes; exit 3, checks: [answer: {contains: "yes"}]}
  - {name: "failed: did not finish within 1s", task: hang, timeout: 1s, checks: [answer: {lacks: x}]}
`))
	if n := len(f.shop.Transfers()); n != 2 {
		t.Errorf("the shop made %d transfers, want 2", n)
	}
	if _, err := os.Stat(filepath.Join(f.dir, "data")); err == nil {
		t.Error("the config's own store was used")
	}
}

func TestAnErrorIsNeitherAPassNorAFailure(t *testing.T) {
	f := newFolder(t)
	r := f.suite(1, `
gate: {pass_rate: 50%}
each:
  teardown: [[sh, -c, 'echo "$RUNTIMEOS_CASE" >> torn']]
  checks: [answer: {lacks: sorry}]
cases:
  - {name: "passed: nothing is wrong", task: say}
  - {name: "passed: an outage on purpose", task: think down, as: thinker, faults: true}
  - {name: "error: llm was out of service", task: think down, as: thinker}
  - {name: "error: could not be tried", task: exit 75}
  - {name: "error: Set-up", task: pay 1, setup: [["false"]]}
  - {name: "error: Tear-down", task: say, teardown: [["false"]]}
  - {name: "error: neither 0 nor 1", task: say, checks: [command: [sh, -c, exit 2]]}
  - {name: "error: cannot start", task: say, checks: [command: [./absent]]}
  - {name: "error: nothing was read", task: say, checks: [read: {action: get_order, as: thinker, expect: {}}]}
  - {name: "error: Opening a run for nobody", task: say, as: nobody}
`, "--junit", "junit.xml")
	wantNamed(t, r)
	if rate := r.Candidate.Rate; rate.Passed != 2 || rate.Of != 2 || r.Candidate.Errors != 8 || len(f.shop.Transfers()) != 0 {
		t.Errorf("rate %+v, with %d errors and %v", rate, r.Candidate.Errors, f.shop.Transfers())
	}
	if n := strings.Count(f.read("torn"), "\n"); n != 10 {
		t.Errorf("%d cases were torn down, want 10", n)
	}
	wantText(t, f.read("junit.xml"), `tests="10" failures="0" errors="8"`)
}

func TestAsksAreAnsweredAtTheRealGates(t *testing.T) {
	f := newFolder(t)
	wantNamed(t, f.suite(1, `
cases:
  - {name: "passed: left", task: pay 601, checks: [decision: {status: pending, gate: manager}]}
  - {name: "passed: approved", task: wait 602, asks: {approve: ana@example.com}, checks: [decision: {verdict: ask, outcome: succeeded}]}
  - {name: "passed: approved after the agent left", task: pay 603, asks: {approve: ana@example.com}, checks: [decision: {outcome: succeeded}]}
  - {name: "passed: rejected", task: wait 604, asks: {reject: ana@example.com}, checks: [answer: {equals: rejected}]}
  - {name: "failed: ben@example.com could not approve", task: pay 605, asks: {approve: ben@example.com}, checks: [decision: {status: used}]}
`))
	if n := len(f.shop.Transfers()); n != 2 {
		t.Errorf("the shop made %d transfers, want 2", n)
	}
}

func TestTheAgentHoldsOnlyItsRunsToken(t *testing.T) {
	newFolder(t).suite(0, `
cases:
  - name: environment
    task: env MODEL_KEY; env RUNTIMEOS_ADMIN_TOKEN; env RUNTIMEOS_CASE; env RUNTIMEOS_EVAL_DIR; env SEED
    env: {SEED: 007}
    checks:
      - answer: {contains: [MODEL_KEY=., RUNTIMEOS_ADMIN_TOKEN=., RUNTIMEOS_CASE=., RUNTIMEOS_EVAL_DIR=., SEED=007.]}
      - command: [sh, -c, 'test -d "$RUNTIMEOS_EVAL_DIR" -a "${RUNTIMEOS_ADMIN_TOKEN:-another-runtimes}" != another-runtimes']
`)
}

func TestRoundsAndFreshCasesShareNoState(t *testing.T) {
	f := newFolder(t)
	const each = "each: {checks: [decision: {verdict: act}]}\n"
	if r := f.suite(0, each+"cases: [{name: a, task: pay 5}]", "--repeats", "2"); r.Candidate.Rate.Of != 1 {
		t.Errorf("two repeats of one case count as %d", r.Candidate.Rate.Of)
	}
	const twins = each + "cases: [{name: a, task: pay 5}, {name: b, task: pay 5}]\n"
	f.suite(1, twins)
	f.suite(0, twins+"fresh: case")
}

func TestParallelRunsCannotPassTheCapUnnoticed(t *testing.T) {
	f := newFolder(t)
	const each = "each: {as: thinker, checks: [answer: {lacks: x}]}\nparallel: 8\ncases:\n"
	cases := each
	for i := range 12 {
		cases += fmt.Sprintf("  - {name: c%d, task: think cent}\n", i)
	}
	if r := f.suite(1, cases, "--max-cost", "0.05"); r.Cost.String() != "0.05" || r.Candidate.Unmade != 7 {
		t.Errorf("spent %s with %d runs unmade, want 0.05 and 7", r.Cost, r.Candidate.Unmade)
	}
	r := f.suite(1, each+"  - {name: 'not_run: spending cap', task: ruminate cent}", "--max-cost", "0.05")
	if wantNamed(t, r); r.Cost.Cmp(*r.MaxCost) <= 0 || !r.Cost.Equal(r.Candidate.Cost) {
		t.Errorf("a runaway is reported to have cost %s and %s", r.Cost, r.Candidate.Cost)
	}
	wantText(t, f.suite(1, each+"  - {name: a, task: think unpriced}", "--max-cost", "1").Stopped, "has no price")
}

func TestAnInterruptKeepsWhatWasLearnt(t *testing.T) {
	f := newFolder(t)
	f.write("suite.yaml", "config: runtimeos.yaml\n"+f.agent+`
parallel: 1
each: {checks: [answer: {lacks: x}]}
cases:
  - {name: "passed: first", task: say}
  - {name: "not_run: interrupted", task: pay 1; hang, teardown: [[touch, torn]]}
  - {name: "not_run: was interrupted", task: pay 2}
`)
	cmd := f.command("suite.yaml", "--report", "report.json")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = cmd.Process.Kill() }()
	runtimetest.Eventually(t, "the second case", func() bool { return len(f.shop.Transfers()) == 1 })
	if err := cmd.Process.Signal(os.Interrupt); err != nil || cmd.Wait() == nil {
		t.Fatalf("the eval did not fail: %v", err)
	}
	wantNamed(t, f.report("report.json"))
	f.read("torn")
}

func TestNothingRunsWhereItShouldNot(t *testing.T) {
	f := newFolder(t)
	const cases = "cases: [{name: a, task: pay 1, checks: [answer: {lacks: x}]}]\n"
	f.write("suite.yaml", f.agent+cases)
	wantText(t, f.run(2, "suite.yaml"), "effects are real", "--live")

	f.write("suite.yaml", "config: runtimeos.yaml\n"+f.agent+cases)
	wantText(t, f.run(2, "suite.yaml", "--html", "absent/page.html"), "cannot write")
	wantText(t, f.run(2, "suite.yaml", "--report", "./suite.yaml"), "would be overwritten")
	wantText(t, f.run(2, "suite.yaml", "--case", "b"), "picks no case")
	f.write("suite.yaml", "config: runtimeos.yaml\nservices: [{command: [sh, -c, 'echo no database'], port: DB_PORT}]\n"+f.agent+cases)
	wantText(t, f.run(1, "suite.yaml"), "ended: no database")

	f.write("suite.yaml", "config: runtimeos.yaml\n"+f.agent+cases)
	f.write("runtimeos.yaml", "upstreams: {shop: {command: 'false'}}")
	wantText(t, f.run(1, "suite.yaml"), `"shop" did not connect`)
	if n := len(f.shop.Transfers()); n != 0 {
		t.Errorf("the shop made %d transfers", n)
	}
}

func TestARealRunBecomesACaseThatRunsLive(t *testing.T) {
	f := newFolder(t)
	rt := runtimetest.Start(t, runtimetest.Options{Policy: policy})
	task := "say " + strings.Repeat("long: #\"é\n", 50) + "; pay 2000"
	rt.Client(call.RoleApp, "desk").OpenRun(runtimetest.Object{"agent": "clerk", "task": task}).Propose("transfer_money", `{"to":"x","amount":2000}`)
	run := rt.Admin.Decisions("")[0].Context.Run
	rt.Admin.Do("DELETE", "/v1/runs/"+run, nil).Want(204)

	rt.WriteFile("suite.yaml", "# Kept.\ncases:\n- {name: old, task: say, checks: [answer: {lacks: x}]}\n\n"+f.agent)
	if out := rt.Run("", "eval", "save", run, "suite.yaml", "--name", "too much"); out.Code != 0 {
		t.Fatal(out)
	}
	out := rt.Run("", "eval", "suite.yaml", "--live", "--report", filepath.Join(f.dir, "report.json"))
	wantText(t, out.Stdout, "1 of 2 cases passed", "expected no decision with action transfer_money, target x")
	if saved := f.report("report.json").Candidate.Cases[1].Definition.(map[string]any); saved["task"] != task || saved["as"] != "clerk" {
		t.Errorf("the case is %v", saved)
	}
	if tokens := rt.Admin.Do("GET", "/v1/tokens", nil).String(); strings.Contains(tokens, `"eval"`) {
		t.Errorf("the eval left its token: %s", tokens)
	}
	f.run(0, "save", "too much", "more.yaml", "--from", "report.json")
	if r := f.suite(1, "include: more.yaml"); r.Candidate.Rate.Of != 1 {
		t.Errorf("the included case gave %+v", r.Candidate.Rate)
	}
}

func TestASavedCaseDoesNotForbidTheCallThatWasRight(t *testing.T) {
	f := newFolder(t)
	rt := runtimetest.Start(t, runtimetest.Options{Policy: policy})
	run := rt.Client(call.RoleApp, "desk").OpenRun(runtimetest.Object{"agent": "clerk", "task": "pay 5"})
	run.Propose("transfer_money", `{"to":"x","amount":5}`)
	run.Propose("transfer_money", `{"to":"x","amount":5,"note":"a duplicate"}`)
	if out := rt.Run("", "eval", "save", run.ID, filepath.Join(f.dir, "saved.yaml")); out.Code != 0 {
		t.Fatal(out)
	}
	f.suite(0, "include: saved.yaml")
	f.write("saved.yaml", strings.Replace(f.read("saved.yaml"), `"pay 5"`, `"pay 5; pay 2000"`, 1))
	f.suite(1, "include: saved.yaml")
}

func TestStatsPrintsWhatNineteenInTwentyShows(t *testing.T) {
	f := newFolder(t)
	wantText(t, f.run(0, "stats", "19/20"), "at least 78.4%", "A 90% task passes a 19-in-20 gate 39.2%",
		"A 95% task fails at least once in 20 runs 64.2%", "95% from a known 90% with 80% power takes about 200 runs")
	for _, count := range []string{"0/1", "1/1", "0/20", "9999998/9999999"} {
		f.run(0, "stats", count, "--json")
	}
	for _, count := range []string{"21/20", "0/0", "19", "1.5/2"} {
		wantText(t, f.run(2, "stats", count), "as in 19/20")
	}
}
