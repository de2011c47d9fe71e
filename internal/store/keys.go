package store

import (
	"strconv"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
)

const handoversKey = "handovers"

// Key is a keys record. It is in force from its index until that of the next.
type Key struct {
	Index int64
	At    time.Time
	ledger.PublicKeys
}

// Keys returns every key that the ledger has had, oldest first. The last is in force.
func (tx *Tx) Keys() (keys []Key) {
	if tx.Size() == 0 {
		return nil
	}
	indexes := "0"
	if later := aliases.get(tx, handoversKey); later != nil {
		indexes += *later
	}
	for text := range strings.FieldsSeq(indexes) {
		index := tx.parseIndex(text)
		r := tx.Record(index)
		keys = append(keys, Key{index, r.Time, *record.As[ledger.PublicKeys](r.Terms)})
	}
	return keys
}

func (tx *Tx) applyKeys(r record.Record) {
	if r.Index > 0 {
		later := *record.As[string](aliases.get(tx, handoversKey)) + " " + strconv.FormatInt(r.Index, 10)
		aliases.put(tx, handoversKey, &later, time.Time{})
	}
	tx.snapshot = tx.loadSnapshot(tx.nextEpoch())
}
