package policy

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
)

// Site is one entry under sites.
type Site struct {
	Name   string
	Agents Globs
	Lease  time.Duration
	// Limits holds the site's share of each limit, by the limit's id. One that was
	// written as "all" is the limit's own maximum.
	Limits map[string]Maximum
	Safe   Selector // the actions that outlive the lease
	// Once lists the actions with once that the site's agents may take. No other site's may.
	Once []*Action
	Pos  document.Position
}

// OnceSite returns the site that an action with once belongs to, or nil for the centre.
func (p *Policy) OnceSite(a *Action) *Site {
	for _, s := range p.Sites {
		if slices.Contains(s.Once, a) {
			return s
		}
	}
	return nil
}

func (c *compiler) readSite(name string, n *document.Node) {
	n.Keys(keys["site"]...)
	s := &Site{
		Name: name, Agents: n.Require("agents").Texts(), Lease: positiveDuration(n.Require("lease"), 0),
		Limits: map[string]Maximum{}, Safe: n.Get("safe").Texts(), Pos: n.Key().Pos(),
	}
	c.Sites[name], c.sites, c.nodes[s] = s, append(c.sites, s), n
}

// checkSites also reads the shares, which need the limits.
func (c *compiler) checkSites() {
	shared := map[[2]string]call.Decimal{} // by limit and currency
	for _, s := range c.sites {
		n := c.nodes[s]
		c.checkAgentNames(n.Get("agents"))
		c.checkSelector(n.Get("safe"))
		for _, e := range n.Get("limits").Entries() {
			c.readShare(s, e.Name, e.Value, shared)
		}
		if len(s.Agents) == 0 {
			continue
		}
		for _, a := range c.reached(nil, s.Agents) {
			switch other := c.OnceSite(a); {
			case a.Once == nil:
			case other != nil:
				n.Get("agents").Errorf(`%s may be done only once, and agents of %s may take it too; sites that are cut off cannot agree, so grant it to one site's agents`, a.Name, other.Name)
			default:
				s.Once = append(s.Once, a)
			}
		}
	}
}

func (c *compiler) readShare(s *Site, id string, at *document.Node, shared map[[2]string]call.Decimal) {
	i := slices.IndexFunc(c.Limits, func(l *Limit) bool { return l.ID == id })
	if i < 0 {
		var known []string
		for _, l := range c.Limits {
			known = append(known, l.ID)
		}
		at.Key().Errorf("unknown limit %q%s", id, hint(id, known, `declare it under "limits"`))
		return
	}
	l := c.Limits[i]
	share := l.Max
	switch {
	case at.Kind() == document.Scalar && strings.EqualFold(at.Text(), "all"):
	case l.Counts:
		if share = (Maximum{Plain: call.DecimalOf(int64(at.Int()))}); share.Plain.Sign() < 0 {
			at.Errorf("a share cannot be negative; write 0 to allow nothing")
		}
	default:
		share = readMaximum(at)
	}
	if at.Failed() || c.nodes[l].Failed() {
		return
	}
	if (share.ByCurrency == nil) != (l.Max.ByCurrency == nil) {
		at.Errorf("a share is written as its limit is; write one number for one number, a number for each currency for those, or all")
		return
	}
	s.Limits[id] = share
	parts := share.ByCurrency
	if parts == nil {
		parts = map[string]call.Decimal{"": share.Plain}
	}
	for _, currency := range slices.Sorted(maps.Keys(parts)) {
		key := [2]string{id, currency}
		shared[key] = shared[key].Add(parts[currency])
		if most, listed := l.Max.For(currency); !listed {
			at.Errorf("the limit %q has no maximum in %s; add one there, or remove this", id, currency)
		} else if shared[key].Cmp(most) > 0 {
			at.Errorf("the sites' shares of %q add up to %s, and the limit is %s; lower a share, or raise the limit", id, strings.TrimSpace(shared[key].String()+" "+currency), most)
		}
	}
}

// warnSites notes each limit that a site's agents meet, and of which it has none.
func (c *compiler) warnSites() {
	for _, s := range c.sites {
		for _, l := range c.Limits {
			_, shared := s.Limits[l.ID]
			met := slices.ContainsFunc(c.agents, func(a *Agent) bool {
				return s.Agents.Match(a.Name) && (l.Agent == nil || l.Agent.Match(a.Name)) && c.reached(l.Action, Globs{a.Name}) != nil
			})
			if met && !shared && !l.Window.Run {
				c.warnf(c.nodes[s].Key(), "it has no share of the limit %q, so there every call under that limit is over it; give it one under limits, or 0 if that is meant", l.ID)
			}
		}
	}
}
