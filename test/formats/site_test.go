package formats_test

import (
	"net/http"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

// aSiteComesAndGoes leaves a lease, copies, an upload and a closing in the ledger.
func aSiteComesAndGoes(t *testing.T, rt *runtimetest.Runtime) {
	rt.SetPolicy(limited + "\nsites: {branch: {agents: [helper], lease: 1h}}\n")
	site := runtimetest.Start(t, runtimetest.Options{Config: rt.Edge("branch", rt.URL)})
	rt.Admin.Do(http.MethodDelete, "/v1/sites/branch", nil).Want(http.StatusOK)
	runtimetest.Eventually(t, "the site has closed", func() bool {
		sites := runtimetest.Get[view.Page[view.Site]](rt.Admin, "/v1/sites").Items
		return sites[len(sites)-1].Status == view.SiteClosed
	})
	site.Stop()
	rt.SetPolicy(limited)
}
