package mcp

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/wire"
)

// child is the link to a server that runs as a child process.
type child struct {
	*process
	s       *session
	writing chan struct{} // a lock that can be waited for with a context
	drained chan struct{} // closed when stdout has ended, after the session

	mu      sync.Mutex
	waiting map[string]chan answer // by request id
}

type answer struct {
	response wire.Message
	err      error
}

// startChild starts the server, and makes it the session's link.
func startChild(s *session) error {
	p, err := startProcess(s.cfg, s.log, s.secrets)
	if err != nil {
		return err
	}
	c := &child{process: p, s: s, writing: make(chan struct{}, 1), drained: make(chan struct{}), waiting: map[string]chan answer{}}
	s.link = c
	go c.read()
	return nil
}

func (c *child) read() {
	defer close(c.drained)
	lines := wire.NewLines(c.stdout, wire.MaxReply)
	for {
		line, err := lines.Next()
		switch {
		case errors.Is(err, wire.ErrTooLarge):
			c.s.log.Warn("dropped a message from the upstream", "error", errTooLarge)
			c.deliver(wire.FindID(line), answer{err: errTooLarge})
		case err != nil:
			c.s.end(c.whyGone())
			return
		case len(bytes.TrimSpace(line)) > 0:
			c.dispatch(line)
		}
	}
}

func (c *child) dispatch(line []byte) {
	m, err := wire.Decode(line)
	switch {
	case err != nil:
		// Servers print banners and logs here too, so only a line with an id ends a call.
		if !c.deliver(wire.FindID(line), answer{err: unreadable(err)}) {
			c.note("stdout", string(line))
		}
	case m.Method == "":
		c.deliver(m.ID, answer{response: m})
	default:
		if response, ok := c.s.receive(m); ok {
			go c.s.aside(response) // The server may not read until we have.
		}
	}
}

func (c *child) deliver(id []byte, a answer) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	to, ok := c.waiting[string(id)]
	if ok {
		delete(c.waiting, string(id))
		to <- a
	}
	return ok
}

func (c *child) exchange(ctx context.Context, request wire.Message, _ http.Header) (wire.Message, error) {
	answered := make(chan answer, 1)
	c.mu.Lock()
	c.waiting[string(request.ID)] = answered
	c.mu.Unlock()
	defer c.deliver(request.ID, answer{})

	if err := c.send(ctx, request); err != nil {
		return wire.Message{}, err
	}
	var err error
	select {
	case a := <-answered:
		return a.response, a.err
	case <-c.drained:
		err = &lostError{context.Cause(c.s.ctx)}
	case <-ctx.Done():
		err = ctx.Err()
	}
	select {
	case a := <-answered: // It answered as it went.
		return a.response, a.err
	default:
		return wire.Message{}, err
	}
}

func (c *child) send(ctx context.Context, m wire.Message) error {
	line := append(m.Encode(), '\n')
	select {
	case c.writing <- struct{}{}:
		defer func() { <-c.writing }()
	case <-ctx.Done():
	case <-c.s.ctx.Done():
	}
	for _, ended := range []context.Context{ctx, c.s.ctx} {
		if ended.Err() != nil {
			return &wire.UnsentError{Err: context.Cause(ended)}
		}
	}
	// A write that is stuck in a full pipe must not finish long after its deadline,
	// and half a line cannot be taken back, so the server has to go.
	written := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-written:
		case <-time.After(250 * time.Millisecond):
			c.s.end(errors.New("it stopped reading its input"))
			c.kill()
		}
	})
	n, err := c.stdin.Write(line)
	close(written)
	stop()
	if err == nil {
		return nil
	}
	c.s.end(c.whyGone())
	if n == 0 {
		return &wire.UnsentError{Err: context.Cause(c.s.ctx)}
	}
	return &lostError{context.Cause(c.s.ctx)}
}

func (c *child) listen() {
	if request, ok := c.s.subscription(); ok {
		c.s.aside(request)
	}
	<-c.s.ctx.Done()
}

func (c *child) close() {
	c.stop()
	<-c.drained
}
