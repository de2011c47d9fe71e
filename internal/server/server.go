// Package server wires a Runtime together from its config, and serves it.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/console"
	"github.com/runtime-os/runtimeos/internal/disk"
	"github.com/runtime-os/runtimeos/internal/edge"
	"github.com/runtime-os/runtimeos/internal/identity"
	"github.com/runtime-os/runtimeos/internal/inbound/api"
	"github.com/runtime-os/runtimeos/internal/insight"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/passkey"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/store"
)

// Options are what a config file does not say. The zero value is usable.
type Options struct {
	Log        *slog.Logger         // nil logs nothing
	Clock      lifecycle.Clock      // nil is the real one
	Machine    *edge.Machine        // what a site tells the time by; nil is this one
	AdminToken string               // empty keeps one in the keys folder
	PolicyPoll time.Duration        // how often the policy's files are looked at; zero is 250 ms
	Traces     trace.TracerProvider // nil makes no spans
	Version    string               // for metrics and traces
}

// Server is a Runtime that is being served.
type Server struct {
	operations
	config  *config.Config
	options Options
	keys    *keys.Keys
	mux     *http.ServeMux
	// workers run from the start until Close.
	workers   []func(context.Context)
	url       string
	log       *slog.Logger
	store     *store.Store
	runtime   *lifecycle.Runtime
	insight   *insight.Insight
	identity  *identity.Identity
	console   *console.Console
	notices   notices
	upstreams upstreams
	http      *http.Server
	unused    unusedConns

	ready    chan struct{}
	readyErr error // set before ready is closed

	stop       context.CancelFunc
	background sync.WaitGroup
	closeOnce  sync.Once
	closeErr   error
}

// parts add their routes and workers to a server whose Runtime is open.
var parts = []func(*Server) error{
	(*Server).addA2A,
	(*Server).addConnections,
	(*Server).addEvents,
	(*Server).addMCP,
	(*Server).addModels,
	(*Server).addPeers,
	(*Server).addREST,
	(*Server).addRetention,
	(*Server).addTriggers,
	(*Server).addWitnesses,
}

// Start returns once the server is listening. Upstreams connect in the
// background: see Ready. ctx bounds only the start; Close ends the server.
func Start(ctx context.Context, cfg *config.Config, o Options) (*Server, error) {
	if o.Log == nil {
		o.Log = slog.New(slog.DiscardHandler)
	}
	first, err := ownPolicy(cfg)
	if err != nil {
		return nil, err
	}
	s := &Server{config: cfg, options: o, mux: http.NewServeMux(), log: o.Log, ready: make(chan struct{})}
	if s.upstreams, err = s.newUpstreams(cfg.Upstreams); err != nil {
		return nil, err
	}
	// The port comes before the store, so that a start that cannot serve records nothing.
	listener, err := s.listen(ctx)
	if err != nil {
		return nil, err
	}
	k, err := s.open(ctx, cfg, o, first)
	if err != nil {
		_ = listener.Close()
		return nil, err
	}
	s.insight = insight.New(insight.Options{Runtime: s.runtime, Store: s.store, Upstreams: s.upstreams.byName(), Clock: s.options.Clock, Log: o.Log})
	s.console = console.New(console.Options{Runtime: s.runtime, Identity: s.identity, Insight: s.insight, URL: cmp.Or(cfg.URL, s.url), Log: o.Log})
	s.keys = k
	s.routes()
	for _, add := range parts {
		if err := add(s); err != nil {
			return nil, errors.Join(err, listener.Close(), s.runtime.Close(ctx), s.store.Close())
		}
	}
	s.http = &http.Server{
		Handler:           s.handler(),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       2 * time.Minute,
		// There is no WriteTimeout, since waits and event streams are long on purpose.
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 64 << 10,
		ConnState:      s.unused.track,
		ErrorLog:       s.errorLog(),
	}
	s.http.RegisterOnShutdown(s.unused.close)

	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	attempts := s.upstreams.start(s.runtime)
	for _, work := range s.workers {
		s.background.Go(func() { work(ctx) })
	}
	s.background.Go(func() { s.insight.Follow(ctx) })
	s.background.Go(func() { s.notices.Run(ctx) })
	s.background.Go(func() { s.becomeReady(ctx, attempts) })
	if first != nil {
		s.background.Go(func() { newReloader(cfg.Policy, first, s.runtime, o.Log).run(ctx, o.PolicyPoll) })
	}
	s.background.Go(func() {
		if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			o.Log.Error("the server stopped listening", "error", err)
		}
	})
	return s, nil
}

func (s *Server) open(ctx context.Context, cfg *config.Config, o Options, first *policy.Policy) (*keys.Keys, error) {
	var err error
	if s.store, err = store.Open(ctx, cfg.Store); err != nil {
		return nil, err
	}
	k, err := s.openKeys(ctx)
	if err != nil {
		return nil, errors.Join(err, s.store.Close())
	}
	s.runtime, err = s.openRuntime(ctx, lifecycle.Options{
		Store:      s.store,
		Keys:       k,
		Policy:     first,
		Upstreams:  s.upstreams.byName(),
		URL:        cmp.Or(cfg.URL, s.url),
		Hold:       cfg.Hold,
		Room:       s.room(),
		Caps:       lifecycle.Caps(cfg.Caps),
		Observer:   s.observer(),
		Retention:  lifecycle.Retention(cfg.Retention),
		AdminToken: o.AdminToken,
		Passkeys:   passkey.Verifier{},
		Clock:      o.Clock,
		Log:        o.Log,
	})
	if err != nil {
		_ = s.store.Close()
		return nil, err
	}
	o = s.options
	if s.identity, err = identity.New(identity.Options{Runtime: s.runtime, Config: cfg, URL: cmp.Or(cfg.URL, s.url), Log: o.Log, Page: console.SignInPage}); err != nil {
		return nil, errors.Join(err, s.runtime.Close(ctx), s.store.Close())
	}
	if err := s.openNotices(ctx, cfg, o, k); err != nil {
		return nil, errors.Join(err, s.runtime.Close(ctx), s.store.Close())
	}
	return k, nil
}

func (s *Server) routes() {
	rest := api.Handler(api.Options{Runtime: s.runtime, Ready: s.ready, Senders: s.senders(), Log: s.log})
	mux := s.mux
	s.mountConsole(mux, rest)
	mux.Handle("POST /v1/signals", s.whenReady(rest))
	s.identity.Mount(mux)
	s.notices.mount(mux)
}

// whenReady holds requests until the upstreams' tools are known. Many clients list
// tools only once, and a signal needs them for its facts and its schema.
func (s *Server) whenReady(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-s.ready:
			next.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	})
}

func (s *Server) becomeReady(ctx context.Context, attempts []attempt) {
	defer close(s.ready)
	s.readyErr = awaitAttempts(ctx, attempts, readyWithin, s.log)
	if ctx.Err() == nil {
		s.runtime.Start()
	}
}

// URL returns the base URL at which this machine reaches the server.
func (s *Server) URL() string { return s.url }

// Runtime returns the Runtime that is served.
func (s *Server) Runtime() *lifecycle.Runtime { return s.runtime }

// Insight returns the read model of the Runtime that is served.
func (s *Server) Insight() *insight.Insight { return s.insight }

// Identity returns what signs people in.
func (s *Server) Identity() *identity.Identity { return s.identity }

// Ready waits until each upstream's first attempt to connect has ended, or ten
// seconds have passed. An upstream that is down is no error, since it rejoins by
// itself. Two that offer one name are: the error wraps lifecycle.ErrClash.
func (s *Server) Ready(ctx context.Context) error {
	select {
	case <-s.ready:
		return s.readyErr
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close answers what is waiting, lets requests and executions finish until ctx
// ends, and then releases everything. It may be called again.
func (s *Server) Close(ctx context.Context) error {
	s.closeOnce.Do(func() {
		s.Leave()
		s.stop()
		s.runtime.Drain()
		s.console.Drain()
		var cut error
		if err := s.http.Shutdown(ctx); err != nil {
			cut = fmt.Errorf("some requests were cut off: %w", err)
			_ = s.http.Close()
		}
		s.notices.finish(ctx)
		s.background.Wait()
		s.closeErr = errors.Join(cut, s.runtime.Close(ctx), s.upstreams.close(), s.store.Close())
	})
	return s.closeErr
}

// room watches the store's disk, unless that is a database server's.
func (s *Server) room() lifecycle.Room {
	if s.config.Postgres() {
		return nil
	}
	return &disk.Watch{Dir: s.config.Store, Log: s.log}
}
