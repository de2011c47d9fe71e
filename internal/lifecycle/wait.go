package lifecycle

import (
	"context"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

// await ends a gateway call: it holds an Ask for a while, waits for an execution to
// end, follows an edit, and notes that the caller has collected a result it was owed.
func (rt *Runtime) await(ctx context.Context, who call.Caller, id string, sent *job, waiting func(view.Decision)) (view.Decision, error) {
	if sent != nil {
		select {
		case <-sent.done:
		case <-ctx.Done():
			return view.Decision{}, ctx.Err()
		}
		if sent.ended != nil && sent.unrecorded == nil {
			return sent.ended.View(trace.Agents), nil
		}
	}
	hold, cancel := rt.patience(ctx, rt.hold)
	defer cancel()
	for {
		var f *trace.File
		err := rt.watch(id, func() (context.Context, error) {
			err := rt.readPatiently(ctx, who, func(t *txn) error {
				f = trace.Open(t.Tx, t.Decision(id)).Complete(t.Tx)
				return nil
			})
			switch {
			case err != nil:
				return nil, err
			case f.Status == view.Pending && hold.Err() == nil:
				if waiting != nil {
					waiting(f.View(trace.Agents))
				}
				return hold, nil
			case f.Abroad():
				if hold.Err() == nil {
					return hold, nil
				}
			case f.Has(call.Running) && !f.Terms.Metered:
				return ctx, ctx.Err()
			}
			return nil, nil
		})
		if err != nil {
			return view.Decision{}, err
		}
		if sent != nil && sent.unrecorded != nil && f.Outcomes[sent.Execution] != nil {
			f.Outcomes[sent.Execution].Result = sent.unrecorded
		}
		if f.ReplacedBy == "" {
			return f.View(trace.Agents), rt.collect(ctx, who, f)
		}
		id = f.ReplacedBy
	}
}

func (rt *Runtime) collect(ctx context.Context, who call.Caller, f *trace.File) error {
	if !f.Owed || len(f.Executions) == 0 || f.Abroad() || f.Has(call.Unknown) && !f.Terms.Read {
		return nil
	}
	return rt.write(urgent(ctx), who, func(t *txn) error {
		if t.Decision(f.ID).Owed {
			t.add(record.Record{Leaf: ledger.Leaf{Kind: ledger.KindCollection, ID: f.ID}})
		}
		return nil
	})
}

// awaitExecution returns an execution, once it has ended if the gateway runs it.
func (rt *Runtime) awaitExecution(ctx context.Context, who call.Caller, decisionID, id string) (v view.Execution, err error) {
	hold, cancel := rt.patience(ctx, rt.hold)
	defer cancel()
	err = rt.watch(decisionID, func() (wait context.Context, err error) {
		err = rt.readPatiently(ctx, who, func(t *txn) error {
			wait = nil
			d := t.Decision(decisionID)
			e := d.Execution(id)
			if v = trace.Execution(d, e, trace.Outcome(t.Tx, e), audience(who)); e.Owner != "" && e.Outcome == call.Running {
				wait = ctx
			}
			// It is never returned as running, which would tell the caller to run the call.
			if e.Abroad() {
				if wait = hold; hold.Err() != nil {
					return refuse(CodeUnavailable, "The call was sent, and %s has not finished with it. Do not run it; read the decision %s later for its outcome.", d.Upstream, d.ID)
				}
			}
			return ctx.Err()
		})
		return wait, err
	})
	return v, err
}

// patience returns a context that ends after d, or when the Runtime drains.
func (rt *Runtime) patience(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, d)
	stop := context.AfterFunc(rt.draining, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// linger waits for done, for no longer than a gateway call is held.
func (rt *Runtime) linger(ctx context.Context, done <-chan struct{}) {
	ctx, cancel := rt.patience(ctx, rt.hold)
	defer cancel()
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// watch calls look until it returns an error or no context. Between calls it waits
// for the decision to change, or for that context to end.
func (rt *Runtime) watch(id string, look func() (context.Context, error)) error {
	changed := rt.watchers.add(id)
	defer rt.watchers.remove(id, changed)
	for {
		wait, err := look()
		if wait == nil || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-wait.Done():
		}
	}
}

// watchers are the requests that wait for a decision to change.
type watchers struct {
	mu sync.Mutex
	of map[string]map[chan struct{}]bool
}

func (w *watchers) add(id string) chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.of == nil {
		w.of = map[string]map[chan struct{}]bool{}
	}
	if w.of[id] == nil {
		w.of[id] = map[chan struct{}]bool{}
	}
	changed := make(chan struct{}, 1)
	w.of[id][changed] = true
	return changed
}

func (w *watchers) remove(id string, changed chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if delete(w.of[id], changed); len(w.of[id]) == 0 {
		delete(w.of, id)
	}
}

func (w *watchers) wake(ids []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, id := range ids {
		for changed := range w.of[id] {
			select {
			case changed <- struct{}{}:
			default:
			}
		}
	}
}

// Committed returns a channel that is closed at the next commit. Take it before
// reading, so that no change is missed.
func (rt *Runtime) Committed() <-chan struct{} { return rt.commits.next() }

func (rt *Runtime) committed(decisions []string) {
	rt.watchers.wake(decisions)
	rt.commits.announce()
}

// broadcast wakes all who wait for something to happen next.
type broadcast struct {
	mu      sync.Mutex
	changed chan struct{}
}

func (b *broadcast) next() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.changed == nil {
		b.changed = make(chan struct{})
	}
	return b.changed
}

func (b *broadcast) announce() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
}
