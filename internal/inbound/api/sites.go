package api

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"time"

	"github.com/runtime-os/runtimeos/internal/edge"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

// siteReport and siteAnswer only describe edge.Report and edge.Sealed.
type (
	siteReport struct {
		Key        string `json:"key" doc:"The first public key of the site's ledger."`
		Nonce      string `json:"nonce" doc:"The answer repeats it."`
		Checkpoint string `json:"checkpoint" doc:"The site's signed checkpoint, as far as this report's records go."`
	}
	siteAnswer struct {
		Answer    []byte `json:"answer" doc:"The time, the lease and the halts."`
		Signature string `json:"signature" doc:"By the key of this Runtime's ledger."`
	}
)

type closeSiteQuery struct {
	Force bool `json:"force,omitempty" doc:"Do not wait for the site's closing record. All that it could have spent counts as spent."`
}

func (a *api) siteRoutes() {
	route(a, operation{
		route: "GET /v1/sites", id: "listSites", tag: "operations",
		summary: "List sites",
		doc:     "Each one's lease, shares and last contact. A site lists itself. For an admin or an auditor.",
	}, func(ctx context.Context, r *request[none]) (view.Page[view.Site], error) {
		return a.Runtime.Sites(ctx, r.who)
	})
	route(a, operation{
		route: "DELETE /v1/sites/{id}", id: "closeSite", tag: "operations", errors: []int{409},
		summary: "Close a site's lease",
		doc:     "For an admin. The id is the site's name. Its shares return when its closing record arrives.",
	}, func(ctx context.Context, r *request[closeSiteQuery]) (view.Site, error) {
		return a.Runtime.CloseSite(ctx, r.who, r.id, r.in.Force)
	})
	lines(a, operation{
		route: "GET /v1/sites/{id}/ledger", id: "exportSiteLedger", tag: "ledger", errors: []int{409},
		summary: "Export the copy of a site's ledger",
		doc:     "As the site would export it, ending with its own checkpoint. The id is a site's name, or the end of a ledger's origin. For an admin or an auditor.",
	}, func(ctx context.Context, r *request[none], out io.Writer) error {
		return a.Runtime.ExportSite(ctx, r.who, r.id, out)
	})
	a.add(operation{
		route: "POST " + edge.Path, id: "syncSite", tag: "operations", errors: []int{404, 409}, amend: unkeyed,
		summary: "Upload a site's records, and take its lease",
		doc: "For a site's token. Only `runtimeos serve` at a site calls this: the report and the answer are signed, " +
			"and their fields are between Runtimes. The report says where its records begin, which makes it safe to repeat.",
	}, reflect.TypeFor[siteReport](), reflect.TypeFor[siteAnswer](), a.sync)
}

func (a *api) sync(w http.ResponseWriter, r *http.Request) error {
	who, err := a.authenticate(r)
	if err == nil {
		err = lifecycle.MaySync(who)
	}
	if err != nil {
		return err
	}
	// A large record on a slow link takes longer than any other request may.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Minute + edge.Patience(r.ContentLength)))
	body, err := readBody(r, edge.MaxMessage)
	if err != nil {
		return err
	}
	var report edge.Report
	if json.Unmarshal(body, &report) != nil {
		return invalid("The body is not a site's report. Only `runtimeos serve`, with the section edge, calls this route.")
	}
	sealed, err := a.Runtime.Sync(r.Context(), who, report)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, mediaJSON, sealed)
}
