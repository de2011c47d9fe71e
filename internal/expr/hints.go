package expr

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"cel.dev/cel-go/cel"
	"github.com/agnivade/levenshtein"

	"github.com/runtime-os/runtimeos/internal/lazy"
)

// habits are what people write in other languages, and the fix for each.
var habits = []struct {
	pattern func() *regexp.Regexp // its group marks the place
	message string
}{
	{lazy.Regexp(`(\{\{)`), "{{ }} belongs in text such as a title; write an expression without it"},
	{lazy.Regexp(`([^\P{Z} ]|\p{Cf})`), "this is a no-break space or an invisible character; replace it with a plain space"},
	{lazy.Regexp(`(===|!==)`), "write == or != to compare"},
	{lazy.Regexp(`(=>|=<)`), "write >= or <= to compare"},
	{lazy.Regexp(`(<>)`), `write != for "is not"`},
	{lazy.Regexp(`(?:^|[^=!<>])(=)(?:[^=]|$)`), "write == to compare, not ="},
	{lazy.Regexp(`(?i)\s(not\s+in)\s`), `write !(x in list) for "not in"`},
	{lazy.Regexp(`(?i)[\s)](and)[\s(]`), `write && for "and"`},
	{lazy.Regexp(`(?i)[\s)](or)[\s(]`), `write || for "or"`},
	{lazy.Regexp(`(?i)(?:^|[\s(])(not)\s`), `write ! for "not"`},
	{lazy.Regexp(`(?:^|[^&])(&)(?:[^&]|$)`), `write && for "and"`},
	{lazy.Regexp(`(?:^|[^|])(\|)(?:[^|]|$)`), `write || for "or"`},
	{lazy.Regexp(`([“”‘’])`), `write straight quotes (" or ') around text`},
	{lazy.Regexp(`(\?\.)[a-zA-Z_]`), "write .? for a field that may be absent"},
	{lazy.Regexp(`(["'])`), `this text has no closing quote`},
	{lazy.Regexp(`[<>=]\s*(\d+[,_]\d{3})\b`), "write a number without separators, such as 1000.50"},
	{lazy.Regexp(`\b(\d+[smhdw])\b`), `write a duration as duration("24h")`},
	{lazy.Regexp(`([$€£¥])\s*\d`), "write an amount as a bare number, and test currency apart"},
}

var pointForThousands = lazy.Regexp(`^(-?[1-9]\d{0,2})\.(\d)00$`)

// CheckThousands refuses a number such as 1.000 or 2.500, whose point much of
// the world would read as a thousands separator.
func CheckThousands(number string) error {
	if m := pointForThousands().FindStringSubmatch(number); m != nil {
		return fmt.Errorf("%s could be %s%s00 or %[2]s.%[3]s; write one of those", number, m[1], m[2])
	}
	return nil
}

// textOrComment matches string literals and comments.
var textOrComment = lazy.Regexp(
	`(?s)\b[rR](?:""".*?"""|'''.*?'''|"[^"\n]*"|'[^'\n]*')` +
		`|"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|//[^\n]*`)

var badEscape = lazy.Regexp(`^(?:[^\\]|\\[abfnrtv\\?"'` + "`" + `xXuU0-3])*(\\.)`)

// syntaxError explains the parser's first error. Later ones mostly follow from it.
func syntaxError(source []rune, first *cel.Error) Error {
	text := string(source)
	at := func(byteOffset int, message string) Error {
		return Error{Offset: len([]rune(text[:byteOffset])), Message: message}
	}
	offset := min(lineStart(source, first.Location.Line())+max(first.Location.Column(), 0), len(source))
	detail, isSyntax := strings.CutPrefix(first.Message, "Syntax error: ")
	if !isSyntax {
		if strings.Contains(detail, "invalid int literal") {
			detail = "write a whole number of this size with .0 at its end"
		}
		return Error{Offset: offset, Message: detail}
	}
	code := []byte(text)
	for _, span := range textOrComment().FindAllStringIndex(text, -1) {
		literal := text[span[0]:span[1]]
		if m := badEscape().FindStringSubmatchIndex(literal); m != nil && strings.ContainsAny(literal[:1], `"'`) &&
			!strings.ContainsAny(literal[m[2]+1:m[3]], "abfnrtv\\?\"'`xXuU0123") {
			return at(span[0]+m[2], `this backslash starts no escape; double it, or write raw text as r"..."`)
		}
		copy(code[span[0]:], strings.Repeat("_", len(literal)))
	}
	for _, habit := range habits {
		if m := habit.pattern().FindSubmatchIndex(code); m != nil {
			return at(m[2], habit.message)
		}
	}
	if place, message := unbalanced(code); message != "" {
		return at(place, message)
	}
	rest := strings.Fields(string(source[offset:]))
	if len(rest) == 0 {
		return Error{Offset: offset, Message: "the expression ends too early; a value must follow"}
	}
	return Error{Offset: offset, Message: fmt.Sprintf("unexpected %.30q; check the operator before it, and put text in quotes", rest[0])}
}

func lineStart(source []rune, line int) int {
	start := 0
	for i, r := range source {
		if r == '\n' && line > 1 {
			start, line = i+1, line-1
		}
	}
	return start
}

func unbalanced(code []byte) (offset int, message string) {
	const opening, closing = "([{", ")]}"
	var open []int
	for i, b := range code {
		if strings.IndexByte(opening, b) >= 0 {
			open = append(open, i)
		} else if k := strings.IndexByte(closing, b); k >= 0 {
			if len(open) == 0 || code[open[len(open)-1]] != opening[k] {
				return i, fmt.Sprintf("this %c closes no %c", b, opening[k])
			}
			open = open[:len(open)-1]
		}
	}
	if len(open) == 0 {
		return 0, ""
	}
	last := open[len(open)-1]
	return last, fmt.Sprintf("this %c is never closed; add %c", code[last], closing[strings.IndexByte(opening, code[last])])
}

// nearest returns the known name that word is most likely a slip for, or "".
func nearest(word string, known []string) string {
	best, limit := "", min(len(word)/4+1, 3)
	for _, name := range slices.Sorted(slices.Values(known)) {
		if name == "" || !unicode.IsLetter(rune(name[0])) {
			continue
		}
		a, b := strings.ToLower(word), strings.ToLower(name)
		d := levenshtein.ComputeDistance(a, b)
		if d == 2 && slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b)))) {
			d = 1 // Two letters are swapped.
		}
		if d <= limit {
			best, limit = name, d-1
		}
	}
	return best
}

const runParts = "run.task, run.cwd, run.tainted, run.did(ACTION) and run.results(ACTION)"

func unknownName(name string, locals []string) string {
	switch name {
	case "claims":
		return "rules cannot see claims, since they are only what the agent says; read args or a fact"
	case "run":
		return "run cannot be read whole; it has " + runParts
	case "int", "double", "uint":
		return "there is one kind of number; write type(x) == number"
	case "None", "nil":
		return fmt.Sprintf("unknown name %q; did you mean \"null\"?", name)
	}
	known := slices.Concat(slices.Collect(maps.Keys(variables)), locals, []string{"run", "true", "false", "null"})
	if match := nearest(name, known); match != "" {
		return fmt.Sprintf("unknown name %q; did you mean %q?", name, match)
	}
	return fmt.Sprintf("unknown name %q; write args.%s for an argument, or '%s' for text", name, name, name)
}

func unknownOfRun(name string) string {
	switch {
	case runMethods[name] != nil:
		return fmt.Sprintf(`run.%s takes one action, as in run.%s("get_order")`, name, name)
	case runFields[name] != nil:
		return fmt.Sprintf("write run.%s by itself; it is always present, and is not a function", name)
	}
	known := slices.AppendSeq(slices.Collect(maps.Keys(runFields)), maps.Keys(runMethods))
	if match := nearest(name, known); match != "" {
		return fmt.Sprintf("run has no %q; did you mean %q?", name, match)
	}
	return fmt.Sprintf("run has no %q; it has %s", name, runParts)
}

// macros are expanded by the parser when they are called as shown.
var macros = map[string]string{
	"has": "has(args.note)", "all": "list.all(x, x > 0)", "exists": "list.exists(x, x > 0)",
	"exists_one": "list.exists_one(x, x > 0)", "filter": "list.filter(x, x > 0)", "map": "list.map(x, x.price)",
	"sortBy": "list.sortBy(x, x.price)", "transformList": "list.transformList(i, x, x.price)",
	"transformMap": "map.transformMap(key, x, x.price)", "bind": "cel.bind(x, args.price, x * x)",
}

// synonyms are the names that functions have elsewhere.
var synonyms = map[string]string{
	"len": "size", "length": "size", "count": "size", "any": "exists", "some": "exists", "every": "all",
	"lower": "lowerAscii", "toLowerCase": "lowerAscii", "upper": "upperAscii", "toUpperCase": "upperAscii",
	"includes": "contains", "strip": "trim", "str": "string", "float": "decimal", "number": "decimal", "uint": "int",
	"date": "timestamp", "unique": "distinct", "math.least": "min", "math.greatest": "max", "math.abs": "abs",
	"math.round": "round", "math.floor": "floor", "math.ceil": "ceil", "sets.contains": "hasAll", "sets.intersects": "hasAny",
}

func unknownFunction(name string) string {
	if usage, ok := macros[name]; ok {
		return fmt.Sprintf("%s is written as in %s", name, usage)
	}
	if _, ok := variables[name]; ok {
		return fmt.Sprintf("%s is not a function; write it without ()", name)
	}
	match := synonyms[name]
	if match == "" {
		match = nearest(name, slices.AppendSeq(slices.Collect(maps.Keys(builtins)), maps.Keys(macros)))
	}
	if match != "" {
		return fmt.Sprintf("unknown function %q; did you mean %q?", name, match)
	}
	return fmt.Sprintf("unknown function %q; docs/expressions.md lists them all", name)
}

// misuse says what is wrong with the form of a call of f with count operands, or returns "".
func (f *function) misuse(name string, member bool, count int) string {
	switch {
	case member && !f.method:
		return fmt.Sprintf("write %s(x), not x.%s()", name, name)
	case !member && !f.global:
		return fmt.Sprintf("write x.%s(...), not %s(x, ...)", name, name)
	case count >= f.required && count <= len(f.params):
		return ""
	}
	least, most := f.required, len(f.params)
	if member {
		least, most, count = least-1, most-1, count-1
	}
	switch {
	case least != most:
		return fmt.Sprintf("%s takes %d to %d arguments, not %d", name, least, most, count)
	case most == 1:
		return fmt.Sprintf("%s takes 1 argument, not %d", name, count)
	default:
		return fmt.Sprintf("%s takes %d arguments, not %d", name, most, count)
	}
}

func fieldNames(fields map[string]kind) string {
	names := slices.Sorted(maps.Keys(fields))
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return names[0]
}
