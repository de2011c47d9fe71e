package store

import (
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Queue names the decisions that wait for the same people: the Asks at one set of
// gates, or Unsettled. An inbox reads only the queues of its person.
type Queue string

// Unsettled is the queue of the calls whose outcome someone should settle.
const Unsettled Queue = "settle"

// Gates returns the names of the gates at which a queue's Asks wait.
func (q Queue) Gates() []string { return strings.Split(string(q), separator)[1:] }

// queue returns where the decision waits, if anywhere, and until when. Zero is open-ended.
func (d *Decision) queue() (Queue, time.Time) {
	switch {
	case d.Status == view.Pending:
		parts := []string{"ask"}
		for _, g := range d.Terms.Gates {
			parts = append(parts, g.Name)
		}
		return Queue(join(parts...)), time.Time{}
	case len(d.Unsettled(time.Time{})) == 0:
		return "", time.Time{}
	case d.Has(call.Unknown):
		return Unsettled, time.Time{}
	default:
		until, _ := d.holdsOnce()
		return Unsettled, until
	}
}

// Unsettled returns the ids of the executions whose outcome is unknown, and of
// those that failed and still hold a once key.
func (d *Decision) Unsettled(now time.Time) []string {
	var ids []string
	until, holds := d.holdsOnce()
	for _, e := range d.Executions {
		if e.Outcome == call.Unknown || e.Outcome == call.Failed && !e.Released && holds && !passed(until, now) {
			ids = append(ids, e.ID)
		}
	}
	return ids
}

// Queues returns the queues that may have something in them, at one seek for each.
func (tx *Tx) Queues() []Queue {
	decisions.cache(tx).flush(tx)
	var queues []Queue
	const next = "SELECT queue FROM decisions INDEXED BY decisions_queue WHERE queue IS NOT NULL AND queue > $1 ORDER BY queue LIMIT 1"
	for last := ""; tx.get(next, []any{last}, &last); {
		queues = append(queues, Queue(last))
	}
	return queues
}

// Queued returns the ids of up to limit of a queue's decisions, newest first. With
// an id in before, it starts after that one.
func (tx *Tx) Queued(q Queue, before string, limit int) []string {
	if before == "" {
		before = lastKey
	}
	const query = "SELECT key FROM decisions INDEXED BY decisions_queue WHERE queue IS NOT NULL AND queue = $1 AND key < $2" +
		" AND (queued_until IS NULL OR queued_until > $3) ORDER BY key DESC LIMIT $4"
	return tx.decisionIDs(query, string(q), before, tx.now.UnixMicro(), limit)
}
