package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/sleep"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
	"github.com/runtime-os/runtimeos/internal/wire"
)

// asideTimeout bounds a message that no caller waits for.
const asideTimeout = 5 * time.Second

// link carries a session's messages: a child's pipes, or one of the HTTP transports.
type link interface {
	// exchange sends a request once, and returns its response. f is nil for the Runtime's own.
	exchange(ctx context.Context, request wire.Message, f *flight) (wire.Message, error)
	// send sends a notification or a response.
	send(ctx context.Context, m wire.Message) error
	// listen receives what the server says unasked, until the session ends.
	listen()
	close()
}

// session is one connection to a server, from its handshake until it is lost.
type session struct {
	upstream *Upstream
	cfg      config.Upstream
	log      *slog.Logger
	secrets  *outbound.Scrubber
	link     link

	// ctx ends when the session takes no more calls, and its cause says why.
	ctx       context.Context
	end       context.CancelCauseFunc
	closed    context.Context // ends when the Upstream closes
	changed   chan struct{}   // the tools may have changed
	announced atomic.Bool     // the server has said so itself
	lastID    atomic.Int64
	logging   sync.Once // asks the server for its log messages
	probes    sync.Map  // the id of a trial subscription → func(granted wire.Object)
	flights   flights

	// The handshake sets these.
	revision     string
	capabilities wire.Object

	mu    sync.Mutex
	tools []lifecycle.Tool
}

// connect starts a session and lists its tools.
func (u *Upstream) connect() (*session, error) {
	ctx, cancel := context.WithTimeout(u.ctx, max(connectTimeout, u.Timeout()))
	defer cancel()
	switch {
	case u.cfg.Command != "":
		// Some older programs exit or hang on any first message other than initialize.
		return u.open(ctx, startChild, (*session).initialize, (*session).discover)
	case u.cfg.MCP.SSE:
		return u.open(ctx, startFeed, (*session).initialize)
	}
	// Over HTTP a refused probe costs nothing, and only the stateless handshake lets
	// a stateless server announce changes.
	s, err := u.open(ctx, startEndpoint, (*session).discover, (*session).initialize)
	var status *statusError
	if errors.As(err, &status) && slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}, status.status) {
		if older, err := u.open(ctx, startFeed, (*session).initialize); err == nil {
			return older, nil
		}
	}
	return s, err
}

// open makes a link, and tries each handshake on it until one works.
func (u *Upstream) open(ctx context.Context, start func(*session) error, handshakes ...func(*session, context.Context) error) (*session, error) {
	s := &session{upstream: u, cfg: u.cfg, log: u.log, secrets: u.secrets, closed: u.ctx, changed: make(chan struct{}, 1)}
	s.ctx, s.end = context.WithCancelCause(u.ctx)
	if err := start(s); err != nil {
		s.end(err)
		return nil, err
	}
	err := handshakes[0](s, ctx)
	if err != nil && len(handshakes) > 1 && !wire.Unsent(err) && s.ctx.Err() == nil && ctx.Err() == nil {
		// If both fail, initialize has the error that means more to most people.
		if other := handshakes[1](s, ctx); other == nil || u.cfg.Command == "" {
			err = other
		}
	}
	if err == nil {
		err = s.listTools(ctx)
	}
	if err != nil {
		s.close(err)
		if c, ok := s.link.(*child); ok {
			err = c.withLastWords(err)
		}
		return nil, err
	}
	return s, nil
}

func (s *session) close(cause error) {
	s.end(cause)
	s.link.close()
}

func (s *session) initialize(ctx context.Context) error {
	s.revision = ""
	result, err := s.ask(ctx, wire.Initialize, wire.Object{}.
		With("protocolVersion", wire.Quote(wire.LastWithSession)).
		With("capabilities", s.upstream.allowed(everyCapability).JSON()).
		With("clientInfo", wire.Implementation))
	if err != nil {
		return err
	}
	revision := result.Text("protocolVersion")
	if !wire.HasSession(revision) {
		return fmt.Errorf("it speaks MCP revision %q, and the Runtime speaks %v", s.secrets.Brief(revision), wire.Revisions)
	}
	s.revision, s.capabilities = revision, result.Object("capabilities")
	return s.link.send(ctx, wire.Message{Method: wire.Initialized})
}

func (s *session) discover(ctx context.Context) error {
	s.revision = wire.FirstStateless
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	result, err := s.ask(ctx, wire.Discover, nil)
	if err != nil {
		return err
	}
	var revisions []string
	if json.Unmarshal(result.Get("supportedVersions"), &revisions) != nil || !slices.Contains(revisions, s.revision) {
		return fmt.Errorf("it does not speak MCP revision %s", s.revision)
	}
	s.capabilities = result.Object("capabilities")
	return nil
}

// request makes a request in the session's revision.
func (s *session) request(method string, params wire.Object) wire.Message {
	if wire.Stateless(s.revision) {
		meta := params.Object("_meta")
		params = params.With("_meta", meta.
			With(sdk.MetaKeyProtocolVersion, wire.Quote(s.revision)).
			With(sdk.MetaKeyClientInfo, wire.Implementation).
			With(sdk.MetaKeyClientCapabilities, meta.Object(sdk.MetaKeyClientCapabilities).JSON()).JSON())
	}
	return wire.Message{ID: strconv.AppendInt(nil, s.lastID.Add(1), 10), Method: method, Params: params.JSON()}
}

// ask makes a request of the Runtime's own, to which an error is no answer.
func (s *session) ask(ctx context.Context, method string, params wire.Object) (wire.Object, error) {
	response, err := s.link.exchange(ctx, s.request(method, params), nil)
	switch {
	case errors.Is(err, context.DeadlineExceeded) && !wire.Unsent(err):
		return nil, fmt.Errorf("it did not answer %s in time; check that it is an MCP server", method)
	case err != nil:
		return nil, err
	case response.Error != nil:
		code, message := response.Problem()
		return nil, &answerError{code, fmt.Sprintf("it refused %s: %s (error %d)", method, s.secrets.Brief(message), code)}
	case !wire.IsObject(response.Result):
		return nil, fmt.Errorf("its answer to %s is not a JSON object", method)
	}
	return wire.AsObject(response.Result), nil
}

// answerError is a JSON-RPC error from the server.
type answerError struct {
	code int
	text string
}

func (e *answerError) Error() string { return e.text }

// receive handles a request or a notification from the server. on is the call whose
// own stream carried it, if any. It never blocks, since the server may not read
// until we have.
func (s *session) receive(m wire.Message, on *flight) {
	switch {
	case m.Method == wire.Ping && m.IsRequest():
		s.upstream.spawn(func() { s.aside(wire.Message{ID: m.ID, Result: json.RawMessage("{}")}) })
	case m.IsRequest():
		s.question(m, on)
	case m.Method == wire.Progress, m.Method == wire.Log, m.Method == wire.ElicitDone:
		s.relay(m, on)
	case m.Method == wire.Cancelled:
		s.flights.withdraw(wire.AsObject(m.Params).Get("requestId"))
	case m.Method == wire.ToolsChanged:
		s.announced.Store(true)
		sleep.Wake(s.changed)
	case m.Method == wire.Listening && !s.probed(wire.AsObject(m.Params)):
		// A change may have come between the listing and the subscription.
		sleep.Wake(s.changed)
		s.upstream.forget("")
	case m.Method == wire.ResourcesChanged, m.Method == wire.PromptsChanged:
		s.upstream.forget(m.Method)
		s.upstream.tell(m.Method)
	case m.Method == wire.ResourceUpdated:
		s.upstream.watches.updated(wire.AsObject(m.Params).Text("uri"))
	}
}

// aside sends a message that nothing depends on.
func (s *session) aside(m wire.Message) {
	ctx, cancel := context.WithTimeout(s.ctx, asideTimeout)
	defer cancel()
	if err := s.link.send(ctx, m); err != nil {
		s.log.Debug("a message to the upstream was lost", "error", s.secrets.Brief(err.Error()))
	}
}
