package lifecycle

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/mention"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	// These bound how long one step of an erasure keeps the writer's lock.
	eraseBatch      = 256
	eraseBatchBytes = 16 << 20
	// listed is the most things that each list of a report names.
	listed = 100
)

// EraseRequest selects all that any of its fields names. OlderThan narrows that,
// and alone selects everything of that age.
type EraseRequest struct {
	Decisions              []string
	Run, Target, Principal string
	// Mentioning selects whatever holds one of these values, anywhere in a body.
	Mentioning []string
	OlderThan  time.Duration
	Reason     string
	DryRun     bool
}

func (r EraseRequest) byAge() bool {
	return len(r.Decisions)+len(r.Mentioning) == 0 && r.Run+r.Target+r.Principal == ""
}

func (r EraseRequest) check() error {
	switch {
	case r.OlderThan < 0:
		return refuse(CodeInvalid, "older_than cannot be negative.")
	case r.byAge() && r.OlderThan == 0:
		return refuse(CodeInvalid, "Say what to erase: decisions, a run, a target, a principal, a value that is mentioned, or an age.")
	}
	for _, value := range r.Mentioning {
		if utf8.RuneCountInString(strings.TrimSpace(value)) < mention.MinLength {
			return refuse(CodeInvalid, "mentioning: %q is shorter than %d characters, so it would match by chance; give more of the value.", value, mention.MinLength)
		}
	}
	if mention.Of(append([]string{r.Target, r.Principal}, r.Mentioning...)).InText(r.Reason) {
		return refuse(CodeInvalid, "reason names what is to be erased, and would keep it for ever; give a reference, such as a ticket's number.")
	}
	return checkText("reason", r.Reason)
}

// Erase removes the bodies that r selects, with the copies that were made of them,
// and says what must stay for now. It works in short steps, each of them durable,
// so after an error the same request finishes the work.
func (rt *Runtime) Erase(ctx context.Context, who call.Caller, r EraseRequest) (view.Erasure, error) {
	if err := cmp.Or(allow(who, "erase", call.RoleAdmin), r.check()); err != nil {
		return view.Erasure{}, err
	}
	e := &eraser{rt: rt, note: record.Note{By: who.Name, Reason: r.Reason}}
	e.write = func(ctx context.Context, fn func(*txn) error) error { return rt.write(ctx, who, fn) }
	_, err := e.run(ctx, r, 0)
	if err := rt.noteErasures(context.WithoutCancel(ctx)); err != nil {
		rt.log.Warn("the keys folder could not note an erasure, so a restore will not repeat it", "error", err)
	}
	if err != nil {
		return view.Erasure{}, err
	}
	if !r.DryRun {
		if err := rt.store.Purge(ctx, true); err != nil {
			e.report.Lingering = err.Error()
		}
	}
	return e.report, nil
}

// eraser carries out one request.
type eraser struct {
	*selection
	rt    *Runtime
	note  record.Note
	write func(context.Context, func(*txn) error) error
}

// run reads the ledger from an index on, and returns where it stopped.
func (e *eraser) run(ctx context.Context, r EraseRequest, from int64) (next int64, err error) {
	err = e.rt.read(ctx, call.Caller{}, func(t *txn) (err error) {
		e.selection, err = t.newSelection(r, e.rt.retention.MinAge)
		return err
	})
	// The second round finds the copies that were made during the first.
	for round := 0; round < 2 && err == nil && !e.tooYoung; round++ {
		from, err = e.scan(ctx, from)
	}
	if err != nil {
		return from, err
	}
	mentions := slices.SortedFunc(maps.Values(e.mentions), func(a, b view.Erasable) int { return cmp.Compare(a.LedgerIndex, b.LedgerIndex) })
	e.report.Mentions, e.report.Mentioned = int64(len(mentions)), append(e.report.Mentioned, mentions[:min(len(mentions), listed)]...)
	return from, cmp.Or(e.forgetGrants(ctx), e.forgetEvents(ctx))
}

// scan selects outside the lock, a page at a time, and erases what each page yields.
func (e *eraser) scan(ctx context.Context, next int64) (int64, error) {
	var size int64
	if err := e.rt.read(ctx, call.Caller{}, func(t *txn) error { size = t.Size(); return nil }); err != nil {
		return next, err
	}
	var page []ledger.Record
	bytes := 0
	for stored, err := range e.rt.store.Records(ctx, next, size) {
		if err != nil {
			return next, err
		}
		page, bytes = append(page, stored), bytes+len(stored.Body.JSON)
		if len(page) < eraseBatch && bytes < eraseBatchBytes && stored.Index < size-1 {
			continue
		}
		err = e.rt.read(ctx, call.Caller{}, func(t *txn) error {
			for _, stored := range page {
				if err := e.visit(t, stored); err != nil || e.tooYoung {
					return err
				}
				next = stored.Index + 1
			}
			return nil
		})
		if err == nil {
			err = e.flush(ctx)
		}
		if page, bytes = page[:0], 0; err != nil || e.tooYoung {
			return next, err
		}
	}
	return next, nil
}

var errNewHold = refuse(CodeConflict, "A legal hold was placed while this was being erased, so it stopped there. Repeat the request to go on with what the hold leaves.")

// flush erases what has been selected. What was closed when it was selected still
// is, so only a new hold can stand in the way.
func (e *eraser) flush(ctx context.Context) error {
	for !e.DryRun && len(e.chosen) > 0 {
		var taken int
		err := e.write(ctx, func(t *txn) error {
			if holds := t.Holds(); len(holds) > 0 && (len(e.holds) == 0 || holds[0].Index > e.holds[0].Index) {
				return errNewHold
			}
			var indexes []int64
			var bytes int64
			for taken = 0; taken < len(e.chosen) && len(indexes) < eraseBatch && bytes < eraseBatchBytes; taken++ {
				for _, index := range e.chosen[taken] {
					if size := t.BodySize(index); size > 0 {
						indexes, bytes = append(indexes, index), bytes+size
					}
				}
			}
			if e.byAge() {
				t.Erase(indexes, t.who.Token, e.note)
			} else {
				t.EraseNamed(indexes, t.who.Token, e.note)
			}
			return nil
		})
		if err != nil {
			return err
		}
		e.chosen = e.chosen[taken:]
	}
	e.chosen = nil
	return nil
}

// forgetGrants drops what the vault holds for the principal, such as their connections to upstreams.
func (e *eraser) forgetGrants(ctx context.Context) error {
	if e.DryRun || e.principal == "" || e.OlderThan > 0 {
		return nil
	}
	return e.write(ctx, func(t *txn) error {
		if e.holds = t.Holds(); e.held(nil, "", []string{e.principal}) == "" {
			t.DropVault(e.principal)
		}
		return nil
	})
}

// forgetEvents drops the readings and the waiting firings that mention what an erasure names.
func (e *eraser) forgetEvents(ctx context.Context) error {
	if e.DryRun || e.OlderThan > 0 || e.Target+e.Principal == "" && len(e.Mentioning) == 0 {
		return nil
	}
	var keys []store.EventKey
	err := e.rt.read(ctx, call.Caller{}, func(t *txn) error {
		for _, kind := range []string{rowReading, rowFiring} {
			for key, row := range t.EventRows(store.EventKey{Kind: kind}) {
				if plain := t.openEvent(key, row); e.asked.InJSON(plain) || e.named.InJSON(plain) {
					keys = append(keys, key)
				}
			}
		}
		return nil
	})
	for part := range slices.Chunk(keys, eraseBatch) {
		if err != nil {
			break
		}
		err = e.write(ctx, func(t *txn) error {
			if e.holds = t.Holds(); e.held(nil, e.target, []string{e.principal}) == "" {
				for _, key := range part {
					t.dropEventRow(key)
				}
			}
			return nil
		})
	}
	return err
}
