package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/wire"
)

// get serves the stream that a client with a session holds open.
func (h *handler) get(w http.ResponseWriter, r *http.Request, who call.Caller) {
	revision, id := cmp.Or(r.Header.Get(wire.HeaderRevision), wire.LastWithBatches), r.Header.Get(wire.HeaderSession)
	switch {
	case revision == wire.FirstStateless, !acceptsEvents(r):
		w.Header().Set("Allow", "POST")
		refuse(http.StatusMethodNotAllowed, nil, jsonrpc.CodeInvalidRequest, "This is an MCP endpoint. Send messages to it with POST.").write(w)
		return
	case !wire.HasSession(revision):
		unsupported(nil, revision).write(w)
		return
	case id == "" && r.Header.Get(wire.HeaderRevision) == "":
		h.openFeed(w, r, who) // Every later transport has shaken hands before it listens.
		return
	}
	l := newListener()
	if id != "" {
		s, release, err := h.sessions.open(clientOf(who, id))
		if err != nil {
			h.failed(nil, err, "").write(w)
			return
		}
		defer release()
		l = s.listener
	}
	known, _, _ := strings.Cut(cmp.Or(r.Header.Get(wire.HeaderLastEvent), id), ".")
	h.follow(w, r, who, stream{
		listener: l, known: known,
		opening: func(digest string) string {
			if revision < wire.LastWithSession {
				return ": open\n\n"
			}
			// A new id shows the client that its reconnection worked. Older ones choke on empty data.
			return fmt.Sprintf("id: %s\ndata:\n\n", newMark(digest))
		},
		event: func(method string, params wire.Object, digest string) string {
			return "id: " + newMark(digest) + "\n" + notification(method, params)
		},
	})
}

func notification(method string, params wire.Object) string {
	m := wire.Message{Method: method}
	if params != nil {
		m.Params = params.JSON()
	}
	return event(m.Encode())
}

// listen serves subscriptions/listen, the stateless revisions' stream. Its
// acknowledgement leaves out each resource whose subscription did not run.
func (h *handler) listen(w http.ResponseWriter, r *http.Request, req *request) {
	wanted := req.params.Object("notifications")
	var uris []string
	if list := wanted.Get("resourceSubscriptions"); !wire.IsObject(req.params.Get("notifications")) || list != nil && json.Unmarshal(list, &uris) != nil || len(uris) > maxSubscriptions {
		req.refuse(jsonrpc.CodeInvalidParams, `Say what to listen for, such as "notifications": {"toolsListChanged": true}, with up to %d URIs under "resourceSubscriptions".`, maxSubscriptions).write(w)
		return
	}
	var granted wire.Object
	methods := []string{wire.ResourceUpdated}
	for _, name := range []string{"tools", "prompts", "resources"} {
		if member, method := wire.Interest(name); wanted.True(member) {
			granted, methods = granted.With(member, json.RawMessage("true")), append(methods, method)
		}
	}
	l := newListener()
	var watched []json.RawMessage
	for _, uri := range slices.Compact(slices.Sorted(slices.Values(uris))) {
		if stop, _ := h.watch(r.Context(), req, uri, l); stop != nil {
			defer stop()
			watched = append(watched, wire.Quote(uri))
		}
	}
	if len(watched) > 0 {
		granted = granted.With("resourceSubscriptions", wire.Array(watched))
	}
	meta := wire.Object{}.With(sdk.MetaKeySubscriptionID, req.ID).JSON()
	acknowledgement := notification(wire.Listening, wire.Object{}.With("_meta", meta).With("notifications", granted.JSON()))
	if len(granted) == 0 {
		startEvents(w)
		fmt.Fprint(w, acknowledgement, event(req.answer(wire.Object{}.With("_meta", meta)).body()))
		return
	}
	h.follow(w, r, req.who, stream{
		listener: l,
		opening:  func(string) string { return acknowledgement },
		event: func(method string, params wire.Object, _ string) string {
			if !slices.Contains(methods, method) {
				return ""
			}
			return notification(method, params.With("_meta", meta))
		},
	})
}
