package policy

import (
	"maps"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/runtime-os/runtimeos/internal/expr"
)

// itemReads finds the arguments that are read inside lists, where an expression's
// own Refs stop. Both args.lines[0].price and args.lines.all(l, l.price > 0)
// read args, lines, price.
func itemReads(source string) []expr.Ref {
	return walkItems(source, "args").refs
}

// walkItems finds the reads inside the lists under root.
func walkItems(source, root string) *itemWalk {
	w := &itemWalk{}
	if !strings.Contains(source, root) || !strings.ContainsAny(source, "[,") {
		return w
	}
	if tree := syntaxOf(source); tree != nil {
		w.info = tree.SourceInfo()
		w.note(w.walk(tree.Expr(), map[string][]string{root: {root}}))
	}
	return w
}

type itemWalk struct {
	info    *ast.SourceInfo
	refs    []expr.Ref
	guarded [][]string // the paths that has(), .? or in asks about
}

// reading is the part of the root that an expression yields. Its path is
// nil for any other value.
type reading struct {
	expr.Ref
	inList, found bool // found: a key was read from an item
}

func (w *itemWalk) note(r reading) {
	if r.found {
		w.refs = append(w.refs, r.Ref)
	}
}

func (r reading) key(name string) reading {
	if r.Path != nil {
		r.Path, r.found = child(r.Path, name), r.inList
	}
	return r
}

func (w *itemWalk) walk(e ast.Expr, scope map[string][]string) reading {
	switch e.Kind() {
	case ast.IdentKind:
		place, _ := w.info.GetOffsetRange(e.ID())
		path := scope[e.AsIdent()]
		return reading{Ref: expr.Ref{Path: path, Offset: int(place.Start)}, inList: len(path) > 1}
	case ast.SelectKind:
		return w.walk(e.AsSelect().Operand(), scope).key(e.AsSelect().FieldName())
	case ast.CallKind:
		return w.call(e.AsCall(), scope)
	case ast.ListKind:
		for _, item := range e.AsList().Elements() {
			w.note(w.walk(item, scope))
		}
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			w.note(w.walk(entry.AsMapEntry().Value(), scope))
		}
	}
	return reading{}
}

func (w *itemWalk) call(c ast.CallExpr, scope map[string][]string) (result reading) {
	name, args := c.FunctionName(), c.Args()
	if name == operators.Index || name == operators.OptIndex || name == operators.OptSelect {
		switch key := args[1].AsLiteral().(type) {
		case types.String:
			if result = w.walk(args[0], scope).key(string(key)); name != operators.Index {
				w.guarded = append(w.guarded, result.Path)
			}
			return result
		case types.Int:
			result = w.walk(args[0], scope)
			result.inList = true
			return result
		}
	}
	if c.IsMemberFunction() {
		list := w.walk(c.Target(), scope)
		w.note(list)
		if name == "filter" || name == "sortBy" {
			result.Ref = list.Ref
		}
		// Any leading name may be a macro's variable, which hides an outer one.
		scope = maps.Clone(scope)
		for _, arg := range args[:max(len(args)-1, 0)] {
			delete(scope, arg.AsIdent())
		}
		overItems := slices.Contains([]string{"all", "exists", "exists_one", "filter", "map", "sortBy"}, name)
		if overItems && (len(args) == 2 || name == "map" && len(args) == 3) && len(list.Path) > 1 {
			scope[args[0].AsIdent()] = list.Path
		}
		// With two variables this may be a map, and only data is known well enough to tell.
		overPairs := slices.Contains([]string{"all", "exists", "exists_one", "existsOne", "transformList", "transformMap"}, name)
		if overPairs && len(args) > 2 && len(list.Path) > 1 && list.Path[0] == "data" && !list.inList {
			scope[args[1].AsIdent()] = list.Path
		}
	}
	for i, arg := range args {
		read := w.walk(arg, scope)
		w.note(read)
		if key, ok := args[0].AsLiteral().(types.String); ok && name == operators.In && i == 1 {
			w.guarded = append(w.guarded, read.key(string(key)).Path)
		} else if name == "has" {
			w.guarded = append(w.guarded, read.Path)
		}
	}
	return result
}
