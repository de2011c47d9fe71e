package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/edge"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Sites lists the sites by name, each one's open ledger first. A site lists itself.
func (rt *Runtime) Sites(ctx context.Context, who call.Caller) (view.Page[view.Site], error) {
	page := view.Page[view.Site]{Items: []view.Site{}}
	if err := allow(who, "list sites", call.RoleAdmin, call.RoleAuditor); err != nil {
		return page, err
	}
	err := rt.read(ctx, who, func(t *txn) error {
		s := t.Snapshot()
		if s.Tenure != nil {
			page.Items = append(page.Items, t.viewOwnSite(*s.Tenure))
			return nil
		}
		for name := range s.Policy.Sites {
			if t.openSite(name) == nil {
				page.Items = append(page.Items, view.Site{Name: name, Status: view.SiteWaiting, Shares: []view.SiteShare{}})
			}
		}
		for _, h := range slices.SortedFunc(slices.Values(s.Sites), func(a, b edge.Holding) int { return b.Latest().Lease.Issued.Compare(a.Latest().Lease.Issued) }) {
			page.Items = append(page.Items, t.viewSite(h))
		}
		slices.SortStableFunc(page.Items, func(a, b view.Site) int { return cmp.Compare(a.Name, b.Name) })
		return nil
	})
	return page, err
}

// HasSites reports whether this Runtime is a site, or has or had any.
func (rt *Runtime) HasSites() bool {
	s := rt.store.Snapshot()
	return s.Tenure != nil || len(s.Sites) > 0 || len(s.Policy.Sites) > 0
}

func viewShare(l *policy.Limit, currency string, lease record.Lease, spent call.Decimal) view.SiteShare {
	most, _ := l.Max.For(currency)
	return view.SiteShare{
		Limit: l.ID, Currency: currency, Window: l.Window.String(), Max: most.String(),
		Share: edge.ShareOf(lease.Shares, l, currency, time.Time{}).String(), Spent: spent.String(),
	}
}

func (t *txn) viewSite(h edge.Holding) view.Site {
	p, now, c := t.policy(), t.Now(), t.contact(h.Ledger)
	lease, copied := cmp.Or(h.Taken, new(h.Latest())).Lease, t.LastUpload(h.Ledger).Copy
	v := view.Site{
		Name: h.Site, Ledger: h.Ledger, Lease: lease.ID, Policy: lease.Policy, Expires: h.Expires(), LastContact: c.At,
		Shares: []view.SiteShare{}, Key: copied.Key, Records: copied.Size, Behind: c.Behind,
	}
	if h.Deciding(now) {
		v.Once = lease.Once
	} else {
		lease.Shares = nil
	}
	switch {
	case !h.Open():
		v.Status = view.SiteClosed
	case h.Closing:
		v.Status = view.SiteClosing
	case !now.Before(v.Expires):
		v.Status = view.SiteExpired
	case now.Sub(c.At) > edge.Grace(c.Gap):
		v.Status = view.SiteCutOff
	default:
		v.Status = view.SiteConnected
	}
	for l, currency := range edge.Shared(p) {
		if aside := edge.Aside(p, []edge.Holding{h}, l, currency, now); aside.Sign() > 0 {
			share := viewShare(l, currency, lease, edge.ShareOf(h.Spent, l, currency, now))
			share.Aside = aside.String()
			v.Shares = append(v.Shares, share)
		}
	}
	for _, halt := range t.Snapshot().Halts {
		if t.unheardBy(halt, h) {
			v.Unheard = append(v.Unheard, halt.ID)
		}
	}
	for _, f := range h.Faults {
		v.Faults = append(v.Faults, f.At.Format(time.RFC3339)+": "+f.Text)
	}
	switch {
	case h.Forced:
		v.Notes = append(v.Notes, "It was closed by force. What it could have spent stays set aside until those windows end, and what it never uploaded is unknown.")
	case !h.Open():
	case lease.Policy != p.Digest:
		v.Notes = append(v.Notes, "It is not known to have the active policy, so that may not bind it yet.")
	default:
		v.Notes = shortfalls(p, lease)
	}
	return v
}

// shortfalls says where a lease gives less than its policy would.
func shortfalls(p *policy.Policy, lease record.Lease) (notes []string) {
	site := p.Sites[lease.Site]
	if site == nil {
		return []string{"The policy no longer has this site, so it decides nothing. `runtimeos sites close` at the centre ends its lease for good."}
	}
	for l, currency := range edge.Shared(p) {
		if wanted := edge.Wanted(site, l, currency); edge.ShareIn(lease, l, currency).Cmp(wanted) < 0 {
			notes = append(notes, fmt.Sprintf("Its share of %s is less than the policy's %s, since others had spent or hold the rest. A renewal raises it when there is room.",
				l.ID, strings.TrimSpace(wanted.String()+" "+currency)))
		}
	}
	for _, a := range site.Once {
		if !slices.Contains(lease.Once, a.Name) {
			notes = append(notes, fmt.Sprintf("It does not hold %s, since the centre or another site holds that action or a once key of it.", a.Name))
		}
	}
	return notes
}

func (t *txn) viewOwnSite(own edge.Tenure) view.Site {
	lease, c := own.Lease, t.site.Clock.Contact()
	v := view.Site{
		Name: lease.Site, Ledger: lease.Ledger, Here: true, Lease: lease.ID, Policy: lease.Policy, Expires: lease.Expires, LastContact: c.Heard.UTC(),
		Shares: []view.SiteShare{}, Once: lease.Once, Records: t.Size(), Notes: shortfalls(t.policy(), lease),
	}
	switch doubt := t.doubt(); {
	case !own.Closed.IsZero():
		v.Status, v.Notes = view.SiteClosed, nil
	case doubt != "":
		v.Status, v.Notes = view.SiteExpired, append(v.Notes, doubt+".")
	case !t.Now().Before(lease.Expires):
		v.Status = view.SiteExpired
	case c.Offline > 0:
		v.Status = view.SiteCutOff
	default:
		v.Status = view.SiteConnected
	}
	if trouble := t.site.Trouble(); trouble != "" {
		v.Notes = append(v.Notes, "Its last report failed: "+trouble)
	}
	for l, currency := range edge.Shared(t.policy()) {
		if edge.Wanted(t.policy().Sites[lease.Site], l, currency).Sign() > 0 {
			v.Shares = append(v.Shares, viewShare(l, currency, lease, t.peak(l, currency)))
		}
	}
	return v
}

func orNone(names []string) string { return cmp.Or(strings.Join(names, ", "), "none") }
