package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/store"
)

// The large store is a shop's past: working days of refunds, each of which was decided,
// executed and answered. The Runtime's own code writes it, on a clock that runs fast.
const (
	recordsPerCall = 3
	callsPerDay    = 33_334 // 100,000 records
	workingDay     = 8 * time.Hour
	day            = 24 * time.Hour
)

// pastClock tells the time of the latest call.
type pastClock struct {
	first time.Time
	calls atomic.Int64
}

func (c *pastClock) Now() time.Time {
	n := time.Duration(c.calls.Load())
	return c.first.Add(n/callsPerDay*day + n%callsPerDay*(workingDay/callsPerDay))
}

// instantShop answers at once. Its timeout spans the nights of a pastClock.
type instantShop struct{}

func (instantShop) Timeout() time.Duration { return 2 * day }

func (instantShop) Perform(context.Context, lifecycle.Job) lifecycle.Reply {
	return lifecycle.Reply{Outcome: call.Succeeded, Result: &call.Result{Raw: json.RawMessage(`{"refunded":true}`)}}
}

// buildHistory fills an installation until its ledger has so many records. It may be
// interrupted, and goes on from there.
func buildHistory(dir string, records int64) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	defer debug.SetGCPercent(debug.SetGCPercent(2000))
	st, err := store.OpenSQLite(ctx, filepath.Join(dir, "data"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, st.Close()) }()
	size, last, err := extent(st)
	if err != nil || size >= records {
		return err
	}
	calls := (records-size)/recordsPerCall + 1
	// The history ends a few days ago, which leaves room for interruptions.
	clock := &pastClock{first: time.Now().Add(-time.Duration(calls/callsPerDay+7) * day)}
	if size > 0 {
		clock.first = last
	}
	if clock.first.Add(time.Duration(calls/callsPerDay)*day + workingDay).After(time.Now()) {
		return fmt.Errorf("the history in %s is too recent to take %d more records; fill a new folder", dir, records-size)
	}
	rt, app, err := openPast(ctx, dir, st, clock)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close(context.WithoutCancel(ctx))) }()
	rt.Start()
	group, ctx := errgroup.WithContext(ctx)
	var begun atomic.Int64
	for range min(512, calls) {
		group.Go(func() error {
			for begun.Add(1) <= calls {
				if n := clock.calls.Add(1); n%(10*callsPerDay) == 0 {
					progress("%d of %d records", size+n*recordsPerCall, records)
				}
				if err := refund(ctx, rt, app); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func extent(st *store.Store) (size int64, last time.Time, err error) {
	err = st.View(context.Background(), time.Time{}, func(tx *store.Tx) error {
		size, last = tx.Size(), tx.Now()
		return nil
	})
	return size, last, err
}

func openPast(ctx context.Context, dir string, st *store.Store, clock *pastClock) (rt *lifecycle.Runtime, app call.Caller, err error) {
	if err := writeFiles(dir, map[string]string{"policy.yaml": refundPolicy}); err != nil {
		return nil, app, err
	}
	o := lifecycle.Options{Store: st, Clock: clock, Upstreams: map[string]lifecycle.Upstream{"shop": instantShop{}}}
	if o.Policy, err = policy.Load(filepath.Join(dir, "policy.yaml")); err != nil {
		return nil, app, err
	}
	if o.Keys, err = keys.Open(filepath.Join(dir, "keys")); err != nil {
		return nil, app, err
	}
	if rt, err = lifecycle.Open(ctx, o); err != nil {
		return nil, app, err
	}
	if app, err = enrol(ctx, rt, dir); err != nil {
		return nil, app, errors.Join(err, rt.Close(ctx))
	}
	return rt, app, nil
}

// enrol offers the shop's tool, and returns an app that may call it.
func enrol(ctx context.Context, rt *lifecycle.Runtime, dir string) (app call.Caller, err error) {
	if err := rt.Offer(ctx, "shop", []lifecycle.Tool{{Action: "refund", Upstream: "shop", Definition: json.RawMessage(`{"name":"refund"}`)}}); err != nil {
		return app, err
	}
	secret, err := keys.ReadAdminToken(filepath.Join(dir, "keys"))
	if err != nil {
		return app, err
	}
	admin, err := rt.Authenticate(ctx, secret)
	if err != nil {
		return app, err
	}
	token, err := rt.IssueToken(ctx, admin, lifecycle.TokenRequest{Role: call.RoleApp, Name: "history"})
	if err != nil {
		return app, err
	}
	return rt.Authenticate(ctx, token.Token)
}

func refund(ctx context.Context, rt *lifecycle.Runtime, app call.Caller) error {
	id, customer := randomOrder()
	args, err := call.ParseArgs(fmt.Appendf(nil, argsFormat, id, smallAmount))
	if err != nil {
		return err
	}
	d, err := rt.Propose(ctx, app, lifecycle.Signal{
		Agent: "support", Action: "refund", Args: args, Execute: true,
		Facts: map[string]json.RawMessage{"order": fmt.Appendf(nil, orderFormat, customer)},
	})
	if err == nil && (len(d.Executions) != 1 || d.Decision != "act") {
		return fmt.Errorf("a refund was not executed: %+v", d)
	}
	return err
}

// openHistory returns a filled folder as an installation, with the size of its ledger.
func openHistory(dir string) (in *installation, records int64, err error) {
	st, err := store.ReadSQLite(context.Background(), filepath.Join(dir, "data"))
	if err != nil {
		return nil, 0, fmt.Errorf("fill it with `go run ./bench/speed -history %s history`: %w", dir, err)
	}
	records, _, err = extent(st)
	in = &installation{dir: dir}
	return in, records, errors.Join(err, st.Close(), in.configure())
}
