package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/store"
)

// Vitals are the figures that an operator watches. They name nobody, so reading
// them takes no role.
type Vitals struct {
	Records     int64
	WaitingAsks int64
	LongestWait time.Duration
	Unknown     int64
	Halts       int
	HeldTools   int
	Firings     int64 // of triggers, that wait or are under way
	Misfires    int64 // since this process began
	Rewound     bool  // one of the halts is for a store that went back in time
}

// Vitals reads the store's present figures.
func (rt *Runtime) Vitals(ctx context.Context) (v Vitals, err error) {
	err = rt.read(ctx, call.Caller{}, func(t *txn) error {
		b, halts := t.Backlog(), t.Snapshot().Halts
		v = Vitals{Records: t.Size(), WaitingAsks: b.Asks, Unknown: b.Unknown, Halts: len(halts)}
		v.Firings, v.Misfires = t.counted(waitingFirings), rt.misfires.count.Load()
		if b.Asks > 0 {
			v.LongestWait = t.Now().Sub(b.OldestAsk)
		}
		for _, tool := range t.Snapshot().Tools {
			if tool.Held {
				v.HeldTools++
			}
		}
		for _, h := range halts {
			v.Rewound = v.Rewound || h.Rewound
		}
		return nil
	})
	return v, err
}

// PolicyBroken reports whether this process's policy files fail to load.
func (rt *Runtime) PolicyBroken() bool { return rt.policyError.Load() != nil }

// ErrCannotSign means that this replica's keys folder lacks the keys in force.
var ErrCannotSign = errors.New("this replica cannot sign")

// Writable makes a durable commit that adds no record, and returns why it failed, or ErrCannotSign.
func (rt *Runtime) Writable(ctx context.Context) error {
	var had []store.Key
	if err := rt.system(ctx, func(t *txn) error { t.Touch(); had = t.Keys(); return nil }); err != nil || len(had) == 0 {
		return err
	}
	if _, err := inForce(rt.keys, had); err != nil {
		return fmt.Errorf("%w: %w", ErrCannotSign, err)
	}
	return nil
}
