package a2a

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/inbound/door"
	"github.com/runtime-os/runtimeos/internal/wire"
)

// The codes of errors, JSON-RPC's and A2A's.
const (
	codeParse           = -32700
	codeRequest         = -32600
	codeMethod          = -32601
	codeParams          = -32602
	codeInternal        = -32603
	codeNoTask          = -32001
	codeNotCancelable   = -32002
	codeNoPush          = -32003
	codeUnsupported     = -32004
	codeVersion         = -32009
	codeUnauthenticated = -31401
	codeUnauthorized    = -31403
)

const (
	// heartbeat keeps proxies from ending a stream that waits for a vote.
	heartbeat = 15 * time.Second
	// slowReader is how long a client may take to read one event.
	slowReader = time.Minute
)

// rpcError is the error member of a response.
type rpcError json.RawMessage

func (e rpcError) Error() string { return string(e) }

func problem(code int, format string, args ...any) error {
	return rpcError(wire.Failure(nil, code, format, args...).Error)
}

var errPush = problem(codeNoPush, "Push notifications would reach you around the gateway, so it refuses them. Use GetTask or SubscribeToTask.")

// responder writes one response, or a stream of them once stream has been called.
type responder struct {
	w  http.ResponseWriter
	id json.RawMessage

	mu    sync.Mutex
	pulse *time.Timer // nil unless it streams
	done  bool
}

func (r *responder) stream() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.w.Header().Set("Content-Type", wire.TypeEvents)
	r.w.Header().Set("X-Accel-Buffering", "no")
	r.pulse = time.AfterFunc(heartbeat, func() { _ = r.event(": waiting\n\n") }) // The next event finds a client gone.
}

func (r *responder) event(text string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.done {
		return nil
	}
	r.pulse.Reset(heartbeat)
	control := http.NewResponseController(r.w)
	_ = control.SetWriteDeadline(time.Now().Add(slowReader)) // A writer without deadlines still works.
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	fmt.Fprint(r.w, text)
	if control.Flush() != nil {
		return problem(codeInternal, "The client has gone.")
	}
	return nil
}

func (r *responder) finish() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.done = true; r.pulse != nil {
		r.pulse.Stop()
	}
}

func (r *responder) write(status int, m wire.Message) error {
	if m.ID = r.id; m.ID == nil {
		m.ID = json.RawMessage("null")
	}
	if r.pulse != nil {
		return r.event("data: " + string(m.Encode()) + "\n\n")
	}
	r.document(status, m.Encode())
	return nil
}

func (r *responder) document(status int, data []byte) {
	r.w.Header().Set("Content-Type", wire.TypeJSON)
	r.w.WriteHeader(status)
	_, _ = r.w.Write(data) // A client that has gone can ask again.
}

func (r *responder) result(o wire.Object) error {
	return r.write(http.StatusOK, wire.Message{Result: o.JSON()})
}

func (r *responder) fail(err error, log *slog.Logger) {
	status := http.StatusOK
	e, ok := errors.AsType[rpcError](err)
	if !ok {
		r.mu.Lock()
		code, refusal := door.Explain(err, r.w.Header(), log)
		r.mu.Unlock()
		status, e = code, rpcError(wire.Failure(nil, codeOf(code), "%s", refusal.Message).Error)
	}
	_ = r.write(status, wire.Message{Error: json.RawMessage(e)}) // There is nobody else to tell.
}

func codeOf(status int) int {
	switch {
	case status == http.StatusUnauthorized:
		return codeUnauthenticated
	case status == http.StatusForbidden:
		return codeUnauthorized
	case status < http.StatusInternalServerError:
		return codeRequest
	}
	return codeInternal
}
