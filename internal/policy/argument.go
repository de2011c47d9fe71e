package policy

import (
	"strconv"
	"strings"

	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/expr"
)

// argument compiles an argument that a fact or a trigger gives: an expression, or a
// map or a list of arguments, which is joined into one expression.
func (c *compiler) argument(owner any, n *document.Node) *expr.Program {
	if n.Kind() != document.Map && n.Kind() != document.List {
		return c.program(owner, n)
	}
	var members []string
	sound := true
	add := func(key string, value *document.Node) {
		if p := c.argument(owner, value); p == nil {
			sound = false
		} else {
			members = append(members, key+p.Source()+"\n") // It may end in a comment.
		}
	}
	open, end := "[", "]"
	if n.Kind() == document.Map {
		open, end = "{", "}"
		for _, e := range n.Entries() {
			add(strconv.QuoteToASCII(e.Name)+": ", e.Value)
		}
	} else {
		for _, item := range n.Items() {
			add("", item)
		}
	}
	if !sound {
		return nil
	}
	p, err := c.env.Compile(open + strings.Join(members, ", ") + end)
	if err != nil {
		n.Errorf("%v", err)
	}
	return p
}

// leaves returns the places of the expressions in an argument.
func leaves(n *document.Node) (all []*document.Node) {
	switch n.Kind() {
	case document.Map:
		for _, e := range n.Entries() {
			all = append(all, leaves(e.Value)...)
		}
	case document.List:
		for _, item := range n.Items() {
			all = append(all, leaves(item)...)
		}
	default:
		all = append(all, n)
	}
	return all
}
