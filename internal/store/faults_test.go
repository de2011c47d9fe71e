package store_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/runtimetest/pgtest"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

const faultPolicy = `
actions:
  pay: {effect: update, amount: args.amount, currency: USD, once: {key: args.amount}}
  ship: {effect: create}
agents:
  clerk: {boundary: {action: write}}
rules:
  - {id: large, action: pay, when: amount > 500, then: ask}
limits:
  - {id: daily, action: pay, window: 24h, amount: 5000}
gates:
  manager: {risk: medium, approvers: manager}
people:
  max: {roles: [manager]}
`

// A plan arms the faults for a step's nth try, which counts from one.
var faultPlans = map[string]func(f *store.Faults, try int){
	"each statement in turn": (*store.Faults).Statement,
	"the commit is lost": func(f *store.Faults, try int) {
		if try == 1 {
			f.Commits(store.Lost)
		} else {
			f.Commits(store.Sound, store.Lost) // A gateway call's second commit is its outcome.
		}
	},
	"the commit is saved, and reported as failed": func(f *store.Faults, _ int) { f.Commits(store.Saved, store.Saved) },
}

func TestEveryWriteOfALifecycleIsFailedBothWays(t *testing.T) {
	want := liveThrough(t, t.TempDir(), nil)
	for name, plan := range faultPlans {
		for engine, location := range map[string]func(testing.TB) string{"sqlite": testing.TB.TempDir, "postgres": pgtest.URL} {
			t.Run(engine+"/"+name, func(t *testing.T) {
				if got := liveThrough(t, location(t), plan); got != want {
					t.Fatalf("the ledger holds\n%s\nand with no faults\n%s", got, want)
				}
			})
		}
	}
}

// shipper counts its effects.
type shipper struct{ effects atomic.Int64 }

func (*shipper) Timeout() time.Duration { return time.Minute }

func (s *shipper) Perform(context.Context, lifecycle.Job) lifecycle.Reply {
	s.effects.Add(1)
	return lifecycle.Reply{Outcome: call.Succeeded, Result: &call.Result{Raw: []byte(`{}`)}}
}

// liveThrough repeats each step until it succeeds, and returns the kinds of the ledger's records.
func liveThrough(t *testing.T, location string, plan func(*store.Faults, int)) (kinds string) {
	ctx := context.Background()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	compile := func(text string) *policy.Policy {
		p, err := policy.Compile(policy.Source{Documents: map[string]string{"policy.yaml": text}})
		must(err)
		return p
	}
	k, err := keys.Open(filepath.Join(t.TempDir(), "keys"))
	must(err)
	st, err := store.Open(ctx, location)
	must(err)
	defer func() { must(st.Close()) }()
	faults, upstream := st.Faults(), &shipper{}
	size := func() (n int64) {
		must(st.View(ctx, time.Time{}, func(tx *store.Tx) error { n = tx.Size(); return nil }))
		return n
	}
	var rt *lifecycle.Runtime
	step := func(name string, do func() error) {
		t.Helper()
		start := faults.Made()
		for try := 1; ; try++ {
			before, made, effects := size(), faults.Made(), upstream.effects.Load()
			if plan != nil {
				plan(faults, try)
			}
			err := do()
			faults.Commits()
			faults.Statement(0)
			refusal, _ := errors.AsType[*lifecycle.Refusal](err)
			switch {
			case err == nil && plan != nil && faults.Made() == start:
				t.Fatalf("%s met no fault", name)
			case err == nil:
				return
			case faults.Made() == made || !errors.Is(err, store.ErrInjected) && (refusal == nil || refusal.Code != lifecycle.CodeUnavailable):
				t.Fatalf("%s, try %d: %v", name, try, err)
			case rt != nil && size() != before || upstream.effects.Load() != effects:
				t.Fatalf("%s, try %d, was refused and yet left a record or an effect", name, try)
			}
		}
	}
	step("starting", func() (err error) {
		rt, err = lifecycle.Open(ctx, lifecycle.Options{
			Store: st, Keys: k, Policy: compile(faultPolicy), AdminToken: "the-admin", Upstreams: map[string]lifecycle.Upstream{"up": upstream},
		})
		return err
	})
	defer func() { must(rt.Close(ctx)) }()
	step("offering", func() error { return rt.Offer(ctx, "up", []lifecycle.Tool{{Action: "ship", Definition: []byte(`{}`)}}) })

	admin, err := rt.Authenticate(ctx, "the-admin")
	must(err)
	issue := func(role call.Role, name string) call.Caller {
		var token view.Token
		step("issuing", func() (err error) {
			token, err = rt.IssueToken(ctx, admin, lifecycle.TokenRequest{Role: role, Name: name})
			return err
		})
		who, err := rt.Authenticate(ctx, token.Token)
		must(err)
		return who
	}
	clerk, manager := issue(call.RoleAgent, "clerk"), issue(call.RolePerson, "max")
	args, err := call.ParseArgs([]byte(`{"amount": 640}`))
	must(err)
	var d view.Decision
	var e view.Execution
	var halt view.Halt
	step("proposing", func() (err error) {
		d, err = rt.Propose(ctx, clerk, lifecycle.Signal{Action: "pay", Args: args})
		return err
	})
	step("voting", func() error { _, err := rt.Vote(ctx, manager, d.ID, lifecycle.Ballot{Approve: true}); return err })
	d, err = rt.Decision(ctx, clerk, d.ID, 0)
	must(err)
	step("redeeming", func() (err error) {
		e, err = rt.Redeem(ctx, clerk, lifecycle.Redemption{Permit: d.Permit, Action: "pay", Args: args})
		return err
	})
	step("reporting", func() error {
		_, err := rt.Report(ctx, clerk, e.ID, lifecycle.Report{Outcome: call.Succeeded})
		return err
	})
	step("calling", func() (err error) {
		d, err = rt.Propose(ctx, clerk, lifecycle.Signal{Action: "ship", Args: args, Execute: true})
		return err
	})
	if d.Executions[0].Outcome != call.Succeeded || upstream.effects.Load() != 1 {
		t.Fatalf("after %d effects the call is %+v", upstream.effects.Load(), d)
	}
	step("halting", func() (err error) {
		halt, err = rt.Halt(ctx, admin, lifecycle.HaltRequest{Reason: "A drill."})
		return err
	})
	step("resuming", func() error { return rt.Resume(ctx, admin, halt.ID) })
	step("publishing", func() error { return rt.Publish(ctx, compile(faultPolicy+"version: two\n")) })
	step("revoking", func() error { return rt.RevokeToken(ctx, admin, clerk.Token) })

	limits, err := rt.Limits(ctx, admin, lifecycle.Paging{})
	if must(err); len(limits.Items) != 1 || limits.Items[0].Used != "640" {
		t.Fatalf("the limits are %+v", limits.Items)
	}
	var export bytes.Buffer
	must(lifecycle.Export(ctx, st, k, &export))
	_, err = ledger.Verify(&export, ledger.VerifyOptions{Key: k.Public().Ledger})
	must(err)
	must(st.View(ctx, time.Time{}, func(tx *store.Tx) error {
		for _, leaf := range tx.LeavesIn(0, tx.Size()) {
			kinds += fmt.Sprint(leaf.Kind, " ")
		}
		return nil
	}))
	return kinds
}
