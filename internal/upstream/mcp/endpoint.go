package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/wire"
)

var needsHandshake = regexp.MustCompile(`(?i)session|not initialized|protocol version`)

// endpoint is the link to a server over streamable HTTP.
type endpoint struct {
	s *session
	// The handshake sets these.
	url, sessionID string
}

func startEndpoint(s *session) error {
	s.link = &endpoint{s: s, url: s.cfg.URL}
	return nil
}

// statusError is an HTTP reply that is neither a success nor a JSON-RPC response.
type statusError struct {
	status      int
	detail      string
	sessionGone bool
}

func (e *statusError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("it answered HTTP %d %s: %s", e.status, http.StatusText(e.status), e.detail), ": ")
}

func (e *endpoint) header() http.Header {
	h := http.Header{}
	if e.s.revision != "" {
		h.Set(wire.HeaderRevision, e.s.revision)
	}
	if e.sessionID != "" {
		h.Set(wire.HeaderSession, e.sessionID)
	}
	return h
}

func (e *endpoint) post(ctx context.Context, m wire.Message, f *flight) (*http.Response, error) {
	h := e.header()
	if f != nil {
		maps.Copy(h, f.header)
	}
	if wire.Stateless(e.s.revision) {
		wire.Mirror(h, m)
	}
	resp, err := e.s.post(ctx, e.url, h, m)
	// Many servers redirect /mcp to /mcp/. Only a handshake follows, and only within
	// the origin that the credentials are for.
	if err == nil && (m.Method == wire.Initialize || m.Method == wire.Discover) {
		to, home := within(e.url, resp.Header.Get("Location"))
		keepsBody := resp.StatusCode == http.StatusTemporaryRedirect || resp.StatusCode == http.StatusPermanentRedirect
		if keepsBody && home {
			resp.Body.Close()
			e.url = to
			resp, err = e.s.post(ctx, e.url, h, m)
		}
	}
	return resp, err
}

func lost(err error) error {
	if errors.Is(err, wire.ErrTooLarge) {
		return errTooLarge
	}
	return &lostError{fmt.Errorf("the connection ended before its reply (%w)", err)}
}

func (e *endpoint) send(ctx context.Context, m wire.Message) error {
	resp, err := e.post(ctx, m, nil)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		_, err = e.failure(resp, nil)
	}
	return err
}

func (e *endpoint) exchange(caller context.Context, request wire.Message, f *flight) (wire.Message, error) {
	// A call outlives its session, whose end says nothing about this request.
	ctx, cancel := context.WithCancel(caller)
	defer cancel()
	defer context.AfterFunc(e.s.closed, cancel)()

	resp, err := e.post(ctx, request, f)
	if err != nil {
		return wire.Message{}, err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return e.failure(resp, request.ID)
	}
	if request.Method == wire.Initialize {
		e.sessionID = resp.Header.Get(wire.HeaderSession)
	}
	if wire.MediaType(resp.Header) == wire.TypeEvents {
		response, err := e.await(ctx, resp.Body, request.ID, f)
		if err == nil {
			// Reading to the end lets the connection serve again. Not every server ends the stream.
			defer time.AfterFunc(10*time.Millisecond, cancel).Stop()
			_, _ = io.Copy(io.Discard, resp.Body)
		}
		return response, err
	}
	data, err := wire.ReadAll(resp.Body, wire.MaxReply)
	if err != nil {
		return wire.Message{}, lost(err)
	}
	response, err := wire.Decode(data)
	if err != nil {
		return wire.Message{}, unreadable(err)
	}
	if !answers(response, request.ID) {
		return wire.Message{}, errors.New("its reply answers another request")
	}
	return response, nil
}

func unreadable(err error) error {
	// A syntax error quotes a little of the input, which may be a little of a secret.
	reason, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "jsontext: "), " within ")
	return fmt.Errorf("its reply cannot be read as JSON-RPC (%s)", reason)
}

// answers reports whether m is the response to a request, on that request's own
// stream. A server that could not read the request has no id to give its error.
func answers(m wire.Message, id []byte) bool {
	return m.Method == "" && (bytes.Equal(m.ID, id) || m.ID == nil && m.Error != nil)
}

// failure reads a reply whose status is not a success, and ends the session if
// the server no longer knows it.
func (e *endpoint) failure(resp *http.Response, id []byte) (wire.Message, error) {
	data, _ := wire.ReadAll(resp.Body, 1<<20) // The status alone is answer enough.
	status, detail, code := resp.StatusCode, string(data), 0
	m, err := wire.Decode(data)
	if err == nil {
		code, detail = m.Problem()
	}
	stateless := wire.Stateless(e.s.revision)
	switch {
	case err == nil && status/100 == 4 && m.Result != nil:
		return wire.Message{}, fmt.Errorf("it answered HTTP %d together with a result", status)
	case stateless && code == sdk.CodeUnsupportedProtocolVersion:
	case stateless && id != nil && bytes.Equal(m.ID, id) && (status == http.StatusBadRequest || status == http.StatusNotFound):
		// These revisions give a tool's own errors a 4xx too, so the code must decide.
		return m, nil
	case status/100 == 3:
		detail = "the Runtime follows no redirect, so set its url to " + resp.Header.Get("Location")
	case wire.MediaType(resp.Header) == "text/html":
		detail = ""
	}
	failure := &statusError{status: status, detail: e.s.secrets.Brief(detail)}
	// The specification says 404, and many servers say 400. A server that came back
	// in another revision needs a new handshake just the same.
	switch {
	case e.s.offered() == nil:
	case status == http.StatusNotFound:
		failure.sessionGone = e.sessionID != ""
	case status == http.StatusBadRequest:
		failure.sessionGone = code == sdk.CodeUnsupportedProtocolVersion || needsHandshake.MatchString(detail)
	}
	if failure.sessionGone {
		e.s.end(failure)
	}
	return wire.Message{}, failure
}

func (e *endpoint) close() {
	if e.sessionID == "" {
		return
	}
	// Ending a session may abort its calls, so that is left to the server until we close.
	if e.s.offered() != nil && e.s.closed.Err() == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if resp, err := e.s.do(ctx, http.MethodDelete, e.url, e.header(), nil); err == nil {
		resp.Body.Close()
	}
}
