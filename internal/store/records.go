package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
)

const (
	// tileHeight is the number of levels between stored Merkle nodes. The levels
	// between are derived, which costs a commit one row in 256 records.
	tileHeight    = 8
	recordColumns = "idx, leaf, salt, body, redacted_salt, redacted"
	// pageBytes bounds the memory of one page of records.
	pageBytes = 4 << 20
)

// Append gives a record its index and time, adds it to the ledger and applies it.
func (tx *Tx) Append(r record.Record) {
	r.Format, r.Index, r.Time = ledger.Format, tx.Size(), tx.now
	stored, err := r.Encode()
	tx.fail(err)
	tx.add(stored, r)
}

// Restore adds a record of another store as it is, and applies it. Restoring a
// whole ledger to an empty store rebuilds its state.
func (tx *Tx) Restore(stored ledger.Record) {
	r, err := record.Decode(stored)
	if err == nil && r.Index != tx.Size() {
		err = fmt.Errorf("record %d cannot follow record %d", r.Index, tx.Size()-1)
	}
	tx.fail(err)
	tx.now = r.Time
	tx.add(stored, r)
}

func (tx *Tx) add(stored ledger.Record, r record.Record) {
	if tx.err != nil {
		return
	}
	tx.exec("INSERT INTO records ("+recordColumns+") VALUES ($1, $2, $3, $4, $5, $6)", stored.Index, stored.Leaf,
		orNoBytes(stored.Body.Salt), orNoBytes(stored.Body.JSON), orNoBytes(stored.Redacted.Salt), orNoBytes(stored.Redacted.JSON))
	tx.tree.Append(ledger.LeafHash(stored.Leaf), func(level int, n int64, hash ledger.Hash) {
		if level > 0 && level%tileHeight == 0 {
			tx.exec("INSERT INTO nodes (level, n, hash) VALUES ($1, $2, $3)", level, n, hash[:])
		}
	})
	tx.written += len(stored.Leaf) + len(stored.Body.JSON) + len(stored.Redacted.JSON)
	tx.apply(r)
}

func orNoBytes(b []byte) any {
	if b == nil {
		return nil
	}
	return b
}

func recordFields(r *ledger.Record) []any {
	return []any{&r.Index, &r.Leaf, &r.Body.Salt, &r.Body.JSON, &r.Redacted.Salt, &r.Redacted.JSON}
}

// Record returns the record at an index, which must be below Size.
func (tx *Tx) Record(index int64) record.Record {
	var stored ledger.Record
	if !tx.get("SELECT "+recordColumns+" FROM records WHERE idx = $1", []any{index}, recordFields(&stored)...) {
		tx.fail(fmt.Errorf("record %d is missing", index))
		return record.Record{}
	}
	r, err := record.Decode(stored)
	tx.fail(err)
	return r
}

// Body returns the body of the record at an index, as the type of its kind.
func Body[T any](tx *Tx, index int64) *T { return record.As[T](tx.Record(index).Body) }

// Records yields the stored records with from <= index < to. Each page is its own
// transaction, so a slow reader holds nothing up.
func (s *Store) Records(ctx context.Context, from, to int64) iter.Seq2[ledger.Record, error] {
	return func(yield func(ledger.Record, error) bool) {
		for next := from; next < to; {
			var page []ledger.Record
			err := s.View(ctx, time.Time{}, func(tx *Tx) error {
				page = tx.recordPage(next, min(to, next+pageSize))
				return nil
			})
			if err != nil {
				yield(ledger.Record{}, err)
				return
			}
			for _, r := range page {
				if !yield(r, nil) {
					return
				}
			}
			next += int64(len(page))
		}
	}
}

func (tx *Tx) recordPage(from, to int64) []ledger.Record {
	var index, size, bytes int64
	end := from + 1
	tx.each("SELECT idx, coalesce(length(body), 0) FROM records WHERE idx >= $1 AND idx < $2 ORDER BY idx", []any{from, to}, []any{&index, &size}, func() {
		if bytes += size; bytes <= pageBytes {
			end = index + 1
		}
	})
	var page []ledger.Record
	var r ledger.Record
	tx.each("SELECT "+recordColumns+" FROM records WHERE idx >= $1 AND idx < $2 ORDER BY idx", []any{from, end}, recordFields(&r), func() {
		if r.Index == from+int64(len(page)) {
			page = append(page, r)
		}
	})
	if len(page) == 0 {
		tx.fail(fmt.Errorf("record %d is missing", from))
	}
	return page
}

// Extends reports whether the ledger begins with the tree of that size and root.
func (tx *Tx) Extends(size int64, root ledger.Hash) bool {
	switch {
	case size == 0:
		return true
	case size >= tx.Size():
		return size == tx.Size() && root == tx.Root()
	}
	got, err := ledger.RootOf(size, tx.node)
	tx.fail(err)
	return got == root
}

// node derives a complete subtree's hash from the stored level at or below it.
func (tx *Tx) node(level int, n int64) (ledger.Hash, error) {
	stored, width := level-level%tileHeight, int64(1)<<(level%tileHeight)
	var tree ledger.Tree
	var data []byte
	if stored == 0 {
		tx.each("SELECT leaf FROM records WHERE idx >= $1 AND idx < $2 ORDER BY idx", []any{n * width, (n + 1) * width}, []any{&data}, func() {
			tree.Append(ledger.LeafHash(data), nil)
		})
	} else {
		tx.each("SELECT hash FROM nodes WHERE level = $1 AND n >= $2 AND n < $3 ORDER BY n", []any{stored, n * width, (n + 1) * width}, []any{&data}, func() {
			var hash ledger.Hash
			copy(hash[:], data)
			tree.Append(hash, nil)
		})
	}
	if tree.Size() != width {
		return ledger.Hash{}, errors.Join(tx.err, fmt.Errorf("records are missing after record %d", n<<level))
	}
	return tree.Root(), nil
}
