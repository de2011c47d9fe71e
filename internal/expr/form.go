package expr

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// This file lets a caller reason about an expression without a call to run it on.

var splitting = map[string]string{
	operators.LogicalAnd: "&&", operators.LogicalOr: "||", operators.LogicalNot: "!", operators.Conditional: "?",
	operators.Less: "<", operators.LessEquals: "<=", operators.Greater: ">", operators.GreaterEquals: ">=",
	operators.Equals: "==", operators.NotEquals: "!=", operators.In: "in",
}

// Split returns the outermost operator and its operands, if that is &&, ||, !, ?,
// in or a comparison, and otherwise "". An operand keeps the Source of the whole.
func (p *Program) Split() (operator string, operands []*Program) {
	call := p.root.expr.AsCall()
	env, err := celEnv()
	if operator = splitting[call.FunctionName()]; operator == "" || err != nil {
		return "", nil
	}
	for _, e := range call.Args() {
		operand, errs := prepare(env, p.loc, p.source, p.root.info, e)
		if errs != nil {
			return "", nil
		}
		operands = append(operands, operand)
	}
	return operator, operands
}

// Form returns text that is equal for expressions that differ only in spaces,
// comments, quotes and brackets, and in the names of the facts and data that they
// read, which Refs has. A read such as args.amount is its own form.
func (p *Program) Form() string {
	c := &compiler{source: []rune(p.source), info: p.root.info}
	return c.form(p.root.expr)
}

func (c *compiler) form(e ast.Expr) string {
	forms := func(exprs ...ast.Expr) string {
		parts := make([]string, len(exprs))
		for i, part := range exprs {
			parts[i] = c.form(part)
		}
		return "(" + strings.Join(parts, ",") + ")"
	}
	switch e.Kind() {
	case ast.IdentKind:
		return e.AsIdent()
	case ast.SelectKind:
		sel := e.AsSelect()
		text := c.form(sel.Operand()) + "."
		if !c.isName(sel.Operand(), "facts") && !c.isName(sel.Operand(), "data") {
			text += sel.FieldName()
		}
		if sel.IsTestOnly() {
			return "has(" + text + ")"
		}
		return text
	case ast.CallKind:
		call := e.AsCall()
		if call.IsMemberFunction() {
			return forms(call.Target()) + call.FunctionName() + forms(call.Args()...)
		}
		return call.FunctionName() + forms(call.Args()...)
	case ast.ListKind:
		return fmt.Sprint(e.AsList().OptionalIndices()) + forms(e.AsList().Elements()...)
	case ast.MapKind:
		text := "{"
		for _, item := range e.AsMap().Entries() {
			entry := item.AsMapEntry()
			text += strconv.FormatBool(entry.IsOptional()) + forms(entry.Key(), entry.Value())
		}
		return text + "}"
	case ast.ComprehensionKind:
		loop, outer := e.AsComprehension(), len(c.locals)
		text := "@for" + forms(loop.IterRange(), loop.AccuInit())
		c.locals = append(c.locals, loop.AccuVar(), loop.IterVar(), loop.IterVar2())
		text += fmt.Sprint(c.locals[outer:]) + forms(loop.LoopCondition(), loop.LoopStep(), loop.Result())
		c.locals = c.locals[:outer]
		return text
	}
	switch v := e.AsLiteral().(type) {
	case types.Double:
		return doubleText(c.source[c.offset(e):])
	case types.String:
		return strconv.Quote(string(v))
	case types.Null:
		return "null"
	default:
		return fmt.Sprint(v.Value())
	}
}

// Texts evaluates text, or a list that holds only text. It is false for any other
// value, and for a failure.
func (p *Program) Texts(vars *Vars) (texts []string, isList, ok bool) {
	_, err := p.eval(vars, func(e *evaluation, v ref.Val) ref.Val {
		items := slices.Values([]ref.Val{v})
		if isList = kindOf(v) == kindList; isList {
			items = e.items(v)
		}
		for item := range items {
			text, isText := item.(types.String)
			if !isText {
				return p.root.fail("%s is not text", p.root)
			}
			texts = append(texts, string(text))
		}
		return v
	})
	return texts, isList, err == nil
}

// Sole returns the expression of a template that holds nothing else, or nil.
func (t *Template) Sole() *Program {
	if len(t.parts) != 1 || t.parts[0].before != "" || t.tail != "" {
		return nil
	}
	return t.parts[0].program
}
