// Package mcp performs redeemed calls on an MCP server, over stdio or either HTTP
// transport. It relays JSON-RPC as bytes, sends an effect at most once, and keeps the
// server's credentials out of all that it returns or logs.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/sleep"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
	"github.com/runtime-os/runtimeos/internal/view"
	"github.com/runtime-os/runtimeos/internal/wire"
)

const (
	defaultTimeout = time.Minute
	// connectTimeout is generous, since a command such as npx may first download the server.
	connectTimeout = 2 * time.Minute
	minBackoff     = 200 * time.Millisecond
	maxBackoff     = 15 * time.Second
)

var errClosed = errors.New("the Runtime is shutting down")

// Upstream is one MCP server. It implements lifecycle.Upstream.
type Upstream struct {
	cfg     config.Upstream
	log     *slog.Logger
	secrets *outbound.Scrubber
	client  *outbound.Client // nil for a program
	as      outbound.Options // whose credentials its connection carries

	shelves   map[string]*shelf // by the method that lists them
	watches   watches
	people    people
	attending sync.Map // decision id → *wire.Caller
	announce  atomic.Pointer[func(wire.Notice)]

	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	running sync.WaitGroup
	dialled chan struct{} // cuts the backoff short, when a call has reconnected

	mu     sync.Mutex
	latest *attempt
	health view.Health
}

// attempt is one try at connecting, shared by all who wait for it.
type attempt struct {
	done    chan struct{}
	session *session
	err     error
}

// New returns an upstream that is not yet connected. It takes over client, which
// is nil for a program.
func New(cfg config.Upstream, client *outbound.Client, log *slog.Logger) *Upstream {
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	u := newUpstream(context.Background(), cfg, client, log.With("upstream", cfg.Name))
	u.as.Own = true
	return u
}

func newUpstream(ctx context.Context, cfg config.Upstream, client *outbound.Client, log *slog.Logger) *Upstream {
	u := &Upstream{cfg: cfg, log: log, client: client, shelves: newShelves(), dialled: make(chan struct{}, 1)}
	if client != nil {
		u.secrets = client.Scrubber
	} else {
		u.secrets = outbound.NewScrubber(cfg.Secrets)
	}
	u.ctx, u.cancel = context.WithCancel(ctx)
	return u
}

// Discover connects once, and returns the server's actions.
func Discover(ctx context.Context, cfg config.Upstream) (tools []lifecycle.Tool, err error) {
	var client *outbound.Client
	if cfg.URL != "" {
		if client, err = outbound.New(cfg, nil, nil); err != nil {
			return nil, err
		}
	}
	u := New(cfg, client, nil)
	defer func() { err = errors.Join(err, u.Close()) }()
	s, err := u.session(ctx)
	if err != nil {
		return nil, u.explain(err)
	}
	return s.offered(), nil
}

// Timeout implements lifecycle.Upstream.
func (u *Upstream) Timeout() time.Duration {
	if u.cfg.Timeout <= 0 {
		return defaultTimeout
	}
	return u.cfg.Timeout
}

// Start connects in the background, and again whenever the server is lost. It
// calls offer with the whole list of tools each time that the list changes. The
// channel yields the result of the first attempt, offer's error included.
func (u *Upstream) Start(offer func(context.Context, []lifecycle.Tool) error) <-chan error {
	first := make(chan error, 1)
	sv := &supervisor{Upstream: u, offer: offer, first: first}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.ctx.Err() != nil {
		sv.report(u.explain(errClosed))
	} else {
		u.running.Go(sv.run)
	}
	return first
}

// Close ends the connection, and waits until the server's process has gone.
func (u *Upstream) Close() error {
	if u.stop(); u.client != nil {
		u.client.Close()
	}
	return nil
}

func (u *Upstream) stop() {
	u.mu.Lock()
	u.cancel()
	u.mu.Unlock()
	u.running.Wait()
}

// spawn runs work that Close waits for, unless the upstream has closed.
func (u *Upstream) spawn(work func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.ctx.Err() == nil {
		u.running.Go(work)
	}
}

// live returns the session if there is one, and never waits or connects.
func (u *Upstream) live() *session {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.latest == nil {
		return nil
	}
	select {
	case <-u.latest.done:
		if !u.latest.spent() {
			return u.latest.session
		}
	default:
	}
	return nil
}

// session returns the live session. If there is none it joins the attempt that
// is under way, or starts one.
func (u *Upstream) session(ctx context.Context) (*session, error) {
	u.mu.Lock()
	if u.ctx.Err() != nil {
		u.mu.Unlock()
		return nil, errClosed
	}
	if u.latest == nil || u.latest.spent() {
		next := &attempt{done: make(chan struct{})}
		u.latest = next
		u.running.Go(func() { u.hold(next) })
	}
	a := u.latest
	u.mu.Unlock()
	select {
	case <-a.done:
		return a.session, a.err
	case <-ctx.Done():
		return nil, fmt.Errorf("it is still starting: %w", ctx.Err())
	}
}

func (a *attempt) spent() bool {
	select {
	case <-a.done:
		return a.err != nil || a.session.ctx.Err() != nil
	default:
		return false
	}
}

// hold makes the attempt, and owns its session until that ends.
func (u *Upstream) hold(a *attempt) {
	a.session, a.err = u.connect()
	if a.err == nil {
		sleep.Wake(u.dialled) // Before done, so that a supervisor which waits for this attempt can take it back.
	}
	close(a.done)
	if a.err == nil {
		u.spawn(func() { u.catchUp(a.session) })
		a.session.link.listen()
		a.session.close(nil)
	}
}

func (u *Upstream) explain(err error) error {
	return fmt.Errorf("upstream %q: %s", u.cfg.Name, u.secrets.Scrub(err.Error()))
}

// supervisor keeps an upstream connected, and its tools offered.
type supervisor struct {
	*Upstream
	offer    func(context.Context, []lifecycle.Tool) error
	first    chan error       // nil once it has yielded
	accepted []lifecycle.Tool // nil until an offer succeeds
	trouble  string           // the last error logged, so that an outage is logged once
}

func (sv *supervisor) run() {
	backoff := minBackoff
	for sv.ctx.Err() == nil {
		s, err := sv.session(sv.ctx)
		if err == nil {
			select {
			case <-sv.dialled: // It tells of this very session, and must not cut the next backoff short.
			default:
			}
			since := time.Now()
			sv.log.Info("upstream connected", "revision", s.revision, "tools", len(s.offered()))
			sv.noteSession(s)
			err = sv.follow(s)
			// A server that dies soon after each start must not be restarted in a tight loop.
			if time.Since(since) > maxBackoff {
				backoff = minBackoff
			}
		}
		sv.noteSession(nil)
		sv.report(sv.explain(err))
		sleep.Until(sv.ctx, backoff+rand.N(backoff/4), sv.dialled) //nolint:gosec // Jitter guards nothing.
		backoff = min(2*backoff, maxBackoff)
	}
	sv.report(sv.explain(errClosed))
}

// follow offers the session's tools as they change, and returns why it ended.
func (sv *supervisor) follow(s *session) error {
	for err := sv.publish(s); ; {
		sv.report(err)
		var again <-chan time.Time
		if err != nil {
			again = time.After(maxBackoff)
		}
		select {
		case <-s.changed:
		case <-again:
		case <-s.ctx.Done():
			return context.Cause(s.ctx)
		}
		announced := s.announced.Swap(false)
		ctx, cancel := context.WithTimeout(s.ctx, sv.Timeout())
		err = s.listTools(ctx)
		cancel()
		switch {
		case s.ctx.Err() != nil:
			return context.Cause(s.ctx)
		case err != nil:
			err = sv.explain(err)
		default:
			if err = sv.publish(s); announced {
				sv.tell(wire.ToolsChanged)
			}
		}
	}
}

func (sv *supervisor) publish(s *session) error {
	tools := s.offered()
	if sv.accepted != nil && reflect.DeepEqual(tools, sv.accepted) {
		return nil
	}
	sv.accepted = nil
	if err := sv.offer(sv.ctx, tools); err != nil {
		return err
	}
	sv.accepted = tools
	return nil
}

func (sv *supervisor) report(err error) {
	sv.noteTrouble(err)
	switch {
	case err == nil:
		sv.trouble = ""
	case err.Error() != sv.trouble && sv.ctx.Err() == nil:
		sv.trouble = err.Error()
		sv.log.Warn("upstream in trouble; trying again", "error", err)
	}
	if sv.first != nil {
		sv.first <- err
		close(sv.first)
		sv.first = nil
	}
}
