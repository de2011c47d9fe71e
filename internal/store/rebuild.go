package store

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
)

// derived lists the tables that the records yield, but for head and nodes.
var derived = []string{
	"decisions", "tokens", "runs", "delegations", "mandates", "halts", "tools", "aliases",
	"holders", "requests", "totals", "charges", "history", "holds", "usage", "sites", "site_records",
}

// Abort fails the transaction, so that nothing of it is committed.
func (tx *Tx) Abort(err error) {
	if tx.err == nil {
		tx.err = err
	}
}

// Linger lifts PostgreSQL's limit on how long this transaction may hold the ledger's
// lock in silence. It is for a store that nobody serves.
func (tx *Tx) Linger() {
	if tx.store.Shared() {
		tx.get("SELECT set_config('idle_in_transaction_session_timeout', '0', true)", nil, new(string))
	}
}

// At runs fn at a later time. The ledger's own time moves on only if fn appends.
func (tx *Tx) At(now time.Time, fn func()) {
	before, size := tx.now, tx.Size()
	tx.Advance(now)
	if fn(); tx.Size() == size {
		tx.now = before
	}
}

// StoredFrom yields the stored records from an index to the head, as this transaction sees them.
func (tx *Tx) StoredFrom(from int64) iter.Seq[ledger.Record] {
	size := tx.Size()
	return func(yield func(ledger.Record) bool) {
		for next := from; next < size && tx.err == nil; {
			for _, r := range tx.RecordPage(next, min(size, next+pageSize)) {
				if next++; !yield(r) {
					return
				}
			}
		}
	}
}

// Reapply drops all state, and applies every record again. It shows each to check
// first, and fails unless the records add up to the head that the store had.
func (tx *Tx) Reapply(check func(ledger.Record) error) {
	records, root := tx.StoredFrom(0), tx.Root()
	for _, name := range append([]string{"nodes"}, derived...) {
		tx.exec("DELETE FROM " + name)
	}
	clear(tx.caches[:])
	tx.recent = nil
	tx.tree, tx.began, tx.policy, tx.epoch, tx.now = ledger.Tree{}, 0, 0, 0, time.Time{}
	tx.snapshot = tx.loadSnapshot(nil)
	for stored := range records {
		r, err := record.Decode(stored)
		if tx.Abort(errors.Join(check(stored), err)); tx.err != nil {
			return
		}
		tx.Advance(r.Time)
		tx.grow(stored.Leaf)
		tx.apply(r)
	}
	if tx.Root() != root {
		tx.Abort(errors.New("the records do not add up to the ledger's head, so one of them was changed"))
	}
}

// Row is one row of a table, as it is stored. Expires is in microseconds, and 0 is never.
type Row struct {
	Key     string
	State   []byte
	Expires int64
	columns string // those that queries filter on
}

func (tx *Tx) rows(table string) iter.Seq[Row] {
	columns := "''"
	if table == decisions.name {
		for _, name := range decisionColumns {
			columns += " || ' ' || coalesce(CAST(" + name + " AS TEXT), '-')"
		}
	}
	query := "SELECT key, state, coalesce(expires, 0), " + columns + " FROM " + table + " WHERE key %s $1 ORDER BY key LIMIT $2"
	return func(yield func(Row) bool) {
		tx.flush()
		var r Row
		for after := ">="; ; after = ">" {
			var page []Row
			tx.each(fmt.Sprintf(query, after), []any{r.Key, pageSize}, []any{&r.Key, &r.State, &r.Expires, &r.columns}, func() { page = append(page, r) })
			for _, r := range page {
				if !yield(r) {
					return
				}
			}
			if len(page) < pageSize {
				return
			}
		}
	}
}

// VaultRows yields the sealed secrets, which no record does.
func (tx *Tx) VaultRows() iter.Seq[Row] { return tx.rows("vault") }

// RestoreVault puts these rows in the place of all that the vault holds.
func (tx *Tx) RestoreVault(rows []Row) {
	tx.exec("DELETE FROM vault")
	tx.recent = nil
	for _, r := range rows {
		var expires any
		if r.Expires != 0 {
			expires = r.Expires
		}
		tx.exec("INSERT INTO vault (key, state, expires) VALUES ($1, $2, $3)", r.Key, r.State, expires)
	}
}

// Differences yields each way in which this state is not that of rebuilt, which has
// had the same records. A row that has expired by now may have been tidied away.
func (tx *Tx) Differences(rebuilt *Tx, now time.Time) iter.Seq[string] {
	return func(yield func(string) bool) {
		head := tx.Root() == rebuilt.Root() && tx.policy == rebuilt.policy && tx.epoch == rebuilt.epoch && tx.now.Equal(rebuilt.now)
		if !head && !yield("head: its root, policy, epoch or time is not what the records give") {
			return
		}
		for level := ledger.TileHeight; tx.Size()>>level > 0; level += ledger.TileHeight {
			for n := range tx.Size() >> level {
				var got, want []byte
				const query = "SELECT hash FROM nodes WHERE level = $1 AND n = $2"
				tx.get(query, []any{level, n}, &got)
				rebuilt.get(query, []any{level, n}, &want)
				if !bytes.Equal(got, want) && !yield(fmt.Sprintf("nodes, level %d, number %d: its hash is not what the records give", level, n)) {
					return
				}
			}
		}
		for _, table := range derived {
			for got, want := range pair(tx.rows(table), rebuilt.rows(table)) {
				key, fault := compareRows(got, want, rebuilt.now.UnixMicro(), max(now.UnixMicro(), rebuilt.now.UnixMicro()))
				if fault != "" && !yield(fmt.Sprintf("%s, key %q: %s", table, strings.ReplaceAll(key, separator, " "), fault)) {
					return
				}
			}
		}
	}
}

// pair yields the rows of two ordered tables that share a key, with nil for one that is missing.
func pair(left, right iter.Seq[Row]) iter.Seq2[*Row, *Row] {
	return func(yield func(*Row, *Row) bool) {
		next, stop := iter.Pull(right)
		defer stop()
		r, more := next()
		for l := range left {
			for ; more && r.Key < l.Key; r, more = next() {
				if !yield(nil, &r) {
					return
				}
			}
			if !more || r.Key != l.Key {
				if !yield(&l, nil) {
					return
				}
				continue
			}
			if !yield(&l, &r) {
				return
			}
			r, more = next()
		}
		for more && yield(nil, &r) {
			r, more = next()
		}
	}
}

func compareRows(got, want *Row, lastRecord, now int64) (key, fault string) {
	gone := func(r *Row, at int64) bool { return r == nil || r.Expires != 0 && r.Expires <= at }
	const shown = 80
	switch {
	case gone(got, lastRecord) && gone(want, lastRecord), got == nil && gone(want, now):
		return "", ""
	case got == nil:
		return want.Key, "the row is missing"
	case want == nil:
		return got.Key, "no record gives this row"
	case !bytes.Equal(got.State, want.State):
		same := 0
		for same < min(len(got.State), len(want.State)) && got.State[same] == want.State[same] {
			same++
		}
		from := bytes.LastIndexByte(got.State[:same], ',') + 1
		return got.Key, fmt.Sprintf("it holds %s where the records give %s",
			call.Shorten(string(got.State[from:]), shown), call.Shorten(string(want.State[from:]), shown))
	case got.Expires != want.Expires:
		return got.Key, "it expires at another time than the records give"
	case got.columns != want.columns:
		return got.Key, fmt.Sprintf("its columns are %q where the records give %q", got.columns, want.columns)
	}
	return "", ""
}
