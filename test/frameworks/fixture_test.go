// Package frameworks_test runs the programs of examples/frameworks as they are,
// with the real frameworks, a real Runtime, the shop and a scripted model.
package frameworks_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
	"github.com/runtime-os/runtimeos/internal/shop"
)

// patience bounds a whole program. It is long, since it only ever ends a failing test.
const patience = 5 * time.Minute

// briefly is a hold that keeps the tests quick.
const briefly = 200 * time.Millisecond

// desk is the refund desk, whose support agent may also call the model.
type desk struct {
	*runtimetest.Runtime
	t      *testing.T
	python string
	url    string // where programs find the Runtime
	shop   *shop.Shop
	model  *model
}

// policy returns the refund desk's, with a budget in USD for the model.
func policy(t *testing.T, budget string) string {
	return strings.NewReplacer(
		"\nactions:\n", "\nactions:\n  llm: {effect: execute}\n  search: {effect: read}\n",
		"update, send_email]", "update, send_email, llm]",
		"\nlimits:\n", "\nlimits:\n  - {id: model-budget, action: llm, window: 24h, amount: "+budget+"}\n",
	).Replace(runtimetest.RefundDesk(t))
}

// searchSchema has what frameworks find hard: names that are not Python's or that
// they use themselves, a default, a reference, and an object with any members.
const searchSchema = `{"type":"object","required":["from"],"properties":{
	"from":{"type":"string"},
	"order-id":{"type":"integer"},
	"limit":{"type":"integer","default":10},
	"options":{"type":"object"},
	"range":{"$ref":"#/$defs/range"}},
	"$defs":{"range":{"type":"object","properties":{"low":{"type":"number"},"high":{"type":"number"}}}}}`

// tools serves the shop, and search, which returns the arguments that it was given.
func (d *desk) tools() http.Handler {
	server := d.shop.Server()
	server.AddTool(&mcp.Tool{Name: "search", Description: "Search the orders.", InputSchema: json.RawMessage(searchSchema)},
		func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(req.Params.Arguments)}}}, nil
		})
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
}

func openDesk(t *testing.T, hold time.Duration) *desk {
	t.Helper()
	d := &desk{t: t, python: needs.Tool(t, "frameworks", "python/frameworks/bin/python")}
	d.shop, d.model = shop.New(), &model{turns: make(chan *turn)}
	d.Runtime = runtimetest.Start(t, runtimetest.Options{
		Policy: policy(t, "1"),
		Hold:   hold,
		Config: fmt.Sprintf(`
upstreams:
  shop: {url: %q}
  llm: {type: openai, url: %q, prices: {gpt-4.1-mini: {input: 1, output: 10}}}
`, serve(t, d.tools()), serve(t, d.model)),
	})
	d.url = d.URL
	return d
}

func serve(t *testing.T, h http.Handler) string {
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return s.URL
}

func (d *desk) wantRefunds(want string) {
	d.t.Helper()
	var got []string
	for _, refund := range d.shop.Refunds() {
		got = append(got, refund.OrderID+"="+refund.Amount.String())
	}
	equal(d.t, "the shop's refunds", strings.Join(got, " "), want)
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}

// program is a recipe that is running.
type program struct {
	t     *testing.T
	model *model
	turn  *turn // the one that waits for its answer

	ended          chan struct{} // the fields below may be read once it is closed
	err            error
	stdout, stderr strings.Builder
}

func (d *desk) run(recipe, task string) *program {
	t := d.t
	t.Helper()
	// Whatever is not for the Runtime goes to this proxy, and no further.
	proxy := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("%s tried to reach %s", recipe, r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	p := &program{t: t, model: d.model, ended: make(chan struct{})}
	cmd := exec.CommandContext(ctx, d.python, filepath.Join(needs.Root(t), "examples", "frameworks", recipe), task)
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.TempDir(), &p.stdout, &p.stderr
	cmd.Env = []string{
		"RUNTIMEOS_URL=" + d.url, "RUNTIMEOS_TOKEN=" + d.Agent("support").Token, "HOME=" + cmd.Dir,
		"http_proxy=" + proxy, "https_proxy=" + proxy, "no_proxy=127.0.0.1",
		"OTEL_SDK_DISABLED=true", "ENABLE_INSTRUMENTATION=false", "AGENT_FRAMEWORK_USER_AGENT_DISABLED=true",
		"NO_GCE_CHECK=true", "AWS_EC2_METADATA_DISABLED=true",
	}
	go func() {
		p.err = cmd.Run()
		close(p.ended)
	}()
	t.Cleanup(func() {
		cancel()
		<-p.ended
		if t.Failed() {
			t.Logf("%s wrote:\n%s%s", recipe, &p.stdout, &p.stderr)
		}
	})
	return p
}

// await waits until the program asks the model.
func (p *program) await() {
	p.t.Helper()
	select {
	case p.turn = <-p.model.turns:
	case <-p.ended:
		p.t.Fatalf("the program ended before it asked the model: %v", p.err)
	}
}

// call has the model call a tool, and returns what the model then reads.
func (p *program) call(name, args string) string {
	p.t.Helper()
	// A model sees only the tools of its agent's boundary, and must not lose them.
	equal(p.t, "the tools on offer", p.turn.offered(), "close_account get_order read_ticket refund search send_email")
	id := p.turn.id
	p.turn.call(name, args)
	p.await()
	p.t.Logf("%s %s: %s", name, args, p.turn.result(id))
	return p.turn.result(id)
}

// wait waits until the program ends, which it must do without asking the model again.
func (p *program) wait() error {
	p.t.Helper()
	select {
	case <-p.model.turns:
		p.t.Fatal("the model was asked, where the program should have ended")
	case <-p.ended:
	}
	return p.err
}

var decisionID = regexp.MustCompile(`dec_\w+`)
