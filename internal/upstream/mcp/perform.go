package mcp

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/wire"
)

var errTooLarge = fmt.Errorf("its reply is larger than %d MiB", call.MaxResult>>20)

// lostError is a connection that broke after the request had left.
type lostError struct{ err error }

func (e *lostError) Error() string { return e.err.Error() }
func (e *lostError) Unwrap() error { return e.err }

// Perform implements lifecycle.Upstream. It tries a second time only with a read,
// or with a call that the server provably did not take.
func (u *Upstream) Perform(ctx context.Context, job lifecycle.Job) lifecycle.Reply {
	name, ok := strings.CutPrefix(job.Action, u.cfg.Prefix)
	if !ok {
		return u.unanswered(&wire.UnsentError{Err: fmt.Errorf("%q is not one of its tools", job.Action)})
	}
	ctx, cancel := context.WithTimeout(ctx, u.Timeout())
	defer cancel()
	params := callParams(name, job)

	var failure error
	for range 2 {
		s, err := u.session(ctx)
		if err != nil {
			// The cause may quote the server's stderr, which is for the operator's log alone.
			var words *lastWordsError
			if errors.As(err, &words) {
				err = words.err
			}
			return u.unanswered(worse(failure, &wire.UnsentError{Err: err}))
		}
		var h http.Header
		if wire.Stateless(s.revision) {
			h = wire.ParamHeaders(s.schema(job.Action), job.Args)
		}
		request := s.request(wire.CallTool, params)
		response, err := s.link.exchange(ctx, request, h)
		if err == nil {
			return u.answered(response, s.revision)
		}
		failure = worse(failure, err)
		if ctx.Err() != nil {
			if !wire.Unsent(err) {
				u.abandon(s, request)
			}
			break
		}
		if !mayRepeat(err, job.Read) {
			break
		}
	}
	return u.unanswered(failure)
}

// callParams puts the judged name and arguments beside the envelope, which can
// replace neither, in any letter case.
func callParams(name string, job lifecycle.Job) wire.Object {
	rest := slices.DeleteFunc(wire.AsObject(job.Envelope), func(m wire.Member) bool {
		return strings.EqualFold(m.Name, "name") || strings.EqualFold(m.Name, "arguments")
	})
	return append(wire.Object{{Name: "name", Value: wire.Quote(name)}, {Name: "arguments", Value: job.Args.Raw()}}, rest...)
}

// abandon tells the server that nobody waits for a request any more.
func (u *Upstream) abandon(s *session, request wire.Message) {
	if wire.Stateless(s.revision) && u.cfg.Command == "" {
		return // Closing the request has said so.
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.ctx.Err() == nil {
		u.running.Go(func() {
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
	return wire.Unsent(err) || errors.As(err, &status) && status.refused()
}

func (u *Upstream) unanswered(err error) lifecycle.Reply {
	cause := err.Error()
	if errors.Is(err, context.DeadlineExceeded) && !harmless(err) {
		cause = fmt.Sprintf("it did not answer in time (its timeout is %s)", u.Timeout())
	}
	cause = strings.TrimSuffix(u.secrets.brief(cause), ".")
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
			Result:   &call.Result{Format: call.FormatMCPError, Raw: u.secrets.json(response.Error)},
		}
	}
	result := wire.AsObject(response.Result)
	isError := result.Get("isError")
	if !wire.IsObject(response.Result) || isError != nil && string(isError) != "true" && string(isError) != "false" {
		return u.unanswered(errors.New("its reply is not the result of a tool"))
	}
	switch kind := result.Text("resultType"); {
	case !wire.Stateless(revision), kind == "", kind == "complete":
	case kind == "input_required":
		return lifecycle.Reply{Outcome: call.Failed, Error: fmt.Sprintf("Upstream %q asked for more input, and the Runtime does not pass such requests on.", u.cfg.Name)}
	default:
		return u.unanswered(fmt.Errorf("its reply is of the unknown type %q", kind))
	}
	reply := lifecycle.Reply{Outcome: call.Succeeded, Result: &call.Result{Format: call.FormatMCP, Raw: u.secrets.json(response.Result)}}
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
