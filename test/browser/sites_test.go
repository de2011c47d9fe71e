package browser_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/identity"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

const withSites = `
actions: {pay: {effect: update, amount: args.amount, currency: EUR}}
agents: {till: {owner: lead@example.com, boundary: {action: [pay]}}}
limits:
  - {id: daily, action: pay, amount: {EUR: 10000}, window: 24h}
  - {id: calls, action: pay, count: 500, window: hour}
sites:
  harbour: {agents: [till], lease: 24h, limits: {daily: {EUR: 3000}, calls: 100}}
  quarry: {agents: [till], lease: 24h, limits: {daily: {EUR: 2500}, calls: 100}}
  summit: {agents: [till], lease: 24h, limits: {daily: {EUR: 500}, calls: 10}}
`

func TestSitesPage(t *testing.T) {
	t.Parallel()
	browser(t)
	centre := runtimetest.Start(t, runtimetest.Options{Policy: withSites})
	runtimetest.Start(t, runtimetest.Options{Config: centre.Edge("harbour", centre.URL)})
	runtimetest.Start(t, runtimetest.Options{Config: centre.Edge("quarry", centre.URL)}).Stop()
	centre.Advance(20 * time.Minute)
	centre.Admin.Do(http.MethodPost, "/v1/halts", `{"action": "pay", "reason": "A drill."}`).Want(http.StatusCreated)
	runtimetest.Eventually(t, "the harbour has heard", func() bool {
		return len(runtimetest.Get[view.Page[view.Halt]](centre.Admin, "/v1/halts").Items[0].Unheard) == 1
	})

	b := newInspector(t, identity.BrowserURL(centre.URL), "sites")
	b.open(strings.TrimPrefix(centre.Link(call.RoleAdmin, "admin"), centre.URL))
	b.submit("Sign in")
	b.open("/sites")
	for _, text := range []string{"Cut off", "It has not heard 1 halt", "3,000 EUR", "Not set up"} {
		b.sees(text)
	}
	b.inspect("centre")
	b.open("/agents")
	b.sees("Not heard yet by quarry")
}
