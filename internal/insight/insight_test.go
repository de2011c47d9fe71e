package insight_test

import (
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/insight"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

const payments = `version: one
timezone: Asia/Kolkata
actions:
  pay:
    effect: update
    title: "Pay {{ args.to }}"
    target: args.to
    amount: args.amount
    currency: USD
    editable: [amount]
  charge: {effect: update, title: "Charge {{ args.card }}", target: args.card, redact: [card]}
  note: {effect: create, title: "{{ args.text }}"}
  wipe: {effect: delete}
agents:
  clerk:
    owner: owner@example.com
    boundary: {action: [pay, charge, note]}
  other:
    owner: else@example.com
    boundary: {action: [note]}
rules:
  - {id: large, action: pay, when: amount > 100, then: ask, reason: It is large.}
  - {id: odd, action: pay, when: target == "odd", then: ask, reason: It is odd.}
limits:
  - {id: monthly, action: pay, per: target, window: 30d, amount: 10000, over: stop}
gates:
  manager: {risk: medium, approvers: [manager], timeout: 4h}
people:
  boss@example.com: {roles: [manager]}
`

// noon is half past an hour in UTC.
var noon = time.Date(2027, time.March, 10, 6, 30, 0, 0, time.UTC)

var (
	auditor = call.Caller{Role: call.RoleAuditor, Name: "audit"}
	owner   = call.Caller{Role: call.RolePerson, Name: "owner@example.com"}
)

type world struct {
	*runtimetest.Runtime
	clerk, boss *runtimetest.Client
}

func start(t *testing.T) world {
	t.Parallel()
	rt := runtimetest.Start(t, runtimetest.Options{Policy: payments, Now: noon})
	return world{rt, rt.Agent("clerk"), rt.Person("boss@example.com")}
}

func (w world) in() *insight.Insight { return w.Server().Insight() }

func (w world) pay(to string, amount int) view.Decision {
	return w.clerk.Propose("pay", fmt.Sprintf(`{"to": %q, "amount": %d}`, to, amount))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func code(err error) string {
	if r, ok := errors.AsType[*lifecycle.Refusal](err); ok {
		return r.Code
	}
	return fmt.Sprint(err)
}

func TestEachMethodChecksTheRole(t *testing.T) {
	in, ctx := start(t).in(), t.Context()
	for _, role := range call.Roles {
		who := call.Caller{Role: role, Name: "clerk"}
		last := func(results ...any) error { err, _ := results[len(results)-1].(error); return err }
		oversees := role == call.RoleAdmin || role == call.RoleAuditor
		for name, c := range map[string]struct {
			err    error
			person bool
		}{
			"Search":    {last(in.Search(ctx, who, insight.Query{})), true},
			"CSV":       {in.CSV(ctx, who, insight.Query{}, io.Discard), true},
			"Agents":    {last(in.Agents(ctx, who)), true},
			"Overview":  {last(in.Overview(ctx, who, 1)), false},
			"Active":    {last(in.Active(who)), false},
			"Versions":  {last(in.Versions(ctx, who)), false},
			"Source":    {last(in.Source(ctx, who, 1)), false},
			"Try":       {last(in.Try(ctx, who, insight.Trial{})), false},
			"WhatIf":    {last(in.WhatIf(ctx, who, nil, noon)), false},
			"Upstreams": {last(in.Upstreams(who)), false},
			"Ledger":    {last(in.Ledger(ctx, who, 0)), false},
			"Verify":    {last(in.Verify(ctx, who)), false},
		} {
			if may := oversees || c.person && role == call.RolePerson; may && c.err != nil || !may && code(c.err) != lifecycle.CodeForbidden {
				t.Errorf("%s as %s: %v", name, role, c.err)
			}
		}
	}
}

func TestAnOwnerSeesOnlyTheirAgentsAndHalts(t *testing.T) {
	w := start(t)
	for _, halt := range []runtimetest.Object{{"agent": "other"}, {"action": "pay"}, {"agent": "clerk", "action": "note"}} {
		halt["reason"] = "a drill"
		runtimetest.Post[view.Halt](w.Admin, "/v1/halts", halt)
	}
	fleet := must(w.in().Agents(t.Context(), owner))
	if len(fleet.Agents) != 1 || fleet.Agents[0].Name != "clerk" || fleet.Agents[0].Halted || len(fleet.Agents[0].Halts) != 1 {
		t.Errorf("agents: %+v", fleet.Agents)
	}
	if len(fleet.Halts) != 1 || insight.Covers(fleet.Halts[0].Halt) != "every call of pay" {
		t.Errorf("halts: %+v", fleet.Halts)
	}
	if all := must(w.in().Agents(t.Context(), auditor)); len(all.Agents) != 2 || !all.Agents[1].Halted {
		t.Errorf("an auditor sees %+v", all.Agents)
	}
}

func TestLedgerPagesCoverEveryRecord(t *testing.T) {
	w := start(t)
	for range 60 {
		w.pay("kim", 1)
	}
	l := must(w.in().Ledger(t.Context(), auditor, 0))
	records := append(l.Records, must(w.in().Ledger(t.Context(), auditor, l.Older)).Records...)
	if report := must(w.in().Verify(t.Context(), auditor)); report.Size != l.Size || report.Root != l.Root || int64(len(records)) != l.Size {
		t.Fatalf("verified %d and listed %d of %d records", report.Size, len(records), l.Size)
	}
	if got := records[len(records)-2].Summary; got != "The policy one became active." {
		t.Errorf("record 1 is told as %q", got)
	}
}
