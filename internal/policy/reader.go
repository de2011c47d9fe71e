package policy

import (
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/expr"
)

// Reader is an action, a rule or a limit whose expressions read arguments.
type Reader struct {
	Paths [][]string // as ArgsRead gives them

	sources     []string
	testsAction bool
}

// Readers returns what reads the arguments of a call of name, by any agent.
func (p *Policy) Readers(name string, a *Action) (readers []*Reader) {
	add := func(owner any, s Selector) {
		if r := p.index.readers[owner]; r != nil && (s == nil || s.Selects(name, a.Effect)) {
			readers = append(readers, r)
		}
	}
	add(a, nil)
	for _, r := range p.Rules {
		add(r, r.Action)
	}
	for _, l := range p.Limits {
		add(l, l.Action)
	}
	return readers
}

// Guards reports whether r is written for calls that lack an argument too: it asks
// for it with has(), .? or in, or it tests which action is called. It parses r again.
func (r *Reader) Guards(path []string) bool {
	path = slices.Concat([]string{"args"}, path)
	return r.testsAction || slices.ContainsFunc(r.sources, func(source string) bool {
		w := &itemWalk{}
		if tree := syntaxOf(source); tree != nil {
			w.info = tree.SourceInfo()
			w.walk(tree.Expr(), map[string][]string{"args": {"args"}})
		}
		return slices.ContainsFunc(w.guarded, func(guard []string) bool { return slices.Equal(guard, path) })
	})
}

func (c *compiler) readers() map[any]*Reader {
	readers := map[any]*Reader{}
	for owner, expressions := range c.expressions {
		r := &Reader{Paths: addArgs(nil, c.refsOf(owner))}
		if r.Paths == nil {
			continue
		}
		readers[owner] = r
		for _, e := range expressions {
			if e.source != "" {
				r.sources = append(r.sources, e.source)
				r.testsAction = r.testsAction || slices.ContainsFunc(e.refs, func(ref expr.Ref) bool { return ref.Path[0] == "action" })
				continue
			}
			for _, rest := range strings.Split(e.node.Text(), "{{")[1:] {
				source, _, _ := strings.Cut(rest, "}}")
				r.sources = append(r.sources, source)
			}
		}
	}
	return readers
}

// Declares reports whether the schema lists every step of an argument's path.
func (s *Schema) Declares(path []string) bool {
	at := []*shape{s.shapes[s.compiled]}
	for _, name := range path {
		next, declared := field(at, name)
		if inner := items(at); !declared && inner != nil {
			next, declared = field(union(inner, at), name)
		}
		if !declared {
			return false
		}
		at = next
	}
	return true
}
