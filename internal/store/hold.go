package store

import (
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/record"
)

var legalHolds = newTable[Hold](13, "holds", nil, nil)

// Hold is a legal hold in force. Nothing that it covers is erased.
type Hold struct {
	ID    string `json:"id"`
	Index int64  `json:"index"`
	record.Hold
}

// Holds returns the legal holds in force, newest first.
func (tx *Tx) Holds() []*Hold { return slices.Collect(legalHolds.newest(tx, "")) }

// Hold returns a legal hold in force by its id, or nil.
func (tx *Tx) Hold(id string) *Hold { return legalHolds.get(tx, id) }

func (tx *Tx) applyHold(r record.Record) {
	legalHolds.put(tx, r.ID, &Hold{ID: r.ID, Index: r.Index, Hold: *record.As[record.Hold](r.Terms)}, time.Time{})
}
