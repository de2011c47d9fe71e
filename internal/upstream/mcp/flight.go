package mcp

import (
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/wire"
)

// flight is a job while it runs, and the client that waits for it.
type flight struct {
	job    lifecycle.Job
	caller wire.Caller     // nil if no MCP client waits
	ctx    context.Context // ends with the job
	header http.Header
	token  string // the progress token that the server was given
}

func (f *flight) cancelled() bool {
	if f.caller == nil {
		return false
	}
	select {
	case <-f.caller.Cancelled():
		return true
	default:
		return false
	}
}

// Attend makes c the caller of a decision's job, if that starts before leave is
// called. It is for a call that was held for a vote.
func (u *Upstream) Attend(decision string, c wire.Caller) (leave func()) {
	u.attending.Store(decision, &c)
	return func() { u.attending.CompareAndDelete(decision, &c) }
}

func (u *Upstream) callerOf(job lifecycle.Job) wire.Caller {
	if c, ok := job.Live.(wire.Caller); ok {
		return c
	}
	if c, ok := u.attending.Load(job.Decision); ok {
		return *c.(*wire.Caller)
	}
	return nil
}

// flights are a session's calls. Many agents share a session, and except on a
// request's own stream a server does not say which call it speaks about.
type flights struct {
	mu  sync.Mutex
	all []*flight
	// first is the first to call, and shared says that another has called since.
	first  *owner
	shared bool
	// strays are calls that got no answer, and that the server may still work on until then.
	strays    map[owner]time.Time
	questions map[string]context.CancelFunc // by the server's request id
}

// owner is whose a call is. The Runtime's own, which fetch facts, are no agent's.
type owner struct {
	agent, principal string
	fact             bool
}

func (f *flight) owner() owner { return owner{f.job.Agent, f.job.Principal, f.job.Decision == ""} }

// board adds a call to the session, and its client's wishes to its params.
func (s *session) board(ctx context.Context, f *flight, params wire.Object) (_ wire.Object, land func(stray bool)) {
	if f.caller != nil {
		params = s.withWishes(ctx, f, params)
	}
	fs, who := &s.flights, f.owner()
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if fs.all = append(fs.all, f); fs.first == nil {
		fs.first, fs.strays = &who, map[owner]time.Time{}
	}
	fs.shared = fs.shared || *fs.first != who
	return params, func(stray bool) {
		fs.mu.Lock()
		defer fs.mu.Unlock()
		fs.all = slices.DeleteFunc(fs.all, func(other *flight) bool { return other == f })
		if stray {
			fs.strays[who] = time.Now().Add(s.upstream.Timeout())
		}
	}
}

func (s *session) withWishes(ctx context.Context, f *flight, params wire.Object) wire.Object {
	wishes, meta := f.caller.Wishes(), params.Object("_meta")
	if wishes.Progress {
		// Clients choose their tokens, so theirs would clash.
		if f.token == "" {
			f.token = rand.Text()
		}
		meta = meta.With("progressToken", wire.Quote(f.token))
	}
	stateless := wire.Stateless(s.revision)
	switch {
	case wishes.LogLevel == "":
	case stateless:
		meta = meta.With(wire.MetaLogLevel, wire.Quote(wishes.LogLevel))
	case s.capabilities.Get("logging") != nil:
		// The level is the whole session's, so each client's own is applied as messages pass.
		s.logging.Do(func() {
			ctx, cancel := context.WithTimeout(ctx, asideTimeout)
			defer cancel()
			if _, err := s.ask(ctx, wire.SetLevel, wire.Object{}.With("level", wire.Quote("debug"))); err != nil {
				s.log.Warn("the upstream's log level could not be set", "error", s.secrets.Brief(err.Error()))
			}
		})
	}
	if stateless {
		meta = meta.With(metaCapabilities, s.upstream.allowed(wishes.Capabilities).JSON())
	}
	if len(meta) == 0 {
		return params
	}
	return params.With("_meta", meta.JSON())
}

// relay passes progress or a log message to the client that it is certainly for.
func (s *session) relay(m wire.Message, f *flight) {
	params := wire.AsObject(s.secrets.ScrubJSON(m.Params))
	switch {
	case m.Method == wire.Progress:
		f = s.flights.withToken(wire.AsObject(m.Params).Text("progressToken"))
	case f == nil:
		f = s.flights.sole(true)
	}
	switch {
	case f != nil && f.caller != nil:
		f.caller.Notify(m.Method, params)
	case m.Method == wire.Log:
		s.log.Debug("upstream says", "level", s.secrets.Brief(params.Text("level")), "data", s.secrets.Brief(string(params.Get("data"))))
	}
}

func (fs *flights) withToken(token string) *flight {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if i := slices.IndexFunc(fs.all, func(f *flight) bool { return token != "" && f.token == token }); i >= 0 {
		return fs.all[i]
	}
	return nil
}

// sole returns the latest call, if all that are under way are of one run. A question
// comes only while its call runs. A log message may come at any time after, so for
// that the session must have had one owner ever.
func (fs *flights) sole(ever bool) *flight {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if len(fs.all) == 0 || ever && fs.shared {
		return nil
	}
	latest := fs.all[len(fs.all)-1]
	for who, until := range fs.strays {
		if time.Now().After(until) {
			delete(fs.strays, who)
		} else if who != latest.owner() {
			return nil
		}
	}
	if slices.ContainsFunc(fs.all, func(f *flight) bool { return f.owner() != latest.owner() || f.job.Run != latest.job.Run }) {
		return nil
	}
	return latest
}

// asking returns a context that ends if the server withdraws its request.
func (fs *flights) asking(ctx context.Context, id []byte) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancel(ctx)
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if fs.questions == nil {
		fs.questions = map[string]context.CancelFunc{}
	}
	fs.questions[string(id)] = cancel
	return ctx, func() {
		cancel()
		fs.withdraw(id)
	}
}

func (fs *flights) withdraw(id []byte) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if cancel := fs.questions[string(id)]; cancel != nil {
		delete(fs.questions, string(id))
		cancel()
	}
}
