package bridge

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/runtime-os/runtimeos/internal/sleep"
	"github.com/runtime-os/runtimeos/internal/wire"
)

const (
	minBackoff = 100 * time.Millisecond
	maxBackoff = 3 * time.Second
)

// follower holds the stream of changes open for a client, which cannot see it break.
type follower struct {
	*bridge
	listen       *outgoing // the client's subscriptions/listen, or nil for a session's stream
	lastEvent    string
	acknowledged bool
}

// follow relays changes until ctx ends. Listening has no effect, so it may be sent again.
func (b *bridge) follow(ctx context.Context, listen *outgoing) {
	f := &follower{bridge: b, listen: listen}
	for wait := minBackoff; ; wait = min(2*wait, maxBackoff) {
		since := time.Now()
		if f.once(ctx) {
			return
		}
		if time.Since(since) > maxBackoff {
			wait = minBackoff
		}
		if !sleep.For(ctx, wait) {
			return
		}
	}
}

// once reads one stream, and reports whether that was the last.
func (f *follower) once(ctx context.Context) (last bool) {
	resp, err := f.open(ctx)
	if errors.Is(err, badToken) {
		// It will not turn good, and each try is a failed sign-in on the ledger.
		f.fail(cmp.Or(f.listen, &outgoing{}), err)
		return true
	}
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	if wire.IsStream(resp) {
		return f.read(resp.Body)
	}
	if f.listen == nil || f.acknowledged || resp.StatusCode/100 == 5 {
		return false
	}
	if err := f.deliver(resp, f.listen); err != nil {
		f.fail(f.listen, err)
	}
	return true
}

func (f *follower) open(ctx context.Context) (*http.Response, error) {
	if f.listen != nil {
		return f.post(ctx, f.listen)
	}
	h, err := f.header(ctx)
	if err != nil {
		return nil, err
	}
	resp, err := openEvents(ctx, f.client, f.url+"/mcp", h, f.lastEvent)
	if err == nil && resp.StatusCode == http.StatusUnauthorized {
		defer resp.Body.Close()
		return nil, f.tokens.refused(h)
	}
	return resp, err
}

func (f *follower) read(body io.Reader) (answered bool) {
	events := wire.NewEvents(body)
	events.LastID = f.lastEvent
	for {
		data, err := events.Next()
		f.lastEvent = events.LastID
		if err != nil {
			return false
		}
		m, err := wire.Decode(data)
		if err != nil {
			continue
		}
		if m.Method == wire.Listening && f.acknowledged {
			f.catchUp(wire.AsObject(m.Params))
			continue
		}
		f.acknowledged = f.acknowledged || m.Method == wire.Listening
		f.write(data)
		if m.Method == "" {
			return true
		}
	}
}

// catchUp announces all that a renewed subscription covers. The client knows nothing
// of the gap, in which any of it may have changed.
func (f *follower) catchUp(acknowledgement wire.Object) {
	granted, params := acknowledgement.Object("notifications"), acknowledgement.Without("notifications")
	for _, list := range []string{"tools", "prompts", "resources"} {
		if member, method := wire.Interest(list); granted.True(member) {
			f.write(wire.Message{Method: method, Params: params.JSON()}.Encode())
		}
	}
	for _, uri := range wire.Items(granted.Get("resourceSubscriptions")) {
		f.write(wire.Message{Method: wire.ResourceUpdated, Params: params.With("uri", uri).JSON()}.Encode())
	}
}
