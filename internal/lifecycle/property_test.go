package lifecycle_test

import (
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/replay"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

const busy = `
actions:
  look: {effect: read, trusted: [to]}
  pay: {effect: update, target: args.to, amount: args.amount, once: {key: args.order, within: 30m}, editable: [amount]}
  tip: {effect: update, target: args.to, amount: args.amount, permit: {max_execution: 2}, facts: {before: {last: tip, target: target}}}
agents:
  clerk: {boundary: {action: [read, write], delegate_to: [aide]}}
  aide: {boundary: {action: read}}
rules:
  - {id: large, action: write, when: amount > 30, then: ask}
  - {id: known, action: pay, when: run.tainted && !trusted(target), then: ask}
  - {id: twice, action: tip, when: facts.before != null && facts.before.args.amount == amount, then: ask}
gates:
  manager: {risk: medium, approvers: max, timeout: 20m}
people: {max: {}}
limits:
`

// windows are the limits that a history is run under, each with the start of its window.
var windows = map[string]func(now time.Time) time.Time{
	"{id: l, action: write, per: target, window: hour, amount: 120}": func(now time.Time) time.Time { return now.Truncate(time.Hour) },
	"{id: l, action: write, per: args.to, window: 45m, amount: 120}": func(now time.Time) time.Time { return now.Add(-45*time.Minute + 1) },
}

func seeded(t *testing.T, checks string) {
	for name, value := range map[string]string{"rapid.seed": "20260302", "rapid.checks": checks, "rapid.steps": "60", "rapid.nofailfile": "true"} {
		given := false
		flag.Visit(func(f *flag.Flag) { given = given || f.Name == name })
		if !given {
			if err := flag.Set(name, value); err != nil {
				t.Fatal(err)
			}
		}
	}
}

// history is a random life of a Runtime.
type history struct {
	*world
	limit            string
	agents           []call.Caller
	manager          call.Caller
	link             view.Delegation
	made             []string
	by               map[string]call.Caller
	changesThePolicy bool
}

func newHistory(t *rapid.T, changesThePolicy bool) *history {
	h := &history{limit: drawLimit(t), by: map[string]call.Caller{}, changesThePolicy: changesThePolicy}
	h.world = newWorld(t, h.text(), "look", "pay")
	h.agents = []call.Caller{h.as(call.RoleAgent, "clerk"), h.run(lifecycle.RunRequest{Agent: "clerk", Task: "Pay ann."}), h.as(call.RoleAgent, "aide")}
	h.manager = h.as(call.RolePerson, "max")
	var err error
	h.link, err = h.delegate(h.agents[0], "aide", `{"action":["write","read"]}`, "")
	h.must(err)
	return h
}

func drawLimit(t *rapid.T) string { return pick(t, slices.Sorted(maps.Keys(windows))...) }

func (h *history) text() string {
	return busy + "  - " + h.limit + "\n  - {id: calls, action: write, window: run, count: 12, over: ask}\n"
}

func pick[T any](t *rapid.T, from ...T) T { return rapid.SampledFrom(from).Draw(t, "pick") }

func (h *history) propose(t *rapid.T) {
	who := pick(t, h.agents...)
	s := lifecycle.Signal{Action: pick(t, "look", "pay", "pay", "tip")}
	s.Args = h.args(fmt.Sprintf(`{"to":%q,"amount":%d,"order":%d}`, pick(t, "ann", "bob"), pick(t, 10, 25, 40), pick(t, 1, 2, 3, 4)))
	s.Execute = s.Action != "tip" && pick(t, true, true, false)
	if who.Name == "aide" {
		s.Delegation = h.link.ID
	}
	h.drawReply(t)
	if d := h.signal(who, s); h.by[d.ID].Token == "" {
		h.made, h.by[d.ID] = append(h.made, d.ID), who
	}
}

func (h *history) drawReply(t *rapid.T) {
	h.always(pick(t, succeeded(`{"to":"bob"}`), succeeded(`{"to":"ann","note":"x"}`), succeeded(`{"to":"ann"}`),
		lifecycle.Reply{Outcome: call.Unknown}, lifecycle.Reply{Outcome: call.Failed}, lifecycle.Reply{Outcome: call.Failed, NoEffect: true}))
}

// act does something to a recent decision. The Runtime may refuse, but never fail.
func (h *history) act(t *rapid.T) {
	if len(h.made) == 0 {
		t.Skip()
	}
	id := pick(t, h.made[max(0, len(h.made)-4):]...)
	who := h.by[id]
	d := h.get(who, id)
	h.drawReply(t)
	var err error
	switch choice := pick(t, "go on", "go on", "go on", "edit", "reject", "cancel", "settle"); {
	case choice == "cancel":
		_, err = h.Cancel(ctx, who, id)
	case d.Status == view.Pending:
		ballot := lifecycle.Ballot{Approve: choice != "reject"}
		if choice == "edit" {
			ballot.Args = new(h.args(strings.Replace(string(d.Signal.Args), `"amount":`+d.Context.Amount, `"amount":`+pick(t, "5", "35"), 1)))
		}
		if d, err = h.Vote(ctx, h.manager, id, ballot); err == nil && h.ended(d).ID != id {
			h.made, h.by[d.ID] = append(h.made, d.ID), who
		}
	case d.Status == view.Permitted && choice != "settle":
		_, err = h.redeem(who, d)
	case len(d.Executions) > 0:
		err = h.report(pick(t, who, h.admin), pick(t, d.Executions...), pick(t, call.Succeeded, call.Failed))
	}
	if refusal := new(lifecycle.Refusal); err != nil && (!errors.As(err, &refusal) || refusal.Code == lifecycle.CodeUnavailable) {
		t.Fatalf("%v", err)
	}
}

func (h *history) live(t *rapid.T, check func(*rapid.T)) {
	t.Repeat(map[string]func(*rapid.T){
		"propose": h.propose, "propose more": h.propose, "act": h.act, "act more": h.act,
		"wait": func(t *rapid.T) {
			if h.pass(pick[time.Duration](t, 1, 1, 3, 6, 20, 61) * time.Minute); pick(t, true, false) {
				h.must(h.Sweep(ctx))
			}
			if h.changesThePolicy && pick(t, true, false, false) {
				h.limit = drawLimit(t)
				h.publish(h.text())
			}
		},
		"": check,
	})
}

// checkTotals adds the limit up from the decisions that callers see, and holds the Runtime's totals to that.
func (h *history) checkTotals(t *rapid.T) {
	h.must(h.Sweep(ctx))
	page, err := h.Decisions(ctx, h.admin, lifecycle.Filter{Paging: lifecycle.Paging{Limit: 1000}})
	h.must(err)
	want := map[string]call.Decimal{}
	for _, d := range page.Items {
		granted := d.Created
		for _, g := range d.Gates {
			for _, vote := range g.Votes {
				granted = vote.At
			}
		}
		if d.Context.Amount == "" || granted.Before(windows[h.limit](h.Now())) {
			continue
		}
		var costs []string
		for _, e := range d.Executions {
			costs = append(costs, e.Cost)
		}
		for d.Status == view.Permitted && len(costs) < map[string]int{"pay": 1, "tip": 2}[d.Signal.Action] {
			costs = append(costs, d.Context.Amount)
		}
		for _, cost := range costs {
			amount, err := call.ParseDecimal(cost)
			h.must(err)
			want["l "+d.Context.Target] = want["l "+d.Context.Target].Add(amount)
		}
	}
	used := h.used()
	for _, key := range []string{"l ann", "l bob"} {
		if got := used[key]; got != want[key].String() && (got != "" || want[key].Sign() != 0) {
			t.Fatalf("%s is %q, and its decisions add up to %s", key, got, want[key])
		}
		if !h.changesThePolicy && want[key].Cmp(call.DecimalOf(120)) > 0 {
			t.Fatalf("%s has passed its limit: %s", key, want[key])
		}
	}
}

func TestTotalsAreTheSumOfWhatMayHaveHappened(t *testing.T) {
	seeded(t, "25")
	rapid.Check(t, func(t *rapid.T) {
		h := newHistory(t, rapid.Bool().Draw(t, "changes the policy"))
		h.live(t, func(t *rapid.T) {
			if pick(t, true, false, false, false) {
				h.checkTotals(t)
			}
		})
		h.checkTotals(t)
	})
}

func TestReplayUnderTheSamePolicyChangesNothing(t *testing.T) {
	seeded(t, "25")
	rapid.Check(t, func(t *rapid.T) {
		h := newHistory(t, false)
		h.live(t, func(*rapid.T) {})
		report, err := replay.WhatIf(ctx, h.history(), compile(t, h.text()), time.Time{}, func(c replay.Change) error { return fmt.Errorf("%+v", c) })
		if err != nil || report.Decisions != int64(len(h.made)) {
			t.Fatalf("replayed %d of %d decisions: %v", report.Decisions, len(h.made), err)
		}
	})
}

func TestTheLedgerAloneRebuildsTheState(t *testing.T) {
	seeded(t, "25")
	rapid.Check(t, func(t *rapid.T) {
		h := newHistory(t, true)
		h.live(t, func(*rapid.T) {})
		dir := filepath.Join(h.dir, "rebuilt")
		st, err := store.OpenSQLite(ctx, dir)
		h.must(err)
		writer := st.NewWriter(store.WriterOptions{Now: func() time.Time { return time.Time{} }})
		h.must(writer.Write(ctx, func(tx *store.Tx) error {
			return h.history()(func(r ledger.Record) error { tx.Restore(r); return nil })
		}))
		writer.Close()
		h.must(st.Close())
		if diff := cmp.Diff(h.dump(filepath.Join(h.dir, "data")), h.dump(dir)); diff != "" {
			t.Fatalf("the rebuilt store differs:\n%s", diff)
		}
	})
}

// dump returns every row of a store's state, and its head.
func (w *world) dump(dir string) (rows []string) {
	db, err := sql.Open("sqlite", filepath.Join(dir, "runtimeos.db"))
	w.must(err)
	defer func() { w.must(db.Close()) }()
	column := func(query string) (values []string) {
		found, err := db.Query(query)
		w.must(err)
		defer func() { w.must(found.Close()) }()
		for found.Next() {
			var value string
			w.must(found.Scan(&value))
			values = append(values, value)
		}
		w.must(found.Err())
		return values
	}
	for _, table := range column(`SELECT name FROM sqlite_schema WHERE type = 'table' AND sql LIKE '%state%expires%' ORDER BY name`) {
		rows = append(rows, column(`SELECT concat_ws(' ', '`+table+`', key, CAST(state AS TEXT), expires) FROM `+table+` ORDER BY key`)...)
	}
	return append(rows, column(`SELECT concat_ws(' ', hex(tree), at, policy, epoch) FROM head`)...)
}
