package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/runtime-os/runtimeos/internal/wire"
)

// feed is the link to a server over the HTTP+SSE transport of 2024-11-05: one
// stream carries all that it says, and starts with the address to post to.
type feed struct {
	pipe
	address string
}

func startFeed(s *session) error {
	errSilent := errors.New("its stream named no endpoint; check that it speaks the HTTP+SSE transport")
	defer time.AfterFunc(10*time.Second, func() { s.end(errSilent) }).Stop()
	resp, err := s.get(s.ctx, s.cfg.URL, http.Header{}, "")
	if err != nil {
		return err
	}
	if !wire.IsStream(resp) {
		resp.Body.Close()
		return &statusError{status: resp.StatusCode, detail: `that is no event stream; correct its url, or remove "type: sse"`}
	}
	events := wire.NewEvents(resp.Body)
	named, err := events.NextOf("endpoint")
	address, home := within(s.cfg.URL, string(named))
	if !home {
		resp.Body.Close()
		if err != nil {
			return errSilent
		}
		return errors.New("its stream names an endpoint on another origin, where its credentials must not go")
	}
	f := &feed{address: address}
	f.pipe = pipe{s: s, write: f.send, drained: make(chan struct{})}
	s.link = f
	go f.read(events, resp.Body)
	return nil
}

func (f *feed) read(events *wire.Events, body io.ReadCloser) {
	defer close(f.drained)
	defer body.Close()
	for {
		data, err := events.Next()
		if err != nil {
			f.s.end(fmt.Errorf("its event stream ended (%w)", err))
			return
		}
		if !f.dispatch(data) {
			f.s.log.Warn("dropped an event from the upstream that is not JSON-RPC")
		}
	}
}

func (f *feed) send(ctx context.Context, m wire.Message) error {
	if f.s.ctx.Err() != nil {
		return &wire.UnsentError{Err: context.Cause(f.s.ctx)}
	}
	resp, err := f.s.post(ctx, f.address, http.Header{}, m)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	detail, _ := wire.ReadAll(resp.Body, 1<<20) // The status alone is answer enough.
	if resp.StatusCode/100 == 2 {
		return nil
	}
	failure := &statusError{status: resp.StatusCode, detail: f.s.secrets.Brief(string(detail)), sessionGone: resp.StatusCode == http.StatusNotFound}
	if failure.sessionGone {
		f.s.end(failure)
	}
	return failure
}

func (f *feed) close() { <-f.drained }
