package exposure

import (
	"maps"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/policy"
)

// chain is the agents behind a call: the caller, and last the one whose grant it
// uses. The first agent of a longer chain must allow every delegate in it, and
// those in between only take away, so chains of one and two are the widest. But
// see payers.
type chain []*policy.Agent

// chainsOf returns every widest chain of a policy, by the name of its caller.
func chainsOf(p *policy.Policy) (chains []chain) {
	agents := slices.Sorted(maps.Keys(p.Agents))
	for _, caller := range agents {
		chains = append(chains, chain{p.Agents[caller]})
		for _, root := range agents {
			if root != caller && p.Agents[root].Boundary.DelegateTo.Match(caller) {
				chains = append(chains, chain{p.Agents[caller], p.Agents[root]})
			}
		}
	}
	return chains
}

func (c chain) root() *policy.Agent { return c[len(c)-1] }

func (c chain) names() []string {
	names := make([]string, len(c))
	for i, agent := range c {
		names[i] = agent.Name
	}
	return names
}

// observes reports whether risk, rules and limits let the chain's calls through.
func (c chain) observes() bool {
	return !slices.ContainsFunc(c, func(agent *policy.Agent) bool { return !agent.Observe })
}

func ended(agent *policy.Agent, now time.Time) bool {
	return !agent.Boundary.Ends.IsZero() && !now.Before(agent.Boundary.Ends)
}

// grant is a chain's calls of one name, which its boundaries allow by name.
type grant struct {
	*reader
	chain  chain
	name   name
	action *policy.Action
}

// grant returns nil if the name is undeclared, or is outside the chain's boundaries.
func (r *reader) grant(c chain, n name) *grant {
	a, err := r.p.Action(n.text)
	if err != nil || !c.root().Boundary.Action.Selects(n.text, a.Effect) {
		return nil
	}
	for _, agent := range c {
		b := &agent.Boundary
		if b.Prohibited.Selects(n.text, a.Effect) || b.Scope != nil && a.Scope != "" && !b.Scope.Match(a.Scope) {
			return nil
		}
	}
	return &grant{reader: r, chain: c, name: n, action: a}
}

// label is the name under which the grant is reported.
func (g *grant) label() string {
	if g.name.exact {
		return g.name.text
	}
	return g.action.Name
}

func (g *grant) rules() []*policy.Rule { return g.p.RulesFor(g.name.text, g.action, g.chain.names()) }

// limits returns those that the grant's calls are charged to.
func (g *grant) limits() []*policy.Limit {
	limits := g.p.LimitsFor(g.name.text, g.action, g.chain.names())
	return slices.DeleteFunc(limits, func(l *policy.Limit) bool { return !l.Counts && !g.action.HasAmount() })
}

// covers reports whether a rule or a limit with these agents is over one.
func covers(agents policy.Globs, agent string) bool { return agents == nil || agents.Match(agent) }

// payers returns whom a limit's per may read as agent: the first in the chain that
// the limit is over. Unless that is the root, it may be any delegate in between.
func (g *grant) payers(l *policy.Limit) []string {
	root := g.chain.root()
	if covers(l.Agent, root.Name) || !l.Per.Reads("agent") {
		return []string{root.Name}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g.p.Agents)), func(agent string) bool {
		return !covers(l.Agent, agent) || !root.Boundary.DelegateTo.Match(agent)
	})
}

// currency returns the action's own, or OtherCurrency if it is computed.
func (g *grant) currency() string {
	if g.action.Metered {
		return policy.ModelCurrency
	}
	if g.action.Currency == nil {
		return ""
	}
	if code, fixed := g.action.Currency.Literal(); fixed {
		return code
	}
	return OtherCurrency
}
