package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
	"github.com/runtime-os/runtimeos/internal/wire"
)

var (
	errTooLarge  = fmt.Errorf("its reply is larger than %d MiB", call.MaxResult>>20)
	errCancelled = errors.New("the client cancelled it")
)

// lostError is a connection that broke after the request had left.
type lostError struct{ err error }

func (e *lostError) Error() string { return e.err.Error() }
func (e *lostError) Unwrap() error { return e.err }

// Perform implements lifecycle.Upstream. One job may take several requests, if the
// server answers with questions for the client.
func (u *Upstream) Perform(ctx context.Context, job lifecycle.Job) lifecycle.Reply {
	if wire.KindOf(job.Action) == wire.KindInput {
		// The text passes between server and client. This puts it on record, with its taint.
		return lifecycle.Reply{Outcome: call.Succeeded, Result: &call.Result{Raw: json.RawMessage(`{"passed":true}`)}}
	}
	method, params, err := u.requestFor(job)
	if err != nil {
		return u.unanswered(&wire.UnsentError{Err: err})
	}
	ctx, cancel := context.WithTimeout(ctx, u.Timeout())
	defer cancel()
	f := &flight{job: job, caller: u.callerOf(job), ctx: ctx}
	own, release := u.of(outbound.For(job))
	defer release()
	if method == wire.Subscribe {
		return own.subscribe(ctx, f, params)
	}
	return own.converse(ctx, f, method, params)
}

// try sends one request. It tries a second time only with a read, or with a call
// that the server provably did not take.
func (u *Upstream) try(ctx context.Context, f *flight, method string, params wire.Object) (response wire.Message, revision string, failure error) {
	for range 2 {
		s, err := u.session(ctx)
		if err != nil {
			return response, "", worse(failure, notSent(err))
		}
		if response, err = s.fly(ctx, f, method, params); err == nil {
			return response, s.revision, nil
		}
		if errors.Is(err, syscall.ECONNREFUSED) {
			s.end(err) // The server that comes back may have other tools, so it is listed again.
		}
		failure = worse(failure, err)
		if ctx.Err() != nil || f.cancelled() || !mayRepeat(err, f.job.Read) {
			break
		}
	}
	return response, "", failure
}

// notSent is a failure to connect, less the server's stderr, which is for the operator's log alone.
func notSent(err error) error {
	var words *lastWordsError
	if errors.As(err, &words) {
		err = words.err
	}
	return &wire.UnsentError{Err: err}
}

// fly sends a call's request, and passes on its client's cancellation.
func (s *session) fly(ctx context.Context, f *flight, method string, params wire.Object) (wire.Message, error) {
	if f.cancelled() {
		return wire.Message{}, &wire.UnsentError{Err: errCancelled}
	}
	params, land := s.board(ctx, f, params)
	request := s.request(method, params)
	if f.header = nil; wire.Stateless(s.revision) && method == wire.CallTool {
		f.header = wire.ParamHeaders(s.schema(f.job.Action), f.job.Args)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if f.caller != nil {
		s.upstream.spawn(func() {
			select {
			case <-ctx.Done():
			case <-f.caller.Cancelled():
				// An effect may finish all the same, and only its answer can say so.
				if f.job.Read || s.cancelsByClosing() {
					cancel()
				} else {
					s.abandon(request)
				}
			}
		})
	}
	response, err := s.link.exchange(ctx, request, f)
	land(err != nil && !harmless(err))
	if err == nil || harmless(err) {
		return response, err
	}
	if ctx.Err() != nil {
		s.abandon(request)
	}
	if f.cancelled() {
		err = errCancelled
	}
	return response, err
}

func (s *session) cancelsByClosing() bool { return wire.Stateless(s.revision) && s.cfg.Command == "" }

// abandon tells the server that a request's result is no longer wanted.
func (s *session) abandon(request wire.Message) {
	if !s.cancelsByClosing() {
		s.upstream.spawn(func() {
			s.aside(wire.Message{Method: wire.Cancelled, Params: wire.Object{}.With("requestId", request.ID).JSON()})
		})
	}
}

func mayRepeat(err error, read bool) bool {
	var status *statusError
	var lost *lostError
	return wire.Unsent(err) || errors.As(err, &status) && status.sessionGone || read && errors.As(err, &lost)
}

// worse keeps an earlier try's doubt, which no later refusal can lift.
func worse(earlier, later error) error {
	if earlier != nil && !harmless(earlier) {
		return earlier
	}
	return later
}

// harmless reports whether err proves that the server did not act.
func harmless(err error) bool {
	var status *statusError
	return wire.Unsent(err) || errors.As(err, &status) && outbound.TurnedDown(status.status)
}

func (u *Upstream) unanswered(err error) lifecycle.Reply {
	cause := err.Error()
	if errors.Is(err, outbound.ErrNoCredential) && harmless(err) {
		return lifecycle.Reply{Outcome: call.Failed, NoEffect: true, Error: cause}
	}
	if errors.Is(err, context.DeadlineExceeded) && !harmless(err) {
		cause = fmt.Sprintf("it did not answer in time (its timeout is %s)", u.Timeout())
	}
	cause = strings.TrimSuffix(u.secrets.Brief(cause), ".")
	if harmless(err) {
		return lifecycle.Reply{Outcome: call.Failed, NoEffect: true, Error: fmt.Sprintf("Upstream %q did not take the call: %s.", u.cfg.Name, cause)}
	}
	return lifecycle.Reply{Outcome: call.Unknown, Error: fmt.Sprintf("Upstream %q was sent the call, but %s.", u.cfg.Name, cause)}
}

func (u *Upstream) answered(response wire.Message, revision string) lifecycle.Reply {
	if len(response.Result)+len(response.Error) > call.MaxResult {
		return u.unanswered(errTooLarge)
	}
	if wire.IsObject(response.Error) {
		code, _ := response.Problem()
		return lifecycle.Reply{
			Outcome:  call.Failed,
			NoEffect: refusesOutright(code, revision),
			Result:   &call.Result{Format: call.FormatMCPError, Raw: u.secrets.ScrubJSON(response.Error)},
		}
	}
	result := wire.AsObject(response.Result)
	isError := result.Get("isError")
	if !wire.IsObject(response.Result) || isError != nil && string(isError) != "true" && string(isError) != "false" {
		return u.unanswered(errors.New("its reply is not the result of a tool"))
	}
	if kind := result.Text("resultType"); wire.Stateless(revision) && kind != "" && kind != "complete" {
		return u.unanswered(fmt.Errorf("its reply is of the unknown type %q", kind))
	}
	reply := lifecycle.Reply{Outcome: call.Succeeded, Result: &call.Result{Format: call.FormatMCP, Raw: u.secrets.ScrubJSON(response.Result)}}
	if result.True("isError") {
		reply.Outcome = call.Failed
	}
	return reply
}

// refusesOutright reports whether a JSON-RPC error comes before any tool runs.
// Invalid params does not: tools raise that themselves, at any point.
func refusesOutright(code int, revision string) bool {
	switch code {
	case jsonrpc.CodeParseError, jsonrpc.CodeMethodNotFound:
		return true
	case sdk.CodeHeaderMismatch, sdk.CodeUnsupportedProtocolVersion:
		return wire.Stateless(revision) // Earlier, a server could give these codes any meaning.
	}
	return false
}
