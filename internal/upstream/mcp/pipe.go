package mcp

import (
	"context"
	"sync"

	"github.com/runtime-os/runtimeos/internal/wire"
)

// pipe matches responses to requests, for a link on which all that the server says
// comes in one stream.
type pipe struct {
	s       *session
	write   func(context.Context, wire.Message) error
	drained chan struct{} // closed when the stream has ended, after the session
	waiting sync.Map      // request id → chan answer
}

type answer struct {
	response wire.Message
	err      error
}

// dispatch handles a message or a batch, and reports whether it was one.
func (p *pipe) dispatch(data []byte) bool {
	for _, item := range wire.Split(data) {
		switch m, err := wire.Decode(item); {
		case err != nil:
			// Only what has an id ends a call.
			return p.deliver(wire.FindID(item), answer{err: unreadable(err)})
		case m.Method == "":
			p.deliver(m.ID, answer{response: m})
		default:
			p.s.receive(m, nil)
		}
	}
	return true
}

func (p *pipe) deliver(id []byte, a answer) bool {
	to, ok := p.waiting.LoadAndDelete(string(id))
	if ok {
		to.(chan answer) <- a
	}
	return ok
}

func (p *pipe) exchange(ctx context.Context, request wire.Message, _ *flight) (wire.Message, error) {
	answered := make(chan answer, 1)
	p.waiting.Store(string(request.ID), answered)
	defer p.waiting.Delete(string(request.ID))

	if err := p.write(ctx, request); err != nil {
		return wire.Message{}, err
	}
	var err error
	select {
	case a := <-answered:
		return a.response, a.err
	case <-p.drained:
		err = &lostError{context.Cause(p.s.ctx)}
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

func (p *pipe) listen() {
	var last wire.Message
	for p.s.ctx.Err() == nil {
		ctx, done := p.s.untilWatchesChange()
		if last.ID != nil {
			p.s.aside(wire.Message{Method: wire.Cancelled, Params: wire.Object{}.With("requestId", last.ID).JSON()})
		}
		var needed bool
		if last, needed = p.s.subscription(); needed {
			p.s.aside(last)
		}
		<-ctx.Done()
		done()
	}
}
