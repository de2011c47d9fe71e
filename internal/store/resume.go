package store

import (
	"iter"
	"math"
	"time"

	"github.com/runtime-os/runtimeos/internal/record"
)

func (tx *Tx) applyState(r record.Record) {
	run, terms := tx.Run(r.Run), record.As[record.State](r.Terms)
	if run.LastState = r.Index; !terms.Resumed {
		run.State, run.Version = r.Index, terms.Version
	}
	run.Tainted = run.Tainted || terms.Taints
	runs.put(tx, run.ID, run, time.Time{})
}

func memoryKey(d *Decision) string { return join("memory", d.Upstream, d.Agent, d.Terms.Principal) }

// memorise indexes a note, under a key that sorts the newest first.
func (tx *Tx) memorise(d *Decision, outcome int64) {
	history.put(tx, join(memoryKey(d), ordered(math.MaxInt64-outcome)), &Success{Ruling: d.Ruling, Outcome: outcome}, time.Time{})
}

// Memories yields the notes that a call may read, newest first: those that its agent
// kept on its upstream, for the same principal.
func (tx *Tx) Memories(d *Decision) iter.Seq[*Success] {
	from, to := under(memoryKey(d))
	return values(history.between(tx, from, to))
}
