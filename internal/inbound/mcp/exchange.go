package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
	"github.com/runtime-os/runtimeos/internal/wire"
)

// maxNotes is how far a server's notifications may run ahead of a slow client.
const maxNotes = 512

var levels = []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}

// exchange is one proposal, and all that passes between its client and its upstream
// until the result. It implements wire.Caller. A stateless client that is asked a
// question attends it with several requests in turn.
type exchange struct {
	h        *handler
	first    *request
	signal   lifecycle.Signal
	wishes   wire.Wishes
	shutdown <-chan struct{}

	gone      <-chan struct{}
	leave     context.CancelFunc // says that no client waits any more
	cancelled chan struct{}
	cancel    func()

	notes     chan *wire.Message
	questions chan *question
	held      chan view.Decision
	asked     atomic.Bool // it was held for a vote

	done chan struct{}
	d    view.Decision
	err  error
}

// approved is the caller of a call that a person has approved, which runs whatever
// its client does. Clients also cancel when they tire of waiting for the vote.
type approved struct{ *exchange }

func (approved) Cancelled() <-chan struct{} { return nil }

// govern takes a request's signal through the Runtime, and answers with what came of it.
func (h *handler) govern(ctx context.Context, req *request, signal lifecycle.Signal) reply {
	x, open, refusal := h.resume(req, signal)
	if refusal != nil {
		return *refusal
	}
	if x == nil {
		x = h.propose(ctx, req, signal)
	}
	return x.attend(ctx, req, open)
}

func (h *handler) propose(ctx context.Context, req *request, signal lifecycle.Signal) *exchange {
	x := &exchange{
		h: h, first: req, signal: signal, wishes: h.wishes(req), shutdown: h.shutdown(ctx), cancelled: make(chan struct{}),
		notes: make(chan *wire.Message, maxNotes), questions: make(chan *question), held: make(chan view.Decision, 1), done: make(chan struct{}),
	}
	ctx, x.leave = context.WithCancel(context.WithoutCancel(ctx))
	x.gone, x.cancel = ctx.Done(), sync.OnceFunc(func() { close(x.cancelled) })
	var leaves []func()
	signal.Live = x
	signal.Waiting = func(d view.Decision) {
		// The vote, and not this request, will start the job.
		for _, u := range h.upstreams {
			leaves = append(leaves, u.Attend(d.ID, approved{x}))
		}
		x.asked.Store(true)
		x.held <- d
	}
	go func() {
		defer close(x.done)
		defer func() {
			if cause := recover(); cause != nil { // As net/http would, had this run in the handler.
				x.err = panicked(cause)
			}
			for _, leave := range leaves {
				leave()
			}
		}()
		x.d, x.err = h.rt.Propose(ctx, req.who, signal)
	}()
	return x
}

func (h *handler) wishes(req *request) wire.Wishes {
	w := wire.Wishes{Progress: req.progressToken() != nil, Capabilities: req.capabilities, LogLevel: req.meta.Text(wire.MetaLogLevel)}
	if !req.stateless {
		w.LogLevel = h.sessions.logLevel(req.client)
	}
	if req.send == nil {
		if w.LogLevel = ""; !req.stateless {
			w.Capabilities = nil
		}
	}
	return w
}

// attend serves one request of an exchange. open is the question that it comes to answer.
func (x *exchange) attend(ctx context.Context, req *request, open *question) reply {
	if req.session != "" {
		// With no session, a cancellation could be another client's.
		key := requestKey{req.client, string(req.ID)}
		x.h.waits.Store(key, x)
		defer x.h.waits.CompareAndDelete(key, x)
	}
	offered := req.inputResponses()
	wait := waiting{req: req, h: x.h}
	defer wait.stop()
	for {
		if open != nil && !open.answerFrom(offered) {
			return x.park(req, open)
		}
		if open != nil {
			open, offered = nil, nil
		}
		select {
		case open = <-x.questions:
			x.flush(req, &wait)
		case m := <-x.notes:
			x.pass(req, *m, &wait)
		case d := <-x.held:
			wait.start(d)
		case <-wait.ticks():
			wait.progress()
		case <-x.done:
			x.leave()
			x.flush(req, &wait)
			return x.conclude(req, &wait)
		case <-x.cancelled:
			x.leave()
			return reply{status: http.StatusOK}
		case <-ctx.Done():
			x.leave()
			return reply{status: http.StatusOK}
		}
	}
}

func (x *exchange) conclude(req *request, wait *waiting) reply {
	if x.err != nil {
		return x.h.failed(req.ID, x.err, mayHaveRun)
	}
	r, linked := wait.end(x.d)
	if !linked {
		r = req.tell(x.d)
	}
	r.decision = x.d.ID
	return r
}

func (x *exchange) flush(req *request, wait *waiting) {
	for range len(x.notes) {
		x.pass(req, *<-x.notes, wait)
	}
}

// pass sends a server's message to the client, if the client wants it.
func (x *exchange) pass(req *request, m wire.Message, wait *waiting) {
	params := wire.AsObject(m.Params)
	switch {
	case req.send == nil, m.Method == wire.ElicitDone && req.stateless:
		return
	case m.Method == wire.Progress:
		// Progress only ever rises, so it must pass what the wait for a vote reported.
		value, err := strconv.ParseFloat(string(params.Get("progress")), 64)
		if err != nil || req.progressToken() == nil || wait.reported > 0 && value <= wait.value() {
			return
		}
		wait.stop()
		params = params.With("progressToken", req.progressToken())
	case m.Method == wire.Log:
		least := x.h.wishes(req).LogLevel
		if least == "" && req.stateless || slices.Index(levels, params.Text("level")) < max(0, slices.Index(levels, cmp.Or(least, "info"))) {
			return
		}
	}
	m.Params = ownMeta(params).JSON()
	req.send(m)
}

// ownMeta drops from a server's _meta what only the Runtime may say.
func ownMeta(params wire.Object) wire.Object {
	if meta := withoutHop(params.Object("_meta")); len(meta) > 0 {
		return params.With("_meta", meta.JSON())
	}
	return params.Without("_meta")
}

func (x *exchange) Wishes() wire.Wishes        { return x.wishes }
func (x *exchange) Cancelled() <-chan struct{} { return x.cancelled }

func (x *exchange) Notify(method string, params wire.Object) {
	select {
	case x.notes <- &wire.Message{Method: method, Params: params.JSON()}:
	default: // A server that is shared with others cannot be made to wait.
	}
}

// hear handles a client's notification, or its response to a request of ours.
func (h *handler) hear(req *request) {
	switch req.Method {
	case wire.Cancelled:
		if x, ok := h.waits.Load(requestKey{req.client, string(req.params.Get("requestId"))}); ok {
			x.(*exchange).cancel()
		}
	case "":
		if to, ok := h.answers.LoadAndDelete(requestKey{req.client, string(req.ID)}); ok {
			to.(chan wire.Message) <- req.Message
		}
	}
}

// progressToken returns the token under which the client wants progress, or nil.
func (req *request) progressToken() json.RawMessage {
	if req.send == nil {
		return nil
	}
	return req.meta.Get("progressToken")
}
