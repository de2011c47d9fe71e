package store

import (
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
)

// Leaves returns up to limit leaves from an index on, and reads no body.
func (tx *Tx) Leaves(from int64, limit int) []ledger.Leaf {
	return tx.LeavesIn(from, from+int64(limit))
}

// LeavesIn returns the leaves with from <= index < to, and reads no body.
func (tx *Tx) LeavesIn(from, to int64) []ledger.Leaf {
	return tx.leaves("SELECT leaf FROM records WHERE idx >= $1 AND idx < $2 ORDER BY idx", from, to)
}

// LeavesOf is LeavesIn for one kind of record. It decodes few others.
func (tx *Tx) LeavesOf(kind ledger.Kind, from, to int64) []ledger.Leaf {
	var found []ledger.Leaf
	mark := []byte(`"kind":"` + kind + `"`)
	for _, leaf := range tx.leaves("SELECT leaf FROM records WHERE idx >= $1 AND idx < $2 AND instr(leaf, $3) > 0 ORDER BY idx", from, to, mark) {
		if leaf.Kind == kind {
			found = append(found, leaf)
		}
	}
	return found
}

func (tx *Tx) leaves(query string, args ...any) []ledger.Leaf {
	var leaves []ledger.Leaf
	var data []byte
	tx.each(query, args, []any{&data}, func() {
		leaf, err := ledger.ParseLeaf(data)
		tx.fail(err)
		leaves = append(leaves, leaf)
	})
	return leaves
}

// Reach returns the millisecond of the decision that lies n before an id, or zero
// if there are not so many. With no id it counts back from the latest.
func (tx *Tx) Reach(before string, n int) time.Time {
	if before == "" {
		before = lastKey
	}
	var key string
	if !tx.get("SELECT key FROM decisions WHERE key < $1 ORDER BY key DESC LIMIT 1 OFFSET $2", []any{before, n}, &key) {
		return time.Time{}
	}
	id, err := ulid.ParseStrict(key[len(record.DecisionID):])
	tx.fail(err)
	return id.Timestamp()
}
