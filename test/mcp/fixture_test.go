// Package mcp_test drives the gateway as its users do: with the official clients
// on one side, real servers on the other, and a real Runtime between them.
package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/bridge"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/shop"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	session   = "2025-11-25"
	stateless = "2026-07-28"
	manager   = "support-lead@example.com"
	noHold    = -1
	patience  = time.Minute
)

// route is one way through the gateway: each side's revision, and the client's transport.
type route struct {
	client, upstream string
	bridged          bool
	sse              bool // both sides use HTTP+SSE, where the test lets the route reach its server
}

func eachRoute(t *testing.T, test func(*testing.T, route)) {
	for name, r := range map[string]route{
		"old to old":         {session, "2025-03-26", false, false},
		"old to new":         {"2024-11-05", stateless, false, false},
		"new to old":         {stateless, session, false, false},
		"new to new":         {stateless, stateless, false, false},
		"over sse":           {"2024-11-05", "2024-11-05", false, true},
		"bridged old to new": {session, stateless, true, false},
		"bridged new to old": {stateless, session, true, false},
	} {
		t.Run(name, func(t *testing.T) { test(t, r) })
	}
}

// serve puts an SDK server on loopback, as a server of one revision.
func serve(t *testing.T, server *sdk.Server, revision string, wrap func(http.Handler) http.Handler) *httptest.Server {
	t.Helper()
	h := handler(server, revision)
	if wrap != nil {
		h = wrap(h)
	}
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return s
}

func handler(server *sdk.Server, revision string) http.Handler {
	if revision != stateless {
		server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
			return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
				if params, ok := req.GetParams().(*sdk.InitializeParams); ok {
					params.ProtocolVersion = revision
				}
				return next(ctx, method, req)
			}
		})
	}
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: revision == stateless, PropagateRequestCancellation: true})
}

func upstream(name, url string) config.Upstream {
	return config.Upstream{Name: name, Type: config.TypeMCP, URL: url}
}

// reach serves a server as the route's upstream.
func (r route) reach(t *testing.T, name string, server *sdk.Server) config.Upstream {
	if !r.sse {
		return upstream(name, serve(t, server, r.upstream, nil).URL)
	}
	s := httptest.NewServer(sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return server }, nil))
	t.Cleanup(s.Close)
	u := upstream(name, s.URL)
	u.MCP.SSE = true
	return u
}

// desk is the refund desk: its shop, its policy, and its agent connected over MCP.
type desk struct {
	*runtimetest.Runtime
	shop  *shop.Shop
	agent *agent
}

func openDesk(t *testing.T, r route, hold time.Duration, wrap func(http.Handler) http.Handler) desk {
	t.Helper()
	s := shop.New()
	rt := runtimetest.Start(t, runtimetest.Options{
		Policy:    runtimetest.RefundDesk(t),
		Upstreams: []config.Upstream{upstream("shop", serve(t, s.Server(), r.upstream, wrap).URL)},
		Hold:      hold,
		Now:       time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), // far from the end of the limit's day
	})
	return desk{rt, s, connect(t, rt.URL, rt.Agent("support"), r)}
}

func (d desk) wantRefunds(t *testing.T, want string) {
	t.Helper()
	var got []string
	for _, refund := range d.shop.Refunds() {
		got = append(got, refund.OrderID+"="+refund.Amount.String())
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("the shop paid %q, want %q", got, want)
	}
}

func (d desk) awaitPending(t *testing.T) (id string) {
	t.Helper()
	runtimetest.Eventually(t, "a call waits", func() bool {
		for _, decision := range d.Admin.Decisions("status=pending") {
			id = decision.ID
		}
		return id != ""
	})
	return id
}

// agent is the official Go client.
type agent struct {
	*sdk.ClientSession
	api     *runtimetest.Client
	t       *testing.T
	changed chan struct{}

	mu   sync.Mutex
	wire strings.Builder // every byte that it received
}

type withToken string

func (token withToken) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	r.Close = true // A restart of the Runtime must leave no stale connection behind.
	return http.DefaultTransport.RoundTrip(r)
}

func connect(t *testing.T, url string, api *runtimetest.Client, r route, options ...func(*sdk.ClientOptions)) *agent {
	t.Helper()
	a := &agent{api: api, t: t, changed: make(chan struct{}, 100)}
	var transport sdk.Transport = &sdk.StreamableClientTransport{Endpoint: url + "/mcp", HTTPClient: &http.Client{Transport: recording{withToken(api.Token), a}}}
	if r.sse {
		transport = &sdk.SSEClientTransport{Endpoint: url + "/mcp", HTTPClient: &http.Client{Transport: recording{withToken(api.Token), a}}}
	}
	if r.bridged {
		in, toBridge := io.Pipe()
		fromBridge, out := io.Pipe()
		transport = &sdk.IOTransport{Reader: recorded(fromBridge, a), Writer: toBridge}
		done := make(chan error, 1)
		go func() { done <- bridge.Run(t.Context(), bridge.Options{URL: url, Token: api.Token, In: in, Out: out}) }()
		t.Cleanup(func() {
			// The client closes both pipes at once, so a last write may find its pipe closed.
			if err := <-done; err != nil && !errors.Is(err, io.ErrClosedPipe) {
				t.Errorf("the bridge ended with %v", err)
			}
		})
	}
	o := &sdk.ClientOptions{
		ToolListChangedHandler:     func(context.Context, *sdk.ToolListChangedRequest) { a.changed <- struct{}{} },
		PromptListChangedHandler:   func(context.Context, *sdk.PromptListChangedRequest) {},
		ResourceListChangedHandler: func(context.Context, *sdk.ResourceListChangedRequest) {},
	}
	for _, option := range options {
		option(o)
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, o)
	var err error
	if a.ClientSession, err = client.Connect(t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: r.client}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = a.Close() })
	if got := a.InitializeResult().ProtocolVersion; got != r.client {
		t.Fatalf("agreed on revision %s, want %s", got, r.client)
	}
	if r.client == stateless {
		// This client subscribes in the background.
		runtimetest.Eventually(t, "the client listens", func() bool { return strings.Contains(a.received(), "subscriptions/acknowledged") })
	}
	return a
}

type recording struct {
	next http.RoundTripper
	to   io.Writer
}

func (r recording) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := r.next.RoundTrip(req)
	if err == nil {
		resp.Body = recorded(resp.Body, r.to)
	}
	return resp, err
}

func recorded(r io.ReadCloser, to io.Writer) io.ReadCloser {
	return struct {
		io.Reader
		io.Closer
	}{io.TeeReader(r, to), r}
}

func (a *agent) Write(p []byte) (int, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.wire.Write(p)
}

func (a *agent) received() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.wire.String()
}

func (a *agent) tools() string {
	a.t.Helper()
	list, err := a.ListTools(a.t.Context(), nil)
	if err != nil {
		a.t.Fatal(err)
	}
	var names []string
	for _, tool := range list.Tools {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

// awaitTools lists the tools at each announced change, until they are these.
func (a *agent) awaitTools(want string) {
	a.t.Helper()
	for got := ""; got != want; got = a.tools() {
		select {
		case <-a.changed:
		case <-time.After(patience):
			a.t.Fatalf("no change was announced; the tools are %q, want %q", a.tools(), want)
		}
	}
}

// told is a tool's result, as a model and its host see it.
type told struct {
	t          *testing.T
	IsError    bool
	Content    []struct{ Text string }
	Structured json.RawMessage `json:"structuredContent"`
	Meta       struct {
		Decision struct {
			ID, Decision string
			Status       view.Status
		} `json:"runtimeos/decision"`
	} `json:"_meta"`
}

func (a *agent) try(ctx context.Context, name, args string) (told, error) {
	r := told{t: a.t}
	result, err := a.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(args)})
	if err != nil {
		return r, err
	}
	data, err := json.Marshal(result)
	if err != nil {
		return r, err
	}
	return r, json.Unmarshal(data, &r)
}

func (a *agent) call(name, args string) told {
	a.t.Helper()
	r, err := a.try(a.t.Context(), name, args)
	if err != nil {
		a.t.Fatalf("%s %s: %v", name, args, err)
	}
	return r
}

func (r told) id() string { return r.Meta.Decision.ID }

func (r told) text() string {
	var texts []string
	for _, block := range r.Content {
		texts = append(texts, block.Text)
	}
	return strings.Join(texts, "\n")
}

// ran ends the test unless the call succeeded, with a text that has these parts.
func (r told) ran(parts ...string) told {
	r.t.Helper()
	return r.want(false, view.Used, parts)
}

// failed ends the test unless the result is an error, with this status and these parts.
func (r told) failed(status view.Status, parts ...string) told {
	r.t.Helper()
	if status != view.Used {
		parts = append(parts, r.id())
	}
	return r.want(true, status, parts)
}

func (r told) want(isError bool, status view.Status, parts []string) told {
	r.t.Helper()
	ok := r.IsError == isError && r.Meta.Decision.Status == status && strings.HasPrefix(r.id(), "dec_")
	for _, part := range parts {
		ok = ok && strings.Contains(r.text(), part)
	}
	if !ok {
		r.t.Fatalf("got isError %t, %+v:\n%s\nwant isError %t, %s, and %q", r.IsError, r.Meta.Decision, r.text(), isError, status, parts)
	}
	return r
}
