package store

import (
	"iter"
	"strings"
	"time"
)

// events holds what is known of events before a decision uses them. No record yields its rows.
var events = newTable[EventRow](18, "events", nil, nil)

// EventKey names a row of the events table. Its Name holds nothing personal.
type EventKey struct{ Kind, Name string }

func (k EventKey) String() string { return join(k.Kind, k.Name) }

// EventRow is a row of the events table. Its kind says which fields it uses.
type EventRow struct {
	At     time.Time `json:"at,omitzero"`
	Count  int64     `json:"count,omitempty"`
	Text   string    `json:"text,omitempty"`
	Sealed []byte    `json:"sealed,omitempty"`
}

// EventRow returns a row, or nil.
func (tx *Tx) EventRow(key EventKey) *EventRow { return events.get(tx, key.String()) }

// PutEventRow sets a row until expires, or for ever if that is zero. Nil deletes it.
func (tx *Tx) PutEventRow(key EventKey, row *EventRow, expires time.Time) {
	tx.tidied = true
	events.put(tx, key.String(), row, expires)
}

// EventRows yields the rows of a key's kind whose names come after its own, in order.
func (tx *Tx) EventRows(after EventKey) iter.Seq2[EventKey, *EventRow] {
	from, to := under(after.Kind)
	return func(yield func(EventKey, *EventRow) bool) {
		for key, row := range events.between(tx, after.String(), to) {
			if !yield(EventKey{after.Kind, strings.TrimPrefix(key, from)}, row) {
				return
			}
		}
	}
}
