package model

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
)

// Caller is a job's Live: the client that waits for the provider's reply.
type Caller interface {
	// Context ends when the client has gone.
	Context() context.Context
	// Begin gives the reply's status and headers.
	Begin(decision string, status int, header http.Header)
	// Send passes a piece of a stream on at once.
	Send(piece []byte) error
	// Hold keeps the reply's end until the outcome is durable, so that a client which
	// has its answer also has its unused reservation back.
	Hold(piece []byte)
}

const statusOverloaded = 529 // Anthropic's: it has not begun the request

// The provider's headers that reach the caller. The rest name the account, or the connection.
var (
	replyHeaders = []string{
		"Content-Type", "Retry-After", "Retry-After-Ms", "X-Should-Retry", "Request-Id", "X-Request-Id",
		"Openai-Model", "Openai-Processing-Ms", "Openai-Version",
	}
	replyPrefixes = []string{"X-Ratelimit-", "Anthropic-Ratelimit-"}

	errGone = errors.New("the caller went away")
)

// exchange is one call on its way.
type exchange struct {
	*Upstream
	*request
	job    lifecycle.Job
	caller Caller // nil if the call came by another way
	meter  meter
	// hideUsage says that only the gateway asked for a stream's usage.
	hideUsage bool
}

// Perform implements lifecycle.Upstream. It never sends a call twice, since even a read is billed.
func (u *Upstream) Perform(ctx context.Context, job lifecycle.Job) lifecycle.Reply {
	r, err := u.read(job.Args, job.Envelope)
	if err != nil {
		return notSent(err)
	}
	x := &exchange{Upstream: u, request: r, job: job, meter: meter{api: r.api}}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if x.caller, _ = job.Live.(Caller); x.caller != nil {
		if x.caller.Context().Err() != nil {
			return notSent(errGone)
		}
		defer context.AfterFunc(x.caller.Context(), func() { cancel(errGone) })()
	}
	req, err := x.prepare(ctx)
	if err != nil {
		return notSent(err)
	}
	options := outbound.For(job)
	options.Read = r.api.free()
	resp, err := u.client.Do(req, options)
	switch {
	case errors.Is(err, outbound.ErrNotSent):
		return notSent(err)
	case err != nil:
		return lifecycle.Reply{Outcome: call.Failed, Error: x.cut(ctx, err)}
	}
	defer resp.Body.Close()
	media, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	if resp.StatusCode/100 == 2 && x.caller != nil && (media == "text/event-stream" || r.stream && media != "application/json") {
		return x.relayStream(ctx, resp)
	}
	return x.relayWhole(ctx, resp)
}

func notSent(err error) lifecycle.Reply {
	return lifecycle.Reply{Outcome: call.Failed, NoEffect: true, Error: "It was not sent: " + strings.TrimSuffix(err.Error(), ".") + "."}
}

func (x *exchange) prepare(ctx context.Context) (*http.Request, error) {
	var body []byte
	var err error
	if x.Method == http.MethodPost {
		if body, x.hideUsage, err = x.withUsage(); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, x.Method, x.address(x.base), bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("its address cannot be read") // The cause would quote it.
	}
	req.Header.Set("Accept", "application/json")
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if x.kind == config.TypeAnthropic {
		req.Header.Set("Anthropic-Version", anthropicVersion)
	}
	for name, value := range x.Headers {
		req.Header.Set(name, value)
	}
	return req, nil
}

// cut says why a reply did not come, or did not end.
func (x *exchange) cut(ctx context.Context, err error) string {
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errGone), errors.Is(err, errGone):
		return "The caller went away before the reply had ended."
	case errors.Is(cause, context.DeadlineExceeded):
		return fmt.Sprintf("The reply had not ended after %s, the timeout of the upstream %s.", x.timeout, x.name)
	case cause != nil:
		return "The Runtime stopped before the reply had ended."
	}
	return "The provider's reply was cut short."
}

func (x *exchange) begin(resp *http.Response) {
	header := http.Header{}
	for name, values := range resp.Header {
		if slices.Contains(replyHeaders, name) || slices.ContainsFunc(replyPrefixes, func(p string) bool { return strings.HasPrefix(name, p) }) {
			for _, value := range values {
				header.Add(name, x.client.Scrub(value))
			}
		}
	}
	x.caller.Begin(x.job.Decision, resp.StatusCode, header)
}

// relayWhole handles a reply that is not a stream.
func (x *exchange) relayWhole(ctx context.Context, resp *http.Response) lifecycle.Reply {
	status := resp.StatusCode
	refused := status/100 == 3 || outbound.TurnedDown(status) || status == statusOverloaded
	reply := lifecycle.Reply{Outcome: call.Failed, NoEffect: refused}
	body, err := io.ReadAll(io.LimitReader(resp.Body, call.MaxResult+1))
	switch {
	case status/100 == 3:
		reply.Error = "The provider answered with a redirect, which the gateway does not follow; correct the upstream's url."
		return reply
	case err != nil:
		reply.Error = x.cut(ctx, err)
		return reply
	case len(body) > call.MaxResult:
		reply.Error = fmt.Sprintf("The provider's reply is larger than %d MiB; ask for less at once.", call.MaxResult>>20)
		return reply
	}
	x.meter.readReply(body)
	switch {
	case status/100 != 2:
		reply.Error = strings.TrimSpace(fmt.Sprintf("The provider answered HTTP %d %s", status, http.StatusText(status))) + "."
	case x.meter.failed:
		reply.Error = "The provider reported an error."
	default:
		reply.Outcome = call.Succeeded
	}
	if status/100 == 2 {
		x.settle(&reply)
	}
	body = x.client.ScrubJSON(body)
	if x.caller != nil {
		x.begin(resp)
		x.caller.Hold(body)
	}
	kept := x.newTranscript(resp)
	kept.add(body)
	reply.Result = kept.result()
	switch {
	case x.job.Decision == "":
		reply.Result = asResult(body) // A fact's value.
	case x.caller == nil:
		reply.Unrecorded = asResult(body)
	}
	return reply
}

// settle puts the reported usage in the reply. Without all of it the worst case stands.
func (x *exchange) settle(reply *lifecycle.Reply) {
	used, whole := x.meter.usage()
	switch {
	case x.api.free():
		reply.Cost = &call.Decimal{}
	case whole:
		reply.Cost, reply.Tokens = x.cost(x.request, used), used.Tokens
	}
}
