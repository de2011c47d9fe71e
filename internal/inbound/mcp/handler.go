// Package mcp serves the gateway to MCP clients over HTTP. It turns calls and reads
// into signals and decisions into results, and holds no rules. A plain call needs
// no state here, so a client goes on working across restarts and replicas.
package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/inbound/door"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/wire"
)

const maxBatch = 100

// Upstream is what an MCP server has that is no call, and so does not pass through the Runtime.
type Upstream interface {
	// List returns the entries of one of wire.Lists. known is false if it has never been read.
	List(ctx context.Context, person, method string) (entries []wire.Object, known bool)
	// Announce names the function that is told of changed lists.
	Announce(to func(wire.Notice))
	// Watch reports the changes of a resource that a call has subscribed to.
	Watch(person, uri string, updated func()) (stop func())
	// Attend makes c the caller of a decision's job, when a vote starts that.
	Attend(decision string, c wire.Caller) (leave func())
}

// Options are what the handler needs.
type Options struct {
	Runtime   *lifecycle.Runtime
	Upstreams map[string]Upstream
	// URL is where people open the console, and Site how one request reached the Runtime.
	URL  string
	Site func(*http.Request) string
	Log  *slog.Logger
}

type handler struct {
	rt        *lifecycle.Runtime
	upstreams map[string]Upstream
	url       string
	site      func(*http.Request) string
	log       *slog.Logger

	sessions  sessions
	parking   parking
	waits     sync.Map // the requestKey of a client's request → *exchange
	answers   sync.Map // the requestKey of a request to a client → chan wire.Message
	links     sync.Map // the requestKey of a decision whose link was shown → true
	mirrors   sync.Map // agent → mirrored
	listeners sync.Map // *stream → *listener
	servers   sync.Map // *http.Server → a context that ends when it shuts down
}

// Handler serves /mcp. It authenticates every request itself.
func Handler(o Options) http.Handler {
	h := &handler{rt: o.Runtime, upstreams: o.Upstreams, url: o.URL, site: o.Site, log: cmp.Or(o.Log, slog.New(slog.DiscardHandler))}
	for _, u := range h.upstreams {
		u.Announce(h.announce)
	}
	return h
}

func refuse(status int, id json.RawMessage, code int, format string, args ...any) reply {
	m := wire.Failure(id, code, format, args...)
	return reply{status: status, message: &m}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	who, refusal := h.admit(r)
	if refusal != nil {
		if refusal.status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", fmt.Sprintf("Bearer resource_metadata=%q", h.site(r)+"/.well-known/oauth-protected-resource/mcp"))
		}
		refusal.write(w)
		return
	}
	switch r.Method {
	case http.MethodPost:
		h.post(w, r, who)
	case http.MethodGet:
		h.get(w, r, who)
	case http.MethodDelete:
		h.sessions.terminate(clientOf(who, r.Header.Get(wire.HeaderSession)))
		w.WriteHeader(http.StatusNoContent)
	default:
		w.Header().Set("Allow", "GET, POST, DELETE")
		refuse(http.StatusMethodNotAllowed, nil, jsonrpc.CodeInvalidRequest, "Send MCP messages with POST.").write(w)
	}
}

// admit checks who sends a request, and from where, before its body is read.
func (h *handler) admit(r *http.Request) (call.Caller, *reply) {
	no := func(status int, format string, args ...any) (call.Caller, *reply) {
		return call.Caller{}, new(refuse(status, nil, jsonrpc.CodeInvalidRequest, format, args...))
	}
	if origin := r.Header.Get("Origin"); origin != "" && !ownOrigin(origin, r.Host) {
		return no(http.StatusForbidden, "A page from %q may not use this gateway. Connect from a program, from localhost, or from the Runtime's own https address.", call.Shorten(origin, 100))
	}
	who, err := door.Agent(r.Context(), h.rt.AuthenticateMCP, door.Bearer(r))
	if err != nil {
		return who, new(h.failed(nil, err, "The Runtime could not check the token. Try again shortly."))
	}
	if id := r.Header.Get(wire.HeaderSession); len(id) > maxSessionID || id != "" && h.sessions.terminated(clientOf(who, id)) {
		return no(http.StatusNotFound, "This session has ended. Send initialize with no %s.", wire.HeaderSession)
	}
	return who, nil
}

// ownOrigin guards against DNS rebinding. A rebound name matches Host too, but
// cannot have a certificate for this server, so only https may match by name.
func ownOrigin(origin, host string) bool {
	u, err := url.Parse(origin)
	if err != nil {
		return false
	}
	return u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback() || u.Scheme == "https" && strings.EqualFold(u.Host, host)
}

func (h *handler) post(w http.ResponseWriter, r *http.Request, who call.Caller) {
	if err := h.rt.Reserve(r.Context(), who, r.ContentLength); err != nil {
		h.failed(nil, err, "The Runtime is too busy to read this request. Try again shortly.").write(w)
		return
	}
	body, refusal := readBody(r)
	if refusal != nil {
		refusal.write(w)
		return
	}
	id := r.Header.Get(wire.HeaderSession)
	from := sender{who: who, client: clientOf(who, id), handshake: id, header: r.Header}
	switch {
	case r.URL.Query().Has(feedParameter):
		h.postToFeed(r, from, body).write(w)
	case r.Header.Get(wire.HeaderMethod) == wire.Listen && body[0] != '[':
		switch req, refusal := parseRequest(from, body); {
		case refusal != nil:
			refusal.write(w)
		case req.IsRequest() && req.stateless:
			h.listen(w, r, req)
		default:
			h.serve(r.Context(), req).write(w)
		}
	default:
		out := &outlet{w: w}
		from.send = out.sender(r)
		out.finish(h.dispatch(r.Context(), from, body))
	}
}

// dispatch serves a message or a batch.
func (h *handler) dispatch(ctx context.Context, from sender, body []byte) reply {
	if body[0] == '[' {
		return h.batch(ctx, from, body)
	}
	return h.one(ctx, from, body)
}

// one serves a message. Those of a batch or a feed have goroutines of their own, where
// net/http does not keep a panic from ending the process.
func (h *handler) one(ctx context.Context, from sender, body []byte) (r reply) {
	defer func() {
		if cause := recover(); cause != nil {
			r = h.failed(wire.FindID(body), panicked(cause), mayHaveRun)
		}
	}()
	req, refusal := parseRequest(from, body)
	if refusal != nil {
		return *refusal
	}
	return h.serve(ctx, req)
}

func panicked(cause any) error { return fmt.Errorf("panic: %v\n%s", cause, debug.Stack()) }

// readBody returns the body, if it is JSON that no two parsers read differently.
func readBody(r *http.Request) ([]byte, *reply) {
	if wire.MediaType(r.Header) != wire.TypeJSON {
		return nil, new(refuse(http.StatusUnsupportedMediaType, nil, jsonrpc.CodeInvalidRequest, `Send the header "Content-Type: application/json".`))
	}
	var buf bytes.Buffer
	_, err := buf.ReadFrom(http.MaxBytesReader(nil, r.Body, call.MaxRequest))
	body := bytes.TrimSpace(buf.Bytes())
	var tooLarge *http.MaxBytesError
	if errors.As(err, &tooLarge) {
		return nil, new(refuse(http.StatusRequestEntityTooLarge, wire.FindID(body), jsonrpc.CodeInvalidRequest,
			"Not run: the request is larger than %d MiB. Send less in one call.", call.MaxRequest>>20))
	}
	if err == nil {
		_, err = call.Parse(body)
	}
	if err != nil {
		return nil, new(refuse(http.StatusBadRequest, wire.FindID(body), jsonrpc.CodeParseError, "Not run: %v.", err))
	}
	return body, nil
}

// batch serves an array of messages, which the oldest revisions allow.
func (h *handler) batch(ctx context.Context, from sender, body []byte) reply {
	var items []json.RawMessage
	if from.header.Get(wire.HeaderRevision) > wire.LastWithBatches || json.Unmarshal(body, &items) != nil || len(items) == 0 || len(items) > maxBatch {
		return refuse(http.StatusBadRequest, nil, jsonrpc.CodeInvalidRequest,
			"Not run: a batch holds 1 to %d messages, and only up to MCP revision %s. Send one message in each request.", maxBatch, wire.LastWithBatches)
	}
	responses := make([]json.RawMessage, len(items))
	var wg sync.WaitGroup
	for i, item := range items {
		wg.Go(func() { responses[i] = h.one(ctx, from, item).body() })
	}
	wg.Wait()
	if responses = slices.DeleteFunc(responses, func(m json.RawMessage) bool { return m == nil }); len(responses) == 0 {
		return reply{status: http.StatusAccepted}
	}
	return reply{status: http.StatusOK, batch: wire.Array(responses)}
}

// failed turns an error of the Runtime's into a reply. An error that is not the
// caller's fault may hold anything, so the caller gets only fallback.
func (h *handler) failed(id json.RawMessage, err error, fallback string) reply {
	var refusal *lifecycle.Refusal
	if !errors.As(err, &refusal) {
		if !errors.Is(err, context.Canceled) {
			h.log.Error("an MCP request failed", "error", err)
		}
		refusal = &lifecycle.Refusal{Code: lifecycle.CodeUnavailable, Message: fallback}
	}
	status, code := http.StatusOK, jsonrpc.CodeInvalidRequest
	switch refusal.Code {
	case lifecycle.CodeUnauthorized:
		status = http.StatusUnauthorized
	case lifecycle.CodeForbidden:
		status = http.StatusForbidden
	case lifecycle.CodeTooMany:
		status = http.StatusTooManyRequests
	case lifecycle.CodeInvalid:
		code = jsonrpc.CodeInvalidParams
	case lifecycle.CodeUnavailable:
		code = jsonrpc.CodeInternalError
	}
	// Some clients drop the connection at any HTTP error, so that is kept for what has no id.
	if id == nil && status == http.StatusOK {
		status = http.StatusServiceUnavailable
	}
	return refuse(status, id, code, "%s", refusal.Message)
}
