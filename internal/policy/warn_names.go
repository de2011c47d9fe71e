package policy

import (
	"maps"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/runtime-os/runtimeos/internal/document"
)

// warnNearName notes a selector's name that only a glob declares, and that is nearly an
// effect or a declared action. It may be a real tool's, so it is no error.
func (c *compiler) warnNearName(item *document.Node) {
	name := item.Text()
	if isGlob(name) || c.index.actions.exact[name] != nil {
		return
	}
	if c.spellings == nil {
		c.spellings = slices.AppendSeq(slices.Collect(maps.Keys(effectWords)), maps.Keys(c.index.actions.exact))
		c.index.underGlobs = map[string]string{}
	}
	near, known := c.index.underGlobs[name]
	if !known {
		near = document.Suggest(name, c.spellings)
		c.index.underGlobs[name] = near
	}
	if near != "" {
		c.warnf(item, `only a glob declares %q; did you mean %q? If not, declare it under "actions"`, name, near)
	}
}

// NamesUnderGlobs returns, sorted, the actions that rules, limits and boundaries
// name, and that only a glob declares.
func (p *Policy) NamesUnderGlobs() []string { return slices.Sorted(maps.Keys(p.index.underGlobs)) }

// warnOwners notes an owner who is nearly one of the people. Any other may well
// come from an identity provider.
func (c *compiler) warnOwners() {
	nearest := map[string]string{}
	for _, a := range c.agents {
		if a.Owner == "" || c.People[a.Owner] != nil {
			continue
		}
		near, known := nearest[a.Owner]
		for i := 0; !known && near == "" && i < len(c.people); i++ {
			if nearMiss(a.Owner, c.people[i].ID) {
				near = c.people[i].ID
			}
		}
		if nearest[a.Owner] = near; near != "" {
			c.warnf(c.nodes[a].Get("owner"), `the owner %q is not under "people"; did you mean %q?`, a.Owner, near)
		}
	}
}

// nearMiss takes an address part by part, or a shared domain would make any two short names alike.
func nearMiss(written, id string) bool {
	near := func(a, b string) bool { return document.Suggest(a, []string{b}) != "" }
	name, domain, _ := strings.Cut(strings.ToLower(written), "@")
	idName, idDomain, _ := strings.Cut(strings.ToLower(id), "@")
	if domain == idDomain {
		return near(name, idName)
	}
	return name == idName && (domain == "" || idDomain == "" || near(domain, idDomain))
}

// warnCurrencies notes codes that differ only in letter case, which never match.
func (c *compiler) warnCurrencies() {
	places := map[string][]*document.Node{}
	note := func(code string, at *document.Node) { places[code] = append(places[code], at) }
	maximum := func(n *document.Node) {
		if n.Kind() == document.Map {
			for _, e := range n.Entries() {
				note(e.Name, e.Key)
			}
		}
	}
	for _, a := range c.Actions {
		if a.Currency != nil {
			if code, fixed := a.Currency.Literal(); fixed {
				note(code, c.nodes[a].Get("currency"))
			}
		} else if a.Metered {
			note(ModelCurrency, c.nodes[a].Key())
		}
	}
	for _, a := range c.agents {
		maximum(c.nodes[a].Get("boundary").Get("amount_limit").Get("max"))
	}
	for _, r := range c.Rules {
		if r.When != nil && r.When.Reads("currency") {
			for _, code := range comparedCurrencies(r.When.Source()) {
				note(code, condition(c.nodes[r]))
			}
		}
	}
	for _, l := range c.Limits {
		maximum(c.nodes[l].Get("amount"))
	}
	for _, g := range c.gates {
		maximum(c.nodes[g].Get("standing").Get("amount"))
	}
	for _, p := range c.people {
		maximum(c.nodes[p].Get("amount_limit").Get("max"))
	}
	for code, written := range places {
		usual := code
		for other := range places {
			if strings.EqualFold(other, code) {
				usual = min(usual, other) // Capitals sort first.
			}
		}
		if usual != code {
			c.warnf(written[0], "the currency %q is not the same as %q at %s, since letter case counts; write both alike", code, usual, places[usual][0].Pos())
		}
	}
}

// comparedCurrencies returns the codes in currency == "EUR" and currency in ["EUR"].
func comparedCurrencies(source string) (codes []string) {
	tree := syntaxOf(source)
	if tree == nil {
		return nil
	}
	ast.PreOrderVisit(tree.Expr(), ast.NewExprVisitor(func(x ast.Expr) {
		switch args := x.AsCall().Args(); x.AsCall().FunctionName() {
		case operators.Equals, operators.NotEquals, operators.In:
			if args[0].AsIdent() != "currency" && args[1].AsIdent() != "currency" {
				return
			}
			for _, e := range append([]ast.Expr{args[0], args[1]}, args[1].AsList().Elements()...) {
				if code, ok := e.AsLiteral().(types.String); ok {
					codes = append(codes, string(code))
				}
			}
		}
	}))
	return codes
}
