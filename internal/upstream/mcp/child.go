package mcp

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/wire"
)

// child is the link to a server that runs as a child process.
type child struct {
	*process
	pipe
	writing chan struct{} // a lock that can be waited for with a context
}

// startChild starts the server, and makes it the session's link.
func startChild(s *session) error {
	p, err := startProcess(s.cfg, s.log, s.secrets)
	if err != nil {
		return err
	}
	c := &child{process: p, writing: make(chan struct{}, 1)}
	c.pipe = pipe{s: s, write: c.send, drained: make(chan struct{})}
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
			// Servers print banners and logs here too.
			if !c.dispatch(line) {
				c.note("stdout", string(line))
			}
		}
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
		if late := lifecycle.Late(ended); late != nil {
			return &wire.UnsentError{Err: late}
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

func (c *child) close() {
	c.stop()
	<-c.drained
}
