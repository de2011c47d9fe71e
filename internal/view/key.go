package view

import (
	"encoding/json"
	"time"
)

// Key is a pair of public keys that the ledger has had.
type Key struct {
	Key         string          `json:"key" doc:"The C2SP verifier key of checkpoints and receipts."`
	Permit      json.RawMessage `json:"permit" doc:"The JWK of permits."`
	LedgerIndex int64           `json:"ledger_index" doc:"The record from which it is in force."`
	Since       time.Time       `json:"since"`
}
