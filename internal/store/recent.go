package store

import (
	"time"

	"github.com/runtime-os/runtimeos/internal/ledger"
)

// recentBytes bounds what recent keeps of each table, and rowOverhead is what a row costs beside its bytes.
const (
	recentBytes = 1 << 20
	rowOverhead = 128
)

// recent holds the rows that the writer has lately read or written, so that the next batch
// need not ask SQLite for a token, a run or a decision again. It holds them encoded, since
// callers keep the values that they were given. A nil recent holds nothing.
type recent struct {
	root   ledger.Hash // of the ledger whose state these rows are
	tables [tableCount]struct {
		rows  map[string]storedRow
		bytes int
	}
}

// storedRow is a row as the database has it. Its state is nil where there is no row.
type storedRow struct {
	state   []byte
	expires time.Time
}

func (r *recent) get(slot int, key string) (row storedRow, ok bool) {
	if r != nil {
		row, ok = r.tables[slot].rows[key]
	}
	return row, ok
}

func (r *recent) put(slot int, key string, row storedRow) {
	if r == nil {
		return
	}
	t := &r.tables[slot]
	if old, ok := t.rows[key]; ok {
		t.bytes -= rowOverhead + len(key) + len(old.state)
	}
	if t.bytes += rowOverhead + len(key) + len(row.state); t.bytes > recentBytes {
		r.drop(slot)
		return
	}
	if t.rows == nil {
		t.rows = map[string]storedRow{}
	}
	t.rows[key] = row
}

// drop must follow any statement that changes a table's live rows behind its back.
func (r *recent) drop(slot int) {
	if r != nil {
		clear(r.tables[slot].rows)
		r.tables[slot].bytes = 0
	}
}

// takeRecent hands the rows to a batch, which gives them back only if they are the database's at its end.
// On a shared store, others change rows that no record yields, so nothing is kept.
func (w *Writer) takeRecent(tx *Tx) {
	if tx.recent, w.recent = w.recent, nil; !w.store.Shared() && (tx.recent == nil || tx.recent.root != tx.Root()) {
		tx.recent = &recent{}
	}
}

func (w *Writer) keepRecent(tx *Tx, root ledger.Hash) {
	if w.recent = tx.recent; w.recent != nil {
		w.recent.root = root
	}
}
