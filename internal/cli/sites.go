package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/prose"
	"github.com/runtime-os/runtimeos/internal/view"
)

func sitesCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sites",
		Short: "Show each site's lease, shares and last contact",
		Long: `A site decides under a lease from its centre, and goes on when it is cut off. At
the centre this lists every site, and at a site it shows that site's own lease.`,
		Example: "  runtimeos sites",
		Args:    takes(0, 0),
		RunE:    listing(a, a.client, "/v1/sites", showSites),
	}
	cmd.AddCommand(closeSiteCommand(a))
	return cmd
}

func closeSiteCommand(a *app) *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "close SITE",
		Short: "End a site's lease, and take its shares back",
		Long: `At its next report the site stops deciding, and uploads a closing record. Its
shares then return to the centre, less what it spent.

--force is for a site that will never report again. All that it could have spent
counts as spent. If it is in fact still running, its safe actions go on
uncounted, and a call with once that it never uploaded can be made again.`,
		Example: "  runtimeos sites close plant",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := a.client()
			if err != nil {
				return err
			}
			var site view.Site
			if err := c.End(cmd.Context(), remote.Path("v1", "sites", args[0])+fmt.Sprint("?force=", force), &site); err != nil {
				return err
			}
			return a.result(site, func(out *screen.Screen) { showSites(out, []view.Site{site}) })
		},
	}
	cmd.Flags().BoolVar(&force, "force", false, "do not wait for the site's closing record")
	return cmd
}

func showSites(out *screen.Screen, sites []view.Site) {
	if len(sites) == 0 {
		out.Line("The policy has no sites.")
	}
	for i, s := range sites {
		if i > 0 {
			out.Blank()
		}
		showSite(out, s, time.Now())
	}
}

func showSite(out *screen.Screen, s view.Site, now time.Time) {
	style := map[view.SiteStatus]screen.Style{view.SiteConnected: screen.Green, view.SiteCutOff: screen.Yellow, view.SiteExpired: screen.Red}[s.Status]
	out.Hang("● ", style, screen.Bold, s.Name+": "+strings.ReplaceAll(string(s.Status), "_", " "))
	if s.Status == view.SiteWaiting {
		out.Text(2, screen.Plain, "It holds no lease. Give it a token, from:")
		out.Command(4, "runtimeos token --role site --name "+screen.Quote(s.Name))
		return
	}
	if s.Status != view.SiteClosed {
		ends := "ends "
		if now.After(s.Expires) {
			ends = "ended "
		}
		out.Field("Lease", ends+screen.When(s.Expires, now))
	}
	if !s.LastContact.IsZero() {
		out.Field("Contact", screen.When(s.LastContact, now))
	}
	for _, share := range s.Shares {
		text := fmt.Sprintf("%s: %s of %s, %s spent", share.Limit, prose.Money(share.Share, share.Currency), prose.Money(share.Max, share.Currency), share.Spent)
		if !s.Here && s.Status != view.SiteClosed {
			text += " at its last renewal"
		}
		if share.Aside != "" && share.Aside != share.Share {
			text += ", " + share.Aside + " set aside"
		}
		out.Field("Share", text)
	}
	if len(s.Once) > 0 {
		out.Field("Once", strings.Join(s.Once, ", "))
	}
	records := s.Ledger + ", " + prose.Count(s.Records, "record")
	if s.Behind > 0 {
		records += fmt.Sprintf(", %d more to upload", s.Behind)
	}
	out.Field("Ledger", records)
	for _, id := range s.Unheard {
		out.Field("Unheard", id)
	}
	for _, note := range s.Notes {
		out.Field("Note", note)
	}
	for _, fault := range s.Faults {
		out.Field("Fault", fault)
	}
}

// openLedgerOf streams the centre's copy of a site's ledger, or with no site the Runtime's own.
func (a *app) openLedgerOf(ctx context.Context, site string) (io.ReadCloser, error) {
	if site == "" {
		return a.openLedger(ctx)
	}
	c, err := a.client()
	if err != nil {
		return nil, err
	}
	return c.Open(ctx, remote.Path("v1", "sites", strings.TrimPrefix(site, "runtimeos/"), "ledger"))
}
