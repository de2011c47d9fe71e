// Package federation_test runs two organisations' Runtimes against each other.
package federation_test

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/receipt"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/shop"
	"github.com/runtime-os/runtimeos/internal/view"
)

type object = runtimetest.Object

const sellerPolicy = `
actions:
  get_order: {effect: read, mask: [email]}
  close_account: {effect: delete}
  refund: {effect: update, amount: args.amount, currency: USD, editable: [amount]}
agents:
  sales: {owner: sales@seller.example, boundary: {action: [get_order, refund, close_account], delegate_to: [buyer]}}
  buyer: {owner: sales@seller.example, boundary: {action: [close_account]}}
rules:
  - {id: large, action: refund, when: amount > 100, then: ask, reason: Over 100 needs the planner.}
gates:
  planning: {risk: medium, approvers: [planner@seller.example], timeout: 100h}
people:
  sales@seller.example: {roles: [sales]}
  planner@seller.example: {roles: [planner]}
`

const buyerPolicy = `
actions:
  s_get_order: {effect: read}
  s_refund: {effect: update, amount: args.amount, currency: USD}
agents:
  clerk: {owner: boss@buyer.example, boundary: {action: [s_get_order, s_refund]}}
limits:
  - {id: budget, action: s_refund, window: 30d, amount: 5000}
people:
  boss@buyer.example: {roles: [boss]}
`

const (
	small = `{"order_id":"A5","amount":10.50}`
	large = `{"order_id":"A5","amount":200}`
)

// fault is what the network does with a message, given the way to deliver it.
type fault func(w http.ResponseWriter, body []byte, deliver func([]byte) *httptest.ResponseRecorder) (handled bool)

// pair is a buyer that calls a seller, whose shop pays refunds.
type pair struct {
	t              *testing.T
	buyer, seller  *runtimetest.Runtime
	shop           *shop.Shop
	agent, planner *runtimetest.Client
	token          *runtimetest.Client // the buyer's, at the seller
	delegation     string
	network        *httptest.Server
	fault          atomic.Pointer[fault]

	mu       sync.Mutex
	messages [][]byte
}

func newPair(t *testing.T, buyers ...string) *pair {
	t.Helper()
	t.Parallel()
	p := &pair{t: t, shop: shop.New()}
	store := httptest.NewServer(p.shop.Handler())
	t.Cleanup(store.Close)
	p.network = httptest.NewServer(http.HandlerFunc(p.relay))
	t.Cleanup(p.network.Close)
	p.seller = runtimetest.Start(t, runtimetest.Options{Policy: sellerPolicy, Upstreams: []config.Upstream{{Name: "shop", URL: store.URL}}})
	p.buyer = runtimetest.Start(t, runtimetest.Options{Policy: append(buyers, buyerPolicy)[0], Hold: -1})
	p.token = p.seller.Issue(object{"role": "peer", "name": "buyer", "key": p.key(p.buyer)})
	p.delegation = p.delegate(object{"action": []string{"get_order", "refund"}, "amount_limit": object{"max": 500}, "expiration": object{"ttl": "30d"}})
	p.connect(p.key(p.seller), p.token.Token)
	p.agent, p.planner = p.buyer.Agent("clerk"), p.seller.Person("planner@seller.example")
	return p
}

func (p *pair) key(rt *runtimetest.Runtime) string {
	return runtimetest.Get[view.Page[view.Key]](rt.Admin, "/v1/ledger/keys").Items[0].Key
}

func (p *pair) keys(rt *runtimetest.Runtime) *keys.Keys {
	return must(keys.Open(filepath.Join(rt.Dir, "keys")))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (p *pair) connect(key, token string) {
	p.buyer.WriteFile("runtimeos.yaml", fmt.Sprintf("listen: %q\nstore: %q\nhold: 0s\nupstreams:\n  seller: {type: peer, url: %q, key: %q, prefix: s_, wait: 1h, headers: {Authorization: Bearer %s}}\n",
		strings.TrimPrefix(p.buyer.URL, "http://"), p.buyer.Store, p.network.URL, key, token))
	p.buyer.Restart()
}

func (p *pair) delegate(boundary object) string {
	return runtimetest.Post[view.Delegation](p.seller.Person("sales@seller.example"), "/v1/delegations", object{"agent": "sales", "to": "buyer", "boundary": boundary}).ID
}

func (p *pair) relay(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	p.mu.Lock()
	p.messages = append(p.messages, body)
	p.mu.Unlock()
	deliver := func(body []byte) *httptest.ResponseRecorder {
		proxy, reply := httputil.NewSingleHostReverseProxy(must(url.Parse(p.seller.URL))), httptest.NewRecorder()
		proxy.ErrorLog, proxy.Transport = log.New(io.Discard, "", 0), &http.Transport{DisableKeepAlives: true}
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		proxy.ServeHTTP(reply, r)
		return reply
	}
	if f := p.fault.Load(); f == nil || !(*f)(w, body, deliver) {
		reply := deliver(body)
		w.WriteHeader(reply.Code)
		_, _ = w.Write(reply.Body.Bytes())
	}
}

func (p *pair) set(f fault) { p.fault.Store(&f) }
func (p *pair) heal()       { p.fault.Store(nil) }

// cut loses every message from now on. If delivered is set, a proposal still arrives.
func (p *pair) cut(delivered bool) {
	p.set(func(_ http.ResponseWriter, body []byte, deliver func([]byte) *httptest.ResponseRecorder) bool {
		if delivered && proposes(body) {
			deliver(body)
		}
		panic(http.ErrAbortHandler)
	})
	p.network.CloseClientConnections()
}

func proposes(body []byte) bool { return bytes.Contains(body, []byte(`"step":"propose"`)) }

func (p *pair) proposals() (all [][]byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, body := range p.messages {
		if proposes(body) {
			all = append(all, body)
		}
	}
	return all
}

// state is the outcome at the buyer, and the status that the seller has proved.
func state(d view.Decision) string {
	if len(d.Executions) == 0 {
		return string(d.Status)
	}
	e := d.Executions[0]
	if e.Peer == nil {
		return string(e.Outcome)
	}
	return strings.TrimSpace(string(e.Outcome) + " " + string(e.Peer.Status))
}

func (p *pair) refund(args, want string) view.Decision {
	p.t.Helper()
	d := p.agent.Execute("s_refund", args)
	if state(d) != want {
		p.t.Fatalf("the call is %q, want %q: %+v %+v", state(d), want, d.Reasons, d.Executions)
	}
	return d
}

func (p *pair) await(id, want string) (d view.Decision) {
	p.t.Helper()
	runtimetest.Eventually(p.t, id+" is "+want, func() bool { d = p.buyer.Admin.Decision(id); return state(d) == want })
	return d
}

func theirs(d view.Decision) string { return d.Executions[0].Peer.Decision }

// stands checks how many refunds the shop has paid, and what the buyer's budget is charged.
func (p *pair) stands(refunds int, charged string) {
	p.t.Helper()
	used := "0"
	for _, limit := range runtimetest.Get[view.Page[struct{ Used string }]](p.buyer.Admin, "/v1/limits").Items {
		used = limit.Used
	}
	if got := len(p.shop.Refunds()); got != refunds || must(call.ParseDecimal(used)).Cmp(must(call.ParseDecimal(charged))) != 0 {
		p.t.Fatalf("%d refunds are paid and %s is charged; want %d and %s", got, used, refunds, charged)
	}
}

func (p *pair) receipt(rt *runtimetest.Runtime, id string) []byte {
	return rt.Admin.Do(http.MethodGet, "/v1/decisions/"+id+"/receipt", nil).Want(http.StatusOK).Body
}

// proves checks one side's receipt against both keys, and returns its report.
func (p *pair) proves(own, other *runtimetest.Runtime, id string) *receipt.Report {
	p.t.Helper()
	report, err := receipt.Check(bytes.NewReader(p.receipt(own, id)), ledger.VerifyOptions{Key: p.key(own)})
	if err == nil {
		err = report.HoldPeers([]string{p.key(other)})
	}
	if err != nil {
		p.t.Fatal(err)
	}
	return report
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, words := range wanted {
		if !strings.Contains(text, words) {
			t.Errorf("%q is not in %s", words, call.Shorten(text, 3000))
		}
	}
}
