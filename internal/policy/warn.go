package policy

import (
	"slices"

	"github.com/runtime-os/runtimeos/internal/document"
)

func (c *compiler) warnf(at *document.Node, format string, args ...any) {
	c.Warnings = append(c.Warnings, at.Problem(format, args...))
}

// warn notes what is valid but is probably not what its author meant.
func (c *compiler) warn() {
	for _, r := range c.Rules {
		c.warnRule(r)
	}
	for _, l := range c.Limits {
		if c.reached(l.Action, l.Agent) == nil {
			c.warnf(c.nodes[l], "it can never apply: it selects nothing that its agents are granted; correct it or remove it")
		}
	}
	for _, a := range c.Actions {
		c.warnAction(a)
	}
	for _, a := range c.agents {
		if a.Boundary.Action == nil && c.granted[a] == nil {
			c.warnf(c.nodes[a].Key(), "it is granted nothing; add a boundary, as in boundary: {action: [read]}")
		}
	}
	c.warnSites()
	c.warnOwners()
	c.warnCurrencies()
	var holders []string
	for _, p := range c.people {
		holders = append(append(holders, p.ID), p.Roles...)
	}
	for _, g := range c.gates {
		c.warnGate(g, holders)
	}
}

func (c *compiler) warnRule(r *Rule) {
	n := c.nodes[r]
	if c.reached(r.Action, r.Agent) == nil {
		c.warnf(n, "it can never fire: it selects nothing that its agents are granted; correct it or remove it")
	}
	if r.When == nil {
		return
	}
	if value, constant := r.When.Constant(); constant && value == r.Unless {
		c.warnf(condition(n), "it can never fire: this is always %v; correct it or remove it", value)
	} else if name := contradiction(r.When.Source(), r.Unless); name != "" {
		c.warnf(condition(n), "it can never fire: this is %v for every value of %s; check the bounds, and && against ||", r.Unless, name)
	}
}

func (c *compiler) warnAction(a *Action) {
	at := c.nodes[a].Key()
	if effects := effectWords[a.Name]; effects != nil && !slices.Contains(effects, a.Effect) {
		c.warnf(at, "in a selector %q means the effect, so it never selects this action; give the upstream a prefix", a.Name)
	}
	if a.Metered && a.Effect == Create {
		c.warnf(at, `it is taken for a model, since the policy uses an amount or a target that it does not declare; declare that, or give a model the effect send`)
	}
	if a.Effect == Read {
		return
	}
	var unguarded, unordered bool
	for _, agent := range c.grantees[a] {
		rules, limits := c.holdsOver(a, agent)
		if !unguarded && rules == nil && !limits && a.Risk == Low && agent.Autonomy != Supervised {
			unguarded = true
			c.warnf(at, "agent %q may do this as often as it likes, under no rule, limit or risk; add one, unless that is meant", agent.Name)
		}
		fetched := slices.ContainsFunc(a.Facts, func(f *Fact) bool { return f.Source != FromLast })
		if !unordered && fetched && a.Once == nil && !limits {
			unordered = true
			c.warnf(at, `it leans on facts, and two calls at once would both pass on the same ones; add "once" or a limit`)
		}
	}
}

// holdsOver returns the rules that may be over an agent's calls of a, and whether a limit may be.
func (c *compiler) holdsOver(a *Action, agent *Agent) (rules []*Rule, limited bool) {
	rules, limits := c.RulesFor(a.Name, a, []string{agent.Name}), c.LimitsFor(a.Name, a, []string{agent.Name})
	if isGlob(a.Name) {
		over := func(actions Selector, agents Globs) bool {
			return (agents == nil || agents.Match(agent.Name)) && slices.ContainsFunc(actions, func(entry string) bool { return maySelect(entry, a) })
		}
		if i := slices.IndexFunc(c.Rules, func(r *Rule) bool { return over(r.Action, r.Agent) }); i >= 0 {
			rules = append(rules, c.Rules[i])
		}
		limits = append(limits, slices.DeleteFunc(slices.Clone(c.Limits), func(l *Limit) bool { return !over(l.Action, l.Agent) })...)
	}
	return rules, slices.ContainsFunc(limits, func(l *Limit) bool { return l.Counts || a.HasAmount() })
}

func (c *compiler) warnGate(g *Gate, holders []string) {
	n := c.nodes[g]
	if len(c.asked[g]) == 0 {
		c.warnf(n.Key(), "no call can reach it; name it in a rule or a limit, give an action its risk, or remove it")
	}
	voters, unheld := 0, false
	for _, item := range scalars(n.Get("approvers")) {
		if who := item.Text(); who == principal {
			voters = 1
		} else if !slices.Contains(holders, who) {
			unheld = true
			c.warnf(item, "nobody holds the role %q, and no person has that id%s", who, hint(who, append(slices.Clip(holders), principal), `add someone under "people", unless your identity provider gives it`))
		}
	}
	for _, p := range c.people {
		if g.names(p) {
			voters++
		}
	}
	if voters < g.Quorum && (!unheld || g.Quorum > 1) {
		c.warnf(n.Get("quorum"), `it needs %d approvals, and at most %d can be given; lower the quorum, or add approvers under "people"`, g.Quorum, voters)
	}
}
