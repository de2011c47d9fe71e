package mcp

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/inbound/door"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
	"github.com/runtime-os/runtimeos/internal/wire"
)

var errGone = errors.New("the client went away before it answered")

// Ask implements wire.Caller. The question and the answer are each proposed as the
// upstream's input action, so the run is tainted before the client sees the one, and
// the other is judged and on record before the server sees it.
func (x *exchange) Ask(ctx context.Context, q wire.Question) (wire.Object, error) {
	if x.first.stateless && !x.first.mayBeAsked() {
		return nil, fmt.Errorf("a client cannot be asked anything during %s", x.first.Method)
	}
	q.Requests = slices.Clone(q.Requests)
	for i, m := range q.Requests {
		request := wire.AsObject(m.Value)
		if capability, part := wire.Needs(request); !wire.Can(x.wishes.Capabilities, capability, part) {
			return nil, fmt.Errorf("the client has not declared the capability %s", strings.TrimSuffix(capability+"."+part, "."))
		}
		q.Requests[i].Value = request.With("params", ownMeta(request.Object("params")).JSON()).JSON()
	}
	if err := x.record(ctx, q, "requests", q.Requests); err != nil {
		return nil, err
	}
	ask := x.askInSession
	if x.first.stateless {
		ask = x.askInResult
	}
	responses, err := ask(ctx, q)
	if err != nil {
		return nil, err
	}
	return responses, x.record(ctx, q, "responses", responses)
}

func (x *exchange) record(ctx context.Context, q wire.Question, member string, value wire.Object) error {
	args, err := call.ParseArgs(wire.Object{}.With("decision", wire.Quote(q.Decision)).With(member, value.JSON()).JSON())
	if err != nil {
		return fmt.Errorf("the %s cannot be recorded: %w", member, err)
	}
	action := wire.Action(wire.KindInput, q.Upstream)
	d, err := x.h.rt.Propose(ctx, x.first.who, lifecycle.Signal{
		Action: action, Args: args, Purpose: x.signal.Purpose, Delegation: x.signal.Delegation, Execute: true,
	})
	switch {
	case err != nil:
		_, problem := x.h.failed(nil, err, "the Runtime could not record the "+member).message.Problem()
		return errors.New(problem)
	case !succeeded(d):
		return fmt.Errorf("the policy did not let %s act (decision %s). %s", action, d.ID, door.Reasons(d))
	}
	return nil
}

func succeeded(d view.Decision) bool { return door.Last(d).Outcome == call.Succeeded }

// askInSession sends each request on the call's stream, and waits for its response.
func (x *exchange) askInSession(ctx context.Context, q wire.Question) (responses wire.Object, err error) {
	for _, m := range q.Requests {
		request := wire.AsObject(m.Value)
		params := request.Object("params")
		if params.Text("mode") == "url" && params.Get("elicitationId") == nil {
			params = params.With("elicitationId", wire.Quote(rand.Text())) // Only stateless servers leave it out.
		}
		response, err := x.request(ctx, wire.Message{ID: newRequestID(), Method: request.Text("method"), Params: params.JSON()})
		if err != nil {
			return nil, err
		}
		if !wire.IsObject(response.Result) {
			_, problem := response.Problem()
			return nil, fmt.Errorf("the client refused: %s", call.Shorten(problem, 300))
		}
		responses = responses.With(m.Name, response.Result)
	}
	return responses, nil
}

func (x *exchange) request(ctx context.Context, m wire.Message) (wire.Message, error) {
	key, answered := requestKey{x.first.client, string(m.ID)}, make(chan wire.Message, 1)
	x.h.answers.Store(key, answered)
	defer x.h.answers.Delete(key)
	response, err := converse(ctx, x, x.notes, &m, answered)
	if err != nil {
		x.Notify(wire.Cancelled, wire.Object{}.With("requestId", m.ID))
	}
	return response, err
}

// converse hands a question to whoever attends the exchange, and waits for its answer.
func converse[Q, A any](ctx context.Context, x *exchange, to chan<- Q, q Q, from <-chan A) (answer A, err error) {
	for {
		select {
		case to <- q:
			to = nil
		case answer = <-from:
			return answer, nil
		case <-ctx.Done():
			return answer, ctx.Err()
		case <-x.gone:
			return answer, errGone
		case <-x.shutdown:
			return answer, errors.New("the Runtime is shutting down")
		}
	}
}
