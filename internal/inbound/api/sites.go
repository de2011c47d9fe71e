package api

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"time"

	"github.com/runtime-os/runtimeos/internal/edge"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

type closeSiteRequest struct {
	Force string `json:"force,omitempty" enum:"true,false" doc:"Do not wait for the site's closing record. All that it could have spent counts as spent."`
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
	}, func(ctx context.Context, r *request[closeSiteRequest]) (view.Site, error) {
		return a.Runtime.CloseSite(ctx, r.who, r.id, r.in.Force == "true")
	})
	a.add(operation{
		route: "GET /v1/sites/{id}/ledger", id: "exportSiteLedger", tag: "ledger", media: mediaLines, errors: []int{409},
		summary: "Export the copy of a site's ledger",
		doc:     "As the site would export it, ending with its own checkpoint. The id is a site's name, or the end of a ledger's origin. For an admin or an auditor.",
	}, reflect.TypeFor[none](), nil, a.exportSite)

	// Only a Runtime calls this, so it is not in the document that clients are made from.
	a.mux.HandleFunc("POST "+edge.Path, func(w http.ResponseWriter, r *http.Request) {
		if err := a.sync(w, r); err != nil {
			a.fail(w, r, err)
		}
	})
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

func (a *api) exportSite(w http.ResponseWriter, r *http.Request) error {
	who, err := a.authenticate(r)
	if err != nil {
		return err
	}
	if err := form(nil).readQuery(r.URL.RawQuery, reflect.Value{}); err != nil {
		return err
	}
	out := &stream{w: w, media: mediaLines}
	if err = a.Runtime.ExportSite(r.Context(), who, r.PathValue("id"), out); err == nil || !out.begun {
		return err
	}
	a.Log.Warn("an export was cut short", "error", err)
	panic(http.ErrAbortHandler)
}
