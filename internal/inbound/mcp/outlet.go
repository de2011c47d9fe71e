package mcp

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/inbound/door"
	"github.com/runtime-os/runtimeos/internal/wire"
)

// outlet answers a POST: with plain JSON, or with a stream once there is something
// to say before the response.
type outlet struct {
	w         http.ResponseWriter
	mu        sync.Mutex
	streaming bool
}

// sender returns how to send a message ahead of the response, or nil if the client takes none.
func (o *outlet) sender(r *http.Request) func(wire.Message) {
	if !acceptsEvents(r) {
		return nil
	}
	return func(m wire.Message) { o.event(m.Encode()) }
}

func acceptsEvents(r *http.Request) bool {
	return strings.Contains(strings.Join(r.Header.Values("Accept"), ","), wire.TypeEvents)
}

func (o *outlet) event(message []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.streaming {
		o.streaming = true
		startEvents(o.w)
	}
	_ = writeEvents(o.w, event(message)) // The request's context ends if its client has gone.
}

func (o *outlet) finish(r reply) {
	switch {
	case !o.streaming:
		r.write(o.w)
	case r.body() != nil:
		o.event(r.body())
	}
}

func event(message []byte) string { return fmt.Sprintf("event: message\ndata: %s\n\n", message) }

func startEvents(w http.ResponseWriter) {
	w.Header().Set("Content-Type", wire.TypeEvents)
	w.Header().Set("X-Accel-Buffering", "no")
}

func writeEvents(w http.ResponseWriter, text string) error {
	rc := http.NewResponseController(w)
	_ = rc.SetWriteDeadline(time.Now().Add(2 * heartbeat)) // Only a connection has deadlines.
	defer func() { _ = rc.SetWriteDeadline(time.Time{}) }()
	if _, err := fmt.Fprint(w, text); err != nil {
		return err
	}
	return rc.Flush()
}

// reply is what a request is answered with. With no message it is only a status.
type reply struct {
	status   int
	message  *wire.Message
	batch    []byte // in place of a message
	decision string // its id, for the Runtimeos-Decision header
	session  string
}

func (r reply) body() []byte {
	if r.message != nil {
		return r.message.Encode()
	}
	return r.batch
}

func (r reply) write(w http.ResponseWriter) {
	if r.status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	if r.status == http.StatusUnauthorized && w.Header().Get("WWW-Authenticate") == "" {
		w.Header().Set("WWW-Authenticate", "Bearer") // The token ended in the middle of this request.
	}
	if r.decision != "" {
		w.Header().Set(door.HeaderDecision, r.decision)
	}
	if r.session != "" {
		w.Header().Set(wire.HeaderSession, r.session)
	}
	switch body := r.body(); {
	case body != nil:
		w.Header().Set("Content-Type", wire.TypeJSON)
		w.WriteHeader(r.status)
		_, _ = w.Write(body) // A client that has gone collects its result by calling again.
	case r.status == http.StatusOK:
		// A cancelled request gets no response, and only a stream can end without one.
		w.Header().Set("Content-Type", wire.TypeEvents)
		fmt.Fprint(w, ": cancelled\n\n")
	default:
		w.WriteHeader(r.status)
	}
}
