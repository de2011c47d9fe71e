package lifecycle

import (
	"context"
	"errors"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
)

// Retention says when bodies may be erased, and when they go by themselves.
type Retention struct{ MinAge, EraseAfter time.Duration }

const (
	retainEvery = 10 * time.Minute
	// revisitEvery is how often retention starts from the first record, for what could not go before.
	revisitEvery = 24 * time.Hour
	purgeEvery   = 5 * time.Second
)

// Retain erases what has outlived the retention, from an index on, and returns
// where the next pass can begin.
func (rt *Runtime) Retain(ctx context.Context, from int64) (next int64, err error) {
	age := rt.retention.EraseAfter
	if age == 0 {
		return from, nil
	}
	e := &eraser{rt: rt, write: rt.system, note: record.Note{By: "the Runtime", Reason: "They are older than " + document.FormatDuration(age) + "."}}
	if next, err = e.run(ctx, EraseRequest{OlderThan: age}, from); err != nil {
		return from, err
	}
	if e.report.Records+e.report.Kept > 0 {
		rt.log.Info("erased what has outlived the retention", "decisions", e.report.Decisions, "records", e.report.Records, "kept", e.report.Kept)
	}
	return next, nil
}

// KeepRetention applies the retention, and gets erased bytes out of the database's
// files, until ctx ends. It begins with both, so a crash only delays them.
func (rt *Runtime) KeepRetention(ctx context.Context) {
	var next, purged int64
	var retained, revisited time.Time
	for {
		if time.Since(retained) >= retainEvery {
			if retained = time.Now(); time.Since(revisited) >= revisitEvery {
				next, revisited = 0, retained
			}
			var err error
			if next, err = rt.Retain(ctx, next); err != nil && ctx.Err() == nil {
				rt.log.Error("erasing what has outlived the retention failed; it will be tried again", "error", err)
			}
		}
		var last int64
		var asked bool
		err := rt.read(ctx, call.Caller{}, func(t *txn) error {
			if last = t.LastErasure(); last != purged && last > 0 {
				asked = t.Record(last).By != ""
			}
			return nil
		})
		if err == nil && last != purged {
			if err = rt.store.Purge(ctx, asked); !errors.Is(err, store.ErrStillRead) {
				purged = last
			}
			if err != nil && purged == last && ctx.Err() == nil {
				rt.log.Warn("erased bytes may linger in the database's files", "error", err)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(purgeEvery):
		}
	}
}
