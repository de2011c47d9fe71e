// Package edge is the arithmetic of sites: what a lease grants, what the centre sets
// aside for it, what a site may do under it, and how a site tells the time.
package edge

import (
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
)

// maxFaults bounds the faults that one site's ledger can have recorded.
const maxFaults = 20

// Holding is what one site's ledger holds of the centre's. Its methods never change it.
type Holding struct {
	Site   string `json:"site"`
	Ledger string `json:"ledger"`
	// Taken is the last lease that the site is known to have taken, and Granted are those
	// granted since. The site may be working under any of them.
	Taken   *record.SignedLease  `json:"taken,omitempty"`
	Granted []record.SignedLease `json:"granted,omitempty"`
	// Spent is the site's own last account. Forfeit is what it could have spent unseen.
	Spent   []record.Share `json:"spent,omitempty"`
	Forfeit []record.Share `json:"forfeit,omitempty"`

	Closing bool      `json:"closing,omitempty"`
	Closed  time.Time `json:"closed,omitzero"`
	Forced  bool      `json:"forced,omitempty"` // closed with no closing record
	Faults  []Fault   `json:"faults,omitempty"`
}

// Fault is a finding against a site's ledger.
type Fault struct {
	At   time.Time `json:"at"`
	Text string    `json:"text"`
}

// Open reports whether the site still has its lease.
func (h Holding) Open() bool { return h.Closed.IsZero() }

// Latest returns the last lease that was granted.
func (h Holding) Latest() record.SignedLease {
	if n := len(h.Granted); n > 0 {
		return h.Granted[n-1]
	}
	return *record.As[record.SignedLease](h.Taken)
}

// Expires returns the latest that any lease which the site may have runs.
func (h Holding) Expires() time.Time {
	last := record.As[record.SignedLease](h.Taken).Lease.Expires
	for _, l := range h.Granted {
		if l.Lease.Expires.After(last) {
			last = l.Lease.Expires
		}
	}
	return last
}

// Deciding reports whether the site may still be deciding calls.
func (h Holding) Deciding(now time.Time) bool { return len(h.leases(now)) > 0 }

// News reports whether a fault is worth a record.
func (h Holding) News(fault string) bool {
	return len(h.Faults) < maxFaults && !slices.ContainsFunc(h.Faults, func(f Fault) bool { return f.Text == fault })
}

// WithGrant returns the holding after a lease is granted.
func (h Holding) WithGrant(next record.SignedLease) Holding {
	h.Site, h.Ledger = next.Lease.Site, next.Lease.Ledger
	// A renewal on the same terms stands for the earlier one, so lost replies pile nothing up.
	h.Granted = append(slices.DeleteFunc(slices.Clone(h.Granted), func(old record.SignedLease) bool {
		return SameTerms(old.Lease, next.Lease)
	}), next)
	return h
}

// SameTerms reports whether two leases differ only in their times.
func SameTerms(a, b record.Lease) bool {
	return a.Policy == b.Policy && slices.Equal(a.Once, b.Once) && slices.EqualFunc(a.Shares, b.Shares, func(x, y record.Share) bool {
		return x.Limit == y.Limit && x.Currency == y.Currency && x.Amount.Equal(y.Amount)
	})
}

// After returns the holding after a step.
func (h Holding) After(s record.Site, at time.Time) Holding {
	h.Site, h.Ledger = s.Site, s.Ledger
	switch s.Step {
	case record.SiteTook:
		h.Taken, h.Spent = s.Lease, s.Spent
		h.Granted = slices.DeleteFunc(slices.Clone(h.Granted), func(l record.SignedLease) bool { return l.Lease.ID <= s.Lease.Lease.ID })
	case record.SiteClosing:
		h.Closing = true
	case record.SiteClosed:
		h.Closed, h.Forced, h.Spent = at, false, s.Spent
	case record.SiteForced, record.SiteLost:
		h.Forfeit = append(unexpired(h.Forfeit, at), s.Spent...)
		if s.Step == record.SiteForced {
			h.Closed, h.Forced = at, true
		}
	case record.SiteFault:
		h.Faults = append(slices.Clip(h.Faults), Fault{at, s.Fault})
	}
	return h
}

func unexpired(spent []record.Share, now time.Time) []record.Share {
	return slices.DeleteFunc(slices.Clone(spent), func(s record.Share) bool { return !s.Until.After(now) })
}

// leases returns those under which the site may still be deciding. Expiry ends none,
// since safe actions go on, unless an admin has given the site up.
func (h Holding) leases(now time.Time) (leases []record.Lease) {
	all := h.Granted
	if h.Taken != nil {
		all = append(slices.Clip(all), *h.Taken)
	}
	for _, l := range all {
		if h.Open() || h.Forced && l.Lease.Expires.After(now) {
			leases = append(leases, l.Lease)
		}
	}
	return leases
}

// Held returns the most that the site may have in a limit's present window, for any key.
func (h Holding) Held(l *policy.Limit, currency string, now time.Time) call.Decimal {
	most := larger(ShareOf(h.Spent, l, currency, now), ShareOf(h.Forfeit, l, currency, now))
	for _, lease := range h.leases(now) {
		most = larger(most, ShareOf(lease.Shares, l, currency, now))
	}
	return most
}

// Owns reports whether an action with once, or a glob of such actions, may be the site's.
func (h Holding) Owns(action string, now time.Time) bool {
	return slices.ContainsFunc(h.leases(now), func(l record.Lease) bool {
		return policy.Globs(l.Once).Match(action) || slices.ContainsFunc(l.Once, policy.Globs{action}.Match)
	})
}

// ShareOf finds a limit among shares that may be from another policy. One that was
// renamed keeps its meter, and one that was changed keeps its id.
func ShareOf(shares []record.Share, l *policy.Limit, currency string, now time.Time) (most call.Decimal) {
	best := 1
	for _, s := range shares {
		if s.Currency != currency || !s.Until.IsZero() && !s.Until.After(now) {
			continue
		}
		fit := 0
		if s.Meter == l.Meter {
			fit += 2
		}
		if s.Limit == l.ID {
			fit++
		}
		if fit > best || fit == best && s.Amount.Cmp(most) > 0 {
			best, most = fit, s.Amount
		}
	}
	return most
}

// Aside returns how much of a limit the centre may not spend. For a site that is open
// it is at least the policy's share, so that a lease which fell short can be made whole.
func Aside(p *policy.Policy, holdings []Holding, l *policy.Limit, currency string, now time.Time) (aside call.Decimal) {
	if l.Window.Run {
		return aside
	}
	for _, h := range holdings {
		held := h.Held(l, currency, now)
		if h.Open() && !h.Closing {
			held = larger(held, Wanted(p.Sites[h.Site], l, currency))
		}
		aside = aside.Add(held)
	}
	return aside
}

// Wanted returns the share that the policy gives a site, which may be nil.
func Wanted(site *policy.Site, l *policy.Limit, currency string) (wanted call.Decimal) {
	if site != nil {
		share := site.Limits[l.ID]
		wanted, _ = share.For(currency)
	}
	return wanted
}

func larger(a, b call.Decimal) call.Decimal {
	if b.Cmp(a) > 0 {
		return b
	}
	return a
}

func smaller(a, b call.Decimal) call.Decimal {
	if b.Cmp(a) < 0 {
		return b
	}
	return a
}
