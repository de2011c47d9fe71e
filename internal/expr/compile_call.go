package expr

import (
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

func (c *compiler) nodes(exprs []ast.Expr) []node {
	nodes := make([]node, len(exprs))
	for i, e := range exprs {
		nodes[i] = c.node(e)
	}
	return nodes
}

func exprsOf(nodes []node) []ast.Expr {
	exprs := make([]ast.Expr, len(nodes))
	for i, n := range nodes {
		exprs[i] = n.expr
	}
	return exprs
}

func (c *compiler) call(e ast.Expr) node {
	call := e.AsCall()
	name, written, member := call.FunctionName(), call.Args(), call.IsMemberFunction()
	switch {
	case member && c.isName(call.Target(), "run"):
		return c.runCall(e)
	case member && (c.isName(call.Target(), "optional") || c.isName(call.Target(), "math") || c.isName(call.Target(), "sets")):
		name, member = call.Target().AsIdent()+"."+name, false
	case member:
		written = append([]ast.Expr{call.Target()}, written...)
	}
	args := c.nodes(written)
	fn := builtins[name]
	switch {
	case name == mapInsert:
		n := c.operation(e, insertFunction, args...)
		n.expr = c.factory.NewCall(n.expr.ID(), name, exprsOf(args)...) // By this name cel-go knows to make the map mutable.
		return n
	case isBookkeeping(call):
		if last := &args[len(args)-1]; name == operators.Add && last.value != nil && last.kind == kindList {
			// Only the shape "accumulator + [item]" is appended in place.
			item := c.constant(e, last.value.(traits.Lister).Get(types.IntZero))
			last.expr = c.factory.NewList(c.id(), []ast.Expr{item.expr}, nil)
		}
		return node{expr: c.factory.NewCall(c.id(), name, exprsOf(args)...), site: c.site(e), kind: kindAny}
	case fn == nil:
		return c.errorAt(c.nameOffset(e), e, "%s", unknownFunction(name))
	}
	if problem := fn.misuse(name, member, len(args)); problem != "" {
		return c.errorAt(c.nameOffset(e), e, "%s", problem)
	}
	if fn.impl == nil {
		return c.lazyCall(e, name, fn, args)
	}
	return c.strictCall(e, name, fn, args)
}

// mapInsert is what transformMap and transformMapEntry expand to.
const mapInsert = "cel.@mapInsert"

// isBookkeeping reports whether a macro made the call to run its loop, which
// cel-go does best: it appends to an accumulator in place.
func isBookkeeping(call ast.CallExpr) bool {
	switch call.FunctionName() {
	case operators.NotStrictlyFalse:
		return true
	case operators.LogicalAnd, operators.LogicalOr, operators.Conditional:
		return false // One operand is the author's condition.
	default:
		return slices.ContainsFunc(call.Args(), func(e ast.Expr) bool {
			return e.Kind() == ast.IdentKind && e.AsIdent() == "@result"
		})
	}
}

func (c *compiler) runCall(e ast.Expr) node {
	name, args := e.AsCall().FunctionName(), c.nodes(e.AsCall().Args())
	fn, ok := runMethods[name]
	if !ok || len(args) != 1 {
		return c.errorf(e, "%s", unknownOfRun(name))
	}
	r := c.read(e, "run", name)
	if action, ok := args[0].value.(types.String); ok {
		r.Path = append(r.Path, string(action))
	}
	return c.operation(e, fn, args...)
}

// lazyCall compiles what cel-go must run itself, as it may skip an operand.
func (c *compiler) lazyCall(e ast.Expr, name string, fn *function, args []node) node {
	for i, arg := range args {
		if want := fn.params[i]; arg.kind&^want != 0 {
			args[i] = c.operation(arg.site.expr, checking(want), arg)
		}
	}
	n := node{site: c.site(e), kind: fn.result}
	if exprs := exprsOf(args); fn.method {
		n.expr = c.factory.NewMemberCall(c.id(), name, exprs[0], exprs[1:]...)
	} else {
		n.expr = c.factory.NewCall(c.id(), name, exprs...)
	}
	return n
}

func (c *compiler) strictCall(e ast.Expr, name string, fn *function, args []node) node {
	switch name {
	case operators.Index, operators.OptIndex, operators.OptSelect:
		return c.access(e, fn, args[0], args[1])
	case operators.Equals, operators.NotEquals, operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		if x, y := args[0].kind, args[1].kind; x.single() && y.single() && !canEqual(x, y) {
			return c.errorf(e, "%v", c.site(e).mismatch("compare", x, y))
		}
	case "trusted":
		c.read(e, "trusted")
		return c.operation(e, fn, args...)
	case "matches":
		if source, ok := args[1].value.(types.String); ok {
			p, err := compilePattern(string(source))
			if err != nil {
				return c.errorf(args[1].site.expr, "%s", strings.Replace(err.Error(), "error parsing regexp", "bad regular expression", 1))
			}
			fn = method(kindBool, p.match, kindText, kindText)
		}
	}
	if strings.HasPrefix(name, "get") && len(args) == 2 {
		if text, ok := args[1].value.(types.String); ok && zone(string(text)) == nil {
			return c.errorf(args[1].site.expr, notAZone, args[1].site)
		}
	}
	return c.fold(fn, c.operation(e, fn, args...), args...)
}

// check reports an operand that can never be of the wanted kind.
func (c *compiler) check(n node, want kind) {
	if n.kind&want == 0 {
		c.errorf(n.site.expr, "%v", n.site.wrongKind(n.kind, want))
	}
}

// operation compiles a call of one of our functions.
func (c *compiler) operation(e ast.Expr, fn *function, args ...node) node {
	op := &operation{id: c.id(), site: c.site(e), fn: fn}
	for i, arg := range args {
		c.check(arg, fn.params[i])
		op.site.operands = append(op.site.operands, arg.site)
	}
	c.operations[op.id] = op
	return node{expr: c.factory.NewCall(op.id, placeholder, exprsOf(args)...), site: op.site, kind: fn.result}
}

// fold evaluates an operation on constants now, so that duration("1 day") fails
// when the policy loads, and not at the first call that reaches it.
func (c *compiler) fold(fn *function, n node, args ...node) node {
	var values operands
	for i, arg := range args {
		if arg.value == nil || arg.kind&fn.params[i] == 0 {
			return n
		}
		values[i] = arg.value
	}
	v, err := c.folding.guard(func() ref.Val { return fn.apply(&c.folding, n.site, values) })
	if err != nil {
		return c.errorf(n.site.expr, "%v", err)
	}
	return c.constant(n.site.expr, v)
}
