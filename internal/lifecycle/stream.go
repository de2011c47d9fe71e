package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
)

// Tile returns a C2SP tile. Anyone may read hashes. Entries are leaves, which hold
// names and amounts, so they are for an admin or an auditor.
func (rt *Runtime) Tile(ctx context.Context, who call.Caller, tile ledger.Tile) (data []byte, err error) {
	if err := allow(who, "read the ledger's entries", call.RoleAdmin, call.RoleAuditor); err != nil && tile.Level == ledger.Entries {
		return nil, err
	}
	err = rt.store.View(ctx, time.Time{}, func(tx *store.Tx) error {
		if !tile.In(tx.Size()) {
			return refuse(CodeNotFound, "The ledger has %d records, which do not fill this tile.", tx.Size())
		}
		data = tx.Tile(tile)
		return nil
	})
	return data, err
}

// Stream writes the next page of records after a cursor, as JSON Lines that each hold
// the cursor to go on from. If there are none yet, it waits for one as long as wait.
func (rt *Runtime) Stream(ctx context.Context, who call.Caller, p Paging, wait time.Duration, w io.Writer) error {
	if err := allow(who, "stream the ledger", call.RoleAdmin, call.RoleAuditor); err != nil {
		return err
	}
	from, ok := ledger.ParseCursor(p.Cursor)
	if !ok {
		return refuse(CodeInvalid, "cursor must be that of the last line that you have, or the index of the first record that you want.")
	}
	waiting, cancel := rt.patience(ctx, wait)
	defer cancel()
	for {
		var tree *ledger.Tree
		var page []ledger.Record
		committed := rt.Committed()
		err := rt.read(ctx, who, func(t *txn) (err error) {
			// The token may have been revoked during the wait.
			if err := cmp.Or(t.checkToken(), t.checkCursor(from)); err != nil || from.Size == t.Size() {
				return err
			}
			page = t.RecordPage(from.Size, min(t.Size(), from.Size+int64(p.size())))
			tree, err = ledger.TreeOf(from.Size, t.Nodes())
			return err
		})
		switch {
		case err != nil:
			return err
		case len(page) > 0:
			return ledger.Stream(w, tree, page)
		}
		select {
		case <-committed:
		case <-waiting.Done():
			return ctx.Err()
		}
	}
}

// checkCursor refuses a cursor from a history that the store no longer holds.
func (t *txn) checkCursor(c ledger.Cursor) error {
	switch {
	case c.Root == nil && c.Size > t.Size():
		return refuse(CodeInvalid, "The ledger has %d records, so a stream cannot start at record %d.", t.Size(), c.Size)
	case c.Root == nil || t.Extends(c.Size, *c.Root):
		return nil
	}
	advice := "Start again from 0."
	for _, leaf := range slices.Backward(t.LeavesOf(ledger.KindHalt, 0, t.Size())) {
		if record.As[record.Halt](t.Record(leaf.Index).Terms).Lost > 0 {
			advice = fmt.Sprintf("It last went back in time before record %d: go on from there or earlier, or start again from 0.", leaf.Index)
			break
		}
	}
	return refuse(CodeConflict, "The ledger no longer begins with the %d records that this cursor has seen: it was restored from a backup, or is another one. "+
		"Keep what you were sent, which may be the only evidence of it. %s", c.Size, advice)
}
