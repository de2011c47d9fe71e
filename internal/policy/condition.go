package policy

import (
	"math/big"
	"strconv"
	"strings"

	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/parser"
)

// syntaxOf parses an expression that has already compiled, to look for slips in its form.
func syntaxOf(source string) *ast.AST {
	p, err := parser.NewParser(parser.EnableOptionalSyntax(true))
	if err != nil {
		return nil
	}
	tree, mistakes := p.Parse(common.NewTextSource(source))
	if len(mistakes.GetErrors()) > 0 {
		return nil
	}
	return tree
}

// dotted returns a name such as args.amount, or "" for any other expression.
func dotted(e ast.Expr) string {
	if e.Kind() == ast.SelectKind {
		if from := dotted(e.AsSelect().Operand()); from != "" {
			return from + "." + e.AsSelect().FieldName()
		}
	}
	return e.AsIdent()
}

// checkMembership refuses "target in data.payees" where that is a table: a text
// is never equal to a row, so a block list would silently block nothing.
func (c *compiler) checkMembership(e expression) {
	if !strings.Contains(e.source, "data.") || !strings.Contains(e.source, "in") {
		return
	}
	tree := syntaxOf(e.source)
	if tree == nil {
		return
	}
	ast.PreOrderVisit(tree.Expr(), ast.NewExprVisitor(func(x ast.Expr) {
		if x.AsCall().FunctionName() != operators.In || x.AsCall().Args()[0].Kind() == ast.MapKind {
			return
		}
		name, isData := strings.CutPrefix(dotted(x.AsCall().Args()[1]), "data.")
		if isData && c.tables[name] != nil {
			place, _ := tree.SourceInfo().GetOffsetRange(x.ID())
			e.node.ErrorAt(int(place.Start), "data.%s is a table, and no value equals a whole row; name the column, as in data.%[1]s.exists(row, row.COLUMN == VALUE)", name)
		}
	}))
}

// bound says that a name is above a number, or else below it.
type bound struct {
	name          string
	number        *big.Rat
	above, strict bool
}

// contradiction returns a name on which the condition puts bounds that no
// number meets, or "". With negate it asks the same of the condition's opposite.
func contradiction(source string, negate bool) string {
	if !strings.Contains(source, "&&") && !strings.Contains(source, "||") {
		return ""
	}
	tree := syntaxOf(source)
	if tree == nil {
		return ""
	}
	all := bounds(tree.Expr(), negate)
	for _, low := range all {
		for _, high := range all {
			if low.name != high.name || !low.above || high.above {
				continue
			}
			if order := low.number.Cmp(high.number); order > 0 || order == 0 && (low.strict || high.strict) {
				return low.name
			}
		}
	}
	return ""
}

// bounds returns those that must all hold for e to be true, or with negate, false.
func bounds(e ast.Expr, negate bool) []bound {
	operator, args := e.AsCall().FunctionName(), e.AsCall().Args()
	switch {
	case operator == operators.LogicalNot:
		return bounds(args[0], !negate)
	case operator == operators.LogicalAnd && !negate, operator == operators.LogicalOr && negate:
		return append(bounds(args[0], negate), bounds(args[1], negate)...)
	case len(args) != 2:
		return nil
	}
	name, number, flipped := dotted(args[0]), numberOf(args[1]), false
	if number == nil {
		name, number, flipped = dotted(args[1]), numberOf(args[0]), true
	}
	if name == "" || number == nil {
		return nil
	}
	switch operator {
	case operators.Greater, operators.GreaterEquals, operators.Less, operators.LessEquals:
		above := operator == operators.Greater || operator == operators.GreaterEquals
		strict := operator == operators.Greater || operator == operators.Less
		return []bound{{name, number, above != flipped != negate, strict != negate}}
	case operators.Equals, operators.NotEquals:
		if negate == (operator == operators.NotEquals) {
			return []bound{{name, number, true, false}, {name, number, false, false}}
		}
	}
	return nil
}

func numberOf(e ast.Expr) *big.Rat {
	switch v := e.AsLiteral().(type) {
	case types.Int:
		return big.NewRat(int64(v), 1)
	case types.Double:
		number, _ := new(big.Rat).SetString(strconv.FormatFloat(float64(v), 'f', -1, 64))
		return number
	}
	return nil
}
