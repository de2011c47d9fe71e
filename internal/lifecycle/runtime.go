// Package lifecycle is the order of steps: propose, vote, redeem, report, delegate
// and halt. Every way in goes through it, and it alone writes to the ledger. Each
// method checks its caller's role, so no handler can forget to.
package lifecycle

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/store"
)

// Clock tells the time.
type Clock interface{ Now() time.Time }

// Options are what a Runtime is made from.
type Options struct {
	Store     *store.Store
	Keys      *keys.Keys
	Policy    *policy.Policy
	Upstreams map[string]Upstream
	URL       string        // the issuer of permits
	Hold      time.Duration // the longest that a gateway call waits for a vote
	// AdminToken, if set, is the admin's secret in place of the one in the keys folder.
	AdminToken string
	Retention  Retention
	// Passkeys checks WebAuthn assertions. With none, no vote can be signed.
	Passkeys Passkeys
	Caps     Caps
	Site     *Site    // nil at a centre
	Room     Room     // nil where the disk is another machine's
	Observer Observer // may be nil
	Clock    Clock    // nil is the machine's
	Log      *slog.Logger
}

// Runtime decides, asks, permits, executes and records.
type Runtime struct {
	store     *store.Store
	writer    *store.Writer
	keys      *keys.Keys
	upstreams map[string]Upstream
	url       string
	hold      time.Duration
	now       func() time.Time
	log       *slog.Logger
	passkeys  Passkeys
	owner     string // names this process in the executions that it sends

	observer      Observer
	room          Room
	site          *Site
	retention     Retention
	shares        shares
	replica       replica
	callers       callerCache
	failedSignIns atomic.Int64
	misfires      misfires
	notedErasure  atomic.Int64 // the index of the last that the keys folder lists
	policyError   atomic.Pointer[string]
	watchers      watchers
	commits       broadcast
	catalog       catalog
	loans         loans
	saving        sync.Mutex
	saved         ledger.Hash // the root of the checkpoint in the keys folder

	life     context.Context // ends when executions must be abandoned
	abandon  context.CancelFunc
	draining context.Context // ends when waits for votes must
	drain    context.CancelFunc
	closing  sync.Once
	keeper   sync.WaitGroup
	sends    sends
}

// Open brings the ledger up to date with the policy, the upstreams and the admin's
// token. Recovery from a crash is this same path.
func Open(ctx context.Context, o Options) (*Runtime, error) {
	rt := &Runtime{
		store: o.Store, keys: o.Keys, upstreams: o.Upstreams, url: o.URL, hold: o.Hold, now: time.Now, log: o.Log, passkeys: o.Passkeys,
		owner: rand.Text()[:10], site: o.Site,
	}
	if o.Clock != nil {
		rt.now = o.Clock.Now
	}
	rt.observer, rt.room, rt.retention = o.Observer, o.Room, o.Retention
	rt.shares = shares{Caps: o.Caps, now: rt.now, of: map[string]*share{}}
	if rt.log == nil {
		rt.log = slog.New(slog.DiscardHandler)
	}
	known, err := o.Keys.Checkpoint()
	if err != nil {
		return nil, err
	}
	if err := o.Store.View(ctx, rt.now(), func(tx *store.Tx) error { return errors.Join(CheckKeys(tx, o.Keys), checkSite(tx, o.Site)) }); err != nil {
		return nil, err
	}
	rt.life, rt.abandon = context.WithCancel(context.WithoutCancel(ctx))
	rt.draining, rt.drain = context.WithCancel(rt.life)
	rt.writer = o.Store.NewWriter(store.WriterOptions{Now: rt.now, Known: known, Rewound: rt.rewound, Committed: rt.heard, Missed: rt.watchers.wakeAll})
	if err := rt.recover(ctx, o); err != nil {
		rt.abandon()
		rt.writer.Close()
		return nil, fmt.Errorf("starting the ledger: %w", err)
	}
	rt.join()
	return rt, nil
}

func (rt *Runtime) recover(ctx context.Context, o Options) error {
	var deserted map[string]bool
	err := rt.store.View(ctx, rt.now(), func(tx *store.Tx) (err error) {
		deserted, err = rt.deserted(tx.Snapshot())
		return err
	})
	if err != nil {
		return err
	}
	err = rt.system(ctx, func(t *txn) error {
		// Another replica, with keys of its own, may have founded the ledger just now.
		if err := CheckKeys(t.Tx, o.Keys); err != nil {
			return err
		}
		t.found()
		rt.start(t, o.Policy)
		t.withdrawTools(func(tool *store.Tool) bool { return deserted[tool.Upstream] })
		if !rt.store.Shared() {
			t.orphanExecutions()
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, halt := range rt.store.Snapshot().Halts {
		rt.log.Warn("a halt is in force; runtimeos resume ends it", "halt", halt.ID, "reason", halt.Note.Reason)
	}
	if err := rt.ensureAdmin(ctx, o.AdminToken); err != nil {
		return err
	}
	return rt.saveCheckpoint(ctx)
}

// Start begins the work that needs no caller: timers, checkpoints and tidying.
func (rt *Runtime) Start() {
	rt.keeper.Go(rt.keepHouse)
	rt.keeper.Go(func() { rt.Lead(rt.draining, store.ServingLease, rt.tidy) })
}

// Drain ends every wait for a vote, now and from now on.
func (rt *Runtime) Drain() { rt.drain() }

// Close waits for the executions under way. When ctx ends first, it abandons them,
// and they are recorded as unknown.
func (rt *Runtime) Close(ctx context.Context) (err error) {
	rt.closing.Do(func() {
		rt.Drain()
		rt.keeper.Wait()
		stop := context.AfterFunc(ctx, rt.abandon)
		rt.sends.close()
		stop()
		rt.abandon()
		rt.replica.working.Wait()
		ctx = context.WithoutCancel(ctx)
		err = errors.Join(rt.recordSignIns(ctx), rt.saveCheckpoint(ctx))
		rt.writer.Close()
	})
	return err
}
