package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/wire"
)

func says(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}

// sdkServer is a real server of one revision, with a page for each tool.
func sdkServer(revision string) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "test", Version: "1"}, &sdk.ServerOptions{PageSize: 1, SupportedProtocolVersions: []string{revision}})
	echo := func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{}, StructuredContent: req.Params.Arguments}, nil
	}
	server.AddTool(&sdk.Tool{Name: "echo", InputSchema: json.RawMessage(`{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`)}, echo)
	server.AddTool(&sdk.Tool{Name: "grow", InputSchema: anyObject}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		server.AddTool(&sdk.Tool{Name: "new", InputSchema: anyObject}, echo)
		return says("grown"), nil
	})
	server.AddTool(&sdk.Tool{Name: "ask", InputSchema: anyObject}, func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		if err := req.Session.Ping(ctx, nil); err != nil {
			return nil, err
		}
		_, err := req.Session.ListRoots(ctx, nil) //nolint:staticcheck // Older servers do ask.
		return says("pinged; roots: " + err.Error()), nil
	})
	return server
}

func sdkHandler(t *testing.T, revision string) http.Handler {
	server := sdkServer(revision)
	t.Cleanup(func() {
		for s := range server.Sessions() {
			_ = s.Close()
		}
	})
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: wire.Stateless(revision)})
}

// serveSDK serves whatever handler was last stored. A nil one is an outage.
func serveSDK(t *testing.T, first http.Handler) (string, *atomic.Pointer[http.Handler]) {
	var handler atomic.Pointer[http.Handler]
	handler.Store(&first)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if h := *handler.Load(); h != nil {
			h.ServeHTTP(w, r)
		} else {
			http.Error(w, "down", http.StatusBadGateway)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, &handler
}

func TestRealServersOfEveryRevision(t *testing.T) {
	for _, revision := range wire.Revisions {
		for _, transport := range []string{"http", "stdio"} {
			t.Run(revision+" "+transport, func(t *testing.T) {
				cfg := program(revision)
				if transport == "http" {
					cfg = config.Upstream{}
					cfg.URL, _ = serveSDK(t, sdkHandler(t, revision))
				}
				cfg.Prefix = "x_"
				u := start(t, cfg)
				// The call comes first, so it must wait for the connection.
				const args = `{"region":"Zürich","n":9007199254740993,"price":19.990}`
				want(t, u.call("x_echo", args), "succeeded mcp", args)
				if err := receive(t, u.first); err != nil {
					t.Fatal(err)
				}
				if got := u.nextOffer(); got != "x_ask x_echo x_grow" {
					t.Errorf("offered %s", got)
				}
				if !wire.Stateless(revision) {
					want(t, u.call("x_ask", `{}`), "succeeded mcp", "pinged; roots: ")
				}
				want(t, u.call("x_grow", `{}`), "succeeded mcp", "grown")
				if got := u.nextOffer(); got != "x_ask x_echo x_grow x_new" {
					t.Errorf("after the change, offered %s", got)
				}
			})
		}
	}
}

func TestAnExpiredSessionIsRenewed(t *testing.T) {
	url, handler := serveSDK(t, sdkHandler(t, wire.LastWithSession))
	u := start(t, config.Upstream{URL: url})
	u.nextOffer()
	for _, revision := range []string{wire.LastWithSession, wire.FirstStateless, "2025-06-18"} {
		handler.Store(new(sdkHandler(t, revision)))
		want(t, u.call("echo", `{"a":1}`), "succeeded mcp", `{"a":1}`)
	}
}

func TestG3ADownServerJoinsByItself(t *testing.T) {
	url, handler := serveSDK(t, nil)
	u := start(t, config.Upstream{URL: url})
	if err := receive(t, u.first); err == nil || !strings.Contains(err.Error(), `upstream "shop": it answered HTTP 502`) {
		t.Errorf("the first attempt gave %v", err)
	}
	want(t, u.call("echo", `{}`), "failed no-effect", "502")
	handler.Store(new(sdkHandler(t, wire.LastWithSession)))
	if got := u.nextOffer(); got != "ask echo grow" {
		t.Errorf("offered %s", got)
	}
}

func TestOnlyTheHandshakeFollowsARedirectAndOnlyAtHome(t *testing.T) {
	var strayed atomic.Bool
	other, _ := serveSDK(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strayed.Store(true) }))
	mux := http.NewServeMux()
	mux.Handle("/mcp", http.RedirectHandler("/mcp/", http.StatusTemporaryRedirect))
	mux.Handle("/mcp/", sdkHandler(t, wire.LastWithSession))
	mux.Handle("/away", http.RedirectHandler(other, http.StatusTemporaryRedirect))
	url, _ := serveSDK(t, mux)

	want(t, start(t, config.Upstream{URL: url + "/mcp"}).call("echo", `{}`), "succeeded mcp", "")
	want(t, start(t, config.Upstream{URL: url + "/away"}).call("echo", `{}`), "failed no-effect", "set its url to "+other)
	if strayed.Load() {
		t.Error("a request went to another origin")
	}
}

func TestStartYieldsTheOffersError(t *testing.T) {
	url, _ := serveSDK(t, sdkHandler(t, wire.FirstStateless))
	u := New(config.Upstream{URL: url}, clientOf(t, config.Upstream{URL: url}), nil)
	clash := errors.New("clash")
	err := receive(t, u.Start(func(context.Context, []lifecycle.Tool) error { return clash }))
	if !errors.Is(err, clash) || u.Close() != nil {
		t.Errorf("got %v", err)
	}
}

func TestDiscoverKeepsDefinitionsAndLeavesOutBrokenOnes(t *testing.T) {
	const good = `"inputSchema":{"type":"object","maximum":9007199254740993},"_meta":{"a":1.0},"future":true}`
	cfg := program("script")
	cfg.Name, cfg.Prefix = "shop", "x_"
	cfg.Env["TOOLS"] = `{"tools":[null,{"name":"b",` + good + `,{"name":"a"},{"name":"b"},{"name":"c","inputSchema":{"type":"string"}}]}`
	tools, err := Discover(t.Context(), cfg)
	if err != nil || len(tools) != 2 || tools[0].Upstream != "shop" ||
		string(tools[0].Definition) != `{"name":"x_a","inputSchema":{"type":"object"}}` || string(tools[1].Definition) != `{"name":"x_b",`+good {
		t.Errorf("got %s, %v", tools, err)
	}

	cfg.Env["TOOLS"] = `{"tools":[],"nextCursor":"again"}`
	if _, err := Discover(t.Context(), cfg); err == nil || !strings.Contains(err.Error(), "does not end") {
		t.Errorf("endless pages gave %v", err)
	}
}

func TestAnEmptyCursorIsFollowedOnce(t *testing.T) {
	page := func(tool, more string) script { return result(`{"tools":[{"name":"` + tool + `"}]` + more + `}`) }
	first := page("a", `,"nextCursor":""`)
	for name, c := range map[string]struct {
		second script
		tools  int
	}{
		"it leads on":     {page("b", ""), 2},
		"it starts again": {first, 1},
		"it is refused":   {rpcError(http.StatusBadRequest, -32602), 1},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			switch m, _ := wire.Decode(body); {
			case m.Method == wire.Discover:
				result(`{"supportedVersions":["`+wire.FirstStateless+`"],"capabilities":{"tools":{}}}`)(w, r, m)
			case wire.AsObject(m.Params).Get("cursor") == nil:
				first(w, r, m)
			default:
				c.second(w, r, m)
			}
		}))
		tools, err := Discover(t.Context(), config.Upstream{URL: server.URL})
		if server.Close(); err != nil || len(tools) != c.tools {
			t.Errorf("%s: got %s, %v", name, tools, err)
		}
	}
}
