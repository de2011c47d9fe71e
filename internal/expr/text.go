package expr

import (
	"path"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"

	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/runtime-os/runtimeos/internal/expr/shell"
	"github.com/runtime-os/runtimeos/internal/provenance"
)

// library returns cel-go's own implementation of a function, which first pays
// cost, if there is one. Its errors are replaced, as they quote values.
func library(name string, cost func(a operands) int) implementation {
	binding := sync.OnceValue(func() *functions.Overload {
		env, _ := celEnv() // Nothing is evaluated unless NewEnv has succeeded.
		bindings, _ := env.Functions()[name].Bindings()
		for _, b := range bindings {
			if b.Operator == name {
				return b
			}
		}
		return nil
	})
	return func(e *evaluation, s *site, a operands) ref.Val {
		if cost != nil {
			e.charge(cost(a))
		}
		var v ref.Val
		switch b, n := binding(), len(s.operands); {
		case n == 1 && b.Unary != nil:
			v = b.Unary(a[0])
		case n == 2 && b.Binary != nil:
			v = b.Binary(a[0], a[1])
		default:
			v = b.Function(append([]ref.Val(nil), a[:n]...)...)
		}
		if types.IsError(v) {
			return s.fail("%s: an argument is out of range", s)
		}
		return v
	}
}

// runesCost pays for a function that first decodes its text.
func runesCost(a operands) int { return 3 * weight(a[0]) }

func searchCost(a operands) int { return (1 + weight(a[0])) * (3 + len(str(a[1]))) }

func splitCost(a operands) int { return strings.Count(str(a[0]), str(a[1])) }

func replaceCost(a operands) int { return splitCost(a) * (1 + len(str(a[2]))) / bytesPerUnit }

func predicate(holds func(text, part string) bool) *function {
	return method(kindBool, func(_ *evaluation, _ *site, a operands) ref.Val {
		return types.Bool(holds(str(a[0]), str(a[1])))
	}, kindText, kindText)
}

const maxPattern = 2000 // bytes in a regular expression

// pattern is a regular expression with its size, to which matching time is proportional.
type pattern struct {
	re   *regexp.Regexp
	size int
}

func compilePattern(source string) (pattern, error) {
	if len(source) > maxPattern {
		return pattern{}, &syntax.Error{Code: syntax.ErrLarge}
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return pattern{}, err
	}
	prog, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return pattern{}, err
	}
	re, err := regexp.Compile(source)
	return pattern{re, len(prog.Inst)}, err
}

func (p pattern) match(e *evaluation, _ *site, a operands) ref.Val {
	e.charge((1 + len(str(a[0]))) * p.size / bytesPerUnit)
	return types.Bool(p.re.MatchString(str(a[0])))
}

// matches is for a computed pattern. A literal one is compiled with the expression.
func matches(e *evaluation, s *site, a operands) ref.Val {
	e.charge(50 + 10*len(str(a[1])))
	p, err := compilePattern(str(a[1]))
	if err != nil {
		return s.fail("%s is not a regular expression of at most %d bytes", s.operands[1], maxPattern)
	}
	e.charge(10 * p.size)
	return p.match(e, s, a)
}

func links(e *evaluation, _ *site, a operands) ref.Val {
	e.charge(len(str(a[0])))
	return adapt(provenance.Links(str(a[0])))
}

func commands(e *evaluation, s *site, a operands) ref.Val {
	found, err := shell.Commands(str(a[0]), e.charge)
	if err != nil {
		return s.fail("%s is not valid shell syntax", s.operands[0])
	}
	list := make([]any, len(found))
	for i, c := range found {
		list[i] = map[string]any{"argv": c.Argv, "redirects": c.Redirects, "unresolved": c.Unresolved}
	}
	return adapt(list)
}

// cleanPath reads no disk. A backslash counts as a slash on every system, so
// that a decision is the same wherever it is replayed.
func cleanPath(_ *evaluation, s *site, a operands) ref.Val {
	p := str(a[0])
	if strings.ContainsRune(p, 0) {
		return s.fail("%s holds a NUL character, so it is not a path", s.operands[0])
	}
	p = strings.ReplaceAll(p, `\`, "/")
	if len(p) > 2 && p[1:3] == ":/" && p[0]|0x20 >= 'a' && p[0]|0x20 <= 'z' {
		return types.String(p[:2] + path.Clean(p[2:])) // ".." cannot leave a drive.
	}
	return types.String(path.Clean(p))
}
