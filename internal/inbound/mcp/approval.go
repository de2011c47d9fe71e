package mcp

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/inbound/door"
	"github.com/runtime-os/runtimeos/internal/view"
	"github.com/runtime-os/runtimeos/internal/wire"
)

const (
	progressEvery = 2 * time.Second
	// linkAgainAfter is how long a client that repeats a call is spared its link.
	linkAgainAfter = 10 * time.Minute
)

// waiting keeps a client informed while its call is held for a vote.
type waiting struct {
	h        *handler
	req      *request
	d        view.Decision
	ticker   *time.Ticker
	reported int
	linked   bool
}

func (w *waiting) start(d view.Decision) {
	if w.d = d; w.req.progressToken() != nil {
		w.ticker = time.NewTicker(progressEvery)
		w.progress()
	}
	w.offerLink(d)
}

// offerLink gives a client with a session the page where its call is approved.
func (w *waiting) offerLink(d view.Decision) {
	if w.req.stateless || w.req.send == nil || !wire.Can(w.req.capabilities, "elicitation", "url") {
		return
	}
	key := requestKey{w.req.client, d.ID}
	if _, shown := w.h.links.LoadOrStore(key, true); !shown {
		time.AfterFunc(linkAgainAfter, func() { w.h.links.Delete(key) })
		// The client's answer says only whether the link was opened. Nothing waits for it.
		w.linked = true
		w.req.send(wire.Message{ID: newRequestID(), Method: wire.Elicit, Params: w.link(d).With("elicitationId", wire.Quote(d.ID)).JSON()})
	}
}

func newRequestID() json.RawMessage { return wire.Quote("runtimeos-" + rand.Text()) }

func (w *waiting) address(d view.Decision) string { return w.h.url + "/decisions/" + d.ID }

func (w *waiting) link(d view.Decision) wire.Object {
	message := door.Sentences("A person must approve this call: "+call.Shorten(d.Title, 200), door.Reasons(d), "Open its page to vote, or to send it to an approver.")
	return wire.Object{}.With("mode", wire.Quote("url")).With("message", wire.Quote(message)).With("url", wire.Quote(w.address(d)))
}

func (w *waiting) ticks() <-chan time.Time {
	if w.ticker == nil {
		return nil
	}
	return w.ticker.C
}

// value is the last progress. It is tiny, to leave room for the server's own.
func (w *waiting) value() float64 { return float64(w.reported) / 1e6 }

func (w *waiting) progress() {
	w.reported++
	w.req.send(wire.Message{Method: wire.Progress, Params: wire.Object{}.
		With("progressToken", w.req.progressToken()).
		With("progress", strconv.AppendFloat(nil, w.value(), 'f', -1, 64)).
		With("message", wire.Quote(fmt.Sprintf("Waiting for a person's approval at %s", w.address(w.d)))).JSON()})
}

func (w *waiting) stop() {
	if w.ticker != nil {
		w.ticker.Stop()
	}
}

// end closes the wait. A stateless client can be given a link only in place of a
// result. It then repeats the call, and is told in words if that still waits.
func (w *waiting) end(d view.Decision) (_ reply, linked bool) {
	if d.Status == view.Pending {
		w.offerLink(d) // A short hold may have ended before the wait began.
	} else if w.linked {
		w.req.send(wire.Message{Method: wire.ElicitDone, Params: wire.Object{}.With("elicitationId", wire.Quote(w.d.ID)).JSON()})
	}
	if d.Status != view.Pending || d.Repeat || !w.req.mayBeAsked() || !wire.Can(w.req.capabilities, "elicitation", "url") {
		return reply{}, false
	}
	request := wire.Object{}.With("method", wire.Quote(wire.Elicit)).With("params", w.link(d).JSON())
	return w.req.needInput(stamp(wire.Object{}.With("inputRequests", wire.Object{}.With("runtimeos-approval", request.JSON()).JSON()), d)), true
}
