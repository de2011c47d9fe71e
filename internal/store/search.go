package store

import (
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Filter selects decisions. Target and Voter are keyed hashes.
type Filter struct {
	Status                            view.Status
	Outcome                           call.Outcome
	Agent, Action, Run, Target, Voter string
	Since, Until                      time.Time
	Before                            string // a decision's id
}

// Decisions yields copies of the decisions that match, newest first. Waiting Asks
// and unknown outcomes have indexes; other filters walk back through time.
func (tx *Tx) Decisions(f Filter) iter.Seq[*Decision] {
	from, before := record.DecisionID.Floor(f.Since), lastKey
	if !f.Until.IsZero() {
		before = record.DecisionID.Floor(f.Until.Add(time.Millisecond))
	}
	if f.Before != "" {
		before = min(before, f.Before)
	}
	if run := tx.Run(f.Run); run != nil {
		from = max(from, record.DecisionID.Floor(run.At))
	}
	where, args := f.conditions()
	query := "SELECT key, state FROM decisions" + where + " ORDER BY key DESC LIMIT $3"
	rows := decisions.pages(tx, func(last string, size int) []keyed[Decision] {
		if last == "" {
			last = before
		}
		return decisions.query(tx, query, append([]any{from, last, size}, args...)...)
	})
	return func(yield func(*Decision) bool) {
		for _, d := range rows {
			if !d.At.Before(f.Since) && !passed(f.Until, d.At) && !yield(d) {
				return
			}
		}
	}
}

func (f Filter) conditions() (where string, args []any) {
	where = " WHERE key >= $1 AND key < $2"
	// A partial index serves only a query that spells its condition out.
	switch {
	case f.Status == view.Pending:
		where, f.Status = " INDEXED BY decisions_pending"+where+" AND status = 'pending'", ""
	case f.Outcome == call.Unknown:
		where, f.Outcome = " INDEXED BY decisions_unsure"+where+" AND outcome = 'unknown'", ""
	}
	for _, c := range []struct{ test, value string }{
		{"status = $%d", string(f.Status)}, {"outcome = $%d", string(f.Outcome)}, {"agent = $%d", f.Agent},
		{"action = $%d", f.Action}, {"run = $%d", f.Run}, {"target = $%d", f.Target}, {"instr(voters, $%d) > 0", f.Voter},
	} {
		if c.value != "" {
			args = append(args, c.value)
			where += " AND " + fmt.Sprintf(c.test, 3+len(args))
		}
	}
	return where, args
}

// Due returns the ids of up to limit decisions with a timer that fires by a time.
// A negative limit is none.
func (tx *Tx) Due(by time.Time, limit int) []string {
	if limit < 0 {
		limit = math.MaxInt
	}
	return tx.decisionIDs("SELECT key FROM decisions WHERE due IS NOT NULL AND due <= $1 ORDER BY due, key LIMIT $2", by.UnixMicro(), limit)
}

// Unfinished returns the ids of the decisions that are pending, permitted or running.
func (tx *Tx) Unfinished() []string { return tx.Due(time.UnixMicro(1<<62), -1) }

// Running returns the ids of the decisions with an execution under way.
func (tx *Tx) Running() []string {
	return tx.decisionIDs("SELECT key FROM decisions INDEXED BY decisions_due WHERE due IS NOT NULL AND outcome IS NOT NULL")
}

// decisionIDs runs a "SELECT key" on the decisions, as this transaction has left them.
func (tx *Tx) decisionIDs(query string, args ...any) []string {
	decisions.cache(tx).flush(tx)
	var ids []string
	var id string
	tx.each(query, args, []any{&id}, func() { ids = append(ids, id) })
	return ids
}

// grantedSince yields the decisions whose permit was issued at or after a time.
func (tx *Tx) grantedSince(since time.Time) iter.Seq[*Decision] {
	floor := record.DecisionID.Floor(since)
	return func(yield func(*Decision) bool) {
		// An Ask from before that time may have been approved after it.
		asked := decisions.query(tx, "SELECT key, state FROM decisions INDEXED BY decisions_approved WHERE approved IS NOT NULL AND approved >= $1 AND key < $2 ORDER BY approved, key",
			since.UnixMicro(), floor)
		for _, r := range asked {
			if !yield(r.value) {
				return
			}
		}
		for _, d := range decisions.between(tx, floor, lastKey) {
			if !d.Granted.IsZero() && !d.Granted.Before(since) && !yield(d) {
				return
			}
		}
	}
}
