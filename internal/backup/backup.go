// Package backup writes a store of either engine to one authenticated file, and makes a store
// again from such a file and from whatever holds later records. A backup holds the
// records and the vault. All other state is rebuilt.
package backup

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/rebuild"
	"github.com/runtime-os/runtimeos/internal/store"
)

// Summary describes the ledger in a backup, or in a restored store.
type Summary struct {
	Size int64     `json:"size"`
	Root string    `json:"root"`
	Last time.Time `json:"last_record"`
}

// tally checks records as they pass, and keeps what sums them up.
type tally struct {
	tree ledger.Tree
	last time.Time
	// bodiless holds the records that lack a body which no erasure has listed yet.
	bodiless map[int64]bool
}

func newTally() *tally { return &tally{bodiless: map[int64]bool{}} }

func (t *tally) add(r ledger.Record) error {
	leaf, err := rebuild.CheckBodies(r)
	if err != nil {
		return err
	}
	if leaf.Index != t.tree.Size() {
		return fmt.Errorf("record %d stands where record %d should", leaf.Index, t.tree.Size())
	}
	if leaf.Kind == ledger.KindErasure {
		var terms ledger.Erasure
		if err := json.Unmarshal(leaf.Terms, &terms); err != nil {
			return fmt.Errorf("reading the terms of record %d: %w", r.Index, err)
		}
		for _, span := range terms.Records {
			for index := max(span[0], 0); index <= min(span[1], r.Index); index++ {
				delete(t.bodiless, index)
			}
		}
	}
	if leaf.Body != "" && r.Body.JSON == nil && r.Redacted.JSON == nil {
		t.bodiless[r.Index] = true
	}
	t.tree.Append(ledger.LeafHash(r.Leaf), nil)
	t.last = leaf.Time
	return nil
}

func (t *tally) summary() Summary {
	return Summary{Size: t.tree.Size(), Root: t.tree.Root().String(), Last: t.last}
}

// Write writes a backup of st, which may be served meanwhile. It checks every record
// as it goes, so a store that is damaged gives an error and no backup.
func Write(ctx context.Context, st *store.Store, k *keys.Keys, w io.Writer, progress func(done, total int64)) (Summary, error) {
	file, err := newFileWriter(w, k, time.Now().UTC())
	if err != nil {
		return Summary{}, err
	}
	t := newTally()
	var size int64
	var root ledger.Hash
	var vault []store.Row
	for {
		// An erasure made meanwhile has taken bodies from these records, so it must follow them.
		done := false
		err := st.View(ctx, time.Time{}, func(tx *store.Tx) error {
			if done = size > 0 && tx.LastErasure() < size; !done {
				size, root, vault = tx.Size(), tx.Root(), slices.Collect(tx.VaultRows())
			}
			return lifecycle.CheckKeys(tx, k)
		})
		if err != nil {
			return Summary{}, err
		}
		if done {
			break
		}
		if size == 0 {
			return Summary{}, errors.New("the store has no records yet")
		}
		for r, err := range st.Records(ctx, t.tree.Size(), size) {
			if err == nil {
				err = errors.Join(t.add(r), file.record(r))
			}
			if err != nil {
				return Summary{}, err
			}
			progress(r.Index+1, size)
		}
	}
	if t.tree.Root() != root {
		return Summary{}, errors.New("the records do not add up to the ledger's head, so the store is damaged or was changed")
	}
	if len(t.bodiless) > 0 {
		first := slices.Min(slices.Collect(maps.Keys(t.bodiless)))
		return Summary{}, fmt.Errorf("record %d has lost its body, and no erasure lists it, so the store is damaged or was changed", first)
	}
	for _, row := range vault {
		if err := file.vault(row); err != nil {
			return Summary{}, err
		}
	}
	return t.summary(), file.close()
}

// Check reads a backup through, and restores nothing.
func Check(ctx context.Context, r io.Reader, k *keys.Keys, progress func(done int64)) (Summary, error) {
	t := newTally()
	_, err := readFile(bufio.NewReaderSize(r, 1<<16), k, func(r ledger.Record) error {
		progress(r.Index + 1)
		return errors.Join(t.add(r), ctx.Err())
	})
	return t.summary(), err
}
