package mcp

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
	"github.com/runtime-os/runtimeos/internal/wire"
)

// grants gives each person but one a token that is their name.
type grants struct{}

func (grants) Token(_ context.Context, person, _ string) (string, time.Time, error) {
	if person == "stranger" {
		return "", time.Time{}, outbound.NoCredential("Connect your account.")
	}
	return "token-of-" + person, time.Time{}, nil
}

func TestPeopleWithTheirOwnCredentialsShareNoSession(t *testing.T) {
	server := sdk.NewServer(&sdk.Implementation{Name: "mail"}, nil)
	server.AddTool(&sdk.Tool{Name: "send", InputSchema: anyObject}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "sent"}}}, nil
	})
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil)
	var owners sync.Map
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if id, token := r.Header.Get(wire.HeaderSession), r.Header.Get("Authorization"); id != "" {
			if first, _ := owners.LoadOrStore(id, token); first != token {
				t.Errorf("%q used the session of %q", token, first)
			}
		}
		handler.ServeHTTP(w, r)
	}))
	defer site.Close()

	cfg := config.Upstream{URL: site.URL, Credentials: config.Credentials{OAuth: &config.OAuth{AuthorizeURL: site.URL}}}
	client, err := outbound.New(cfg, grants{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	u := New(cfg, client, nil)
	for _, person := range []string{"ana", "bo", "stranger", "ana"} {
		j := job(t, "send", `{}`)
		if j.Decision, j.Principal = "dec", person; person == "stranger" {
			want(t, u.Perform(t.Context(), j), "failed no-effect", "Connect your account.")
		} else {
			want(t, u.Perform(t.Context(), j), "succeeded mcp", "sent")
		}
	}
	sessions := 0
	for range owners.Range {
		sessions++
	}
	if err := u.Close(); err != nil || sessions != 2 {
		t.Errorf("two people had %d sessions, and Close returned %v", sessions, err)
	}
}

func TestTheOldestTransportIsFoundAndKeptAtHome(t *testing.T) {
	server := sdk.NewServer(&sdk.Implementation{Name: "old"}, nil)
	sdk.AddTool(server, &sdk.Tool{Name: "pay"}, func(context.Context, *sdk.CallToolRequest, any) (*sdk.CallToolResult, any, error) {
		return nil, nil, nil
	})
	old := httptest.NewServer(sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return server }, nil))
	t.Cleanup(old.Close)
	u := start(t, config.Upstream{URL: old.URL})
	if got := u.nextOffer(); got != "pay" {
		t.Errorf("it offered %q", got)
	}
	want(t, u.call("pay", `{}`), "succeeded mcp", "content")

	away := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		respond(http.StatusOK, wire.TypeEvents, "event: endpoint\ndata: "+old.URL+"\n\n")(w, r, wire.Message{})
	}))
	t.Cleanup(away.Close)
	want(t, start(t, config.Upstream{URL: away.URL, MCP: config.MCP{SSE: true}}).call("pay", `{}`), "failed no-effect", "another origin")
}
