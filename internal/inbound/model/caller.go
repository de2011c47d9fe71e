package model

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/inbound/door"
)

// writeWithin is how long a client may take over one piece of a reply.
const writeWithin = 2 * time.Minute

var errLeft = errors.New("the request has ended")

// caller is a request as its upstream sees it. The upstream may outlive the request,
// and from then on it writes nothing.
type caller struct {
	ctx context.Context

	mu       sync.Mutex
	w        http.ResponseWriter // nil once the request has ended
	decision string
	status   int // zero until the provider has answered
	header   http.Header
	begun    bool // the headers have left
	held     []byte
}

// Context ends when the client has gone.
func (c *caller) Context() context.Context { return c.ctx }

// Begin keeps the reply's status and headers for its first piece.
func (c *caller) Begin(decision string, status int, header http.Header) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.decision, c.status, c.header = decision, status, header
}

// Send passes a piece on at once.
func (c *caller) Send(piece []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.write(piece)
}

// Hold keeps a piece for finish.
func (c *caller) Hold(piece []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held = append(c.held, piece...)
}

func (c *caller) write(piece []byte) error {
	if c.w == nil {
		return errLeft
	}
	if !c.begun {
		c.begun = true
		maps.Copy(c.w.Header(), c.header)
		c.w.Header().Set(door.HeaderDecision, c.decision)
		c.w.Header().Set("Content-Security-Policy", "sandbox") // The console shares this origin.
		c.w.Header().Set("X-Accel-Buffering", "no")            // nginx would hold a stream back.
		c.w.WriteHeader(c.status)
	}
	// Over HTTP/2 a deadline that is left standing would end a stream whose model pauses.
	control := http.NewResponseController(c.w)
	_ = control.SetWriteDeadline(time.Now().Add(writeWithin))
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	if _, err := c.w.Write(piece); err != nil {
		return err
	}
	return control.Flush()
}

// finish sends what was held if the outcome is durable, and reports whether the client
// has had the provider's answer. A stream that cannot be ended is broken off.
func (c *caller) finish(durable bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer func() { c.w = nil }()
	switch {
	case durable && c.status != 0:
		_ = c.write(c.held) // It fails only when the client has gone.
	case c.begun:
		panic(http.ErrAbortHandler)
	}
	return c.begun
}

func (c *caller) leave() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.w = nil
}
