package policy

import (
	"slices"
)

// This file works out, at load, which actions a selector can reach. An action
// may be a glob, so "may select" and "surely selects" are different questions.

// actionsOf returns the actions that one entry of a selector may select.
func (c *compiler) actionsOf(entry string) (found []*Action) {
	if effectWords[entry] == nil && !isGlob(entry) {
		if a, err := c.Action(entry); err == nil {
			return []*Action{a}
		}
	}
	for _, a := range c.Actions {
		if maySelect(entry, a) {
			found = append(found, a)
		}
	}
	return found
}

func maySelect(entry string, a *Action) bool {
	if effects, ok := effectWords[entry]; ok {
		return slices.Contains(effects, a.Effect)
	}
	return overlap(entry, a.Name)
}

// surelySelects reports whether s selects every name of the pattern.
func surelySelects(s Selector, pattern string, e Effect) bool {
	return slices.ContainsFunc(s, func(entry string) bool {
		if effects, ok := effectWords[entry]; ok {
			return slices.Contains(effects, e)
		}
		return includes(entry, pattern)
	})
}

// selectedBy returns the actions that a rule's or a limit's selector may select.
func (c *compiler) selectedBy(s Selector) (found []*Action) {
	if s == nil {
		return c.Actions
	}
	seen := map[*Action]bool{}
	for _, entry := range s {
		for _, a := range c.actionsOf(entry) {
			if !seen[a] {
				found, seen[a] = append(found, a), true
			}
		}
	}
	return found
}

// grantedNames returns patterns that hold all the names of a that b may grant.
func grantedNames(b Boundary, a *Action) (names []string) {
	if b.Scope != nil && a.Scope != "" && !b.Scope.Match(a.Scope) {
		return nil
	}
	for _, entry := range b.Action {
		name := a.Name
		if effectWords[entry] == nil && includes(name, entry) {
			name = entry
		}
		if maySelect(entry, a) && !surelySelects(b.Prohibited, name, a.Effect) {
			names = append(names, name)
		}
	}
	return names
}

// findGrants works out what each agent may be granted: by its own boundary, or
// by a delegation from an agent that may delegate to it.
func (c *compiler) findGrants() {
	c.granted, c.grantees = map[*Agent][]*Action{}, map[*Action][]*Agent{}
	delegators := slices.DeleteFunc(slices.Clone(c.agents), func(a *Agent) bool { return a.Boundary.DelegateTo == nil })
	for _, agent := range c.agents {
		seen := map[*Action]bool{}
		for _, from := range append([]*Agent{agent}, delegators...) {
			if from.Boundary.Action == nil || from != agent && !from.Boundary.DelegateTo.Match(agent.Name) {
				continue
			}
			narrowed := agent.Boundary
			narrowed.Action = from.Boundary.Action
			for _, a := range c.selectedBy(narrowed.Action) {
				if !seen[a] && grantedNames(from.Boundary, a) != nil && grantedNames(narrowed, a) != nil {
					seen[a] = true
					c.granted[agent] = append(c.granted[agent], a)
					c.grantees[a] = append(c.grantees[a], agent)
				}
			}
		}
	}
}

// reached returns the selected actions that one of the agents is granted.
func (c *compiler) reached(actions Selector, agents Globs) (found []*Action) {
	for _, a := range c.selectedBy(actions) {
		if slices.ContainsFunc(c.grantees[a], func(g *Agent) bool { return agents == nil || agents.Match(g.Name) }) {
			found = append(found, a)
		}
	}
	return found
}

func (c *compiler) gateOf(h Hold) *Gate {
	if h.Gate != "" {
		return c.Gates[h.Gate]
	}
	return c.GateFor(h.Risk)
}

// findAsks fills in the actions that can be asked about at each gate.
func (c *compiler) findAsks() {
	direct := map[*Gate][]*Action{}
	for a, agents := range c.grantees {
		gate := c.GateFor(a.Risk)
		if a.Risk == Low && a.Effect != Read && slices.ContainsFunc(agents, func(g *Agent) bool { return g.Autonomy == Supervised }) {
			gate = c.GateFor(Medium)
		}
		direct[gate] = append(direct[gate], a)
	}
	for _, r := range c.Rules {
		if gate := c.gateOf(r.Hold); gate != nil {
			direct[gate] = append(direct[gate], c.reached(r.Action, r.Agent)...)
		}
	}
	for _, l := range c.Limits {
		if gate := c.gateOf(l.Hold); gate != nil {
			direct[gate] = append(direct[gate], c.reached(l.Action, l.Agent)...)
		}
	}
	c.asked = map[*Gate]map[*Action]bool{}
	for _, g := range c.gates {
		c.asked[g] = map[*Action]bool{}
	}
	for _, g := range c.gates {
		for _, a := range direct[g] {
			c.asked[g][a] = true
			if next := c.Gates[g.Escalate]; next != nil {
				c.asked[next][a] = true
			}
		}
	}
}

// names reports whether the gate names the person, by id or by role.
func (g *Gate) names(p *Person) bool {
	return slices.ContainsFunc(g.Approvers, func(who string) bool { return who == p.ID || slices.Contains(p.Roles, who) })
}
