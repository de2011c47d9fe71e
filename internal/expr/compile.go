package expr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
)

// Compile checks an expression and prepares it. The error is Errors.
func (env *Env) Compile(source string) (*Program, error) {
	p, errs := env.compile(source)
	if errs != nil {
		return nil, errs
	}
	return p, nil
}

func (env *Env) compile(source string) (*Program, Errors) {
	if strings.TrimSpace(source) == "" {
		return nil, Errors{{Message: "the expression is empty"}}
	}
	parsed, issues := env.cel.Parse(source)
	if issues.Err() != nil {
		return nil, Errors{syntaxError([]rune(source), issues.Errors()[0])}
	}
	tree := parsed.NativeRep()
	return prepare(env.cel, env.loc, source, tree.SourceInfo(), tree.Expr())
}

// prepare compiles e, which is the parsed source or a part of it.
func prepare(env *cel.Env, loc *time.Location, source string, info *ast.SourceInfo, e ast.Expr) (*Program, Errors) {
	c := &compiler{
		folding: evaluation{loc: loc}, source: []rune(source), info: info,
		factory: ast.NewExprFactory(), operations: map[int64]*operation{},
	}
	root := c.node(e)
	if c.errs != nil {
		slices.SortStableFunc(c.errs, func(a, b Error) int { return cmp.Compare(a.Offset, b.Offset) })
		return nil, slices.Compact(c.errs)
	}
	plan, err := env.PlanProgram(ast.NewAST(root.expr, nil), cel.CustomDecoratorV2(c.decorate))
	if err != nil {
		return nil, Errors{{Message: "the expression cannot be prepared: " + err.Error()}}
	}
	refs := make([]Ref, len(c.refs))
	for i, r := range c.refs {
		refs[i] = *r
	}
	slices.SortStableFunc(refs, func(a, b Ref) int { return cmp.Compare(a.Offset, b.Offset) })
	return &Program{outline: outline{source, refs}, loc: loc, plan: plan, root: root.site}, nil
}

// compiler checks a parsed expression and copies it, with exact literals and
// with placeholders where decorate is to put our operations.
type compiler struct {
	folding    evaluation // of constants
	source     []rune
	info       *ast.SourceInfo
	factory    ast.ExprFactory
	lastID     int64
	locals     []string
	operations map[int64]*operation
	refs       []*Ref
	errs       Errors
}

// node is a compiled part of an expression.
type node struct {
	expr  ast.Expr
	site  *site
	kind  kind    // what it may evaluate to
	value ref.Val // if it is a constant
	ref   *Ref    // if a field selected from it extends a read
}

const placeholder = "@operation"

func (c *compiler) decorate(planned interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	if call, ok := planned.(interpreter.InterpretableCall); ok && c.operations[call.ID()] != nil {
		op := c.operations[call.ID()]
		op.args = call.Args()
		return op, nil
	}
	return planned, nil
}

func (c *compiler) id() int64 {
	c.lastID++
	return c.lastID
}

func (c *compiler) site(e ast.Expr) *site { return &site{expr: e, info: c.info} }

func (c *compiler) errorAt(offset int, e ast.Expr, format string, args ...any) node {
	c.errs = append(c.errs, Error{Offset: offset, Message: fmt.Sprintf(format, args...)})
	return node{expr: e, site: c.site(e), kind: kindAny}
}

func (c *compiler) errorf(e ast.Expr, format string, args ...any) node {
	return c.errorAt(c.start(e), e, format, args...)
}

func (c *compiler) read(e ast.Expr, path ...string) *Ref {
	r := &Ref{Path: path, Offset: c.start(e)}
	c.refs = append(c.refs, r)
	return r
}

func (c *compiler) constant(e ast.Expr, v ref.Val) node {
	return node{expr: c.factory.NewLiteral(c.id(), v), site: c.site(e), kind: kindOf(v), value: v}
}

func (c *compiler) node(e ast.Expr) node {
	switch e.Kind() {
	case ast.LiteralKind:
		return c.literal(e)
	case ast.IdentKind:
		return c.name(e)
	case ast.SelectKind:
		return c.selection(e)
	case ast.CallKind:
		return c.call(e)
	case ast.ListKind:
		return c.list(e)
	case ast.MapKind:
		return c.mapping(e)
	case ast.ComprehensionKind:
		return c.comprehension(e)
	default:
		return c.errorf(e, `there are no message types; write a map as {"name": value}`)
	}
}

func (c *compiler) literal(e ast.Expr) node {
	switch v := e.AsLiteral().(type) {
	case types.Double:
		text := doubleText(c.source[c.offset(e):])
		if err := CheckThousands(text); err != nil {
			return c.errorf(e, "%v", err)
		}
		n, ok := parseNumber(text)
		if !ok {
			return c.errorf(e, "this number has too many digits")
		}
		return c.constant(e, n)
	case types.Uint:
		return c.errorf(e, "there is one kind of number; write %d without the u", uint64(v))
	case types.Bytes:
		return c.errorf(e, "there are no bytes; write text without the b")
	default:
		return c.constant(e, v)
	}
}

func (c *compiler) name(e ast.Expr) node {
	name := e.AsIdent()
	n := node{expr: c.factory.NewIdent(c.id(), name), site: c.site(e), kind: kindAny}
	if slices.Contains(c.locals, name) {
		return n
	}
	if v, ok := variables[name]; ok {
		n.kind, n.ref = v.kind, c.read(e, name)
		return n
	}
	if t, ok := typeNames[name]; ok {
		return c.constant(e, t)
	}
	n = c.errorf(e, "%s", unknownName(name, c.locals))
	c.errs[len(c.errs)-1].Name = name
	return n
}

// isName reports whether e is the given name, and not a variable that hides it.
func (c *compiler) isName(e ast.Expr, name string) bool {
	return e.Kind() == ast.IdentKind && e.AsIdent() == name && !slices.Contains(c.locals, name)
}

func (c *compiler) selection(e ast.Expr) node {
	sel := e.AsSelect()
	if c.isName(sel.Operand(), "run") {
		fn, ok := runFields[sel.FieldName()]
		if !ok || sel.IsTestOnly() {
			return c.errorf(e, "%s", unknownOfRun(sel.FieldName()))
		}
		c.read(e, "run", sel.FieldName())
		return c.operation(e, fn, c.constant(e, types.NullValue)) // cel-go plans no call without arguments.
	}
	from, key := c.node(sel.Operand()), c.constant(e, types.String(sel.FieldName()))
	if sel.IsTestOnly() {
		n := c.access(e, presentFunction, from, key)
		n.ref = nil
		return n
	}
	return c.access(e, builtins[operators.Index], from, key)
}

// access compiles the reading of a field or an item, and extends a static read.
func (c *compiler) access(e ast.Expr, fn *function, from, key node) node {
	if from.kind&(kindMap|kindList|kindOptional|kindNull) == 0 {
		return c.errorf(e, "%s is %s, which has no fields or items", from.site, from.kind)
	}
	n := c.fold(fn, c.operation(e, fn, from, key), from, key)
	if from.kind == kindOptional && fn != presentFunction {
		n.kind = kindOptional
	}
	field, named := key.value.(types.String)
	if from.ref == nil || !named {
		return n
	}
	if root := from.ref.Path[0]; len(from.ref.Path) == 1 && variables[root].fields != nil {
		k, ok := variables[root].fields[string(field)]
		if !ok {
			return c.errorf(e, "%s has no %q; it has %s", root, string(field), fieldNames(variables[root].fields))
		}
		if n.kind == kindAny {
			n.kind = k
		}
	}
	from.ref.Path = append(from.ref.Path, string(field))
	n.ref = from.ref
	return n
}

func (c *compiler) list(e ast.Expr) node {
	var exprs []ast.Expr
	var values []ref.Val
	for _, item := range e.AsList().Elements() {
		n := c.node(item)
		exprs = append(exprs, n.expr)
		if n.value != nil {
			values = append(values, n.value)
		}
	}
	optionals := e.AsList().OptionalIndices()
	// An empty list stays as it is, for cel-go to recognise an accumulator.
	if len(exprs) > 0 && len(values) == len(exprs) && len(optionals) == 0 {
		return c.constant(e, listOf(values))
	}
	return node{expr: c.factory.NewList(c.id(), exprs, optionals), site: c.site(e), kind: kindList}
}

func (c *compiler) mapping(e ast.Expr) node {
	var entries []ast.EntryExpr
	for _, item := range e.AsMap().Entries() {
		entry := item.AsMapEntry()
		key := c.node(entry.Key())
		key = c.fold(mapKeyFunction, c.operation(entry.Key(), mapKeyFunction, key), key)
		entries = append(entries, c.factory.NewMapEntry(c.id(), key.expr, c.node(entry.Value()).expr, entry.IsOptional()))
	}
	return node{expr: c.factory.NewMap(c.id(), entries), site: c.site(e), kind: kindMap}
}

func (c *compiler) comprehension(e ast.Expr) node {
	loop := e.AsComprehension()
	over, initial := c.node(loop.IterRange()), c.node(loop.AccuInit())
	outer := len(c.locals)
	c.locals = append(c.locals, loop.AccuVar())
	result := c.node(loop.Result())
	c.locals = append(c.locals, loop.IterVar(), loop.IterVar2())
	first := c.lastID
	condition, step := c.node(loop.LoopCondition()), c.node(loop.LoopStep())
	c.locals = c.locals[:outer]
	over = c.operation(loop.IterRange(), loopFunction, over, c.constant(e, types.Int(c.lastID-first)))
	return node{site: c.site(e), kind: result.kind, expr: c.factory.NewComprehensionTwoVar(
		c.id(), over.expr, loop.IterVar(), loop.IterVar2(), loop.AccuVar(), initial.expr, condition.expr, step.expr, result.expr,
	)}
}
