package mcp

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
	"github.com/runtime-os/runtimeos/internal/wire"
)

// keepEnded is how long a call that ended with its question open waits for its client.
const keepEnded = 10 * time.Minute

// question is what a stateless client is asked in a result, and answers by sending
// its request again. The call stays open meanwhile, so it is decided and run once.
type question struct {
	wire.Question
	answered chan wire.Object
}

func (x *exchange) askInResult(ctx context.Context, q wire.Question) (wire.Object, error) {
	open := &question{q, make(chan wire.Object, 1)}
	return converse(ctx, x, x.questions, open, open.answered)
}

// answerFrom answers the question if there is a response to each of its requests.
// What was not asked for goes no further.
func (q *question) answerFrom(offered wire.Object) bool {
	var responses wire.Object
	for _, m := range q.Requests {
		if offered.Get(m.Name) == nil {
			return false
		}
		responses = responses.With(m.Name, offered.Get(m.Name))
	}
	q.answered <- responses
	return true
}

// mayBeAsked reports whether a request may be answered with a question.
func (req *request) mayBeAsked() bool { return req.stateless && wire.NameOf(req.Method) != "" }

func (req *request) inputResponses() wire.Object {
	if !req.mayBeAsked() {
		return nil
	}
	return req.params.Object("inputResponses")
}

func (req *request) needInput(result wire.Object) reply {
	return req.answerAs("input_required", result)
}

// callKey is equal for one caller's equal calls.
type callKey struct {
	client
	token, action, delegation string
	args                      [sha256.Size]byte
}

func keyOf(req *request, s lifecycle.Signal) callKey {
	return callKey{clientOf(req.who, ""), req.who.Token, s.Action, s.Delegation, sha256.Sum256(call.Canonical(s.Args.Fields()))}
}

// parked is a call whose client has been given a question, and has not come back.
type parked struct {
	*exchange
	open    *question
	state   string
	key     callKey
	resumed chan struct{}
}

type parking struct {
	mu  sync.Mutex
	all []*parked
}

// park answers a request with the open question, and keeps the call for its repeat.
func (x *exchange) park(req *request, open *question) reply {
	p := &parked{x, open, rand.Text(), keyOf(req, x.signal), make(chan struct{})}
	lot := &x.h.parking
	lot.mu.Lock()
	lot.all = append(lot.all, p)
	lot.mu.Unlock()
	go func() {
		select {
		case <-p.resumed:
		case <-x.done:
			time.AfterFunc(keepEnded, func() { lot.take(func(other *parked) bool { return other == p }) })
		}
	}()
	result := wire.Object{}.With("inputRequests", open.Requests.JSON()).With("requestState", wire.Quote(p.state))
	r := req.needInput(stamp(result, view.Decision{ID: open.Decision, Decision: x.verdict(), Status: view.Used}))
	r.decision = open.Decision
	return r
}

func (x *exchange) verdict() string {
	if x.asked.Load() {
		return "ask"
	}
	return "act"
}

func (lot *parking) take(match func(*parked) bool) *parked {
	lot.mu.Lock()
	defer lot.mu.Unlock()
	i := slices.IndexFunc(lot.all, match)
	if i < 0 {
		return nil
	}
	p := lot.all[i]
	lot.all = slices.Delete(lot.all, i, i+1)
	close(p.resumed)
	return p
}

// resume returns the parked call that a request continues, if it continues one.
func (h *handler) resume(req *request, signal lifecycle.Signal) (*exchange, *question, *reply) {
	if !req.mayBeAsked() {
		return nil, nil, nil
	}
	if responses := req.params.Get("inputResponses"); responses != nil &&
		(!wire.IsObject(responses) || slices.ContainsFunc(req.inputResponses(), func(m wire.Member) bool { return !wire.IsObject(m.Value) })) {
		return nil, nil, new(req.refuse(jsonrpc.CodeInvalidParams, `"inputResponses" must hold an object under each key of "inputRequests".`))
	}
	key, state := sync.OnceValue(func() callKey { return keyOf(req, signal) }), req.params.Get("requestState")
	p := h.parking.take(func(p *parked) bool {
		if p.key.token != req.who.Token || p.key.action != signal.Action || p.key != key() {
			return false
		}
		if state != nil {
			return p.state == req.params.Text("requestState")
		}
		// An equal effect would join the open one, and wait on a question that it never saw.
		return !p.open.Read && (!p.ended() || succeeded(p.d))
	})
	switch {
	case p == nil && state != nil:
		return nil, nil, new(req.refuse(jsonrpc.CodeInvalidParams,
			"This requestState belongs to no open call of yours. It is used once, with the same arguments, on the replica that gave it. Send the call without it to learn where it stands."))
	case p == nil:
		return nil, nil, nil
	case p.ended():
		return p.exchange, nil, nil
	}
	return p.exchange, p.open, nil
}

func (x *exchange) ended() bool {
	select {
	case <-x.done:
		return true
	default:
		return false
	}
}
