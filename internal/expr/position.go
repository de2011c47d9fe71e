package expr

import (
	"strings"
	"unicode"

	"cel.dev/cel-go/common/ast"

	"github.com/runtime-os/runtimeos/internal/lazy"
)

// offset returns where the parser places e, which for a call is its operator or bracket.
func (c *compiler) offset(e ast.Expr) int {
	r, _ := c.info.GetOffsetRange(e.ID())
	return min(max(int(r.Start), 0), len(c.source))
}

// start returns where the text of e begins.
func (c *compiler) start(e ast.Expr) int {
	switch e.Kind() {
	case ast.SelectKind:
		return c.start(e.AsSelect().Operand())
	case ast.ComprehensionKind:
		return min(c.offset(e), c.start(e.AsComprehension().IterRange()))
	case ast.CallKind:
		call := e.AsCall()
		if call.IsMemberFunction() {
			return c.start(call.Target())
		}
		if len(call.Args()) > 0 {
			return min(c.nameOffset(e), c.start(call.Args()[0]))
		}
		return c.nameOffset(e)
	default:
		return c.offset(e)
	}
}

// nameOffset returns where the name of the function that e calls begins.
func (c *compiler) nameOffset(e ast.Expr) int {
	at := c.offset(e)
	name, end := e.AsCall().FunctionName(), at
	for end > 0 && unicode.IsSpace(c.source[end-1]) {
		end--
	}
	if begin := end - len(name); begin >= 0 && string(c.source[begin:end]) == name {
		return begin
	}
	return at
}

var doubleLiteral = lazy.Regexp(`^(-?)(?:\s|//.*)*(\d*\.?\d+(?:[eE][-+]?\d+)?)`)

// doubleText returns the literal that source starts with. Its sign may stand apart.
func doubleText(source []rune) string {
	m := doubleLiteral().FindStringSubmatch(string(source))
	if m == nil {
		return ""
	}
	return strings.Join(m[1:], "")
}
