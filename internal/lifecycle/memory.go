package lifecycle

import (
	"context"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
)

// Note is a call that an upstream had kept, by Reply.Keep.
type Note struct {
	Decision string
	Args     call.Args
	At       time.Time
	// Tainted is the taint of the run that made the call.
	Tainted bool
}

// Notes returns the latest notes that a job may read, newest first: those of its agent
// and principal, on its upstream. One that has been erased is gone.
func (rt *Runtime) Notes(ctx context.Context, job Job, most int) (notes []Note, err error) {
	err = rt.read(ctx, call.Caller{}, func(t *txn) error {
		d := t.Decision(job.Decision)
		if d == nil {
			return notFound("decision", job.Decision)
		}
		notes = nil
		for kept := range t.Memories(d) {
			if ruling := t.Record(kept.Ruling); !ruling.Erased() {
				outcome := t.Record(kept.Outcome)
				notes = append(notes, Note{
					Decision: outcome.ID, Args: record.As[record.RulingBody](ruling.Body).Input.Signal.Args, At: outcome.Time,
					Tainted: record.As[record.Outcome](outcome.Terms).Memory.Tainted,
				})
			}
			if len(notes) == most {
				break
			}
		}
		return ctx.Err()
	})
	return notes, err
}

// memory returns the terms that keep a call as a note.
func (t *txn) memory(d *store.Decision) *record.Memory {
	tainted, err := (&state{txn: t, run: t.Run(d.Run), home: t.Run(d.Terms.Home)}).Tainted()
	return &record.Memory{Tainted: tainted || err != nil}
}
