package view

import "time"

// Erasure is what an erasure removed, or in a dry run would remove.
type Erasure struct {
	DryRun    bool  `json:"dry_run"`
	Decisions int64 `json:"decisions"`
	Records   int64 `json:"records" doc:"The records whose bodies go: those of the decisions, and of tokens, runs and the like."`
	Kept      int64 `json:"kept" doc:"How many of the things selected cannot be erased yet."`
	Mentions  int64 `json:"mentions" doc:"How many other things name the target or the principal, and stay. The field mentioning reaches them."`
	// The lists hold the first of what the counts count.
	Erased    []Erasable `json:"erased_items" doc:"The first 100."`
	Blocked   []Erasable `json:"kept_items" doc:"The first 100."`
	Mentioned []Erasable `json:"mention_items" doc:"The first 100."`
	Lingering string     `json:"lingering,omitempty" doc:"Why the erased bytes may still be in the database's files, and what removes them."`
}

// Erasable is a decision with its records, or one other record.
type Erasable struct {
	ID          string    `json:"id,omitempty"`
	Kind        string    `json:"kind"`
	Action      string    `json:"action,omitempty"`
	LedgerIndex int64     `json:"ledger_index"`
	Time        time.Time `json:"time"`
	Why         string    `json:"why" doc:"Why it goes, or why it stays."`
}

// Hold is a legal hold in force. With no decision, target or principal it covers everything.
type Hold struct {
	ID        string    `json:"id"`
	Decision  string    `json:"decision,omitempty"`
	Target    string    `json:"target,omitempty"`
	Principal string    `json:"principal,omitempty"`
	Reason    string    `json:"reason"`
	By        string    `json:"by"`
	Created   time.Time `json:"created"`
}

// Loss is what a store that has gone back in time no longer knows.
type Loss struct {
	Records int64       `json:"records" doc:"How many records are missing, at the least."`
	Since   time.Time   `json:"since,omitzero" doc:"The time of the last record that the store still has."`
	Limits  []LostLimit `json:"limits" doc:"The limits that count as spent, unless the loss is forgiven."`
}

// LostLimit is a limit whose window reaches into lost records.
type LostLimit struct {
	ID    string    `json:"id"`
	Until time.Time `json:"until,omitzero" doc:"Not set where the window is a run."`
}
