package store

import (
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
)

const (
	lastErasureKey  = "last erasure"
	namedErasureKey = "named erasure"
	// erasureSize keeps an erasure's leaf well inside the 64 KiB of a tile's entry.
	erasureSize = 2000
	hasBody     = "(body IS NOT NULL OR redacted IS NOT NULL)"
)

// Erase records the erasure of the bodies at these indexes, which removes them.
// Their bytes may linger in the database's files until Purge.
func (tx *Tx) Erase(indexes []int64, by string, note record.Note) { tx.erase(indexes, by, note, false) }

// EraseNamed is Erase for what an admin has named.
func (tx *Tx) EraseNamed(indexes []int64, by string, note record.Note) {
	tx.erase(indexes, by, note, true)
}

// NamedErasures returns the indexes of the named erasures after an index, oldest first.
func (tx *Tx) NamedErasures(after int64) (indexes []int64) {
	_, to := under(namedErasureKey)
	for _, text := range aliases.between(tx, join(namedErasureKey, ordered(after)), to) {
		indexes = append(indexes, tx.parseIndex(*text))
	}
	return indexes
}

func (tx *Tx) erase(indexes []int64, by string, note record.Note, named bool) {
	for chunk := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(indexes))), erasureSize) {
		terms := &ledger.Erasure{Named: named}
		for _, index := range chunk {
			if n := len(terms.Records); n > 0 && terms.Records[n-1][1] == index-1 {
				terms.Records[n-1][1] = index
			} else {
				terms.Records = append(terms.Records, [2]int64{index, index})
			}
		}
		tx.Append(record.Record{Leaf: ledger.Leaf{Kind: ledger.KindErasure, By: by}, Terms: terms, Body: &record.ErasureBody{Note: note}})
	}
}

// BodySize returns the bytes of body that a record has left, without reading them.
func (tx *Tx) BodySize(index int64) (size int64) {
	tx.get("SELECT coalesce(length(body), 0) + coalesce(length(redacted), 0) FROM records WHERE idx = $1", []any{index}, &size)
	return size
}

// LeafHash returns the Merkle hash of the record at an index, which must be below Size.
func (tx *Tx) LeafHash(index int64) ledger.Hash {
	hash, err := tx.node(0, index)
	tx.fail(err)
	return hash
}

// LastErasure returns the index of the latest erasure, or 0 if there is none.
func (tx *Tx) LastErasure() int64 {
	index, _ := tx.pointed(lastErasureKey)
	return index
}

// applyErasure removes bodies. It reads only leaves, so the state comes out the
// same in a rebuild, which never had those bodies.
func (tx *Tx) applyErasure(r record.Record) {
	tx.pointAt(lastErasureKey, r.Index)
	if record.As[ledger.Erasure](r.Terms).Named {
		tx.pointAt(join(namedErasureKey, ordered(r.Index)), r.Index)
	}
	var doubted []string
	for _, span := range record.As[ledger.Erasure](r.Terms).Records {
		tx.exec("UPDATE records SET salt = NULL, body = NULL, redacted_salt = NULL, redacted = NULL WHERE idx >= $1 AND idx <= $2 AND "+hasBody,
			span[0], span[1])
		for _, leaf := range tx.LeavesIn(span[0], span[1]+1) {
			if run := tx.loseBody(leaf); run != nil && !slices.Contains(doubted, run.ID) {
				doubted = append(doubted, run.ID)
			}
		}
	}
	// Only bodies say which result made a value trusted, so a run keeps just its task's.
	for _, id := range doubted {
		run := tx.Run(id)
		if tx.distrust(run); !run.Ended {
			tx.Trust(run, Body[record.RunBody](tx, run.Index).Trust)
		}
	}
}

// loseBody ends the authority that stood in an erased body. It returns the run
// whose trusted values may have come from that body, if any.
func (tx *Tx) loseBody(leaf ledger.Leaf) *Run {
	switch leaf.Kind {
	case ledger.KindToken:
		tx.nextEpoch()
		t := tx.Token(leaf.ID)
		t.Erased = true
		tokens.put(tx, t.ID, t, time.Time{})
	case ledger.KindDelegation:
		d := tx.Delegation(leaf.ID)
		d.Erased = true
		delegations.put(tx, d.ID, d, time.Time{})
	case ledger.KindPasskey, ledger.KindDeputy, ledger.KindStanding:
		tx.endMandate(tx.Mandate(leaf.ID))
	case ledger.KindRun:
		run := tx.Run(leaf.ID)
		run.Erased = true
		runs.put(tx, run.ID, run, time.Time{})
		return run
	case ledger.KindMessage:
		return tx.Run(leaf.ID)
	case ledger.KindOutcome:
		if run := tx.Run(tx.Decision(leaf.ID).Run); call.Outcome(leaf.Outcome) == call.Succeeded && !run.Ended && !leaf.Time.Before(run.Woke) {
			return run
		}
	default:
	}
	return nil
}
