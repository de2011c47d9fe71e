package mcp

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/runtime-os/runtimeos/internal/wire"
)

// read proposes an upstream's action of one kind, with some of the request's params as its arguments.
func (h *handler) read(ctx context.Context, req *request, kind, upstream string, members ...string) reply {
	var args wire.Object
	for _, name := range members {
		if value := req.params.Get(name); value != nil {
			args = args.With(name, value)
		}
	}
	signal, refusal := req.signal(wire.Action(kind, upstream), args.JSON(), members...)
	if refusal != nil {
		return *refusal
	}
	return h.govern(ctx, req, signal)
}

func (req *request) lacks(member, what string) reply {
	return req.refuse(jsonrpc.CodeInvalidParams, "Not run: %q must be %s.", member, what)
}

func (h *handler) readResource(ctx context.Context, req *request) reply {
	uri := req.params.Text("uri")
	if uri == "" {
		return req.lacks("uri", "the URI of a resource")
	}
	upstream, refusal := h.resourceOwner(ctx, req, uri)
	if refusal != nil {
		return *refusal
	}
	return h.read(ctx, req, wire.KindResources, upstream, "uri")
}

func (h *handler) getPrompt(ctx context.Context, req *request) reply {
	upstream, refusal := h.promptOwner(ctx, req, req.params.Text("name"))
	if refusal != nil {
		return *refusal
	}
	return h.read(ctx, req, wire.KindPrompts, upstream, "name", "arguments")
}

// complete offers nothing unless the agent may use both the completions and what they are for.
func (h *handler) complete(ctx context.Context, req *request) reply {
	var kind, upstream string
	var refusal *reply
	switch ref := req.params.Object("ref"); ref.Text("type") {
	case "ref/prompt":
		kind = wire.KindPrompts
		upstream, refusal = h.promptOwner(ctx, req, ref.Text("name"))
	case "ref/resource":
		kind = wire.KindResources
		upstream, refusal = h.resourceOwner(ctx, req, ref.Text("uri"))
	default:
		return req.lacks("ref", `of the type "ref/prompt" or "ref/resource"`)
	}
	if err := exactCase(req.params.Object("ref"), "type", "name", "uri"); err != nil {
		return req.refuse(jsonrpc.CodeInvalidParams, "Not run: %v.", err)
	}
	if refusal != nil {
		return *refusal
	}
	if !slices.Contains(h.granted(req.who, kind), upstream) || !slices.Contains(h.granted(req.who, wire.KindCompletions), upstream) {
		return req.answer(wire.Object{}.With("completion", json.RawMessage(`{"values":[]}`)))
	}
	return h.read(ctx, req, wire.KindCompletions, upstream, "ref", "argument", "context")
}

// watch proposes a subscription. If that runs, changes go to l until stop is called.
func (h *handler) watch(ctx context.Context, req *request, uri string, l *listener) (stop func(), _ reply) {
	upstream, refusal := h.resourceOwner(ctx, req, uri)
	if refusal != nil {
		return nil, *refusal
	}
	args := wire.Object{}.With("uri", wire.Quote(uri)).With("subscribe", json.RawMessage("true"))
	signal, refusal := req.signal(wire.Action(wire.KindResources, upstream), args.JSON(), "uri", "notifications")
	if refusal != nil {
		return nil, *refusal
	}
	// Watching from the start keeps the last other watcher from ending the subscription under us.
	permitted := make(chan struct{})
	stop = h.upstreams[upstream].Watch(req.who.Principal, uri, func() {
		select {
		case <-permitted:
			l.add(wire.Notice{Upstream: upstream, Method: wire.ResourceUpdated, URI: uri})
		default:
		}
	})
	x := h.propose(ctx, req, signal)
	r := x.attend(ctx, req, nil)
	if !x.ended() || !succeeded(x.d) {
		stop()
		return nil, r
	}
	close(permitted)
	r = req.answer(nil)
	r.decision = x.d.ID
	return stop, r
}

// inSession serves a request that changes what a session remembers.
func (h *handler) inSession(ctx context.Context, req *request) reply {
	if req.session == "" {
		return req.refuse(jsonrpc.CodeInvalidRequest, "%s needs the header %s, which initialize gives.", req.Method, wire.HeaderSession)
	}
	s, release, err := h.sessions.open(req.client)
	if err != nil {
		return h.failed(req.ID, err, "")
	}
	defer release()
	switch uri, level := req.params.Text("uri"), req.params.Text("level"); {
	case req.Method == wire.SetLevel && !slices.Contains(levels, level):
		return req.lacks("level", "a level from debug to emergency, such as info")
	case req.Method == wire.SetLevel:
		s.mu.Lock()
		defer s.mu.Unlock()
		s.level = level
	case uri == "":
		return req.lacks("uri", "the URI of a resource")
	case req.Method == wire.Unsubscribe:
		s.setWatch(uri, nil)
	case s.full():
		return req.refuse(jsonrpc.CodeInvalidRequest, "A session may have %d subscriptions. End one first.", maxSubscriptions)
	default:
		stop, r := h.watch(ctx, req, uri, s.listener)
		if stop != nil {
			s.setWatch(uri, stop)
		}
		return r
	}
	return req.answer(nil)
}
