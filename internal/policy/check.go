package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/document"
)

// check finds the mistakes that lie between one part of a policy and another.
func (c *compiler) check() {
	if !c.checkComplete() {
		return
	}
	c.findGrants()
	c.findModels()
	c.findAsks()
	for _, a := range c.Actions {
		c.checkAction(a)
	}
	for _, a := range c.agents {
		c.checkAgent(a)
	}
	for _, r := range c.Rules {
		c.checkHolder(r, r.Action, r.Hold, "then")
	}
	for _, l := range c.Limits {
		c.checkHolder(l, l.Action, l.Hold, "over")
		c.checkLimit(l)
	}
	for _, g := range c.gates {
		at := c.nodes[g].Get("escalate")
		if c.checkGateName(at); g.Escalate == g.Name {
			at.Errorf("a gate cannot escalate to itself; name another, or lengthen its timeout")
		}
	}
	for _, p := range c.people {
		c.checkPerson(p)
	}
	for _, t := range c.Triggers {
		c.checkTrigger(t)
	}
	c.checkSites()
}

// checkComplete catches a file that was cut short, of which any other message would mislead.
func (c *compiler) checkComplete() bool {
	if len(c.Actions) > 0 && len(c.Agents) > 0 {
		return true
	}
	root := c.roots[0]
	for _, section := range []struct {
		key, example string
		count        int
	}{
		{"actions", "get_order: {effect: read}", len(c.Actions)},
		{"agents", "support: {boundary: {action: [read]}}", len(c.Agents)},
	} {
		at := root.Get(section.key)
		if at == nil {
			at = root
		}
		if section.count == 0 && !at.Failed() {
			at.Key().Errorf("the policy has no %s; declare one under %[1]q, as in %s", section.key, section.example)
		}
	}
	return len(c.Actions) > 0
}

func (c *compiler) checkAction(a *Action) {
	n := c.nodes[a]
	if a.Risk != Low {
		c.needGate(n.Get("risk"), a.Risk)
	}
	c.checkReads(a, []*Action{a})
	for _, f := range a.Facts {
		c.checkFact(f)
	}
	c.orderFacts(a)
	if a.Args == nil {
		return
	}
	for _, item := range scalars(n.Get("editable")) {
		if gap := a.Args.lacks([]string{item.Text()}); gap != nil {
			item.Errorf("%s", gap.describe(a))
		}
	}
	for _, item := range scalars(n.Get("redact")) {
		// A name to redact matches at any depth.
		path := strings.Split(item.Text(), ".")
		if gap := a.Args.lacks(path); gap != nil && !a.Args.mentions(item.Text()) && !a.Args.mentions(path[len(path)-1]) {
			item.Errorf("%s", gap.describe(a))
		}
	}
}

func (c *compiler) checkAgent(agent *Agent) {
	n := c.nodes[agent]
	boundary := n.Get("boundary")
	c.checkSelector(boundary.Get("action"))
	c.checkSelector(boundary.Get("prohibited"))
	c.checkAgentNames(boundary.Get("delegate_to"))
	c.checkCurrencies(boundary.Get("amount_limit").Get("max"), agent.Boundary.AmountLimit, c.granted[agent])

	var unlimited []string
	for _, a := range c.granted[agent] {
		switch {
		case a.Effect == Read || a.Effect == "":
		case agent.Autonomy == Supervised && a.Risk == Low:
			c.needGate(n.Get("autonomy"), Medium)
		case agent.Autonomy == Unattended && !c.stoppedByLimit(agent, a):
			unlimited = append(unlimited, a.Name)
		}
	}
	if unlimited != nil {
		n.Get("autonomy").Errorf("an unattended agent needs a stopping limit on all that it may do but read, and there is none on %s; add one with over: stop, or narrow the boundary", listed(unlimited))
	}
}

func (c *compiler) stoppedByLimit(agent *Agent, a *Action) bool {
	for _, name := range grantedNames(agent.Boundary, a) {
		// A limit that selects all of a glob also matches the glob's own text.
		if !slices.ContainsFunc(c.LimitsFor(name, a, []string{agent.Name}), func(l *Limit) bool {
			return l.Hold.Stop && (l.Counts || c.has(a, "amount")) && (l.Action == nil || surelySelects(l.Action, name, a.Effect))
		}) {
			return false
		}
	}
	return true
}

// declares is true also of a key whose value is a mistake, which has its own message.
func (c *compiler) declares(a *Action, key string) bool { return c.nodes[a].Get(key) != nil }

// checkHolder checks what rules and limits have in common.
func (c *compiler) checkHolder(owner any, actions Selector, h Hold, verdictKey string) {
	n := c.nodes[owner]
	c.checkSelector(n.Get("action"))
	c.checkAgentNames(n.Get("agent"))
	c.checkReads(owner, c.selectedBy(actions))
	switch {
	case h.Stop:
	case n.Get("gate") != nil:
		c.checkGateName(n.Get("gate"))
	case n.Get("risk") != nil:
		c.needGate(n.Get("risk"), h.Risk)
	default:
		c.needGate(n.Get(verdictKey), h.Risk)
	}
}

func (c *compiler) checkLimit(l *Limit) {
	at, actions := c.nodes[l].Get("amount"), c.selectedBy(l.Action)
	switch ok, doubt := c.supplied("amount", actions); {
	case at == nil || len(actions) == 0:
	case !ok:
		at.Key().Errorf(`%s amount to add up; give the action an "amount", or use "count"`, noneOf(actions, "declares"))
	case doubt != "":
		c.warnf(at.Key(), "%s", doubt)
	}
	if l.Agent != nil {
		actions = c.reached(l.Action, l.Agent)
	}
	c.checkCurrencies(at, &l.Max, actions)
}

func (c *compiler) checkPerson(p *Person) {
	if p.AmountLimit == nil {
		return
	}
	gates := slices.DeleteFunc(slices.Clone(c.gates), func(g *Gate) bool { return !g.names(p) && !slices.Contains(g.Approvers, principal) })
	actions := slices.DeleteFunc(slices.Clone(c.Actions), func(a *Action) bool {
		return !slices.ContainsFunc(gates, func(g *Gate) bool { return c.asked[g][a] })
	})
	c.checkCurrencies(c.nodes[p].Get("amount_limit").Get("max"), p.AmountLimit, actions)
}

// checkCurrencies checks a maximum against the actions that it is over.
func (c *compiler) checkCurrencies(at *document.Node, m *Maximum, actions []*Action) {
	if at == nil || at.Failed() {
		return
	}
	const fix = "write a maximum for each currency, as in {EUR: 500, USD: 550}"
	var first string
	var firstAction *Action
	for _, a := range actions {
		if !a.HasAmount() || c.nodes[a].Get("currency").Failed() {
			continue
		}
		currency, fixed := "", true
		if a.Currency != nil {
			currency, fixed = a.Currency.Literal()
		} else if a.Metered {
			currency = ModelCurrency
		}
		_, covered := m.For(currency)
		switch {
		case m.ByCurrency != nil:
			if fixed && !covered {
				c.warnf(at, "%s is in %s, for which there is no maximum here, so it can never pass; list its currency", a.Name, currencyName(currency))
			}
		case !fixed:
			at.Errorf("one number cannot cap %s, whose currency is computed; %s", a.Name, fix)
			return
		case firstAction == nil:
			first, firstAction = currency, a
		case a.Metered && first == "", firstAction.Metered && currency == "":
			c.warnf(at, "this number caps %s and %s apart, since a model is in %s and the other has no currency; give that one a currency", firstAction.Name, a.Name, ModelCurrency)
		case currency != first:
			at.Errorf("one number cannot cap both %s in %s and %s in %s; %s", firstAction.Name, currencyName(first), a.Name, currencyName(currency), fix)
			return
		}
	}
}

func currencyName(currency string) string {
	if currency == "" {
		return "no currency"
	}
	return currency
}

func (c *compiler) needGate(at *document.Node, r Risk) {
	misread := func(g *Gate) bool { return g.Risk == "" && c.nodes[g].Failed() }
	if r != "" && c.GateFor(r) == nil && !slices.ContainsFunc(c.gates, misread) {
		at.Errorf(`this asks at %s risk, and no gate has that risk; add one under "gates", as in review: {risk: %[1]s, approvers: [manager]}`, r)
	}
}

func (c *compiler) checkGateName(at *document.Node) {
	if name := at.Text(); at != nil && !at.Failed() && c.Gates[name] == nil {
		at.Errorf("unknown gate %q%s", name, hint(name, slices.Sorted(maps.Keys(c.Gates)), `declare it under "gates"`))
	}
}

func (c *compiler) checkSelector(n *document.Node) {
	for _, item := range scalars(n) {
		switch entry := item.Text(); {
		case effectWords[entry] != nil:
		case c.actionsOf(entry) != nil:
			c.warnNearName(item)
		case isGlob(entry):
			c.warnf(item, "%q matches no declared action; correct it or remove it", entry)
		default:
			item.Errorf("%s", c.unknownAction(entry, slices.Collect(maps.Keys(effectWords))...))
		}
	}
}

func (c *compiler) unknownAction(name string, known ...string) string {
	for _, a := range c.Actions {
		known = append(known, a.Name)
	}
	return fmt.Sprintf("unknown action %q%s", name, hint(name, known, `declare it under "actions"`))
}

func (c *compiler) checkAgentNames(n *document.Node) {
	for _, item := range scalars(n) {
		switch entry := item.Text(); {
		case c.Agents[entry] != nil, len(c.Agents) == 0:
		case !isGlob(entry):
			item.Errorf("unknown agent %q%s", entry, hint(entry, slices.Sorted(maps.Keys(c.Agents)), `declare it under "agents"`))
		case !slices.ContainsFunc(c.agents, func(a *Agent) bool { return match(entry, a.Name) }):
			c.warnf(item, "%q matches no agent; correct it or remove it", entry)
		}
	}
}

// scalars returns the entries of a list that have no message yet.
func scalars(n *document.Node) []*document.Node {
	return slices.DeleteFunc(slices.Clone(n.OneOrMore()), (*document.Node).Failed)
}

// hint ends a message about an unknown name with the nearest known one, or else with fix.
func hint(word string, known []string, fix string) string {
	if near := document.Suggest(word, known); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	if strings.Contains(word, ",") {
		return "; put several names in [ ]"
	}
	return "; " + fix
}

// noneOf starts a sentence about what all the actions lack.
func noneOf(actions []*Action, verb string) string {
	if len(actions) == 1 {
		return actions[0].Name + " " + verb + " no"
	}
	return "no selected action " + verb + " the"
}

func listed(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
