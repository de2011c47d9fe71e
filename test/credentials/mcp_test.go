package credentials_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

// serveMCP serves the CRM by MCP. It lists tools only to someone with a token, and a session is its opener's alone.
func (c *crm) serveMCP() string {
	server := sdk.NewServer(&sdk.Implementation{Name: "crm"}, nil)
	server.AddTool(&sdk.Tool{Name: "whoami", InputSchema: json.RawMessage(`{"type": "object"}`)}, func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: r.Extra.TokenInfo.UserID + " with " + r.Extra.Header.Get("Authorization")}}}, nil
	})
	guard := auth.RequireBearerToken(func(_ context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
		if who := c.Whose(token); who != "" {
			return &auth.TokenInfo{UserID: who, Expiration: time.Now().Add(time.Hour)}, nil
		}
		return nil, auth.ErrInvalidToken
	}, nil)
	listening := httptest.NewServer(guard(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil)))
	c.t.Cleanup(listening.Close)
	return listening.URL
}

func TestAnMCPServerThatKnowsOnlyPeople(t *testing.T) {
	c := newCRM(t)
	rt := runtimetest.Start(t, runtimetest.Options{
		Policy: crmPolicy,
		Config: fmt.Sprintf("upstreams:\n  crm: {url: %q, %s}\n", c.serveMCP(), c.oauth(fmt.Sprintf(", authorize_url: %q, list_as: %s", c.URL+"/authorize", ana))),
	})
	forAna, forBen := agentFor(rt, ana), agentFor(rt, ben)
	c.connect(rt, ana, "ana-at-crm")
	runtimetest.Eventually(t, "the tools are listed", func() bool { return len(rt.Records(ledger.KindTool)) > 0 })
	c.wantAnswer(forAna, "ana-at-crm with Bearer [hidden]")
	c.wantAnswer(forBen, "ben@example.com has not connected")
	c.wantAnswer(rt.Agent("support"), "made for nobody")
	c.connect(rt, ben, "ben-at-crm")
	c.wantAnswer(forBen, "ben-at-crm with Bearer [hidden]")
	c.EndAccess()
	c.wantAnswer(forAna, "ana-at-crm with Bearer [hidden]")
	c.wantAnswer(forBen, "ben-at-crm with Bearer [hidden]")
}
