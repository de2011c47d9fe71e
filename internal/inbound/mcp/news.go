package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/inbound/door"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/sleep"
	"github.com/runtime-os/runtimeos/internal/wire"
)

// heartbeat keeps proxies from closing a quiet stream.
const heartbeat = 20 * time.Second

// listener gathers notices for one client. Equal ones merge, so it never holds up a server.
type listener struct {
	wake    chan struct{}
	mu      sync.Mutex
	pending []wire.Notice
}

func newListener() *listener { return &listener{wake: make(chan struct{}, 1)} }

func (l *listener) add(n wire.Notice) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Contains(l.pending, n) {
		l.pending = append(l.pending, n)
	}
	sleep.Wake(l.wake)
}

func (l *listener) take() (notices []wire.Notice) {
	l.mu.Lock()
	defer l.mu.Unlock()
	notices, l.pending = l.pending, nil
	return notices
}

// announce tells every open stream of an upstream's changed list.
func (h *handler) announce(n wire.Notice) {
	for _, l := range h.listeners.Range {
		l.(*listener).add(n)
	}
}

// outlook is what an agent may use at one moment.
type outlook struct {
	digest string // of its tools
	// sources are the upstreams that each notification may come from.
	sources map[string][]string
}

func digest(tools []lifecycle.Tool) string {
	h := sha256.New()
	for _, tool := range tools {
		h.Write(tool.Definition)
	}
	return hex.EncodeToString(h.Sum(nil)[:8])
}

func (h *handler) outlook(ctx context.Context, who call.Caller) (outlook, error) {
	tools, err := h.rt.Tools(ctx, who)
	resources := h.granted(who, wire.KindResources)
	o := outlook{digest(tools), map[string][]string{
		wire.ResourcesChanged: resources, wire.ResourceUpdated: resources, wire.PromptsChanged: h.granted(who, wire.KindPrompts),
	}}
	for _, tool := range tools {
		if from := o.sources[wire.ToolsChanged]; !slices.Contains(from, tool.Upstream) {
			o.sources[wire.ToolsChanged] = append(from, tool.Upstream)
		}
	}
	return o, err
}

// since returns what a client must be told, of what has changed and of the servers' notices.
func (o outlook) since(before outlook, who call.Caller, notices []wire.Notice) (news []wire.Notice) {
	add := func(method, uri string) {
		if n := (wire.Notice{Method: method, URI: uri}); !slices.Contains(news, n) {
			news = append(news, n)
		}
	}
	if o.digest != before.digest {
		add(wire.ToolsChanged, "")
	}
	for _, method := range []string{wire.ResourcesChanged, wire.PromptsChanged} {
		if before.sources != nil && !slices.Equal(o.sources[method], before.sources[method]) {
			add(method, "")
		}
	}
	for _, n := range notices {
		if slices.Contains(o.sources[n.Method], n.Upstream) && (n.Person == "" || n.Person == who.Principal) {
			add(n.Method, n.URI)
		}
	}
	return news
}

// stream is a client's stream of news, in the form that its transport wants.
type stream struct {
	*listener
	known   string // the digest of the tools that the client knows of, if it has said
	opening func(digest string) string
	// event returns "" for what the client does not want.
	event func(method string, params wire.Object, digest string) string
	// messages are sent too, on the transport that has no other way to the client.
	messages <-chan []byte
}

// follow writes a stream for as long as the client, its token and the server last.
func (h *handler) follow(w http.ResponseWriter, r *http.Request, who call.Caller, s stream) {
	ctx, shutdown := r.Context(), h.shutdown(r.Context())
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // Only a connection has deadlines.
	h.listeners.Store(&s, s.listener)
	defer h.listeners.Delete(&s)
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	before := outlook{digest: s.known}
	for opening := true; ; opening = false {
		changed := h.rt.ToolsChanged()
		now, err := h.outlook(ctx, who)
		if err != nil {
			if opening {
				h.failed(nil, err, cannotList).write(w)
			}
			return
		}
		text := ": alive\n\n"
		if opening {
			startEvents(w)
			if text = s.opening(now.digest); s.known == "" {
				before = now
			}
		}
		for _, n := range now.since(before, who, s.take()) {
			var params wire.Object
			if n.URI != "" {
				params = params.With("uri", wire.Quote(n.URI))
			}
			text += s.event(n.Method, params, now.digest)
		}
		before = now
		for text != "" {
			if writeEvents(w, text) != nil {
				return
			}
			select {
			case message := <-s.messages:
				text = event(message)
				continue
			case <-changed:
			case <-s.wake:
			case <-ticker.C:
			case <-ctx.Done():
				return
			case <-shutdown:
				return
			}
			text = ""
		}
		if who, err = h.rt.AuthenticateMCP(ctx, door.Bearer(r)); err != nil {
			return
		}
	}
}

// shutdown returns a channel that is closed when a request's server shuts down,
// which would otherwise wait for ever on an open stream.
func (h *handler) shutdown(request context.Context) <-chan struct{} {
	server, ok := request.Value(http.ServerContextKey).(*http.Server)
	if !ok {
		return nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	first, seen := h.servers.LoadOrStore(server, ctx)
	if seen {
		cancel()
	} else {
		server.RegisterOnShutdown(cancel)
	}
	return first.(context.Context).Done()
}
