package mcp

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/wire"
)

const (
	feedParameter = "sessionId"
	// maxOnFeed bounds the requests of one feed, which hold no connection of their own.
	maxOnFeed = 256
)

// feed is a client on the HTTP+SSE transport of 2024-11-05. It holds one stream
// open, posts to the address that the stream names, and reads all replies from it.
type feed struct {
	ctx       context.Context // ends with the stream
	messages  chan []byte
	serving   chan struct{}
	handshake atomic.Value // the session id that another transport would have been given
}

func (h *handler) openFeed(w http.ResponseWriter, r *http.Request, who call.Caller) {
	c := clientOf(who, rand.Text())
	s, release, err := h.sessions.open(c)
	if err != nil {
		h.failed(nil, err, "").write(w)
		return
	}
	defer h.sessions.end(c, true)
	defer release()
	f := &feed{ctx: r.Context(), messages: make(chan []byte), serving: make(chan struct{}, maxOnFeed)}
	s.mu.Lock()
	s.feed = f
	s.mu.Unlock()
	path := "/mcp"
	if base, err := url.Parse(h.url); err == nil {
		path = base.EscapedPath() + path
	}
	h.follow(w, r, who, stream{
		listener: s.listener, messages: f.messages,
		opening: func(string) string {
			return fmt.Sprintf("event: endpoint\ndata: %s?%s=%s\n\n", path, feedParameter, c.session)
		},
		event: func(method string, params wire.Object, _ string) string { return notification(method, params) },
	})
}

func (f *feed) write(message []byte) {
	select {
	case f.messages <- message:
	case <-f.ctx.Done():
	}
}

// postToFeed takes a message at once, and answers it on the client's stream.
func (h *handler) postToFeed(r *http.Request, from sender, body []byte) reply {
	from.client = clientOf(from.who, r.URL.Query().Get(feedParameter))
	var f *feed
	if s := h.sessions.find(from.client); s != nil {
		s.mu.Lock()
		f = s.feed
		s.mu.Unlock()
	}
	if f == nil {
		return refuse(http.StatusNotFound, wire.FindID(body), jsonrpc.CodeInvalidRequest, "Not run: this session's stream has ended, or is on another replica. Connect again.")
	}
	from.handshake, _ = f.handshake.Load().(string)
	from.send = func(m wire.Message) { f.write(m.Encode()) }
	if m, err := wire.Decode(body); err == nil && !m.IsRequest() {
		return h.dispatch(r.Context(), from, body)
	}
	select {
	case f.serving <- struct{}{}:
	default:
		return refuse(http.StatusTooManyRequests, wire.FindID(body), jsonrpc.CodeInvalidRequest, "Not run: this session has %d requests open. Wait for some to end.", maxOnFeed)
	}
	go func() {
		defer func() { <-f.serving }()
		answer := h.dispatch(f.ctx, from, body)
		if answer.session != "" {
			f.handshake.Store(answer.session)
		}
		if message := answer.body(); message != nil {
			f.write(message)
		}
	}()
	return reply{status: http.StatusAccepted}
}
