package store

import (
	"time"

	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
)

// lossesKey begins the aliases that name each unforgiven loss, by its halt.
const lossesKey = "loss"

// Loss is the finding that the store has gone back in time. The records that it
// lacks may have spent anything, at any time up to At.
type Loss struct {
	Halt  string
	Index int64
	At    time.Time
}

// Loss returns the latest loss that no admin has forgiven, or nil.
func (tx *Tx) Loss() *Loss {
	id := aliases.get(tx, lossesKey)
	if id == nil {
		return nil
	}
	index, _ := record.HaltID.Index(*id)
	at, err := time.Parse(time.RFC3339Nano, *aliases.get(tx, join(lossesKey, "at")))
	tx.fail(err)
	return &Loss{Halt: *id, Index: index, At: at}
}

// noteLoss takes over from any earlier loss, whose windows end no later.
func (tx *Tx) noteLoss(r record.Record) {
	if record.As[record.Halt](r.Terms).Lost > 0 {
		aliases.put(tx, lossesKey, &r.ID, time.Time{})
		aliases.put(tx, join(lossesKey, "at"), new(r.Time.Format(time.RFC3339Nano)), time.Time{})
	}
}

func (tx *Tx) forgiveLoss(r record.Record) {
	if loss := tx.Loss(); loss != nil && loss.Halt == r.ID && record.As[record.End](r.Terms).Forgive {
		aliases.delete(tx, lossesKey)
		aliases.delete(tx, join(lossesKey, "at"))
	}
}

// LostUntil returns when a limit's window will no longer reach into a loss. It is
// zero if the window does not now, and for a window that is a run.
func (tx *Tx) LostUntil(l *policy.Limit) time.Time {
	loss := tx.Loss()
	if loss == nil || l.Window.Run {
		return time.Time{}
	}
	until := loss.At.Add(l.Window.Rolling)
	if l.Window.Rolling == 0 {
		_, until = l.Window.Bounds(loss.At, tx.Snapshot().Policy.Location)
	}
	if passed(until, tx.now) {
		return time.Time{}
	}
	return until.UTC()
}

// LostTaint reports whether lost records may have tainted a run: it was open before
// them, or it is a standing run that they may have opened, and nobody has ended since.
func (tx *Tx) LostTaint(r *Run) bool {
	loss := tx.Loss()
	if loss == nil || r.ID == "" {
		return false
	}
	if r.Index < loss.Index || !r.Standing {
		return r.Index < loss.Index
	}
	token := tx.Token(r.By)
	ended, _ := tx.pointed(endedKey(r))
	return token != nil && token.Index < loss.Index && ended < loss.Index
}

// endedKey points at the latest end, after a loss, of a standing run with r's token and agent.
func endedKey(r *Run) string { return join("standing ended", r.By, r.Agent) }

// lostSpell reports whether lost records may belong to a run's present spell. Any
// standing run may have been busy until the loss, so its idle hour starts there.
func (tx *Tx) lostSpell(r *Run) bool {
	loss := tx.Loss()
	switch {
	case loss == nil:
		return false
	case r.ID != "" && !r.Standing:
		return r.Index < loss.Index
	case r.ID == "" || r.spellAt(tx.now) != r.Spell:
		return tx.now.Sub(loss.At) < idleHour
	case r.Spell == 0:
		return r.At.Sub(loss.At) < idleHour
	}
	return r.Woke.Sub(loss.At) < idleHour
}
