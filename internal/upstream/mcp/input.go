package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/sleep"
	"github.com/runtime-os/runtimeos/internal/wire"
)

const (
	metaCapabilities = sdk.MetaKeyClientCapabilities
	maxRounds        = 20
	// codeRefused answers a question that is not passed on. Servers hand such a code back
	// as their call's own, and "method not found" would then say that nothing had run.
	codeRefused = -32003
)

// everyCapability is what a session may declare, since any client may come to use it.
var everyCapability = wire.AsObject([]byte(`{"sampling":{},"elicitation":{"form":{},"url":{}},"roots":{}}`))

// allowed returns those of a client's capabilities that the config lets the server use.
func (u *Upstream) allowed(capabilities wire.Object) wire.Object {
	return slices.DeleteFunc(slices.Clone(capabilities), func(m wire.Member) bool { return !slices.Contains(u.cfg.MCP.Allow, m.Name) })
}

func notAllowed(capability string) error {
	return fmt.Errorf(`the Runtime's config does not allow it %s; an operator can add that to the upstream's "allow"`, capability)
}

// converse sends a job's request, and sends it again with the client's answers for
// as long as the server replies with questions. All of that is one execution.
func (u *Upstream) converse(ctx context.Context, f *flight, method string, first wire.Object) lifecycle.Reply {
	params := first
	for round := 1; ; round++ {
		response, revision, err := u.try(ctx, f, method, params)
		result := wire.AsObject(response.Result)
		if err != nil || !wire.Stateless(revision) || response.Error != nil || result.Text("resultType") != "input_required" {
			reply := u.conclude(f, response, revision, err)
			reply.NoEffect = reply.NoEffect && round == 1 // An earlier round may have done part of the work.
			return reply
		}
		params = first
		requests, state := result.Object("inputRequests"), result.Get("requestState")
		if state != nil {
			params = params.With("requestState", state)
		}
		switch {
		case round == maxRounds:
			err = fmt.Errorf("it did so %d times in a row", maxRounds)
		case len(requests) > 0:
			var responses wire.Object
			responses, err = u.ask(ctx, f, requests)
			params = params.With("inputResponses", responses.JSON())
		case state == nil:
			err = errors.New("it named none; it may be busy")
		case !sleep.For(ctx, minBackoff):
			err = ctx.Err()
		}
		if err != nil {
			return u.unasked(err)
		}
	}
}

func (u *Upstream) conclude(f *flight, response wire.Message, revision string, err error) lifecycle.Reply {
	if err != nil {
		reply := u.unanswered(err)
		if errors.Is(err, errCancelled) && f.job.Read {
			reply.Outcome = call.Failed
		}
		return reply
	}
	// The client may well have the capability, and must not be told that it lacks it.
	if code, _ := response.Problem(); code == sdk.CodeMissingRequiredClientCapabilities && wire.Stateless(revision) {
		for _, m := range wire.AsObject(response.Error).Object("data").Object("requiredCapabilities") {
			if everyCapability.Get(m.Name) != nil && !slices.Contains(u.cfg.MCP.Allow, m.Name) {
				return u.unasked(notAllowed(m.Name))
			}
		}
	}
	return u.answered(response, revision)
}

func (u *Upstream) unasked(err error) lifecycle.Reply {
	why := strings.TrimSuffix(u.secrets.Brief(err.Error()), ".")
	if errors.Is(err, context.DeadlineExceeded) {
		why = fmt.Sprintf("none came within its timeout of %s", u.Timeout())
	}
	return lifecycle.Reply{Outcome: call.Failed, Error: fmt.Sprintf("Upstream %q asked for more input, but %s.", u.cfg.Name, why)}
}

// ask puts a server's requests to the client of a call. f may be nil.
func (u *Upstream) ask(ctx context.Context, f *flight, requests wire.Object) (wire.Object, error) {
	requests = wire.AsObject(u.secrets.ScrubJSON(requests.JSON()))
	if len(requests) == 0 { // Hiding secrets can make two of its keys equal.
		return nil, errors.New("its request cannot be read")
	}
	for i, m := range requests {
		request := wire.AsObject(m.Value)
		capability, _ := wire.Needs(request)
		if capability == "" {
			return nil, fmt.Errorf("the Runtime does not pass on %q", call.Shorten(request.Text("method"), 60))
		}
		if !slices.Contains(u.cfg.MCP.Allow, capability) {
			return nil, notAllowed(capability)
		}
		// To the client every upstream is one server, so its context is the others' too.
		params := request.Object("params").Without("includeContext", "task")
		requests[i].Value = wire.Object{}.With("method", request.Get("method")).With("params", params.JSON()).JSON()
	}
	if f == nil || f.caller == nil {
		return nil, errors.New("no single MCP client waits for this call, so there is nobody to ask")
	}
	return f.caller.Ask(ctx, wire.Question{Upstream: u.cfg.Name, Decision: f.job.Decision, Read: f.job.Read, Requests: requests})
}

// question answers a request that a server with a session sends of its own.
func (s *session) question(m wire.Message, f *flight) {
	if f == nil {
		f = s.flights.sole(false)
	}
	ctx := s.ctx
	if f != nil {
		ctx = f.ctx
	}
	ctx, done := s.flights.asking(ctx, m.ID)
	s.upstream.spawn(func() {
		defer done()
		key := "request-" + strings.Trim(string(m.ID), `"`)
		request := wire.Object{}.With("method", wire.Quote(m.Method)).With("params", wire.AsObject(m.Params).JSON())
		responses, err := s.upstream.ask(ctx, f, wire.Object{}.With(key, request.JSON()))
		if err == nil {
			s.aside(wire.Message{ID: m.ID, Result: responses[0].Value})
			return
		}
		s.log.Warn("refused a request from the upstream", "method", s.secrets.Brief(m.Method), "why", s.secrets.Brief(err.Error()))
		s.aside(wire.Failure(m.ID, codeRefused, "Runtime OS does not pass this request on: %v", err))
	})
}
