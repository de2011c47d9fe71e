package replay_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/replay"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

const before = `
actions:
  look: {effect: read}
  pay:
    effect: update
    target: args.to
    amount: args.amount
    #pay
agents:
  clerk:
    boundary: {action: [read, write]}
rules:
  - {id: large, action: pay, when: amount > 500, then: ask}
  #rules
gates:
  manager: {risk: medium, approvers: max}
people: {max: {}}
`

// lived serves a short history: a look-up, payments of 40, 40, 40 and 20 to ann, one
// of 600 to bob that is approved, and one of 700 to bob that is rejected.
func lived(t *testing.T, text string) (replay.History, []view.Decision) {
	t.Helper()
	rt := runtimetest.Start(t, runtimetest.Options{Policy: text})
	clerk, manager := rt.Client(call.RoleApp, "app").OpenRun(runtimetest.Object{"agent": "clerk", "task": "Pay ann."}), rt.Person("max")
	var made []view.Decision
	run := func(d view.Decision, result string) {
		made = append(made, d)
		if d = clerk.Decision(d.ID); d.Status == view.Permitted {
			e := runtimetest.Decode[view.Execution](clerk.Redeem(d))
			clerk.Do("POST", "/v1/executions/"+e.ID+"/outcome", `{"outcome":"succeeded","result":`+result+`}`).Want(200)
		}
	}
	run(clerk.Propose("look", `{}`), `{"payee":"bob"}`)
	for _, amount := range []int{40, 40, 40, 20} {
		run(clerk.Propose("pay", fmt.Sprintf(`{"to":"ann","amount":%d}`, amount)), "1")
	}
	run(manager.Approve(clerk.Propose("pay", `{"to":"bob","amount":600}`).ID), "1")
	run(manager.Reject(clerk.Propose("pay", `{"to":"bob","amount":700}`).ID), "1")
	export := rt.Export()
	return func(visit func(ledger.Record) error) error {
		_, err := ledger.Verify(bytes.NewReader(export), ledger.VerifyOptions{Visit: visit})
		return err
	}, made
}

func edited(t *testing.T, edits ...string) *policy.Policy {
	t.Helper()
	p, err := policy.Compile(policy.Source{Documents: map[string]string{"policy.yaml": strings.NewReplacer(edits...).Replace(before)}})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func collect(made []view.Decision, into *[]string) func(replay.Change) error {
	return func(c replay.Change) error {
		for i, d := range made {
			switch {
			case d.ID != c.Decision:
			case c.CannotTell != "":
				*into = append(*into, fmt.Sprint(i, " cannot tell"))
			default:
				*into = append(*into, fmt.Sprint(i, " ", c.Now, " ", c.Causes))
			}
		}
		return nil
	}
}

func TestWhatIf(t *testing.T) {
	h, made := lived(t, before)
	for name, tc := range map[string]struct{ edits, want []string }{
		"a call that would be stopped is not charged": {
			[]string{"people:", "limits: [{id: l, per: target, action: pay, window: 24h, amount: 100}]\npeople:"},
			[]string{"3 stop [limit l]", "5 stop [limit l]", "6 stop [limit l]"},
		},
		"a call that ran and would ask is taken as approved": {
			[]string{"people:", "limits: [{id: l, per: target, action: pay, window: 24h, amount: 100, over: ask}]\npeople:"},
			[]string{"3 ask manager [limit l]", "4 ask manager [limit l]"},
		},
		"a rejected call that would act is taken as run": {
			[]string{"amount > 500", "amount > 5000"},
			[]string{"5 act [rule large]", "6 act [rule large]"},
		},
		"trust is worked out from the task": {
			[]string{"#rules", "- {id: known, action: pay, unless: trusted(target), then: stop}"},
			[]string{"5 stop [rule known]", "6 stop [rule known]"},
		},
		"and from recorded results": {
			[]string{"#rules", "- {id: known, action: pay, unless: trusted(target), then: stop}", "effect: read", "effect: read, trusted: [payee]"},
			nil,
		},
		"a new once key": {
			[]string{"#pay", "once: {key: target}"},
			[]string{"2 stop [duplicate]", "3 stop [duplicate]", "4 stop [duplicate]", "6 stop [duplicate]"},
		},
		"a new last fact": {
			[]string{"#pay", "facts: {prior: {last: pay, target: target}}", "#rules", "- {id: less, action: pay, when: facts.prior != null && amount < facts.prior.args.amount, then: stop}"},
			[]string{"4 stop [rule less]"},
		},
		"a fact that was never fetched": {
			[]string{"#pay", "facts: {f: {call: look}}", "#rules", "- {id: f, action: pay, when: amount == 20 && facts.f.bad, then: stop}"},
			[]string{"4 cannot tell"},
		},
		"observe mode": {
			[]string{"    boundary:", "    mode: observe\n    boundary:"},
			[]string{"5 act (observed: ask) [rule large]", "6 act (observed: ask) [rule large]"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			if _, err := replay.WhatIf(t.Context(), h, edited(t, tc.edits...), time.Time{}, collect(made, &got)); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("the changes differ (-want +got):\n%s", diff)
			}
		})
	}
}

func TestARedactedCallCannotBeToldFromAnExport(t *testing.T) {
	h, made := lived(t, strings.Replace(before, "#pay", "redact: [to]", 1))
	var got []string
	derived, err := replay.Derive(h, time.Time{}, collect(made, &got))
	if err != nil || derived.Changed != 0 || derived.CannotTell != 7 {
		t.Errorf("deriving gave %+v, %v", derived, err)
	}
	whatIf, err := replay.WhatIf(t.Context(), h, edited(t, "amount > 500", "amount > 5"), time.Time{}, collect(made, &got))
	if err != nil || whatIf.Changed != 0 || whatIf.CannotTell != 6 {
		t.Errorf("a what-if gave %+v, %v", whatIf, err)
	}
}

func TestDeriveFindsARecordThatThePolicyDoesNotExplain(t *testing.T) {
	h, made := lived(t, before)
	forged := func(visit func(ledger.Record) error) error {
		return h(func(r ledger.Record) error {
			r.Body.JSON = bytes.ReplaceAll(r.Body.JSON, []byte(`"amount":20`), []byte(`"amount":2000`))
			return visit(r)
		})
	}
	var got []string
	if _, err := replay.Derive(forged, time.Time{}, collect(made, &got)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"4 ask manager [rule large]"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestDeriveFindsARecordThatAsksAtAnotherGate(t *testing.T) {
	h, made := lived(t, before)
	forged := func(visit func(ledger.Record) error) error {
		return h(func(r ledger.Record) error {
			r.Leaf = bytes.ReplaceAll(r.Leaf, []byte(`"name":"manager"`), []byte(`"name":"anyone"`))
			return visit(r)
		})
	}
	var got []string
	if report, err := replay.Derive(forged, time.Time{}, collect(made, &got)); err != nil || report.Changed != 2 {
		t.Fatalf("found %q, %v; want both Asks", got, err)
	}
}

func TestASavedTestHasTheFewestStepsThatReproduceIt(t *testing.T) {
	h, made := lived(t, strings.Replace(before, "people:", "limits: [{id: l, per: target, action: pay, window: 24h, amount: 110, over: ask}]\npeople:", 1))
	for i, steps := range map[int]int{1: 1, 3: 3, 5: 1} {
		saved, err := replay.Save(t.Context(), h, made[i].ID)
		if err != nil || !saved.Reproduces || len(saved.Case.Steps) != steps {
			t.Fatalf("decision %d was saved as %+v, %v; want %d steps", i, saved, err, steps)
		}
		if last := saved.Case.Steps[steps-1]; last.Expect.String() != made[i].Decision || saved.Case.Task != "Pay ann." {
			t.Errorf("decision %d was saved as %+v", i, saved.Case)
		}
	}
}
