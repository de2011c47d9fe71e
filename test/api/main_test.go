// Package api_test drives a real Runtime through its HTTP API alone.
package api_test

import (
	"bytes"
	_ "embed"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/shop"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type (
	object = runtimetest.Object
	raw    = runtimetest.Raw
)

const (
	lead       = "lead@example.com"
	deskLead   = "support-lead@example.com"
	finance    = "finance@example.com"
	operations = "operations@example.com"
)

// morning is far from midnight in every policy's time zone, so no day ends in a test.
var morning = time.Date(2026, 12, 1, 3, 0, 0, 0, time.UTC)

//go:embed testdata/payments.yaml
var paymentsPolicy string

func payments(t *testing.T) *runtimetest.Runtime {
	t.Helper()
	return runtimetest.Start(t, runtimetest.Options{Policy: paymentsPolicy, Now: morning})
}

func payment(to string, amount any) string {
	return fmt.Sprintf(`{"to":%q,"amount":%v}`, to, amount)
}

// desk is the refund desk, with the real shop as its upstream.
type desk struct {
	*runtimetest.Runtime
	shop    *shop.Shop
	support *runtimetest.Client
	// onLookup, if set, runs before the shop answers get_order.
	onLookup atomic.Pointer[func()]
}

func refundDesk(t *testing.T, policy string) *desk {
	t.Helper()
	d := &desk{shop: shop.New()}
	handler := d.shop.Handler()
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if hook := d.onLookup.Load(); hook != nil && bytes.Contains(body, []byte(`"get_order"`)) {
			(*hook)()
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(upstream.Close)
	d.Runtime = runtimetest.Start(t, runtimetest.Options{
		Policy: policy, Now: morning, Hold: -1,
		Upstreams: []config.Upstream{{Name: "shop", URL: upstream.URL}},
	})
	d.support = d.Agent("support")
	return d
}

func (d *desk) putOrder(t *testing.T, id, customer, fraudScore string) {
	t.Helper()
	score, err := call.ParseDecimal(fraudScore)
	if err != nil {
		t.Fatal(err)
	}
	d.shop.PutOrder(shop.Order{ID: id, Customer: customer, Total: call.DecimalOf(9000), Refundable: true, FraudScore: score})
}

// wantRefunds takes each refund as "ORDER AMOUNT".
func (d *desk) wantRefunds(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, r := range d.shop.Refunds() {
		got = append(got, r.OrderID+" "+r.Amount.String())
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the shop made the refunds %q, want %q", got, want)
	}
}

func refund(order string, amount any) string {
	return fmt.Sprintf(`{"order_id":%q,"amount":%v}`, order, amount)
}

// want checks a decision's verdict and status, and that each because is the code or id of a reason.
func want(t *testing.T, d view.Decision, verdict string, status view.Status, because ...string) {
	t.Helper()
	if d.Decision != verdict || d.Status != status {
		t.Fatalf("%s %s is %s and %s, want %s and %s; reasons: %+v", d.Signal.Action, d.Signal.Args, d.Decision, d.Status, verdict, status, d.Reasons)
	}
	for _, name := range because {
		if !slices.ContainsFunc(d.Reasons, func(r view.Reason) bool { return r.Code == name || r.ID == name }) {
			t.Fatalf("no reason is %q among %+v", name, d.Reasons)
		}
	}
	if d.Permit != "" && status != view.Permitted {
		t.Fatalf("a decision that is %s has a permit", status)
	}
}

func edited(t *testing.T, text, old, replacement string) string {
	t.Helper()
	if !strings.Contains(text, old) {
		t.Fatalf("the policy has no %q to replace", old)
	}
	return strings.Replace(text, old, replacement, 1)
}

// together sends n requests at the same moment.
func together(n int, send func(i int) runtimetest.Reply) []runtimetest.Reply {
	replies := make([]runtimetest.Reply, n)
	start := make(chan struct{})
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() {
			<-start
			replies[i] = send(i)
		})
	}
	close(start)
	all.Wait()
	return replies
}

func decision(r runtimetest.Reply) view.Decision { return runtimetest.Decode[view.Decision](r) }

func execution(r runtimetest.Reply) view.Execution {
	return runtimetest.Decode[view.Execution](r)
}
