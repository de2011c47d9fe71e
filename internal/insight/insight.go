// Package insight is the read model for oversight: search, figures, exposure, policy
// versions and the ledger in words. It reads the store and never writes the ledger.
// Each method checks its caller's role, and refuses with a *lifecycle.Refusal.
package insight

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Options are what an Insight is made from.
type Options struct {
	Runtime *lifecycle.Runtime
	Store   *store.Store
	// Upstreams are the Runtime's. Those with a method Health() view.Health are asked.
	Upstreams map[string]lifecycle.Upstream
	Clock     lifecycle.Clock // nil is the machine's
	Log       *slog.Logger
}

// Insight answers the questions of those who oversee a Runtime.
type Insight struct {
	rt        *lifecycle.Runtime
	store     *store.Store
	upstreams map[string]lifecycle.Upstream
	now       func() time.Time
	log       *slog.Logger

	follower  follower
	exposures exposureCache
	// Each of these admits one caller at a time to work that reads all of history.
	replaying, verifying sync.Mutex
}

// New returns at once. The figures are gathered by Follow.
func New(o Options) *Insight {
	in := &Insight{rt: o.Runtime, store: o.Store, upstreams: o.Upstreams, now: time.Now, log: o.Log}
	if o.Clock != nil {
		in.now = o.Clock.Now
	}
	if in.log == nil {
		in.log = slog.New(slog.DiscardHandler)
	}
	in.follower.slots = map[int64]*slot{}
	return in
}

// Now returns the Runtime's time, in the policy's time zone.
func (in *Insight) Now() time.Time { return in.now().In(in.store.Snapshot().Policy.Location) }

func (in *Insight) read(ctx context.Context, fn func(*store.Tx) error) error {
	return in.store.View(ctx, in.now(), fn)
}

func (in *Insight) size(ctx context.Context) (size int64, err error) {
	err = in.read(ctx, func(tx *store.Tx) error { size = tx.Size(); return nil })
	return size, err
}

func oversees(who call.Caller) bool {
	return who.Role == call.RoleAdmin || who.Role == call.RoleAuditor
}

// allow refuses all but admins and auditors.
func allow(who call.Caller, doing string) error {
	if oversees(who) {
		return nil
	}
	return refuse(lifecycle.CodeForbidden, "Only an admin or an auditor can %s.", doing)
}

func refuse(code, format string, args ...any) error {
	return &lifecycle.Refusal{Code: code, Message: fmt.Sprintf(format, args...)}
}

// healthy is an upstream that can say how it is doing.
type healthy interface{ Health() view.Health }
