// Package mcp serves the gateway to MCP clients over streamable HTTP. It turns
// tool calls into signals and decisions into results, and holds no rules. It keeps
// no session, so a client goes on working across a restart of the Runtime.
package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/wire"
)

const maxBatch = 100

type handler struct {
	rt      *lifecycle.Runtime
	log     *slog.Logger
	waits   waits
	servers sync.Map // *http.Server → a context that ends when it shuts down
}

// Handler serves /mcp. It authenticates every request itself.
func Handler(rt *lifecycle.Runtime, log *slog.Logger) http.Handler {
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	return &handler{rt: rt, log: log}
}

// reply is what a request is answered with. With no message it is only a status.
type reply struct {
	status   int
	message  *wire.Message
	decision string // its id, for the Runtimeos-Decision header
	session  string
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
		refusal.write(w)
		return
	}
	switch r.Method {
	case http.MethodPost:
		h.post(w, r, who)
	case http.MethodGet:
		h.get(w, r, who)
	case http.MethodDelete:
		w.WriteHeader(http.StatusNoContent) // There is no session to end.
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
	if bearer(r) == "" {
		return no(http.StatusUnauthorized, `Send an agent's token in the header "Authorization: Bearer TOKEN". An admin issues one with "runtimeos token".`)
	}
	who, err := h.rt.Authenticate(r.Context(), bearer(r))
	if err != nil {
		return who, new(h.failed(nil, err, "The Runtime could not check the token. Try again shortly."))
	}
	if who.Role != call.RoleAgent {
		return no(http.StatusForbidden, "The MCP gateway takes an agent's token or a run's, and this token's role is %q. Issue a token with the role \"agent\".", who.Role)
	}
	return who, nil
}

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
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
	body, refusal := readBody(r)
	if refusal != nil {
		refusal.write(w)
		return
	}
	if body[0] == '[' {
		h.batch(w, r, who, body)
		return
	}
	req, refusal := parseRequest(r.Header, who, body)
	switch {
	case refusal != nil:
		refusal.write(w)
	case req.Method == wire.Listen && req.IsRequest() && req.stateless:
		h.subscribe(w, r, req)
	default:
		h.serve(r.Context(), req).write(w)
	}
}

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
func (h *handler) batch(w http.ResponseWriter, r *http.Request, who call.Caller, body []byte) {
	var items []json.RawMessage
	if r.Header.Get(wire.HeaderRevision) > wire.LastWithBatches || json.Unmarshal(body, &items) != nil || len(items) == 0 || len(items) > maxBatch {
		refuse(http.StatusBadRequest, nil, jsonrpc.CodeInvalidRequest,
			"Not run: a batch holds 1 to %d messages, and only up to MCP revision %s. Send one message in each request.", maxBatch, wire.LastWithBatches).write(w)
		return
	}
	responses := make([]json.RawMessage, len(items))
	var wg sync.WaitGroup
	for i, item := range items {
		wg.Go(func() {
			req, answer := parseRequest(r.Header, who, item)
			if answer == nil {
				answer = new(h.serve(r.Context(), req))
			}
			if answer.message != nil {
				responses[i] = answer.message.Encode()
			}
		})
	}
	wg.Wait()
	if responses = slices.DeleteFunc(responses, func(m json.RawMessage) bool { return m == nil }); len(responses) == 0 {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	writeJSON(w, http.StatusOK, wire.Array(responses))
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

func (r reply) write(w http.ResponseWriter) {
	if r.status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="runtimeos"`)
	}
	if r.decision != "" {
		w.Header().Set("Runtimeos-Decision", r.decision)
	}
	if r.session != "" {
		w.Header().Set(wire.HeaderSession, r.session)
	}
	switch {
	case r.message != nil:
		writeJSON(w, r.status, r.message.Encode())
	case r.status == http.StatusOK:
		// A cancelled request gets no response, and only a stream can end without one.
		w.Header().Set("Content-Type", wire.TypeEvents)
		fmt.Fprint(w, ": cancelled\n\n")
	default:
		w.WriteHeader(r.status)
	}
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", wire.TypeJSON)
	w.WriteHeader(status)
	_, _ = w.Write(body) // A client that has gone collects its result by calling again.
}
