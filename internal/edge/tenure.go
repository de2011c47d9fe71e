package edge

import (
	"fmt"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
)

// Tenure is a site's own lease.
type Tenure struct {
	Lease  record.Lease `json:"lease"`
	Index  int64        `json:"index"` // of the site's record of it
	Closed time.Time    `json:"closed,omitzero"`
	// Refused is set from when the centre refuses the ledger until it grants it a lease.
	Refused bool `json:"refused,omitempty"`
}

// ShareIn returns a lease's share of a limit of its own policy. With none it is zero.
func ShareIn(lease record.Lease, l *policy.Limit, currency string) call.Decimal {
	for _, s := range lease.Shares {
		if s.Limit == l.ID && s.Currency == currency {
			return s.Amount
		}
	}
	return call.Decimal{}
}

// Barred says why a call is never this site's to decide, or "". The action may be nil.
func (t Tenure) Barred(p *policy.Policy, agents []string, a *policy.Action) string {
	name := t.Lease.Site
	site := p.Sites[name]
	if site == nil {
		return fmt.Sprintf("The policy no longer has the site %q, so nothing is decided here.", name)
	}
	for _, agent := range agents {
		if !site.Agents.Match(agent) {
			return fmt.Sprintf("The site %q does not decide for the agent %q. Send the call to the centre.", name, call.Shorten(agent, 100))
		}
	}
	if a != nil && a.Once != nil && !slices.Contains(t.Lease.Once, a.Name) {
		return fmt.Sprintf("The action %q may be done only once, and the lease of the site %q does not hold it. Send the call to the centre.", a.Name, name)
	}
	return ""
}

// Lapsed says why the lease no longer covers an action, or "". A doubt says why the
// site cannot tell whether the lease still runs, and counts as its end.
func (t Tenure) Lapsed(p *policy.Policy, action string, now time.Time, doubt string) string {
	const until = ", so only its safe actions run until the centre renews its lease."
	switch {
	case !t.Closed.IsZero():
		return "This site has closed its lease, and decides nothing more."
	case doubt == "" && now.Before(t.Lease.Expires), safe(p, t.Lease.Site, action):
		return ""
	case doubt != "":
		return doubt + until
	}
	return "This site's lease has expired" + until
}

func safe(p *policy.Policy, name, action string) bool {
	a, err := p.Action(action)
	site := p.Sites[name]
	return err == nil && site != nil && len(site.Safe) > 0 && site.Safe.Selects(action, a.Effect)
}

// Breach says how a site's record of a permit goes beyond its lease, or "". It holds
// the totals that the record states to the shares. The body may be empty.
func (t Tenure) Breach(p *policy.Policy, leaf ledger.Leaf, terms *record.Ruling, body *record.RulingBody) string {
	a, err := p.Action(leaf.Action)
	agents := terms.Agents
	if agents == nil {
		agents = []string{leaf.Agent}
	}
	switch {
	case leaf.Policy != t.Lease.Policy || err != nil || terms.Permit == nil:
		return "was not decided under its lease's policy"
	case t.Barred(p, agents, a) != "":
		return "permits a call that is not the site's to decide"
	case t.Lapsed(p, leaf.Action, leaf.Time, "") != "":
		return "permits a call after its lease had ended"
	case !slices.ContainsFunc(agents, func(name string) bool { return p.Agents[name] == nil || !p.Agents[name].Observe }):
		return "" // Limits do not bind agents that are only observed.
	}
	for _, l := range p.LimitsFor(leaf.Action, a, agents) {
		charge, charged := decision.Charge(l, terms.Amount, terms.Permit.MaxExecution)
		if !charged || l.Window.Run || !l.Hold.Stop {
			continue
		}
		currency := ""
		if l.Max.ByCurrency != nil {
			currency = terms.Currency
		}
		if body.Input.Evidence.Limits[l.ID].Used.Add(charge).Cmp(ShareIn(t.Lease, l, currency)) > 0 {
			return fmt.Sprintf("goes over its share of the limit %q", l.ID)
		}
	}
	return ""
}
