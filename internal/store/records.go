package store

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
)

const (
	recordColumns = "idx, leaf, salt, body, redacted_salt, redacted"
	// pageBytes bounds the memory of one page of records.
	pageBytes = 4 << 20
)

// Append gives a record its index and time, adds it to the ledger and applies it.
func (tx *Tx) Append(r record.Record) {
	r.Format, r.Index, r.Time = ledger.Format, tx.Size(), tx.now
	if r.Kind != ledger.KindDecision && r.Kind != ledger.KindRequest && record.DecisionID.Names(r.ID) {
		if d := tx.Decision(r.ID); d != nil {
			if r.Prior = d.Index; len(d.Later) > 0 {
				r.Prior = d.Later[len(d.Later)-1]
			}
		}
	}
	stored, err := r.Encode()
	if err == nil && len(stored.Leaf) > ledger.MaxLeaf {
		err = fmt.Errorf("the leaf of a %s record has %d bytes, and a tile's entry holds at most %d", r.Kind, len(stored.Leaf), ledger.MaxLeaf)
	}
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
	tx.grow(stored.Leaf)
	tx.written += len(stored.Leaf) + len(stored.Body.JSON) + len(stored.Redacted.JSON)
	tx.apply(r)
}

// grow adds a leaf to the tree.
func (tx *Tx) grow(leaf []byte) {
	tx.tree.Append(ledger.LeafHash(leaf), func(level int, n int64, hash ledger.Hash) {
		// The levels between are derived, which costs a commit one row in 256 records.
		if level > 0 && level%ledger.TileHeight == 0 {
			tx.exec("INSERT INTO nodes (level, n, hash) VALUES ($1, $2, $3)", level, n, hash[:])
		}
	})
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
	stored := tx.Stored(index)
	if tx.err != nil {
		return record.Record{}
	}
	r, err := record.Decode(stored)
	tx.fail(err)
	return r
}

// Stored is Record, as the bytes that were hashed.
func (tx *Tx) Stored(index int64) (stored ledger.Record) {
	if !tx.get("SELECT "+recordColumns+" FROM records WHERE idx = $1", []any{index}, recordFields(&stored)...) {
		tx.fail(fmt.Errorf("record %d is missing", index))
	}
	return stored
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
				page = tx.RecordPage(next, min(to, next+pageSize))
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

// RecordPage returns the stored records from an index on: at least one, and up to
// to unless their bodies are large.
func (tx *Tx) RecordPage(from, to int64) []ledger.Record {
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

// PolicyIndex returns the index of a record that published the policy with this digest.
func (tx *Tx) PolicyIndex(digest string) int64 {
	index, ok := tx.pointed(join("policy", digest))
	if !ok {
		tx.fail(fmt.Errorf("no record publishes the policy %s", digest))
	}
	return index
}
