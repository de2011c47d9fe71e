package lifecycle

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
)

// ReceiptRequest says what a receipt is to hold beyond the usual.
type ReceiptRequest struct {
	// Extends is the size of a checkpoint that the caller has kept, to be tied to the receipt's.
	Extends int64
	// Whole keeps the bodies that quote other decisions.
	Whole bool
}

// Receipt returns what proves one decision offline, with only the bodies that the
// caller may see. For an agent or an app that is none.
func (rt *Runtime) Receipt(ctx context.Context, who call.Caller, id string, r ReceiptRequest) (receipt *ledger.Receipt, err error) {
	if err := allow(who, "read decisions", readers...); err != nil {
		return nil, err
	}
	if r.Whole && !seesAll(who) {
		return nil, refuse(CodeForbidden, "A whole receipt may quote other decisions, so it is for an admin or an auditor.")
	}
	// As for a checkpoint, the writer first halts a store that has gone back in time.
	if _, _, err := rt.head(ctx); err != nil {
		return nil, err
	}
	err = rt.upToDate(ctx, id, func() (overdue bool, err error) {
		err = rt.read(ctx, who, func(t *txn) error {
			f, err := t.file(id, true)
			if err != nil {
				return err
			}
			if _, err := rt.signers(t.Keys()); err != nil {
				return err
			}
			overdue = t.overdue(f.Decision)
			receipt, err = t.receipt(f.Decision, r)
			return err
		})
		return overdue, err
	})
	return receipt, err
}

// Receipt returns an auditor's receipt from a store that need not be served.
func Receipt(ctx context.Context, st *store.Store, k *keys.Keys, id string, r ReceiptRequest) (receipt *ledger.Receipt, err error) {
	err = st.View(ctx, time.Time{}, func(tx *store.Tx) error {
		t := &txn{Tx: tx, keys: k, who: call.Caller{Role: call.RoleAuditor}}
		f, err := t.file(id, false)
		if err == nil {
			receipt, err = t.receipt(f.Decision, r)
		}
		return err
	})
	return receipt, err
}

func (t *txn) receipt(d *store.Decision, r ReceiptRequest) (*ledger.Receipt, error) {
	if r.Extends > t.Size() {
		return nil, refuse(CodeConflict, "The ledger has %d records, so it does not extend a checkpoint of %d: it has lost some, or the checkpoint is another ledger's.", t.Size(), r.Extends)
	}
	had, nodes := t.Keys(), t.Nodes()
	pair, err := inForce(t.keys, had)
	if err != nil {
		return nil, err
	}
	b := &bundle{txn: t, records: map[int64]record.Record{}}
	for _, key := range had {
		b.take(key.Index)
	}
	b.gather(d)

	receipt := &ledger.Receipt{Decision: d.ID}
	for _, index := range slices.Sorted(maps.Keys(b.records)) {
		proof, err := nodes.Inclusion(index, t.Size())
		if err != nil {
			return nil, err
		}
		stored := t.Stored(index)
		entry := ledger.NewEntry(stored, proof)
		if why := b.withholds(b.records[index], r.Whole); why != "" {
			entry.Withhold(why, tellWithheld(stored, why)...)
		}
		receipt.Records = append(receipt.Records, entry)
	}
	var sizes []int64
	receipt.Witnessed, sizes = witnessed(t.Tx, t.keys)
	for _, size := range slices.Compact(slices.Sorted(slices.Values(append(sizes, r.Extends)))) {
		if size <= 0 || size == t.Size() {
			continue
		}
		proof, err := nodes.Consistency(size, t.Size())
		if err != nil {
			return nil, err
		}
		receipt.Extends = append(receipt.Extends, ledger.NewExtension(size, proof))
	}
	return receipt, pair.Ledger.Seal(receipt, t.Size(), t.Root())
}
