package doctor

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/runtime-os/runtimeos/internal/cli/screen"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/edge/uplink"
	"github.com/runtime-os/runtimeos/internal/store"
)

// checkLeasedPolicy takes a site's policy from its store. What keeps that from being read is the store's finding.
func (e *exam) checkLeasedPolicy(ctx context.Context) {
	if st, err := store.Read(ctx, e.config.Store); err == nil {
		_ = st.View(ctx, time.Time{}, func(tx *store.Tx) error {
			if now := tx.Snapshot(); now.Tenure != nil {
				e.policy, e.site = now.Policy, now.Tenure.Lease.Site
			}
			return nil
		})
		_ = st.Close() // Nothing was written.
	}
	if e.policy == nil {
		e.add("policy", Skip, "A site gets it from the centre, at its first start.", "")
	} else {
		e.ok("policy", "It is the centre's, under a lease.")
	}
}

// checkCentre sends no report, since that could take a lease.
func (e *exam) checkCentre(ctx context.Context) {
	c := e.config.Edge
	if c == nil || c.Centre == "" {
		return
	}
	if u, err := url.Parse(c.Centre); err == nil && u.Scheme == "http" && !config.Loopback(u.Hostname()) {
		e.add("site", Warn, "Its token and its records go to the centre over plain HTTP.", "Serve the centre with `tls`, and write https:// in edge.centre.")
	}
	if err := uplink.Knock(ctx, *c); err != nil {
		e.add("site", Warn, sentence(err), "Check `edge` in the configuration, and the link. A site that has a lease goes on under it.")
	} else {
		e.ok("site", "The centre at %s accepts its token.", c.Centre)
	}
}

func (e *exam) checkLeases(s *store.Snapshot) {
	now := time.Now()
	switch own := s.Tenure; {
	case own == nil:
	case !own.Closed.IsZero():
		e.add("site", Fail, "This site has closed its lease, and decides nothing.", "To open it again, give it new store and keys folders.")
	case own.Refused:
		e.add("site", Fail, "The centre refuses this site's ledger, so only safe actions run.", "Put the right store back, or close the site with --force at the centre and set it up anew.")
	case now.After(own.Lease.Expires):
		e.add("site", Fail, "By this machine's clock its lease ended "+screen.When(own.Lease.Expires, now)+", so only safe actions run.", "It is renewed when the site reaches the centre.")
	default:
		e.ok("site", "The lease of %s ends %s.", own.Lease.Site, screen.When(own.Lease.Expires, now))
	}
	for _, h := range s.Sites {
		switch {
		case !h.Open():
		case len(h.Faults) > 0:
			e.add("site", Fail, fmt.Sprintf("%s: %s", h.Site, h.Faults[len(h.Faults)-1].Text), "See `runtimeos sites`. Keep the site's store, which is the evidence; close the site, and set it up anew.")
		case now.After(h.Expires()):
			e.add("site", Warn, fmt.Sprintf("The lease of %s ended %s, and its shares are still set aside.", h.Site, screen.When(h.Expires(), now)), "Bring its link back, or see `runtimeos sites close --help`.")
		default:
			e.ok("site", "The lease of %s ends %s.", h.Site, screen.When(h.Expires(), now))
		}
	}
}
