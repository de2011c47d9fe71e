package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
	"github.com/runtime-os/runtimeos/internal/wire"
)

// watches share the server's one subscription to a resource among all who want it.
type watches struct {
	mu         sync.Mutex
	watchers   map[string]map[*func()]bool // by URI
	subscribed map[string]bool
	changed    context.CancelFunc // reopens a stateless server's stream
}

// Watch calls updated, which must not block, at each change of a resource. It sends
// nothing: a subscription is a job, and ends when its last watcher stops.
func (u *Upstream) Watch(person, uri string, updated func()) (stop func()) {
	own, release := u.of(outbound.Options{Principal: person})
	w := &own.watches
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watchers == nil {
		w.watchers = map[string]map[*func()]bool{}
	}
	if w.watchers[uri] == nil {
		w.watchers[uri] = map[*func()]bool{}
	}
	w.watchers[uri][&updated] = true
	return sync.OnceFunc(func() {
		defer release()
		if w.leave(uri, &updated) {
			own.spawn(func() { own.unsubscribe(uri) })
		}
	})
}

// leave removes a watcher, and reports whether that ended a subscription.
func (w *watches) leave(uri string, watcher *func()) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if delete(w.watchers[uri], watcher); len(w.watchers[uri]) > 0 {
		return false
	}
	delete(w.watchers, uri)
	was := w.subscribed[uri]
	if delete(w.subscribed, uri); was && w.changed != nil {
		w.changed()
	}
	return was
}

func (w *watches) add(uri string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.subscribed == nil {
		w.subscribed = map[string]bool{}
	}
	if !w.subscribed[uri] && w.changed != nil {
		w.changed()
	}
	w.subscribed[uri] = true
}

// crowded bounds the subscriptions that were approved, or made over the API, with no client waiting.
func (w *watches) crowded(uri string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.watchers[uri] == nil && len(w.subscribed)-len(w.watchers) >= 1000
}

func (w *watches) uris() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(maps.Keys(w.subscribed))
}

func (w *watches) updated(uri string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for updated := range w.watchers[uri] {
		(*updated)()
	}
}

func (u *Upstream) subscribe(ctx context.Context, f *flight, params wire.Object) lifecycle.Reply {
	s, err := u.session(ctx)
	if err == nil && !s.capabilities.Object("resources").True("subscribe") {
		err = errors.New("it offers no subscriptions")
	}
	uri := params.Text("uri")
	if err == nil && u.watches.crowded(uri) {
		err = errors.New("it has too many subscriptions that no MCP client listens to")
	}
	if err == nil && wire.Stateless(s.revision) {
		err = s.probe(ctx, uri)
	}
	if err != nil {
		return u.unanswered(notSent(err))
	}
	if !wire.Stateless(s.revision) {
		if reply := u.converse(ctx, f, wire.Subscribe, params); reply.Outcome != call.Succeeded {
			return reply
		}
	}
	u.watches.add(uri)
	return lifecycle.Reply{Outcome: call.Succeeded} // It has read nothing, so it brings no taint.
}

// probe tries a subscription on a stream of its own. A stateless server refuses a
// whole stream over one URI, and the session's stream is everyone's.
func (s *session) probe(ctx context.Context, uri string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	wanted := wire.Object{}.With("resourceSubscriptions", wire.Array([]json.RawMessage{wire.Quote(uri)}))
	request := s.request(wire.Listen, wire.Object{}.With("notifications", wanted.JSON()))
	var accepted atomic.Bool
	s.probes.Store(string(request.ID), func(granted wire.Object) {
		accepted.Store(len(granted.Get("resourceSubscriptions")) > len("[]"))
		cancel()
	})
	defer s.probes.Delete(string(request.ID))
	response, err := s.link.exchange(ctx, request, nil)
	if err != nil {
		s.abandon(request)
	}
	switch _, problem := response.Problem(); {
	case accepted.Load():
		return nil
	case err != nil && !errors.Is(err, context.Canceled):
		return err
	default:
		return errors.New(strings.TrimSuffix("it refused the subscription: "+problem, ": "))
	}
}

// probed reports whether an acknowledgement is a probe's, and hands it over.
func (s *session) probed(acknowledgement wire.Object) bool {
	to, ok := s.probes.Load(string(acknowledgement.Object("_meta").Get(sdk.MetaKeySubscriptionID)))
	if ok {
		to.(func(wire.Object))(acknowledgement.Object("notifications"))
	}
	return ok
}

func (u *Upstream) unsubscribe(uri string) {
	if s := u.live(); s != nil {
		// Another client may have subscribed while this was on its way.
		if s.watch(wire.Unsubscribe, uri); slices.Contains(u.watches.uris(), uri) {
			s.watch(wire.Subscribe, uri)
		}
	}
}

// watch renews or ends a subscription on a server that has sessions.
func (s *session) watch(method, uri string) {
	if wire.Stateless(s.revision) {
		return
	}
	ctx, cancel := context.WithTimeout(s.ctx, asideTimeout)
	defer cancel()
	if _, err := s.ask(ctx, method, wire.Object{}.With("uri", wire.Quote(uri))); err != nil && s.ctx.Err() == nil {
		s.log.Warn("a subscription could not be changed", "error", s.secrets.Brief(err.Error()))
	}
}

// untilWatchesChange returns a context that ends with the session, or when a
// stateless server's subscription has to be made again.
func (s *session) untilWatchesChange() (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(s.ctx)
	if wire.Stateless(s.revision) {
		w := &s.upstream.watches
		w.mu.Lock()
		defer w.mu.Unlock()
		if s.ctx.Err() == nil {
			w.changed = cancel
		}
	}
	return ctx, cancel
}

// subscription returns the request for a stateless server's news, if it has any.
func (s *session) subscription() (wire.Message, bool) {
	var wanted wire.Object
	for _, list := range []string{"tools", "prompts", "resources"} {
		if member, _ := wire.Interest(list); s.capabilities.Object(list).True("listChanged") {
			wanted = wanted.With(member, json.RawMessage("true"))
		}
	}
	var uris []json.RawMessage
	for _, uri := range s.upstream.watches.uris() {
		uris = append(uris, wire.Quote(uri))
	}
	if len(uris) > 0 {
		wanted = wanted.With("resourceSubscriptions", wire.Array(uris))
	}
	if !wire.Stateless(s.revision) || len(wanted) == 0 {
		return wire.Message{}, false
	}
	return s.request(wire.Listen, wire.Object{}.With("notifications", wanted.JSON())), true
}
