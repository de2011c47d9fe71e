package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/document"
)

// orderFacts sorts an action's facts so that each follows those that it needs,
// also by way of target, amount and currency, and refuses what has no such order.
func (c *compiler) orderFacts(a *Action) {
	o := &ordering{parts: map[string]*part{}}
	names := []string{"target", "amount", "currency"}
	for _, name := range names {
		o.parts[name] = &part{expressions: c.expressionsAt(a, c.nodes[a].Get(name))}
	}
	for _, f := range a.Facts {
		p := &part{fact: f, expressions: c.expressionsAt(a, c.nodes[f].Get("target"))}
		p.expressions = append(p.expressions, c.expressionsAt(a, c.nodes[f].Get("subject"))...)
		for _, leaf := range leaves(c.nodes[f].Get("args")) {
			p.expressions = append(p.expressions, c.expressionsAt(a, leaf)...)
		}
		o.parts["facts."+f.Name] = p
		names = slices.Insert(names, len(names)-3, "facts."+f.Name)
	}
	for _, name := range names {
		o.visit(name)
	}
	a.Facts, a.ReadsRun = o.facts, o.readsRun
}

func (c *compiler) expressionsAt(a *Action, n *document.Node) []expression {
	return slices.DeleteFunc(slices.Clone(c.expressions[a]), func(e expression) bool { return e.node != n })
}

// part is a fact, or an action's target, amount or currency.
type part struct {
	fact        *Fact
	expressions []expression
	done        bool
}

func (p *part) isLast() bool { return p.fact != nil && p.fact.Source == FromLast }

type ordering struct {
	parts    map[string]*part
	trail    []string
	facts    []*Fact
	readsRun bool
}

func (o *ordering) visit(name string) {
	p := o.parts[name]
	if p.done {
		return
	}
	o.trail = append(o.trail, name)
	for _, e := range p.expressions {
		for _, ref := range e.refs {
			if mistake := o.follow(p, ref.Path); mistake != "" {
				e.node.ErrorAt(ref.Offset, "%s", mistake)
			}
		}
	}
	o.trail, p.done = o.trail[:len(o.trail)-1], true
	if p.fact != nil {
		o.facts = append(o.facts, p.fact)
	}
}

func (o *ordering) follow(from *part, path []string) (mistake string) {
	reader, name := o.trail[len(o.trail)-1], path[0]
	if name == "facts" && len(path) > 1 {
		name += "." + path[1]
	}
	switch to := o.parts[name]; {
	case name == "run" && (path[1] == "task" || path[1] == "cwd"):
		o.readsRun = true
	case name == "now" && from.fact != nil:
	case name == "now", name == "run", name == "trusted", name == "site":
		what := strings.Join(path[:min(len(path), 2)], ".")
		return fmt.Sprintf("%s is worked out before the call is decided, so it cannot use %s; move that to a rule", reader, what)
	case name == "facts":
		return fmt.Sprintf("%s must name each fact that it reads; write facts.NAME", reader)
	case to == nil:
	case to.isLast() && !from.isLast():
		return fmt.Sprintf("%s is worked out before any last fact, so it cannot read %s; move that to a rule", reader, name)
	case slices.Contains(o.trail, name):
		circle := strings.Join(o.trail[slices.Index(o.trail, name):], " needs ")
		return fmt.Sprintf("these read each other in a circle: %s needs %s; have one of them read the arguments instead", circle, name)
	default:
		o.visit(name)
	}
	return ""
}
