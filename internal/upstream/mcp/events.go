package mcp

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/runtime-os/runtimeos/internal/sleep"
	"github.com/runtime-os/runtimeos/internal/wire"
)

const (
	// maxResumes is how often in a row a call's stream is resumed with nothing new on it.
	maxResumes = 3
	// pollEvery is how often a server that announces no changes is asked for its tools.
	pollEvery = time.Minute
)

// await reads a request's stream until its response. A server may end the stream
// early and keep the rest for a GET, which runs nothing again.
func (e *endpoint) await(ctx context.Context, body io.Reader, id []byte, f *flight) (wire.Message, error) {
	events := wire.NewEvents(body)
	response, err := e.read(events, id, f)
	lastID, wait := events.LastID, events.Retry
	var broken *lostError
	for idle := 0; errors.As(err, &broken) && lastID != "" && !wire.Stateless(e.s.revision) && idle < maxResumes; idle++ {
		if !sleep.For(ctx, max(wait, minBackoff)) {
			return wire.Message{}, ctx.Err()
		}
		// Whatever the GET is told, the call was sent: its error must not pass for a refusal.
		resp, getErr := e.s.get(ctx, e.url, e.header(), lastID)
		if getErr != nil {
			continue
		}
		if !wire.IsStream(resp) {
			resp.Body.Close()
			break
		}
		events = wire.NewEvents(resp.Body)
		events.LastID, events.Retry = lastID, wait
		response, err = e.read(events, id, f)
		resp.Body.Close()
		if events.LastID != lastID || errors.Is(err, io.EOF) && events.Retry > 0 {
			idle = -1
		}
		lastID, wait = events.LastID, events.Retry
	}
	return response, err
}

// read handles the messages on a stream, until the response to id.
func (e *endpoint) read(events *wire.Events, id []byte, f *flight) (wire.Message, error) {
	for {
		data, err := events.Next()
		if err != nil {
			return wire.Message{}, lost(err)
		}
		for _, item := range wire.Split(data) {
			m, err := wire.Decode(item)
			if err != nil {
				return wire.Message{}, unreadable(err)
			}
			if answers(m, id) {
				return m, nil
			}
			e.s.receive(m, f)
		}
	}
}

// listen holds the stream on which the server announces changes. Each time that
// it opens or ends, the tools are listed again: that finds what was missed, and
// finds out a session that is gone.
func (e *endpoint) listen() {
	ctx := e.s.ctx
	for wait := minBackoff; ; wait = min(2*wait, maxBackoff) {
		since := time.Now()
		stream, done := e.s.untilWatchesChange()
		offered, err := e.stream(stream)
		if err != nil && stream.Err() == nil {
			e.s.end(err)
		}
		if time.Since(since) > maxBackoff {
			wait = minBackoff
		}
		if !offered {
			wait = pollEvery
		}
		if !sleep.For(stream, wait) {
			wait = minBackoff
		}
		if done(); ctx.Err() != nil {
			return
		}
		sleep.Wake(e.s.changed)
	}
}

// stream reads the server's announcements until they end. It reports whether the
// server offers such a stream, and fails if the server cannot be reached.
func (e *endpoint) stream(ctx context.Context) (offered bool, err error) {
	var resp *http.Response
	request, subscribe := e.s.subscription()
	switch {
	case subscribe:
		resp, err = e.post(ctx, request, nil)
	case wire.Stateless(e.s.revision):
		return false, nil
	default:
		resp, err = e.s.get(ctx, e.url, e.header(), "")
	}
	if err != nil {
		if unreachable(err) {
			return true, err
		}
		return true, nil
	}
	defer resp.Body.Close()
	if !wire.IsStream(resp) {
		// Some servers that have no stream say 404, so only listing can tell a lost session.
		sleep.Wake(e.s.changed)
		return resp.StatusCode/100 == 5, nil
	}
	if !subscribe {
		sleep.Wake(e.s.changed)
		e.s.upstream.forget("")
	}
	_, _ = e.read(wire.NewEvents(resp.Body), request.ID, nil) // However it ends, it is opened again.
	return true, nil
}

func unreachable(err error) bool {
	var op *net.OpError
	return errors.As(err, &op) && op.Op == "dial"
}
