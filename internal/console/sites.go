package console

import (
	"io"

	"github.com/runtime-os/runtimeos/internal/view"
)

var siteLabels = map[view.SiteStatus]Label{
	view.SiteWaiting:   {"Not set up", "info"},
	view.SiteConnected: {"Connected", "good"},
	view.SiteCutOff:    {"Cut off", "warn"},
	view.SiteExpired:   {"Only safe actions", "bad"},
	view.SiteClosing:   {"Closing", "warn"},
	view.SiteClosed:    {"Closed", ""},
}

type siteCard struct {
	view.Site
	Label Label
}

func (c *Console) hasSites() bool { return c.rt.HasSites() }

func (c *Console) showSites(r *request) error {
	sites, err := c.rt.Sites(r.Context(), r.reader())
	if err != nil {
		return err
	}
	var cards []siteCard
	for _, s := range sites.Items {
		cards = append(cards, siteCard{s, siteLabels[s.Status]})
	}
	return r.render("sites", "Sites", cards)
}

func (c *Console) exportSite(r *request) error {
	name := r.URL.Query().Get("ledger")
	if name == "" {
		return r.redirect("/sites")
	}
	return r.download("site-ledger.jsonl", "application/jsonl", func(w io.Writer) error {
		return c.rt.ExportSite(r.Context(), r.reader(), name, w)
	})
}
