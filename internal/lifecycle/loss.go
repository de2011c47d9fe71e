package lifecycle

import (
	"context"
	"fmt"
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// haltRewound halts everything on a store that has gone back in time, where spent
// permits and budgets would otherwise be spent again.
func (rt *Runtime) haltRewound(tx *store.Tx, lost ledger.Checkpoint) {
	reason := fmt.Sprintf("The store has gone back in time: it does not hold the %d records that were last seen. "+
		"Put the right store back, or resume to go on from this one, which voids its permits and waiting Asks.", lost.Size)
	rt.log.Error("halted: " + reason)
	t := &txn{Tx: tx, keys: rt.keys}
	rt.notedErasure.Store(0)
	t.found()
	t.halt(HaltRequest{Reason: reason}, &record.Halt{Lost: lost.Size, LostRoot: lost.Root.String()}, "the Runtime")
	if _, err := EraseAgain(tx, rt.keys); err != nil {
		rt.log.Error("earlier erasures could not be repeated, so erased data may be back", "error", err)
	}
}

// voidLost stops a decision that is open here, and that lost records may have taken further.
func (t *txn) voidLost(d *store.Decision) {
	if d.Open() {
		t.close(d, view.Stopped, decision.CodeHalted, "The store went back in time, so this call may already have run.")
	}
}

// VoidBodiless stops the open decisions whose bodies a store lacks, as when they
// came from an export that redacts them. Nobody could see what they would run.
func VoidBodiless(tx *store.Tx) {
	t := &txn{Tx: tx}
	for _, id := range t.Unfinished() {
		if d := t.Decision(id); d.Open() && t.Record(d.Ruling).Body == nil {
			t.close(d, view.Stopped, decision.CodeError, "The call was restored from an export that redacts it. Propose it again.")
		}
	}
}

// voidAllLost ends all that lost records may have used up: permits, waiting Asks and standing approvals.
func (t *txn) voidAllLost() {
	for _, id := range t.Unfinished() {
		t.voidLost(t.Decision(id))
	}
	for m := range t.Mandates(record.StandingID, "") {
		if m.Live(t.Now()) {
			t.end(m.ID)
		}
	}
}

// Forgive is Resume for the halt on a store that went back in time, where an admin
// says that the lost records spent and tainted nothing. It works after Resume too.
func (rt *Runtime) Forgive(ctx context.Context, who call.Caller, id string) error {
	if err := allow(who, "forgive lost records", call.RoleAdmin); err != nil {
		return err
	}
	return rt.write(ctx, who, func(t *txn) error {
		if t.site != nil {
			return refuse(CodeForbidden, "A site cannot forgive lost records, which may have spent its share. Resume without forgiving.")
		}
		inForce := slices.ContainsFunc(t.Snapshot().Halts, func(h *store.Halt) bool { return h.ID == id && h.Rewound })
		if loss := t.Loss(); !inForce && (loss == nil || loss.Halt != id) {
			if loss != nil {
				return refuse(CodeConflict, "Records were last lost at the halt %s; name that one.", loss.Halt)
			}
			return refuse(CodeConflict, "No records were lost, or they are already forgiven.")
		}
		if inForce {
			t.voidAllLost()
		}
		t.add(record.Record{Leaf: ledger.Leaf{Kind: ledger.KindEnd, ID: id}, Terms: &record.End{Forgive: true}, Body: &record.Note{By: who.Name}})
		return nil
	})
}

// viewLoss says what is missing before a halt on a store that went back in time.
func (t *txn) viewLoss(halt record.Record) *view.Loss {
	v := &view.Loss{Limits: []view.LostLimit{}}
	kept := halt.Index
	for ; kept > 1; kept-- {
		// A restore writes such records after the last one that it found.
		if r := t.Record(kept - 1); r.By != "" || r.Kind != ledger.KindErasure && r.Kind != ledger.KindClose {
			v.Since = r.Time
			break
		}
	}
	v.Records = max(0, record.As[record.Halt](halt.Terms).Lost-kept)
	for _, l := range t.policy().Limits {
		if until := t.LostUntil(l); !until.IsZero() || l.Window.Run {
			v.Limits = append(v.Limits, view.LostLimit{ID: l.ID, Until: until})
		}
	}
	return v
}

// HaltUnsure halts a restored store that may lack records, where the keys folder is too old to tell.
func HaltUnsure(tx *store.Tx) {
	reason := "The store was restored, and nothing shows that it holds all the records that were written. " +
		"Resume to go on from it, which voids its permits and waiting Asks."
	(&txn{Tx: tx}).halt(HaltRequest{Reason: reason}, &record.Halt{Lost: tx.Size()}, "the Runtime")
}
