package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/edge"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Site makes a Runtime a site, whose policy is that of its lease.
type Site struct {
	Clock *edge.Clock
	// First is the answer that brought Options.Policy, where the store has no lease yet.
	First *edge.Answer
	// Trouble says why the last report to the centre failed, or "".
	Trouble func() string
}

// checkSite keeps a site's store and a centre's from being served as the other. A site
// that was given a policy of its own would spend past its share.
func checkSite(tx *store.Tx, site *Site) error {
	switch s := tx.Snapshot(); {
	case site == nil && s.Tenure != nil:
		return fmt.Errorf("this store is that of the site %q; put the section edge back in the configuration", s.Tenure.Lease.Site)
	case site != nil && s.Tenure == nil && s.Policy != nil:
		return errors.New("this store has decided under a policy of its own, and cannot become a site's; give the site new store and keys folders")
	}
	return nil
}

// start publishes the policy that the Runtime starts with.
func (rt *Runtime) start(t *txn, p *policy.Policy) {
	if rt.site == nil {
		rt.publishFirst(t, p)
	} else if rt.site.First != nil {
		t.hear(*rt.site.First, p)
	}
}

// Hear acts on the centre's answer, whose signature the caller has checked. It reports
// whether that changed anything.
func (rt *Runtime) Hear(ctx context.Context, a edge.Answer) (changed bool, err error) {
	var p *policy.Policy
	var unusable error
	if a.Policy != nil {
		if p, unusable = policy.Compile(*a.Policy); unusable != nil {
			// The halts bind all the same.
			unusable = fmt.Errorf("the centre's policy does not load here, so the lease is not renewed; upgrade runtimeos at the site: %w", unusable)
		}
	}
	err = rt.system(ctx, func(t *txn) error {
		size := t.Size()
		t.hear(a, p)
		changed = t.Size() > size
		return nil
	})
	if p != nil {
		rt.catalog.announce()
	}
	return changed, errors.Join(err, unusable)
}

func (t *txn) hear(a edge.Answer, p *policy.Policy) {
	own := t.Snapshot().Tenure
	if own != nil && !own.Closed.IsZero() {
		return
	}
	if a.Lease != nil && (own == nil || own.Lease.ID != a.Lease.Lease.ID || own.Refused || t.lostLease()) {
		if p != nil {
			t.publish(p)
		}
		if t.policy().Digest == a.Lease.Lease.Policy {
			t.add(record.Record{
				Leaf:  ledger.Leaf{Kind: ledger.KindLease, ID: a.Lease.Lease.ID},
				Terms: &record.Leasing{SignedLease: *a.Lease, Taken: true, Spent: t.books().Spent()},
			})
		}
	}
	if a.Refused != "" && own != nil && !own.Refused {
		// Another history of this ledger may have spent the same shares.
		t.add(record.Record{
			Leaf:  ledger.Leaf{Kind: ledger.KindSite},
			Terms: &record.Site{Site: own.Lease.Site, Ledger: own.Lease.Ledger, Step: record.SiteFault, Fault: "The centre refuses this ledger.", Own: true},
		})
	}
	t.mirrorHalts(a.Halts)
	if a.Close && own != nil {
		t.closeLease(own.Lease)
	}
}

// mirrorHalts makes the centre's halts this site's own, for as long as the centre has them.
func (t *txn) mirrorHalts(halts []edge.Halt) {
	had := t.Snapshot().Halts
	for _, h := range halts {
		if !slices.ContainsFunc(had, func(own *store.Halt) bool { return own.Centre == h.ID }) {
			t.halt(HaltRequest{Agent: h.Agent, Action: h.Action, Upstream: h.Upstream, Reason: h.Reason}, &record.Halt{Centre: h.ID}, "the centre")
		}
	}
	for _, own := range had {
		if own.Centre != "" && !slices.ContainsFunc(halts, func(h edge.Halt) bool { return h.ID == own.Centre }) {
			t.add(record.Record{Leaf: ledger.Leaf{Kind: ledger.KindEnd, ID: own.ID}, Body: &record.Note{By: "the centre"}})
		}
	}
}

// closeLease ends what is still open first, so that the account is final.
func (t *txn) closeLease(lease record.Lease) {
	for _, id := range t.Unfinished() {
		if d := t.Decision(id); d.Open() {
			t.close(d, view.Stopped, decision.CodeExpired, "The site closed its lease.")
		}
	}
	t.add(record.Record{
		Leaf:  ledger.Leaf{Kind: ledger.KindSite},
		Terms: &record.Site{Site: lease.Site, Ledger: lease.Ledger, Step: record.SiteClosed, Spent: t.books().Spent(), Own: true},
	})
}

func (t *txn) books() edge.Books {
	return edge.Books{Policy: t.policy(), Now: t.Now(), Peak: t.peak, OnceUsed: func(a *policy.Action, exceptLedger string) bool {
		for action := range t.OnceActions(exceptLedger) {
			if entry, err := t.policy().Action(action); err == nil && entry == a {
				return true
			}
		}
		return false
	}}
}

// peak returns the most that any key has in a limit's present window.
func (t *txn) peak(l *policy.Limit, currency string) call.Decimal {
	if !t.LostUntil(l).IsZero() && t.Snapshot().Tenure == nil { // The centre itself forfeits what a site lost.
		most, _ := l.Max.For(currency)
		return most
	}
	var most, anyKey call.Decimal
	for total := range t.Totals(l, "") {
		switch {
		case total.Currency != currency:
		case total.AnyKey:
			anyKey = total.Used
		case total.Used.Cmp(most) > 0:
			most = total.Used
		}
	}
	return most.Add(anyKey)
}

// lostLease reports whether records that this site has lost may hold a later lease.
func (t *txn) lostLease() bool {
	loss := t.Loss()
	return loss != nil && loss.Index > t.Snapshot().Tenure.Index
}

// doubt says why this site cannot tell whether its lease still runs, or "".
func (t *txn) doubt() string {
	switch {
	case t.Snapshot().Tenure.Refused:
		return "The centre refuses this site's ledger"
	case t.lostLease():
		return "This site's store went back in time"
	case t.site != nil && !t.site.Clock.Contact().Sure:
		return "This site's machine has restarted, and cannot tell for how long it was off"
	}
	return ""
}

// lapsed says why this site's lease no longer covers an action, or "".
func (t *txn) lapsed(action string) string {
	own := t.Snapshot().Tenure
	if own == nil {
		return ""
	}
	return own.Lapsed(t.policy(), action, t.Now(), t.doubt())
}

// place tells a call's draft what leases say of it.
func (t *txn) place(p *proposal) {
	var place decision.Place
	s := t.Snapshot()
	if own := s.Tenure; own != nil {
		place = decision.Place{Site: own.Lease.Site, Lease: own.Lease.ID, Barred: own.Barred(s.Policy, decision.Agents(p.signal), p.action)}
	}
	if t.site != nil {
		contact := t.site.Clock.Contact()
		if !contact.Sure { // It may have been off for any time, so rules see at least a whole lease.
			contact.Offline = max(contact.Offline, s.Tenure.Lease.Expires.Sub(s.Tenure.Lease.Issued))
		}
		p.draft.SetOffline(contact.Offline)
	}
	for _, h := range s.Sites {
		if p.action != nil && p.action.Once != nil && h.Owns(p.signal.Action, t.Now()) {
			place.Barred = fmt.Sprintf("The action %q may be done only once, and the site %q holds it. Send the call there.", p.action.Name, h.Site)
		}
	}
	p.draft.SetPlace(place)
}

// aside returns how much of a limit is not this Runtime's to spend.
func (t *txn) aside(l *policy.Limit, currency string) call.Decimal {
	s := t.Snapshot()
	if s.Tenure == nil || l.Window.Run {
		return edge.Aside(s.Policy, s.Sites, l, currency, t.Now())
	}
	most, _ := l.Max.For(currency)
	if s.Tenure.Refused || t.lostLease() {
		return most
	}
	return most.Sub(edge.ShareIn(s.Tenure.Lease, l, currency))
}

// pin keeps a site's head in the keys folder before anyone acts on it. Otherwise a
// store that was put back within a second would spend the same share again.
func (rt *Runtime) pin(ctx context.Context) error {
	if rt.site == nil {
		return nil
	}
	if err := rt.saveCheckpoint(context.WithoutCancel(ctx)); err != nil {
		rt.log.Error("the keys folder could not be written", "error", err)
		return refuse(CodeUnavailable, "The site's keys folder could not be written, so nothing was run. The server's log has the cause.")
	}
	return nil
}
