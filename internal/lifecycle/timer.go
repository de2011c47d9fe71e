package lifecycle

import (
	"context"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/gate"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	sweepEvery = 200 * time.Millisecond
	// sweepBatch bounds how long timers keep the lock from callers.
	sweepBatch = 128
)

// chore is work that no caller asks for.
type chore struct {
	name  string
	every time.Duration
	do    func(context.Context) error
}

// keepHouse does the chores of every replica, until the Runtime drains.
func (rt *Runtime) keepHouse() {
	var saved ledger.Hash
	rt.repeat(rt.draining, []chore{
		{"firing timers", sweepEvery, rt.Sweep},
		{"saving the checkpoint", time.Second, func(ctx context.Context) (err error) {
			// An idle replica leaves the ledger's lock alone.
			if root := rt.writer.Known().Root; root != saved || !rt.store.Shared() {
				if err = rt.saveCheckpoint(ctx); err == nil {
					saved = root
				}
			}
			return err
		}},
		{"noting erasures", time.Second, rt.noteErasures},
		{"retiring tools", retireEvery, rt.retireTools},
		{"recording failed sign-ins", time.Minute, rt.recordSignIns},
	})
}

// tidy deletes expired rows until ctx ends. One replica is enough.
func (rt *Runtime) tidy(ctx context.Context) {
	var tidier store.Tidier
	rt.repeat(ctx, []chore{{"tidying the store", 5 * time.Second, func(ctx context.Context) (err error) {
		for behind := true; behind && err == nil; {
			err = rt.system(ctx, func(t *txn) error { behind = tidier.Tidy(t.Tx); return nil })
		}
		return err
	}}})
}

func (rt *Runtime) repeat(ctx context.Context, chores []chore) {
	ticker := time.NewTicker(sweepEvery)
	defer ticker.Stop()
	failing := map[string]bool{}
	for tick := 1; ; tick++ {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		for _, chore := range chores {
			if tick%int(chore.every/sweepEvery) != 0 {
				continue
			}
			err := chore.do(ctx)
			if err != nil && !failing[chore.name] && ctx.Err() == nil {
				rt.log.Error(chore.name+" failed; it will be tried again", "error", err)
			}
			failing[chore.name] = err != nil
		}
	}
}

// Sweep fires the timers that are due. They live in the store, so they survive a restart.
func (rt *Runtime) Sweep(ctx context.Context) error {
	if rt.store.Shared() {
		due := false
		err := rt.store.View(ctx, rt.now(), func(tx *store.Tx) error { due = len(tx.Due(tx.Now(), 1)) > 0; return nil })
		if err != nil || !due {
			return err
		}
	}
	for more := true; more; {
		err := rt.system(ctx, func(t *txn) error {
			due := t.Due(t.Now(), sweepBatch)
			more = false
			for _, id := range due {
				more = t.catchUp(t.Decision(id)) && len(due) == sweepBatch || more
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// catchUp fires a decision's timers that are due, and reports whether any was. Every
// step that acts on a decision does this first, so none depends on the sweep's pace.
func (t *txn) catchUp(d *store.Decision) bool {
	if !t.overdue(d) {
		return false
	}
	t.loseExecutions(d, "No outcome was reported by its deadline.", func(e store.Execution) bool { return !t.Now().Before(e.Deadline) })
	switch {
	case d.Status == view.Permitted && !t.Now().Before(d.Terms.Permit.Expires):
		t.close(d, view.Expired, "", "The permit expired.")
	case d.Status == view.Pending:
		t.timeOut(trace.Open(t.Tx, d))
	}
	return true
}

func (t *txn) overdue(d *store.Decision) bool {
	due := d.Due()
	return !due.IsZero() && !t.Now().Before(due)
}

func (t *txn) timeOut(f *trace.File) {
	c := f.Call()
	gates, _, expired := gate.Timeout(t.policy(), c, f.Approvers(), t.Now(), f.Terms.Until)
	c.Gates = gates
	due := gate.Due(t.policy(), c, f.Approvers())
	if expired || !due.After(t.Now()) {
		t.close(f.Decision, view.Expired, "", "Nobody decided in time, so the Ask expired.")
		return
	}
	t.Append(record.Record{
		Leaf:  ledger.Leaf{Kind: ledger.KindEscalation, ID: f.ID, Status: string(view.Pending)},
		Terms: &record.Escalation{Gates: gates, Due: due},
	})
}

// orphanExecutions marks as unknown what an earlier process was sending. The store's
// lock shows that it is gone, so there is no need to wait for the deadline. A shared
// store has no such lock: there the owner may be alive, and only the deadline tells.
func (t *txn) orphanExecutions() {
	for _, id := range t.Running() {
		t.loseExecutions(t.Decision(id), "The Runtime stopped before it had the upstream's answer.", func(e store.Execution) bool { return e.Owner != "" && !e.Abroad() })
	}
}

func (t *txn) loseExecutions(d *store.Decision, why string, lost func(store.Execution) bool) {
	for _, e := range slices.Clone(d.Executions) {
		if e.Outcome == call.Running && lost(e) {
			// A caller that ran a read and says nothing may still have seen its result.
			terms := record.Outcome{Taints: d.Terms.Read && e.Owner == ""}
			t.addOutcome(d, e.ID, &outcome{outcome: call.Unknown, terms: terms, body: record.OutcomeBody{Error: why}})
		}
	}
}
