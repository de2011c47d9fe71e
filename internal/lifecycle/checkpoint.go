package lifecycle

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
)

// found writes the first record of an empty ledger.
func (t *txn) found() {
	if t.Size() == 0 {
		t.add(record.Record{Leaf: ledger.Leaf{Kind: ledger.KindKeys}, Terms: new(t.keys.Public())})
	}
}

func checkKeys(tx *store.Tx, k *keys.Keys) error {
	if tx.Size() > 0 && record.As[ledger.PublicKeys](tx.Record(0).Terms).Ledger != k.Public().Ledger {
		return errors.New("the keys folder is not the one that this store was created with; put the right folder back, or point keys at it in the config")
	}
	return nil
}

// head returns the ledger's size and root. It goes through the writer, which first
// halts a store that has gone back in time, so no checkpoint hides that.
func (rt *Runtime) head(ctx context.Context) (size int64, root ledger.Hash, err error) {
	err = rt.system(ctx, func(t *txn) error {
		size, root = t.Size(), t.Root()
		return nil
	})
	return size, root, err
}

// Checkpoint returns a signed checkpoint of all that is durable.
func (rt *Runtime) Checkpoint(ctx context.Context) ([]byte, error) {
	size, root, err := rt.head(ctx)
	if err != nil {
		return nil, err
	}
	return rt.keys.Ledger.Sign(size, root)
}

// saveCheckpoint keeps the head outside the store, where a restore does not reach it.
func (rt *Runtime) saveCheckpoint(ctx context.Context) error {
	size, root, err := rt.head(ctx)
	if err != nil || root == rt.saved {
		return err
	}
	note, err := rt.keys.Ledger.Sign(size, root)
	if err == nil {
		err = rt.keys.SaveCheckpoint(note)
	}
	if err == nil {
		rt.saved = root
	}
	return err
}

// Export writes the whole ledger, ending with a signed checkpoint.
func (rt *Runtime) Export(ctx context.Context, who call.Caller, w io.Writer) error {
	if err := allow(who, "export the ledger", call.RoleAdmin, call.RoleAuditor); err != nil {
		return err
	}
	return Export(ctx, rt.store, rt.keys, w)
}

// Export writes the ledger of a store that need not be served.
func Export(ctx context.Context, st *store.Store, k *keys.Keys, w io.Writer) error {
	var size int64
	var checkpoint []byte
	err := st.View(ctx, time.Time{}, func(tx *store.Tx) (err error) {
		if err := checkKeys(tx, k); err != nil {
			return err
		}
		size = tx.Size()
		checkpoint, err = k.Ledger.Sign(size, tx.Root())
		return err
	})
	if err != nil {
		return err
	}
	return ledger.Export(w, k.Public(), st.Records(ctx, 0, size), checkpoint)
}
