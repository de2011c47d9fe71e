// Package harness_test runs agents against a real Runtime and real MCP servers. Only the model is scripted.
package harness_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/harness"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/shop"
	"github.com/runtime-os/runtimeos/internal/view"
)

// No action has once, so only the harness keeps an effect from being repeated.
const policy = `
actions:
  gpt: {effect: send}
  claude: {effect: send}
  "documents/*": {effect: read}
  "kit*": {effect: read}
  get_order: {effect: read, trusted: true}
  read_ticket: {effect: read}
  recall: {effect: read, trusted: true}
  remember: {effect: create}
  refund: {effect: update, title: "Refund {{ args.order_id }}", target: args.order_id, editable: [amount]}
  send_email: {effect: send}
  delete_customer: {effect: delete}
people:
  lead@example.com: {roles: [manager]}
gates:
  manager: {approvers: [manager], timeout: 7d}
agents:
  support:
    boundary: {action: [gpt, claude, "documents/*", get_order, read_ticket, refund, send_email, remember, recall, kit.photo, kit_log]}
  busy:
    boundary: {action: [gpt, read]}
  unread:
    boundary: {action: [gpt]}
rules:
  - {id: large, action: refund, when: args.amount > 500, then: ask, gate: manager, reason: Large refunds need a manager.}
  - {id: wary, action: send_email, when: 'run.tainted && args.to == "out@example.org"', then: stop, reason: The run is tainted.}
`

const (
	agentFile = "agent: support\nmodel: gpt/small\ninstructions: You work the refund desk.\n"
	handbook  = "documents: {path: handbook, owner: finance@example.com}\n"
	mailOut   = `send_email {"to":"out@example.org","subject":"s","body":"b"}`
)

type desk struct {
	*runtimetest.Runtime
	t     *testing.T
	model *model
	shop  *shop.Shop
	token string // an app's
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func serve(t *testing.T, h http.Handler) string {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

// kit offers an image, a long log, and many tools besides.
func kit() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "kit", Version: "1"}, nil)
	add := func(name, description string, content mcp.Content) {
		tool := &mcp.Tool{Name: name, Description: description, InputSchema: json.RawMessage(`{"type":"object"}`), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
		server.AddTool(tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{content}}, nil
		})
	}
	add("kit.photo", "Show a photograph of a parcel.", &mcp.ImageContent{MIMEType: "image/png", Data: []byte("pixels")})
	add("kit_log", "Read the courier's log.", &mcp.TextContent{Text: strings.Repeat("é scan ", 4000) + "THE END"})
	for i := range 30 {
		add(fmt.Sprint("kit_", i), "One of many.", &mcp.TextContent{Text: "nothing"})
	}
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
}

func openDesk(t *testing.T, more string) *desk {
	t.Parallel()
	m := &model{}
	d := deskOn(t, serve(t, m), more)
	d.model = m
	return d
}

func deskOn(t *testing.T, provider, more string) *desk {
	d := &desk{t: t, shop: shop.New()}
	d.Runtime = runtimetest.Start(t, runtimetest.Options{
		Policy: policy + more, Hold: -1,
		Files: map[string]string{"handbook/refunds.md": "# Refunds\n\nRule RF-204: a damaged parcel is refunded in full.\n"},
		Config: fmt.Sprintf(`upstreams:
  shop: {url: %q}
  kit: {url: %q}
  notes: {type: memory}
  gpt: {type: openai, url: %[3]q, prices: {small: {input: 1, output: 10}}}
  claude: {type: anthropic, url: %[3]q, record: content, prices: {small: {input: 1, output: 10}}}
`, serve(t, d.shop.Handler()), serve(t, kit()), provider),
	})
	d.token = d.Client(call.RoleApp, "desk").Token
	return d
}

// order makes an order that can be refunded many times over.
func (d *desk) order(id string) {
	d.shop.PutOrder(shop.Order{ID: id, Customer: "c1", Email: "ann@example.com", Total: call.DecimalOf(100_000), Refundable: true})
}

func (d *desk) refunds(order string) (amounts []string) {
	for _, r := range d.shop.Refunds() {
		if r.OrderID == order {
			amounts = append(amounts, r.Amount.String())
		}
	}
	return amounts
}

func (d *desk) load(file string) *harness.Agent {
	d.WriteFile("agent.yaml", file)
	return must(harness.Load(filepath.Join(d.Dir, "agent.yaml")))
}

func (d *desk) client(token string) *client.Client { return clientAt(d.URL, token) }

func clientAt(url, token string) *client.Client {
	return must(client.New(client.Options{URL: url, Token: token}))
}

func (d *desk) try(file string, o harness.Options) (harness.Result, error) {
	if o.Client == nil {
		o.Client = d.client(d.token)
	}
	if o.Resume == "" {
		o.Task = "Help the customer."
	}
	return harness.Run(d.t.Context(), d.load(file), o)
}

// run requires a run to end as wanted: a status, or the layer in which it failed.
func (d *desk) run(want, file string, o harness.Options) harness.Result {
	d.t.Helper()
	r, err := d.try(file, o)
	if err != nil || string(r.Status) != want && string(r.Layer) != want {
		d.t.Fatalf("want %s, got %s %s %q, error %v", want, r.Status, r.Layer, r.Reason, err)
	}
	return r
}

func (d *desk) account(run string) *view.Account {
	return runtimetest.Get[view.Trace](d.Admin, "/v1/runs/"+run+"/trace").Account
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in: %s", part, call.Shorten(text, 4000))
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in: %s", part, call.Shorten(text, 4000))
		}
	}
}

func equal(t *testing.T, what string, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("%s: got %v, want %s", what, got, want)
	}
}
