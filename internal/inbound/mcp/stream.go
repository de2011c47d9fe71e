package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/wire"
)

// heartbeat keeps proxies from closing a quiet stream.
const heartbeat = 20 * time.Second

func digest(tools []lifecycle.Tool) string {
	h := sha256.New()
	for _, tool := range tools {
		h.Write(tool.Definition)
	}
	return hex.EncodeToString(h.Sum(nil)[:8])
}

// newMark makes a session id or an event id. It carries the digest of the tools
// that its client knows of, so a change is announced even across a restart.
func newMark(digest string) string { return digest + "." + rand.Text() }

// get serves the stream that a client with a session holds open.
func (h *handler) get(w http.ResponseWriter, r *http.Request, who call.Caller) {
	revision := cmp.Or(r.Header.Get(wire.HeaderRevision), wire.LastWithBatches)
	switch {
	case revision == wire.FirstStateless, !strings.Contains(r.Header.Get("Accept"), wire.TypeEvents):
		w.Header().Set("Allow", "POST")
		refuse(http.StatusMethodNotAllowed, nil, jsonrpc.CodeInvalidRequest, "This is an MCP endpoint for streamable HTTP. Send messages to it with POST.").write(w)
		return
	case !wire.HasSession(revision):
		unsupported(nil, revision).write(w)
		return
	}
	known, _, _ := strings.Cut(cmp.Or(r.Header.Get(wire.HeaderLastEvent), r.Header.Get(wire.HeaderSession)), ".")
	h.watch(w, r, who, known, func(digest string, opening bool) string {
		switch {
		case !opening:
			return fmt.Sprintf("id: %s\ndata: %s\n\n", newMark(digest), wire.Message{Method: wire.ToolsChanged}.Encode())
		case revision >= wire.LastWithSession:
			// A new id shows the client that its reconnection worked. Older ones choke on empty data.
			return fmt.Sprintf("id: %s\ndata:\n\n", newMark(digest))
		}
		return ": open\n\n"
	})
}

// subscribe serves subscriptions/listen, the stateless revisions' stream.
func (h *handler) subscribe(w http.ResponseWriter, r *http.Request, req *request) {
	if !wire.IsObject(req.params.Get("notifications")) {
		req.refuse(jsonrpc.CodeInvalidParams, `Say what to listen for, such as "notifications": {"toolsListChanged": true}.`).write(w)
		return
	}
	params := wire.Object{}.With("_meta", wire.Object{}.With(sdk.MetaKeySubscriptionID, req.ID).JSON())
	event := func(m wire.Message) string { return fmt.Sprintf("data: %s\n\n", m.Encode()) }
	acknowledge := func(granted string) string {
		return event(wire.Message{Method: wire.Listening, Params: params.With("notifications", json.RawMessage(granted)).JSON()})
	}
	if !req.params.Object("notifications").True("toolsListChanged") {
		w.Header().Set("Content-Type", wire.TypeEvents)
		fmt.Fprint(w, acknowledge("{}"), event(*req.answer(params).message))
		return
	}
	h.watch(w, r, req.who, "", func(_ string, opening bool) string {
		if opening {
			return acknowledge(`{"toolsListChanged":true}`)
		}
		return event(wire.Message{Method: wire.ToolsChanged, Params: params.JSON()})
	})
}

// watch writes an opening event, and then one whenever the agent's own list is
// not the known one. It lasts while the client, its token and the server do.
func (h *handler) watch(w http.ResponseWriter, r *http.Request, who call.Caller, known string, event func(digest string, opening bool) string) {
	ctx, rc, shutdown := r.Context(), http.NewResponseController(w), h.shutdown(r)
	_ = rc.SetReadDeadline(time.Time{}) // Only a connection has deadlines.
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for opening := true; ; opening = false {
		changed := h.rt.ToolsChanged()
		tools, err := h.rt.Tools(ctx, who)
		if err != nil {
			if opening {
				h.failed(nil, err, cannotList).write(w)
			}
			return
		}
		now, text := digest(tools), ": alive\n\n"
		if opening {
			w.Header().Set("Content-Type", wire.TypeEvents)
			w.Header().Set("X-Accel-Buffering", "no")
			known = cmp.Or(known, now)
			text = event(now, true)
		}
		if now != known {
			known, text = now, text+event(now, false)
		}
		_ = rc.SetWriteDeadline(time.Now().Add(2 * heartbeat))
		if _, err := fmt.Fprint(w, text); err != nil || rc.Flush() != nil {
			return
		}
		select {
		case <-changed:
		case <-ticker.C:
		case <-ctx.Done():
			return
		case <-shutdown:
			return
		}
		if who, err = h.rt.Authenticate(ctx, bearer(r)); err != nil {
			return
		}
	}
}

// shutdown returns a channel that is closed when the request's server shuts down,
// which would otherwise wait for ever on an open stream.
func (h *handler) shutdown(r *http.Request) <-chan struct{} {
	server, ok := r.Context().Value(http.ServerContextKey).(*http.Server)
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
