// Package rebuild derives a store's state again from its records alone: to compare
// that with the state that is served, or to put it in its place.
package rebuild

import (
	"context"
	"fmt"
	"time"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/store"
)

const (
	// maxDifferences is the most that are listed one by one.
	maxDifferences = 100
	// closeEnough is how few records may be left for the transaction that compares.
	closeEnough = 1024
)

// Compare rebuilds the state in a temporary store, and says where that of st differs,
// by table and key. st may be served meanwhile. progress may be nil.
func Compare(ctx context.Context, st *store.Store, progress func(done, total int64)) (differences []string, err error) {
	scratch, err := store.OpenScratch(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = scratch.Close() }() // Nothing in it is kept.
	err = scratch.View(ctx, time.Time{}, func(rebuilt *store.Tx) error {
		var size int64
		take := func(r ledger.Record) error {
			leaf, err := CheckBodies(r)
			if err != nil {
				return err
			}
			if leaf.Kind == ledger.KindDecision || leaf.Kind == ledger.KindRecheck {
				r.Body = ledger.Part{} // The largest bodies, on which no state depends.
			}
			r.Redacted = ledger.Part{}
			rebuilt.Advance(leaf.Time)
			if rebuilt.Restore(r); progress != nil {
				progress(r.Index+1, size)
			}
			return rebuilt.Err()
		}
		// Most records are read a page at a time, so that no transaction stays open for long.
		for last := int64(-1); ; {
			if err := st.View(ctx, time.Time{}, func(tx *store.Tx) error { size = tx.Size(); return nil }); err != nil {
				return err
			}
			left := size - rebuilt.Size()
			if left <= closeEnough || last >= 0 && left >= last {
				break
			}
			last = left
			for r, err := range st.Records(ctx, rebuilt.Size(), size) {
				if err == nil {
					err = take(r)
				}
				if err != nil {
					return err
				}
			}
		}
		return st.View(ctx, time.Time{}, func(live *store.Tx) error {
			size = live.Size()
			for r := range live.StoredFrom(rebuilt.Size()) {
				if err := take(r); err != nil {
					return err
				}
			}
			differences = list(live, rebuilt)
			return ctx.Err()
		})
	})
	if err != nil {
		return nil, fmt.Errorf("rebuilding the state: %w", err)
	}
	return differences, nil
}

func list(live, rebuilt *store.Tx) (differences []string) {
	more := 0
	for text := range live.Differences(rebuilt, time.Now()) {
		if len(differences) < maxDifferences {
			differences = append(differences, text)
		} else {
			more++
		}
	}
	if more > 0 {
		differences = append(differences, fmt.Sprintf("and %d more rows", more))
	}
	return differences
}

// CheckBodies returns a record's leaf, if the bodies that it has are those that the leaf names.
func CheckBodies(r ledger.Record) (ledger.Leaf, error) {
	leaf, err := ledger.ParseLeaf(r.Leaf)
	switch {
	case err != nil:
		return leaf, fmt.Errorf("record %d: %w", r.Index, err)
	case r.Body.JSON != nil && r.Body.Hash() != leaf.Body, r.Redacted.JSON != nil && r.Redacted.Hash() != leaf.Redacted:
		return leaf, fmt.Errorf("the body of record %d does not match its leaf, so the store is damaged or was changed", r.Index)
	}
	return leaf, nil
}

// Repair puts the state that the records yield in the place of the one that st has, as
// one transaction. It changes no record, and nothing at all unless the records hold.
func Repair(ctx context.Context, st *store.Store, progress func(done, total int64)) error {
	return Write(ctx, st, func(tx *store.Tx) error {
		size := tx.Size()
		tx.Reapply(func(r ledger.Record) error {
			if progress != nil {
				progress(r.Index+1, size)
			}
			if _, err := CheckBodies(r); err != nil {
				return err
			}
			return ctx.Err()
		})
		return nil
	})
}

// Write runs fn as one transaction on a store that this process does not serve, at the
// time of its last record. An error from fn undoes all of it.
func Write(ctx context.Context, st *store.Store, fn func(*store.Tx) error) error {
	writer := st.NewWriter(store.WriterOptions{Now: func() time.Time { return time.Time{} }})
	defer writer.Close()
	return writer.Write(ctx, func(tx *store.Tx) error {
		tx.Linger()
		tx.Abort(fn(tx))
		return nil
	})
}
