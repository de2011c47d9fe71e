// Package faults_test runs clients against the real binary while its processes,
// database and disk fail, and holds the effects against the ledger.
package faults_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/config"
)

const (
	ceiling = 100 // of each account's limit
	uses    = 2   // of a voucher's permit
	policy  = `
actions:
  pay:     {effect: update, amount: args.amount, currency: USD, once: {key: args.ref}}
  wire:    {effect: update, amount: args.amount, currency: USD}
  voucher: {effect: create, amount: args.amount, currency: USD, permit: {ttl: 24h, max_execution: 2}}
agents:
  clerk: {boundary: {action: write}}
  aide:  {boundary: {action: write}}
rules:
  - {id: large, action: [pay, wire], when: amount > 25, then: ask}
limits:
  - {id: sent, action: [pay, wire], per: args.account, window: 30d, amount: 100}
  - {id: vouchers, action: voucher, per: args.account, window: 30d, amount: 100}
gates:
  manager: {risk: medium, approvers: [lead@example.com]}
people:
  lead@example.com: {}
`
)

type transfer struct {
	Ref     string `json:"ref"`
	Account string `json:"account"`
	Amount  int    `json:"amount"`
}

// bank is an MCP server that notes every effect, and never refuses a repeat.
type bank struct {
	url     string
	mu      sync.Mutex
	effects []transfer
}

func newBank(t *testing.T) *bank {
	b, server := &bank{}, mcp.NewServer(&mcp.Implementation{Name: "bank", Version: "1"}, nil)
	for _, name := range []string{"pay", "wire"} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(_ context.Context, _ *mcp.CallToolRequest, in transfer) (*mcp.CallToolResult, transfer, error) {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.effects = append(b.effects, in)
			return nil, in, nil
		})
	}
	listening := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	t.Cleanup(listening.Close)
	b.url = listening.URL
	return b
}

func (b *bank) upstreams() []config.Upstream {
	return []config.Upstream{{Name: "bank", URL: b.url, Timeout: 3 * time.Second}}
}

func (b *bank) all() []transfer {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.effects)
}
