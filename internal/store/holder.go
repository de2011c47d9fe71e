package store

import (
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	// resultLife is how long a result waits for the gateway caller that missed it.
	resultLife = 24 * time.Hour
	// rejectionLife is how long an equal call is told of a rejection, and asks nobody again.
	rejectionLife = 5 * time.Minute
)

// hold is a key by which later calls find a decision. A zero until is open-ended.
type hold struct {
	key   string
	until time.Time
	// shared is set where several decisions may hold the key at once.
	shared bool
}

func onceKey(hash string) string            { return join("once", hash) }
func callKey(run, home, hash string) string { return join("call", run, home, hash) }
func unknownKey(hash string) string         { return join("unknown", hash) }

// OnceHolder returns the decision that holds a once key, or nil.
func (tx *Tx) OnceHolder(hash string) *Decision { return tx.holder(onceKey(hash)) }

// CallHolder returns the decision that an equal gateway call in a run joins, or nil.
func (tx *Tx) CallHolder(run, home, hash string) *Decision {
	return tx.holder(callKey(run, home, hash))
}

// UnknownHolder returns an equal call, of any run, that the gateway sent and whose
// outcome is unknown, or nil. A restarted agent has a new run, but is the same agent.
func (tx *Tx) UnknownHolder(hash string) *Decision { return tx.holder(unknownKey(hash)) }

func (tx *Tx) holder(key string) *Decision {
	if ids := holders.get(tx, key); ids != nil {
		return tx.Decision((*ids)[len(*ids)-1])
	}
	return nil
}

// holds derives every key that the decision holds from where it stands.
func (d *Decision) holds() []hold {
	var holds []hold
	if until, ok := d.holdsOnce(); ok {
		holds = append(holds, hold{key: onceKey(d.Terms.Once), until: until})
	}
	if until, ok := d.holdsCall(); ok {
		holds = append(holds, hold{key: callKey(d.Run, d.Terms.Home, d.Terms.Call), until: until})
	}
	if !d.Terms.Read && slices.ContainsFunc(d.Executions, func(e Execution) bool { return e.Outcome == call.Unknown && e.Owner != "" }) {
		holds = append(holds, hold{key: unknownKey(d.Terms.Call), shared: true})
	}
	return holds
}

func (d *Decision) holdsOnce() (until time.Time, ok bool) {
	if d.Terms.Once == "" {
		return until, false
	}
	if d.Open() || d.Has(call.Running) || d.Has(call.Unknown) {
		return until, true
	}
	for _, e := range d.Executions {
		if end := e.Ended.Add(d.Terms.Within); !e.Released && end.After(until) {
			until, ok = end, true
		}
	}
	if d.Terms.Within == 0 {
		until = time.Time{}
	}
	return until, ok
}

func (d *Decision) holdsCall() (until time.Time, ok bool) {
	switch {
	case !d.Terms.Execute:
		return until, false
	case d.Status == view.Pending:
		return until, true
	case d.Status == view.Rejected:
		return d.Closed.Add(rejectionLife), true
	case d.Terms.Metered:
		return until, d.Status == view.Permitted // Approved, and waiting for its caller.
	case d.ReplacedBy != "":
		// The caller's retries still bear these arguments, for as long as the edit may wait.
		return d.Closed.Add(30 * resultLife), true
	case d.Status == view.Permitted || d.Has(call.Running):
		return until, d.Owed || !d.Terms.Read
	case d.Owed && len(d.Executions) > 0:
		return d.Executions[0].Ended.Add(resultLife), true
	default:
		return until, false
	}
}

// Joinable reports whether an equal gateway call would get this decision.
func (d *Decision) Joinable(now time.Time) bool {
	until, ok := d.holdsCall()
	return ok && !passed(until, now)
}

func (tx *Tx) rehold(id string, before, after []hold) {
	for _, h := range before {
		if slices.ContainsFunc(after, func(a hold) bool { return a.key == h.key }) {
			continue
		}
		if others := tx.otherHolders(h.key, id); len(others) == 0 {
			holders.delete(tx, h.key)
		} else if h.shared {
			holders.put(tx, h.key, &others, time.Time{})
		}
	}
	for _, h := range after {
		i := slices.IndexFunc(before, func(b hold) bool { return b.key == h.key })
		switch {
		case i >= 0 && before[i].until.Equal(h.until):
		case h.shared:
			ids := append(tx.otherHolders(h.key, id), id)
			holders.put(tx, h.key, &ids, time.Time{})
		case i < 0 || len(tx.otherHolders(h.key, id)) == 0: // A key that lapsed and passed to another stays theirs.
			holders.put(tx, h.key, &[]string{id}, h.until)
		}
	}
}

func (tx *Tx) otherHolders(key, id string) []string {
	ids := holders.get(tx, key)
	if ids == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(*ids), func(other string) bool { return other == id })
}
