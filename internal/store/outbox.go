package store

import (
	"time"
)

// Notice is something that a receiver has yet to be told. The outbox is delivery
// state, which no record yields and no decision reads. It holds ids, never text.
type Notice struct {
	Receiver string
	// Event, Subject and Detail name it. A later notice of the same name replaces it.
	Event, Subject, Detail string
	Index                  int64 // of the record that caused it
	At                     time.Time
}

// Mark is a value that delivery must remember, such as its place in the ledger.
type Mark struct {
	Key, Value string
	Expires    time.Time // zero is never
}

// OutboxChange is one atomic change to the outbox. Making it twice does no harm.
type OutboxChange struct {
	// Reset first forgets every notice and mark.
	Reset bool
	Add   []Notice
	// Failed notices fall behind the rest, so that one cannot block its receiver.
	Done, Failed []Notice
	Marks        []Mark
}

// ChangeOutbox makes a change with the transaction's commit.
func (tx *Tx) ChangeOutbox(c OutboxChange) {
	const same = " WHERE receiver = $1 AND event = $2 AND subject = $3 AND detail = $4 AND idx = $5"
	tx.tidied = true // There is something to commit, though no record.
	if c.Reset {
		tx.exec("DELETE FROM notices")
		tx.exec("DELETE FROM notice_marks")
	}
	for _, n := range c.Add {
		tx.exec("INSERT INTO notices (receiver, event, subject, detail, idx, at, failures) VALUES ($1, $2, $3, $4, $5, $6, 0)"+
			" ON CONFLICT (receiver, event, subject, detail) DO UPDATE SET idx = excluded.idx, at = excluded.at",
			n.Receiver, n.Event, n.Subject, n.Detail, n.Index, n.At.UnixMicro())
	}
	for _, n := range c.Done {
		tx.exec("DELETE FROM notices"+same, n.Receiver, n.Event, n.Subject, n.Detail, n.Index)
	}
	for _, n := range c.Failed {
		tx.exec("UPDATE notices SET failures = failures + 1"+same, n.Receiver, n.Event, n.Subject, n.Detail, n.Index)
	}
	for _, m := range c.Marks {
		tx.exec("INSERT INTO notice_marks (key, value, expires) VALUES ($1, $2, $3)"+
			" ON CONFLICT (key) DO UPDATE SET value = excluded.value, expires = excluded.expires", m.Key, m.Value, micros(m.Expires))
	}
	tx.exec("DELETE FROM notice_marks WHERE key IN (SELECT key FROM notice_marks WHERE expires IS NOT NULL AND expires <= $1 LIMIT $2)",
		tx.now.UnixMicro(), pageSize)
}

// Mark returns a mark's value, or "".
func (tx *Tx) Mark(key string) (value string) {
	tx.get("SELECT value FROM notice_marks WHERE key = $1 AND (expires IS NULL OR expires > $2)", []any{key, tx.now.UnixMicro()}, &value)
	return value
}

// Receivers returns those for whom notices wait.
func (tx *Tx) Receivers() []string {
	var all []string
	var receiver string
	tx.each("SELECT DISTINCT receiver FROM notices", nil, []any{&receiver}, func() { all = append(all, receiver) })
	return all
}

// Notices returns up to limit of a receiver's notices in ledger order, but for
// those of one event, which come first, and those that keep failing, which come last.
func (tx *Tx) Notices(receiver, first string, limit int) []Notice {
	var all []Notice
	var at int64
	n := Notice{Receiver: receiver}
	tx.each("SELECT event, subject, detail, idx, at FROM notices WHERE receiver = $1 ORDER BY failures / 3, event <> $2, idx LIMIT $3",
		[]any{receiver, first, limit}, []any{&n.Event, &n.Subject, &n.Detail, &n.Index, &at}, func() {
			n.At = time.UnixMicro(at).UTC()
			all = append(all, n)
		})
	return all
}
