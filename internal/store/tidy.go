package store

import "slices"

// expiring lists the tables whose keys callers choose. Random keys make a large
// table slow to write, so these are kept small.
var expiring = []string{aliases.name, holders.name, requests.name, totals.name, charges.name, history.name, vault.name, events.name}

const tidyRows = 2048

// Tidier deletes rows that have expired, a stretch of each table at a time. Reads
// already pass over such rows, so tidying changes no answer.
type Tidier struct{ cursors map[string]string }

// Tidy takes the next stretch of every table. It reports whether it is behind: more
// than a quarter of some stretch had expired, and so it should go on without a pause.
func (t *Tidier) Tidy(tx *Tx) (behind bool) {
	if t.cursors == nil {
		t.cursors = map[string]string{}
	}
	tx.flush()
	var lastRecord int64
	tx.get("SELECT at FROM head", nil, &lastRecord)
	for _, name := range expiring {
		// The clock may be ahead, and be set back. Only a record's time is sure to stay passed.
		by := tx.now.UnixMicro()
		if slices.Contains(derived, name) {
			by = lastRecord
		}
		from, to := t.cursors[name], lastKey
		t.cursors[name] = ""
		if tx.get("SELECT key FROM "+name+" WHERE key >= $1 ORDER BY key LIMIT 1 OFFSET $2", []any{from, tidyRows}, &to) {
			t.cursors[name] = to
		}
		stale := " FROM " + name + " WHERE key >= $1 AND key < $2 AND expires <= $3"
		var found int
		if args := []any{from, to, by}; tx.get("SELECT count(*)"+stale, args, &found) && found > 0 {
			tx.exec("DELETE"+stale, args...)
			tx.tidied, behind = true, behind || found > tidyRows/4
		}
	}
	return behind
}
