package browser_test

import (
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/identity"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/shop"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	manager    = "support-lead@example.com"
	finance    = "finance@example.com"
	operations = "operations@example.com"
	platform   = "platform@example.com" // an admin, by the provider's group
)

// desk is the refund desk: a Runtime, an OIDC provider, the shop and the agent.
type desk struct {
	*runtimetest.Runtime
	t     *testing.T
	shop  *shop.Shop
	agent *runtimetest.Client
}

// newDesk starts one. Its manager's gate gains the keys in gate, such as "auth: passkey".
func newDesk(t *testing.T, gate ...string) *desk {
	t.Helper()
	browser(t)
	d := &desk{t: t, shop: shop.New()}
	upstream := httptest.NewServer(d.shop.Handler())
	t.Cleanup(upstream.Close)
	const start = "manager: {"
	d.Runtime = runtimetest.Start(t, runtimetest.Options{
		Policy:    strings.Replace(runtimetest.RefundDesk(t), start, start+strings.Join(append(gate, ""), ", "), 1),
		Upstreams: []config.Upstream{{Name: "shop", URL: upstream.URL}},
		Hold:      -1,
		OIDC:      &config.OIDC{Admins: []string{"platform-team"}},
	})
	d.agent = d.Agent("support")
	return d
}

// signIn opens a path in a new browser, and goes through the provider to reach it.
func (d *desk) signIn(path, email string, groups ...string) *tab {
	d.t.Helper()
	b := newTab(d.t, identity.BrowserURL(d.URL))
	d.QueueUser(email, groups...)
	b.open(path)
	b.submit("Sign in")
	b.await("the sign-in leads back to "+path, `path => location.pathname === path && document.readyState === "complete"`, path)
	return b
}

// refund proposes one, which must come to the given status.
func (d *desk) refund(order, amount string, want view.Status) view.Decision {
	d.t.Helper()
	got := d.agent.Execute("refund", fmt.Sprintf(`{"order_id": %q, "amount": %s}`, order, amount))
	if got.Status != want {
		d.t.Fatalf("the refund of %s on %s is %s, want %s; reasons: %+v", amount, order, got.Status, want, got.Reasons)
	}
	return got
}

func (d *desk) is(id string, want view.Status) {
	d.t.Helper()
	if got := d.Admin.Decision(id).Status; got != want {
		d.t.Fatalf("the decision is %s, want %s", got, want)
	}
}

// paid checks all of the shop's refunds, each as "A2 640".
func (d *desk) paid(want ...string) {
	d.t.Helper()
	var got []string
	for _, r := range d.shop.Refunds() {
		got = append(got, r.OrderID+" "+r.Amount.String())
	}
	if !slices.Equal(got, want) {
		d.t.Fatalf("the shop paid %q, want %q", got, want)
	}
}

func page(d view.Decision) string { return "/decisions/" + d.ID }
