package lifecycle

import (
	"cmp"
	"context"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/store"
)

// head returns the ledger's size, root and keys. It goes through the writer, which first
// halts a store that has gone back in time, so no checkpoint hides that.
func (rt *Runtime) head(ctx context.Context) (head ledger.Checkpoint, had []store.Key, err error) {
	err = rt.system(ctx, func(t *txn) error {
		head, had = ledger.Checkpoint{Size: t.Size(), Root: t.Root()}, t.Keys()
		return nil
	})
	return head, had, err
}

// Checkpoint returns a signed checkpoint of all that is durable.
func (rt *Runtime) Checkpoint(ctx context.Context) ([]byte, error) {
	head, had, err := rt.head(ctx)
	if err != nil {
		return nil, err
	}
	pair, err := rt.signers(had)
	if err != nil {
		return nil, err
	}
	return pair.Ledger.Sign(head.Size, head.Root)
}

// Published returns the checkpoint to show the world: the latest that witnesses have
// cosigned, or while none keeps up, a plain one of all that is durable.
func (rt *Runtime) Published(ctx context.Context) ([]byte, error) {
	plain, err := rt.Checkpoint(ctx)
	if err != nil {
		return nil, err
	}
	all, _ := rt.keys.Witnesses() // A damaged file is soon written again, and must not hide the checkpoint.
	var best keys.Witnessed
	for _, w := range all {
		c, err := ledger.ReadCheckpoint([]byte(w.Checkpoint))
		if err != nil || w.Problem != "" {
			continue
		}
		var same bool
		if best.Checkpoint, same = ledger.JoinSignatures(best.Checkpoint, w.Checkpoint); !same && c.Size > best.Size {
			best = w
		}
	}
	c, err := ledger.OpenCheckpoint([]byte(best.Checkpoint), rt.keys.Current().Ledger.VerifierKey())
	if err != nil {
		return plain, nil
	}
	err = rt.store.View(ctx, time.Time{}, func(tx *store.Tx) error {
		if tx.Extends(c.Size, c.Root) {
			plain = []byte(best.Checkpoint)
		}
		return nil
	})
	return plain, err
}

// witnessed returns the cosigned checkpoints that the ledger extends, each once.
func witnessed(tx *store.Tx, k *keys.Keys) (notes []string, sizes []int64) {
	all, _ := k.Witnesses() // Without them a file still verifies, and --witness says what it lacks.
next:
	for _, w := range append(all, peerWitnesses(tx, k)...) {
		c, err := ledger.ReadCheckpoint([]byte(w.Checkpoint))
		if err != nil || !tx.Extends(c.Size, c.Root) {
			continue
		}
		for i := range notes {
			var same bool
			if notes[i], same = ledger.JoinSignatures(notes[i], w.Checkpoint); same {
				continue next
			}
		}
		notes, sizes = append(notes, w.Checkpoint), append(sizes, c.Size)
	}
	return notes, sizes
}

// Consistency proves that the ledger's first size records begin with its first old.
func (rt *Runtime) Consistency(ctx context.Context, old, size int64) (proof []ledger.Hash, err error) {
	err = rt.store.View(ctx, time.Time{}, func(tx *store.Tx) (err error) {
		proof, err = tx.Nodes().Consistency(old, size)
		return err
	})
	return proof, err
}

// Witnesses says where each witness stands with this replica.
func (rt *Runtime) Witnesses(who call.Caller) ([]keys.Witnessed, error) {
	if err := allow(who, "read the witnesses", call.RoleAdmin, call.RoleAuditor); err != nil {
		return nil, err
	}
	all, err := rt.keys.Witnesses()
	unread := rt.read(rt.life, who, func(t *txn) error { all = append(all, peerWitnesses(t.Tx, t.keys)...); return nil })
	return all, cmp.Or(err, unread)
}

// saveCheckpoint keeps the head outside the store, where a restore does not reach it.
// It also brings the keys folder up to date with a rotation.
func (rt *Runtime) saveCheckpoint(ctx context.Context) error {
	rt.saving.Lock()
	defer rt.saving.Unlock()
	head, had, err := rt.head(ctx)
	if err != nil || head.Root == rt.saved {
		return err
	}
	pair, err := inForce(rt.keys, had)
	if err == nil {
		err = rt.keys.Adopt(pair.Ledger.VerifierKey())
	}
	if err != nil {
		return err
	}
	note, err := pair.Ledger.Sign(head.Size, head.Root)
	if err == nil {
		err = rt.keys.SaveCheckpoint(note)
	}
	if err == nil {
		rt.saved = head.Root
	}
	return err
}
