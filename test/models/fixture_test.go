package models_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	policyHead = `
actions:
  llm: {effect: send}
  claude: {effect: send}
agents:
  writer: {owner: olga, boundary: {action: [llm, claude]}}
  coder: {boundary: {action: [llm, claude]}}
gates:
  manager: {risk: medium, approvers: manager}
people:
  max: {roles: [manager]}
  olga: {}
  pia: {}
`
	capOfOne = "limits: [{id: budget, action: [llm, claude], window: 24h, amount: 1.00}]\n"

	// With these prices the provider's usual reply costs usualCost, and 100 tokens of flat cost 0.10.
	prices = `
    prices:
      small*: {input: 1, output: 100, cache_read: 0.1, cache_write: 2}
      flat: {input: 0, output: 1000}
      embed: {input: 0.5}`
	usualCost = "0.000572"

	chatPath     = "/models/llm/chat/completions"
	messagesPath = "/models/claude/v1/messages"
	hello        = `"messages":[{"role":"user","content":"the secret plan"}]`
	chatBody     = `{"model":"small",` + hello + `}`
	flatStream   = `{"model":"flat","max_tokens":100,"stream":true,` + hello + `}`
)

type gateway struct {
	*runtimetest.Runtime
	t        *testing.T
	provider *provider
	agent    *runtimetest.Client
	http     *http.Client
}

// newGateway serves the upstreams llm and claude. more is added to the config of each.
func newGateway(t *testing.T, policy, more string) *gateway {
	t.Helper()
	p := newProvider(t)
	g := startGateway(t, p.URL, policyHead+policy, prices+more)
	g.provider = p
	return g
}

func startGateway(t *testing.T, url, policy, settings string) *gateway {
	t.Helper()
	return startGatewayWith(t, runtimetest.Options{Policy: policy}, url, settings)
}

func startGatewayWith(t *testing.T, o runtimetest.Options, url, settings string) *gateway {
	t.Helper()
	o.Hold, o.Config = -1, fmt.Sprintf(`
upstreams:
  llm:
    type: openai
    url: %[1]s/v1
    headers: {Authorization: Bearer %[2]s}%[3]s
  claude:
    type: anthropic
    url: %[1]s
    headers: {X-Api-Key: %[2]s}%[3]s
`, url, providerKey, settings)
	rt := runtimetest.Start(t, o)
	g := &gateway{Runtime: rt, t: t, agent: rt.Agent("writer"), http: &http.Client{Transport: &http.Transport{}}}
	t.Cleanup(g.http.CloseIdleConnections)
	return g
}

// open starts a call whose reply is read as it comes. headers are names and values.
func (g *gateway) open(ctx context.Context, path, body string, headers ...string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, g.URL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("X-Api-Key", g.agent.Token)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	return g.http.Do(req)
}

func (g *gateway) post(path, body string) runtimetest.Reply {
	g.t.Helper()
	return g.agent.Do(http.MethodPost, path, body)
}

func (g *gateway) decisionOf(header http.Header) view.Decision {
	g.t.Helper()
	return g.Admin.Decision(header.Get("Runtimeos-Decision"))
}

// spent returns what counts against the first limit.
func (g *gateway) spent() string {
	g.t.Helper()
	for _, total := range runtimetest.Get[view.Page[view.Limit]](g.Admin, "/v1/limits").Items {
		return total.Used
	}
	return "0"
}

func usage(c *runtimetest.Client, query string) []view.Usage {
	return runtimetest.Get[view.Page[view.Usage]](c, "/v1/usage?"+query).Items
}

// problem reads an error in either provider's shape.
func problem(t *testing.T, r runtimetest.Reply) (body struct {
	Type  string
	Error struct{ Type, Code, Message string }
},
) {
	t.Helper()
	if err := json.Unmarshal(r.Body, &body); err != nil || body.Error.Message == "" {
		t.Fatalf("want an error from %s", r)
	}
	return body
}

func readExactly(t *testing.T, r io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(r, got); err != nil || string(got) != want {
		t.Fatalf("read %q (%v), want %q", got, err, want)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in %s", part, text)
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
