package store

import (
	"iter"
	"strconv"
	"time"
)

// A spell's history is deleted in one statement under the ledger's lock, and a standing
// run's spell may last for years. So what it holds is bounded.
const (
	// MaxResults is the most successes of one action that a rule can read. One more is
	// kept, which shows that there are too many.
	MaxResults = 1000
	// shelfSize is how many trusted values fill a shelf. A standing run keeps two shelves.
	shelfSize = 20_000
)

// Success locates an execution that succeeded.
type Success struct {
	Ruling  int64 `json:"ruling,omitempty"`
	Outcome int64 `json:"outcome,omitempty"`
	// Count is set in the row which says that a run did an action: so many are kept of Spell.
	Count int `json:"count,omitempty"`
	Spell int `json:"spell,omitempty"`
}

// Did reports whether an action has succeeded in a run.
func (tx *Tx) Did(r *Run, action string) bool {
	return history.get(tx, join(r.ID, "did", action)) != nil
}

// SuccessCount returns how many Successes there are, which is at most MaxResults+1.
func (tx *Tx) SuccessCount(r *Run, action string) int {
	if did := history.get(tx, join(r.ID, "did", action)); did != nil && did.Spell == r.spellAt(tx.now) {
		return did.Count
	}
	return 0
}

// Successes yields an action's first successes in a run's present spell, oldest first.
func (tx *Tx) Successes(r *Run, action string) iter.Seq[*Success] {
	from, to := under(tx.spell(r), "success", action)
	return values(history.between(tx, from, to))
}

// noteSuccess writes rows that outlast the run's expiry, since an Ask or a permit may
// too, and its recheck must still see what the run did.
func (tx *Tx) noteSuccess(run *Run, d *Decision, outcome int64) {
	if kept := tx.SuccessCount(run, d.Action); kept <= MaxResults {
		history.put(tx, join(tx.spell(run), "success", d.Action, ordered(outcome)), &Success{Ruling: d.Ruling, Outcome: outcome}, time.Time{})
		history.put(tx, join(run.ID, "did", d.Action), &Success{Count: kept + 1, Spell: run.Spell}, time.Time{})
	}
}

func (tx *Tx) trustShelf(r *Run, n int) string { return join(tx.spell(r), "trust", strconv.Itoa(n)) }

// Trusts reports whether a run holds the keyed hash of a value.
func (tx *Tx) Trusts(r *Run, hash string) bool {
	on := func(shelf int) bool { return history.get(tx, join(tx.trustShelf(r, shelf), hash)) != nil }
	return on(r.Shelf) || r.Shelf > 0 && on(r.Shelf-1)
}

// Trust adds keyed hashes of values to what a run trusts. Records do that for a
// served store; only a rehearsal, whose user speaks between steps, calls it.
func (tx *Tx) Trust(r *Run, hashes []string) {
	if r.Standing && len(hashes) > 0 {
		if r.Shelved >= shelfSize {
			history.clear(tx, tx.trustShelf(r, r.Shelf-1))
			r.Shelf, r.Shelved = r.Shelf+1, 0
		}
		r.Shelved += len(hashes)
		runs.put(tx, r.ID, r, time.Time{})
	}
	shelf := tx.trustShelf(r, r.Shelf)
	for _, hash := range hashes {
		history.put(tx, join(shelf, hash), &Success{}, r.Expires)
	}
}

// distrust drops all that a run trusts, and with it every trace of how much that was.
func (tx *Tx) distrust(r *Run) {
	history.clear(tx, spellKey(r.ID, r.Spell), "trust")
	r.Shelf, r.Shelved = 0, 0
	runs.put(tx, r.ID, r, time.Time{})
}

// Remembers reports whether a run still holds the trust that it held at a time.
func (tx *Tx) Remembers(r *Run, at time.Time) bool {
	return r.Live(tx.now) && (!r.Standing || tx.now.Sub(at) < idleHour)
}
