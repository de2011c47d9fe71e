package lifecycle

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/store"
)

const (
	// followEvery is the longest that another replica's commit goes unnoticed.
	followEvery = 50 * time.Millisecond
	// retireEvery is how long an upstream must be in no replica's config before its tools go.
	retireEvery = 30 * time.Second
	// failoverTime is how long a caller who is owed a result waits for the store to come back.
	failoverTime = time.Minute
)

var errStoreAway = refuse(CodeUnavailable, "The Runtime cannot reach its database. Repeat the request shortly, with the same Idempotency-Key.")

// replica is what a Runtime keeps because others share its store.
type replica struct {
	working sync.WaitGroup
	// announced is the snapshot that ToolsChanged was last considered for.
	announced atomic.Pointer[store.Snapshot]
	// file is the digest of the policy that this replica last read.
	file atomic.Pointer[string]
	// deserted are the upstreams that no replica had at the last look.
	deserted map[string]bool
}

// Lead runs work on one replica at a time, until ctx ends or work returns by itself.
// The context of work also ends when the lead is lost, and work may then start afresh.
func (rt *Runtime) Lead(ctx context.Context, name string, work func(context.Context)) {
	rt.store.Lead(ctx, name, work)
}

// epoch returns the store's present epoch, whichever replica began it. If that cannot
// be learnt it returns one that nothing was cached under.
func (rt *Runtime) epoch(ctx context.Context) int64 {
	s, err := rt.writer.Fresh(ctx)
	if err != nil {
		return -1
	}
	return s.Epoch
}

// readPatiently is read for a caller whose call may have run. Told to repeat it, they
// could run it twice, so fn is tried again until the store is back.
func (rt *Runtime) readPatiently(ctx context.Context, who call.Caller, fn func(*txn) error) error {
	for start := time.Now(); ; {
		err := rt.read(ctx, who, fn)
		if !errors.Is(err, errStoreAway) || time.Since(start) > failoverTime {
			return err
		}
		select {
		case <-time.After(followEvery):
		case <-ctx.Done():
			return err
		}
	}
}

// join follows the other replicas, and tells them of this one's upstreams, until it closes.
func (rt *Runtime) join() {
	if !rt.store.Shared() {
		return
	}
	for name := range rt.upstreams {
		rt.replica.working.Go(func() { rt.store.Attend(rt.life, "upstream "+name) })
	}
	rt.replica.working.Go(func() {
		for failing := false; ; {
			select {
			case <-time.After(followEvery):
			case <-rt.life.Done():
				return
			}
			switch err := rt.writer.Follow(rt.life); {
			case err != nil && !failing && rt.life.Err() == nil:
				failing = true
				rt.log.Error("the store cannot be used, and calls are refused until it can", "error", err)
			case err == nil && failing:
				failing = false
				rt.log.Info("the store can be used again")
			}
		}
	})
}

// heard is committed for a store where the commit may be another replica's.
func (rt *Runtime) heard(decisions []string) {
	rt.committed(decisions)
	if !rt.store.Shared() {
		return
	}
	s := rt.store.Snapshot()
	last := rt.replica.announced.Swap(s)
	if last == s || s == nil {
		return
	}
	if last == nil || last.Policy != s.Policy || !maps.EqualFunc(last.Tools, s.Tools, func(a, b *store.Tool) bool { return a.Index == b.Index }) {
		rt.catalog.announce()
	}
}

func (w *watchers) wakeAll() {
	w.mu.Lock()
	ids := slices.Collect(maps.Keys(w.of))
	w.mu.Unlock()
	w.wake(ids)
}

// rewound halts a store that has gone back in time, unless another replica just has.
func (rt *Runtime) rewound(tx *store.Tx, lost ledger.Checkpoint) {
	if !rt.store.Shared() || !slices.ContainsFunc(tx.Snapshot().Halts, func(h *store.Halt) bool { return h.Rewound }) {
		rt.haltRewound(tx, lost)
	}
}

// deserted returns the upstreams that have tools on record, and that neither this
// replica nor a running one has in its config.
func (rt *Runtime) deserted(s *store.Snapshot) (map[string]bool, error) {
	deserted := map[string]bool{}
	for _, tool := range s.Tools {
		if _, asked := deserted[tool.Upstream]; asked || rt.upstreams[tool.Upstream] != nil {
			continue
		}
		attended, err := rt.store.Attended("upstream " + tool.Upstream)
		if err != nil {
			return nil, err
		}
		deserted[tool.Upstream] = !attended
	}
	return deserted, nil
}

// retireTools withdraws the tools of an upstream whose last replica has gone, and
// offers again those of an upstream that this replica has, if that befell them.
func (rt *Runtime) retireTools(ctx context.Context) error {
	s, before := rt.store.Snapshot(), rt.replica.deserted
	now, err := rt.deserted(s)
	if rt.replica.deserted = now; err != nil {
		return err
	}
	gone := func(tool *store.Tool) bool { return now[tool.Upstream] && before[tool.Upstream] }
	rt.catalog.offering.Lock()
	defer rt.catalog.offering.Unlock()
	recorded := slices.Collect(maps.Values(s.Tools))
	due := slices.ContainsFunc(recorded, gone)
	for upstream, offer := range rt.catalog.offers {
		if !slices.ContainsFunc(recorded, func(tool *store.Tool) bool { return tool.Upstream == upstream }) {
			for action := range offer {
				due = due || s.Tools[action] == nil
			}
		}
	}
	if !due {
		return nil
	}
	return rt.system(ctx, func(t *txn) error {
		t.withdrawTools(gone)
		rt.reconcile(t, "")
		return nil
	})
}
