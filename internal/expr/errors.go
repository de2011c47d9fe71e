package expr

import (
	"errors"
	"fmt"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/parser"

	"github.com/runtime-os/runtimeos/internal/call"
)

// Error is one mistake in an expression or a template.
type Error struct {
	Offset  int // in runes, into the source
	Message string
	Name    string // the unknown name, if that is the mistake
}

func (e Error) Error() string { return e.Message }

// Errors are all the mistakes that compiling found, in the order of the source.
type Errors []Error

func (errs Errors) Error() string {
	messages := make([]string, len(errs))
	for i, e := range errs {
		messages[i] = e.Message
	}
	return strings.Join(messages, "\n")
}

// failure is why an evaluation failed. Its text is made of the expression's
// source and the names of types, never of values, so that it can be shown to an
// agent and needs no redacting. It is formatted late, as || and && discard many.
type failure struct {
	format string
	args   []any
	cause  error // from Run
}

func (f *failure) public() string { return fmt.Sprintf(f.format, f.args...) }

func (f *failure) Error() string {
	if f.cause != nil {
		return f.public() + ": " + f.cause.Error()
	}
	return f.public()
}

func (f *failure) Unwrap() error { return f.cause }

// ForAgent returns an evaluation error's text. It never holds a value from facts or data.
func ForAgent(err error) string {
	if err == nil {
		return ""
	}
	if f, ok := errors.AsType[*failure](err); ok {
		return f.public()
	}
	return "the expression could not be evaluated"
}

// site is a part of an expression as it was written, for errors to name.
type site struct {
	expr     ast.Expr
	info     *ast.SourceInfo
	operands []*site // the receiver first
}

func (s *site) String() string {
	text, err := parser.Unparse(s.expr, s.info, parser.WrapOnColumn(maxSource))
	if err != nil {
		return "the expression"
	}
	return call.Shorten(text, 100)
}

// fail returns an error value. Its arguments must be sites, kinds or constants.
func (*site) fail(format string, args ...any) ref.Val {
	return types.WrapErr(&failure{format: format, args: args})
}

// expect returns v if it is of the wanted kind, and otherwise an error.
func (s *site) expect(v ref.Val, want kind) ref.Val {
	if got := kindOf(v); got&(want|kindError) == 0 {
		return s.wrongKind(got, want)
	}
	return v
}

func (s *site) wrongKind(got, want kind) ref.Val {
	switch {
	case want == kindOptional:
		return s.fail("%s is not optional; read a field that may be absent with .?, as in args.?note", s)
	case got == kindText && want == kindNumber:
		return s.fail("%s is text, not a number; decimal() reads a number from text", s)
	case got == kindOptional:
		return s.fail("%s is optional; give it a default with .orValue()", s)
	default:
		return s.fail("%s is %s, not %s", s, got, want)
	}
}

// mismatch is the error of an operator that does not apply to a and b.
func (s *site) mismatch(verb string, a, b kind) ref.Val {
	hint := ""
	switch {
	case a|b == kindText|kindNumber:
		hint = "; convert one with decimal() or string()"
	case a|b == kindText|kindTime:
		hint = "; read the text with timestamp()"
	case a|b == kindText|kindDuration, a|b == kindNumber|kindDuration, a|b == kindNumber|kindTime:
		hint = `; write a duration as duration("24h")`
	case (a|b)&kindOptional != 0:
		hint = "; give the optional a default with .orValue()"
	}
	return s.fail("%s: cannot %s %s and %s%s", s, verb, a, b, hint)
}
