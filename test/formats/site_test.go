package formats_test

import (
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

const branched = `
actions:
  pay: {effect: update, target: args.to, amount: args.amount, currency: USD, once: {key: args.to, within: 1h}}
  tip: {effect: update, amount: args.amount, currency: USD}
agents:
  clerk: {boundary: {action: update}}
  helper: {boundary: {action: update}}
limits:
  - {id: daily, window: day, amount: {USD: 50000}}
sites:
  branch: {agents: [helper], lease: 1h, limits: {daily: {USD: 100}}}
`

// aSiteComesAndGoes leaves a lease, copies, an upload and a closing in the ledger, and returns the site, stopped.
func aSiteComesAndGoes(t *testing.T, rt *runtimetest.Runtime) *runtimetest.Runtime {
	rt.Advance(2 * time.Hour) // No once key may be held here.
	rt.SetPolicy(branched)
	halt := post(rt.Admin, "/v1/halts", object{"agent": "clerk", "reason": "A drill."})
	site := runtimetest.Start(t, runtimetest.Options{Config: rt.Edge("branch", rt.URL), Store: "data"})
	site.Store = filepath.Join(site.Dir, "data")
	rt.Admin.Do(http.MethodDelete, "/v1/halts/"+halt, nil).Want(http.StatusNoContent)
	site.Issue(object{"role": "agent", "name": "helper", "principal": bo}).Propose("pay", `{"to":"gil","amount":5}`)
	till := site.Agent("helper")
	till.Redeem(till.Propose("pay", `{"to":"hal","amount":5}`)).Want(http.StatusCreated)
	rt.Agent("clerk").Propose("pay", `{"to":"ida","amount":5}`)
	rt.Agent("clerk").Propose("tip", `{"amount":5}`)

	// Cut off, and then given a lease that states what it has spent.
	first := runtimetest.Get[view.Page[view.Site]](site.Admin, "/v1/sites").Items[0].Lease
	rt.Stop()
	site.Advance(time.Minute)
	till.Propose("tip", `{"amount":5}`)
	rt.Restart()
	rt.Advance(10 * time.Minute)
	runtimetest.Eventually(t, "the lease is renewed", func() bool {
		return runtimetest.Get[view.Page[view.Site]](site.Admin, "/v1/sites").Items[0].Lease != first
	})
	rt.Admin.Do(http.MethodDelete, "/v1/sites/branch", nil).Want(http.StatusOK)
	runtimetest.Eventually(t, "the site has closed", func() bool {
		sites := runtimetest.Get[view.Page[view.Site]](rt.Admin, "/v1/sites").Items
		return sites[len(sites)-1].Status == view.SiteClosed
	})
	site.Stop()
	rt.SetPolicy(limited)
	return site
}
