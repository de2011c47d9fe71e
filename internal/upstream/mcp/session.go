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

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/wire"
)

// asideTimeout bounds a message that no caller waits for.
const asideTimeout = 2 * time.Second

// link carries a session's messages: a child's pipes, or HTTP.
type link interface {
	// exchange sends a request once, and returns its response.
	exchange(ctx context.Context, request wire.Message, h http.Header) (wire.Message, error)
	// send sends a notification or a response.
	send(ctx context.Context, m wire.Message) error
	// listen receives what the server says unasked, until the session ends.
	listen()
	close()
}

// session is one connection to a server, from its handshake until it is lost.
type session struct {
	cfg     config.Upstream
	log     *slog.Logger
	secrets *secrets
	link    link

	// ctx ends when the session takes no more calls, and its cause says why.
	ctx     context.Context
	end     context.CancelCauseFunc
	closed  context.Context // ends when the Upstream closes
	changed chan struct{}   // the tools may have changed
	lastID  atomic.Int64

	// The handshake sets these.
	revision     string
	capabilities wire.Object

	mu    sync.Mutex
	tools []lifecycle.Tool
}

// connect starts a session and lists its tools.
func (u *Upstream) connect() (*session, error) {
	s := &session{cfg: u.cfg, log: u.log, secrets: u.secrets, closed: u.ctx, changed: make(chan struct{}, 1)}
	s.ctx, s.end = context.WithCancelCause(u.ctx)
	ctx, cancel := context.WithTimeout(u.ctx, max(connectTimeout, u.Timeout()))
	defer cancel()

	// Over HTTP a refused probe costs nothing, and only the stateless handshake lets
	// a stateless server announce changes. But some older programs exit or hang on
	// any first message other than initialize.
	first, second := s.discover, s.initialize
	if u.cfg.Command == "" {
		s.link = newEndpoint(s)
	} else {
		first, second = second, first
		if err := startChild(s); err != nil {
			s.end(err)
			return nil, err
		}
	}
	err := first(ctx)
	if err != nil && !wire.Unsent(err) && s.ctx.Err() == nil && ctx.Err() == nil {
		// If both fail, initialize has the error that means more to most people.
		if other := second(ctx); other == nil || u.cfg.Command == "" {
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
		With("capabilities", json.RawMessage("{}")).
		With("clientInfo", wire.Implementation))
	if err != nil {
		return err
	}
	revision := result.Text("protocolVersion")
	if !wire.HasSession(revision) {
		return fmt.Errorf("it speaks MCP revision %q, and the Runtime speaks %v", s.secrets.brief(revision), wire.Revisions)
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
		params = params.With("_meta", params.Object("_meta").
			With(sdk.MetaKeyProtocolVersion, wire.Quote(s.revision)).
			With(sdk.MetaKeyClientInfo, wire.Implementation).
			With(sdk.MetaKeyClientCapabilities, json.RawMessage("{}")).JSON())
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
		return nil, &answerError{code, fmt.Sprintf("it refused %s: %s (error %d)", method, s.secrets.brief(message), code)}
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

// subscription returns the request for news of changed tools, if the server needs one.
func (s *session) subscription() (wire.Message, bool) {
	if !wire.Stateless(s.revision) || !s.capabilities.Object("tools").True("listChanged") {
		return wire.Message{}, false
	}
	return s.request(wire.Listen, wire.Object{}.With("notifications", json.RawMessage(`{"toolsListChanged":true}`))), true
}

// receive handles a request or a notification from the server, and returns the
// response to send, if there is one.
func (s *session) receive(m wire.Message) (wire.Message, bool) {
	switch {
	case m.Method == wire.Ping && m.IsRequest():
		return wire.Message{ID: m.ID, Result: json.RawMessage("{}")}, true
	case m.IsRequest():
		s.log.Warn("refused a request from the upstream", "method", s.secrets.brief(m.Method))
		return wire.Failure(m.ID, jsonrpc.CodeMethodNotFound, "Runtime OS does not pass this request on to the agent"), true
	case m.Method == wire.ToolsChanged, m.Method == wire.Listening:
		// A change may also have come between the listing and the subscription.
		signal(s.changed)
	}
	return wire.Message{}, false
}

// aside sends a message that nothing depends on.
func (s *session) aside(m wire.Message) {
	ctx, cancel := context.WithTimeout(s.ctx, asideTimeout)
	defer cancel()
	if err := s.link.send(ctx, m); err != nil {
		s.log.Debug("a message to the upstream was lost", "error", s.secrets.brief(err.Error()))
	}
}
