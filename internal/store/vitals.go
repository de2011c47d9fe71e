package store

import (
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/runtime-os/runtimeos/internal/record"
)

// Backlog is what waits for people.
type Backlog struct {
	Asks      int64
	OldestAsk time.Time // zero if none waits
	Unknown   int64     // decisions with an outcome that nobody has settled
}

// Backlog counts from two indexes, so its cost does not grow with history.
func (tx *Tx) Backlog() (b Backlog) {
	decisions.cache(tx).flush(tx)
	var oldest string
	tx.get("SELECT count(*), coalesce(min(key), '') FROM decisions INDEXED BY decisions_pending WHERE status = 'pending'", nil, &b.Asks, &oldest)
	tx.get("SELECT count(*) FROM decisions INDEXED BY decisions_unsure WHERE outcome = 'unknown'", nil, &b.Unknown)
	if oldest != "" {
		id, err := ulid.ParseStrict(oldest[len(record.DecisionID):])
		tx.fail(err)
		b.OldestAsk = id.Timestamp()
	}
	return b
}

// Touch makes the transaction write to storage and commit, and leaves no row changed.
func (tx *Tx) Touch() {
	tx.exec("INSERT INTO vault (key, state) VALUES ($1, $2)", "touch", []byte("{}"))
	tx.exec("DELETE FROM vault WHERE key = $1", "touch")
	tx.tidied = true
}
