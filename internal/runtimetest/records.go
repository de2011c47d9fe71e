package runtimetest

import (
	"bytes"
	"encoding/json"

	"github.com/runtime-os/runtimeos/internal/ledger"
)

// Record is a record as an export has it.
type Record struct {
	Leaf ledger.Leaf     `json:"leaf"`
	Body json.RawMessage `json:"body"`
}

// Records returns the ledger's records of one kind, oldest first.
func (in *Instance) Records(kind ledger.Kind) []Record {
	in.t.Helper()
	var records []Record
	for line := range bytes.Lines(in.Export()) {
		var record Record
		in.must(json.Unmarshal(line, &record))
		if record.Leaf.Kind == kind {
			records = append(records, record)
		}
	}
	return records
}
