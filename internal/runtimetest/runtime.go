// Package runtimetest starts a real Runtime for a test, on a temporary store:
// in this process with Start, or as the real binary with Serve. When the test
// ends, the Runtime is stopped and its ledger is exported and verified.
//
//	rt := runtimetest.Start(t, runtimetest.Options{Policy: text})
//	d := rt.Agent("support").Propose("refund", `{"amount": 640}`)
//	rt.Person("lead@example.com").Approve(d.ID)
package runtimetest

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/oauth2-proxy/mockoidc"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/server"
)

// patience bounds every wait. It is long, since it only ever ends a failing test.
const patience = time.Minute

// Options describe the Runtime that a test needs.
type Options struct {
	Policy    string            // the text of policy.yaml
	Files     map[string]string // more files beside it, such as data tables
	Upstreams []config.Upstream
	Hold      time.Duration // zero is the config's default; negative is no hold
	Now       time.Time     // where Start's clock begins; zero is the present
	OIDC      *config.OIDC  // Start runs a local provider, and fills in the rest; roles are in "groups"
	Store     string        // a postgres:// URL, as from pgtest; empty is SQLite in the folder data
	Config    string        // more YAML for runtimeos.yaml; its keys replace those that the options yield
	// ReplicaOf is a started Runtime on PostgreSQL, whose store this one shares and whose keys it copies.
	ReplicaOf *Instance
}

// Runtime is a Runtime that is served in this process.
type Runtime struct {
	*Instance
	upstreams []config.Upstream
	clock     clock
	host      host
	server    *server.Server
	provider  *mockoidc.MockOIDC
	oidc      *config.OIDC
}

// clock runs like the real one, at a distance that Advance widens.
type clock struct{ offset atomic.Int64 }

func (c *clock) Now() time.Time { return time.Now().Add(time.Duration(c.offset.Load())) }

// Start returns a Runtime that is ready.
func Start(t testing.TB, o Options) *Runtime {
	t.Helper()
	rt := &Runtime{Instance: newInstance(t, o), upstreams: o.Upstreams}
	if !o.Now.IsZero() {
		rt.clock.offset.Store(int64(time.Until(o.Now)))
	}
	if o.OIDC != nil {
		rt.startProvider(*o.OIDC)
	}
	rt.writeConfig("127.0.0.1:0", o.Hold, nil)
	t.Cleanup(func() {
		rt.Stop()
		rt.finish()
	})
	rt.start()
	// From now on the config names the port, for restarts and for client commands.
	rt.writeConfig(strings.TrimPrefix(rt.URL, "http://"), o.Hold, nil)
	return rt
}

func (rt *Runtime) start() {
	rt.t.Helper()
	cfg, err := config.Load(rt.Config)
	rt.must(err)
	cfg.OIDC = rt.oidc
	for _, u := range rt.upstreams {
		if u.Timeout == 0 {
			u.Timeout = patience
		}
		cfg.Upstreams = append(cfg.Upstreams, u)
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	rt.server, err = server.Start(ctx, cfg, server.Options{
		Log:        slog.New(slog.NewTextHandler(&rt.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Clock:      &rt.clock,
		Machine:    rt.machine(),
		PolicyPoll: 10 * time.Millisecond,
	})
	rt.must(err)
	rt.started(rt.server.URL())
	rt.must(rt.server.Ready(ctx))
}

// Server returns the running server, or nil after Stop.
func (rt *Runtime) Server() *server.Server { return rt.server }

// Stop closes the server gracefully, if it is running.
func (rt *Runtime) Stop() {
	rt.t.Helper()
	if rt.server == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := rt.server.Close(ctx); err != nil {
		rt.t.Errorf("closing the server: %v", err)
	}
	rt.server = nil
	rt.http.CloseIdleConnections()
}

// Restart stops the server and starts it again, on the same store and port.
func (rt *Runtime) Restart() {
	rt.t.Helper()
	rt.Stop()
	rt.start()
}

// Now returns the Runtime's time.
func (rt *Runtime) Now() time.Time { return rt.clock.Now() }

// Advance moves the clock on, and runs the timers that are then due.
func (rt *Runtime) Advance(d time.Duration) {
	rt.t.Helper()
	rt.clock.offset.Add(int64(d))
	if rt.server != nil {
		rt.must(rt.server.Runtime().Sweep(context.Background()))
	}
}
