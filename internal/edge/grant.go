package edge

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
)

const (
	// renewals is how often a lease is renewed in its life, so a site that is cut off has nine tenths left.
	renewals = 10
	// topUp is the longest that a lease which fell short waits to be worked out again.
	topUp = time.Minute

	leaseTopic = "a lease"
)

// Books are one Runtime's own accounts, as of now.
type Books struct {
	Policy *policy.Policy
	Now    time.Time
	// Peak returns the most that any key has in a limit's present window.
	Peak func(l *policy.Limit, currency string) call.Decimal
	// OnceUsed reports whether any ledger but that one holds a once key of the action.
	OnceUsed func(a *policy.Action, exceptLedger string) bool
}

// Shared yields each limit that sites share, with each of its currencies. A run never
// leaves its Runtime, so a limit on a run applies whole at each.
func Shared(p *policy.Policy) iter.Seq2[*policy.Limit, string] {
	return func(yield func(*policy.Limit, string) bool) {
		for _, l := range p.Limits {
			currencies := []string{""}
			if l.Max.ByCurrency != nil {
				currencies = slices.Sorted(maps.Keys(l.Max.ByCurrency))
			}
			for _, currency := range currencies {
				if !l.Window.Run && !yield(l, currency) {
					return
				}
			}
		}
	}
}

// Due reports whether a site that is in contact needs a new lease.
func Due(p *policy.Policy, h Holding, now time.Time) bool {
	last, site := h.Latest().Lease, p.Sites[h.Site]
	return last.Policy != p.Digest || site != nil && now.Sub(last.Issued) >= site.Lease/renewals
}

// Short reports whether a lease that is not due gives less than the policy would, and
// should be worked out again. That was last done at tried.
func Short(p *policy.Policy, h Holding, tried, now time.Time) bool {
	site := p.Sites[h.Site]
	return site != nil && now.Sub(tried) >= topUp && fallsShort(p, site, h.Latest().Lease)
}

func fallsShort(p *policy.Policy, site *policy.Site, lease record.Lease) bool {
	for l, currency := range Shared(p) {
		if ShareIn(lease, l, currency).Cmp(Wanted(site, l, currency)) < 0 {
			return true
		}
	}
	return len(lease.Once) < len(site.Once)
}

// Grant works out a site's next lease, but for its id. A share is cut to what the
// centre and the other sites have left. A site that the policy no longer has gets a
// lease on nothing, and gives back what it held by taking it.
func (b Books) Grant(h Holding, all []Holding) record.Lease {
	lease := record.Lease{Site: h.Site, Ledger: h.Ledger, Policy: b.Policy.Digest, Issued: b.Now, Expires: b.Now}
	site := b.Policy.Sites[h.Site]
	if site == nil {
		return lease
	}
	lease.Expires = b.Now.Add(site.Lease)
	others := slices.DeleteFunc(slices.Clone(all), func(other Holding) bool { return other.Ledger == h.Ledger })
	for l, currency := range Shared(b.Policy) {
		wanted := Wanted(site, l, currency)
		if wanted.Sign() == 0 {
			continue
		}
		room, _ := l.Max.For(currency)
		room = room.Sub(b.Peak(l, currency))
		for _, other := range others {
			room = room.Sub(other.Held(l, currency, b.Now))
		}
		lease.Shares = append(lease.Shares, record.Share{Limit: l.ID, Meter: l.Meter, Currency: currency, Amount: smaller(wanted, larger(room, call.Decimal{}))})
	}
	for _, a := range site.Once {
		taken := slices.ContainsFunc(others, func(other Holding) bool { return other.Owns(a.Name, b.Now) })
		if slices.Contains(h.Latest().Lease.Once, a.Name) || !taken && !b.OnceUsed(a, h.Ledger) {
			lease.Once = append(lease.Once, a.Name)
		}
	}
	return lease
}

// Spent is a site's account of the windows that are still open.
func (b Books) Spent() []record.Share { return account(b.Policy, b.Now, b.Peak) }

// Forfeit returns all that a site could have spent by a time.
func Forfeit(p *policy.Policy, h Holding, now, by time.Time) []record.Share {
	return account(p, by, func(l *policy.Limit, currency string) call.Decimal { return h.Held(l, currency, now) })
}

func account(p *policy.Policy, at time.Time, amount func(*policy.Limit, string) call.Decimal) (spent []record.Share) {
	for l, currency := range Shared(p) {
		s := record.Share{Limit: l.ID, Meter: l.Meter, Currency: currency, Amount: amount(l, currency), Until: at.Add(l.Window.Rolling)}
		if l.Window.Rolling == 0 {
			_, s.Until = l.Window.Bounds(at, p.Location)
		}
		if s.Until = s.Until.UTC(); s.Amount.Sign() > 0 {
			spent = append(spent, s)
		}
	}
	return spent
}

// Sign signs a lease with the centre's key.
func Sign(centre *ledger.Signer, lease record.Lease) (record.SignedLease, error) {
	signed := record.SignedLease{Lease: lease, Centre: centre.VerifierKey()}
	text, err := call.Marshal(lease)
	if err == nil {
		signed.Signature, err = centre.State(leaseTopic, text)
	}
	return signed, err
}

// Genuine reports whether a lease is signed by the key that it names.
func Genuine(signed record.SignedLease) bool {
	text, err := call.Marshal(signed.Lease)
	return err == nil && ledger.States(signed.Centre, leaseTopic, text, signed.Signature)
}
