package lifecycle

import (
	"context"
	"errors"
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
)

// noteErasures copies what the ledger's named erasures list to the keys folder, which a
// restore does not roll back. Every replica does so, since each may have its own.
func (rt *Runtime) noteErasures(ctx context.Context) error {
	var erased []keys.Erased
	noted := rt.notedErasure.Load()
	err := rt.read(ctx, call.Caller{}, func(t *txn) error {
		for _, noted = range t.NamedErasures(noted) {
			for _, span := range record.As[ledger.Erasure](t.Record(noted).Terms).Records {
				for index := span[0]; index <= span[1]; index++ {
					erased = append(erased, keys.Erased{Index: index, Leaf: shortLeaf(t.Tx, index)})
				}
			}
		}
		return nil
	})
	if err != nil || len(erased) == 0 {
		return err
	}
	if err = rt.keys.NoteErased(erased); err == nil {
		rt.notedErasure.Store(noted)
	}
	return err
}

func shortLeaf(tx *store.Tx, index int64) string { return tx.LeafHash(index).String()[:12] }

// EraseAgain repeats the erasures that the keys folder has noted and that the store,
// being older, lacks. It returns the number of bodies that went.
func EraseAgain(tx *store.Tx, k *keys.Keys) (int, error) {
	t := &txn{Tx: tx, keys: k}
	noted, err := k.ErasedRecords()
	var indexes []int64
	for _, r := range noted {
		if r.Index >= t.Size() || t.BodySize(r.Index) == 0 || shortLeaf(tx, r.Index) != r.Leaf {
			continue
		}
		id := t.Record(r.Index).ID
		if slices.ContainsFunc(t.Snapshot().Halts, func(h *store.Halt) bool { return h.ID == id }) {
			continue // Agents are told its reason.
		}
		if d := t.Decision(id); d != nil {
			t.voidLost(d)
		}
		indexes = append(indexes, r.Index)
	}
	t.Erase(indexes, "", record.Note{By: "the Runtime", Reason: "They had been erased before the store went back in time."})
	return len(indexes), errors.Join(err, t.Err())
}
