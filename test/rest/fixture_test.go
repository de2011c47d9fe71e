// Package rest_test drives REST APIs through a real Runtime.
package rest_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

const secret = "sk_live_51Hx9made-up/key"

const policy = `
version: "1"
actions:
  getOrder: {effect: read, mask: [card]}
  listOrders: {effect: read}
  putReceipt: {effect: update, args: {type: object}}
  refund:
    effect: update
    amount: args.body.amount
    facts: {order: {call: getOrder, args: {id: args.id}}}
rules:
  - {id: large, action: refund, when: args.body.amount > 500, then: ask, reason: Large refunds need a manager.}
  - {id: paid, action: refund, when: args.body.amount > facts.order.total, then: stop, reason: That is more than was paid.}
limits:
  - {id: daily, action: refund, window: day, amount: 5000}
gates:
  manager: {risk: medium, approvers: [manager]}
people:
  lead@example.com: {roles: [manager]}
agents:
  support: {owner: lead@example.com, boundary: {action: [read, write]}}
`

const order = `{"total":900,"serial":9007199254740993,"price":19.990,"_meta":{"x":"<&>"}}`

// billing is a REST server that notes what it is sent, behind a Runtime.
type billing struct {
	*runtimetest.Runtime
	t     *testing.T
	base  string
	agent *runtimetest.Client

	mu     sync.Mutex
	seen   []request
	answer http.HandlerFunc
}

type request struct {
	line, body string
	header     http.Header
}

func start(t *testing.T) *billing {
	b := &billing{t: t}
	server := httptest.NewServer(b)
	t.Cleanup(server.Close)
	b.base = server.URL + "/v2"
	b.Runtime = runtimetest.Start(t, runtimetest.Options{Policy: policy, Hold: -1, Upstreams: []config.Upstream{{
		Name: "billing", Type: config.TypeOpenAPI, URL: b.base, OpenAPI: config.OpenAPI{Spec: "testdata/billing.yaml"},
		Headers: map[string]string{"X-Key": secret}, Secrets: []string{secret}, Timeout: time.Minute,
	}}})
	b.agent = b.Agent("support")
	return b
}

func (b *billing) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	b.mu.Lock()
	b.seen = append(b.seen, request{r.Method + " " + r.RequestURI, string(body), r.Header})
	answer := b.answer
	b.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	switch {
	case r.URL.Path == "/v2/orders/A1":
		fmt.Fprint(w, order)
	case answer != nil:
		answer(w, r)
	default:
		w.WriteHeader(http.StatusCreated)
		_, _ = w.Write(body)
	}
}

// answers sets how every request but the reading of order A1 is answered.
func (b *billing) answers(answer http.HandlerFunc) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.answer = answer
}

// sent returns the requests that reached the server with a method, or all of them.
func (b *billing) sent(method string) []request {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(b.seen), func(r request) bool { return !strings.HasPrefix(r.line, method) })
}

type response struct {
	status         int
	body, decision string
	header         http.Header
}

// send makes a request, with headers as pairs, and ends the test on another status.
func send(t *testing.T, token string, status int, method, url, body string, headers ...string) response {
	t.Helper()
	req, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	req.Close = true
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != status {
		t.Fatalf("%s %s: %d %s %v; want %d", method, url, resp.StatusCode, data, err, status)
	}
	return response{resp.StatusCode, string(data), resp.Header.Get("Runtimeos-Decision"), resp.Header}
}

func (b *billing) do(status int, method, path, body string, headers ...string) response {
	b.t.Helper()
	return send(b.t, b.agent.Token, status, method, b.URL+"/http/billing"+path, body, headers...)
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("want %q in %s", want, text)
		}
	}
}
