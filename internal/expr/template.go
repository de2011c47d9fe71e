package expr

import (
	"strings"
	"unicode/utf8"

	"cel.dev/cel-go/common/types/ref"
)

// Template is text with {{ expressions }} in it.
type Template struct {
	outline
	parts []part
	tail  string
}

// part is an expression with the text that comes before it.
type part struct {
	before  string
	program *Program
	hidden  bool // from the agent
}

// CompileTemplate checks every expression in text. The error is Errors.
func (env *Env) CompileTemplate(text string) (*Template, error) {
	t := &Template{outline: outline{source: text}}
	var errs Errors
	offset := 0 // of text, in runes
	for {
		before, rest, found := strings.Cut(text, "{{")
		if !found {
			break
		}
		offset += utf8.RuneCountInString(before) + len("{{")
		end := closingBraces(rest)
		if end < 0 {
			return nil, append(errs, Error{Offset: offset - len("{{"), Message: "this {{ is never closed; add }}"})
		}
		p, mistakes := env.compile(rest[:end])
		for _, m := range mistakes {
			errs = append(errs, Error{Offset: offset + m.Offset, Message: m.Message, Name: m.Name})
		}
		if p != nil {
			for _, r := range p.refs {
				t.refs = append(t.refs, Ref{Path: r.Path, Offset: offset + r.Offset})
			}
			t.parts = append(t.parts, part{before, p, p.Reads("facts") || p.Reads("data")})
		}
		offset += utf8.RuneCountInString(rest[:end]) + len("}}")
		text = rest[end+len("}}"):]
	}
	if errs != nil {
		return nil, errs
	}
	t.tail = text
	return t, nil
}

// closingBraces finds the }} that ends an expression, passing over those in its
// strings and maps. If they do not balance it finds the first, or returns -1.
func closingBraces(text string) int {
	depth := 0
	for i := 0; i < len(text) && i < 4*maxSource; i++ {
		switch b := text[i]; {
		case depth == 0 && strings.HasPrefix(text[i:], "}}"):
			return i
		case b == '{':
			depth++
		case b == '}':
			depth--
		case b == '"' || b == '\'':
			raw := i > 0 && text[i-1]|0x20 == 'r'
			for i++; i < len(text) && text[i] != b; i++ {
				if text[i] == '\\' && !raw {
					i++
				}
			}
		}
	}
	return strings.Index(text, "}}")
}

// Literal returns the text of a template that holds no expression.
func (t *Template) Literal() (string, bool) {
	if len(t.parts) > 0 {
		return "", false
	}
	return t.tail, true
}

// Render prints "?" for an expression that fails. In forAgent, one that reads
// facts or data prints "[hidden]", whether it fails or not.
func (t *Template) Render(vars *Vars) (full, forAgent string) {
	if len(t.parts) == 0 {
		return t.tail, t.tail
	}
	var all, public strings.Builder
	for _, p := range t.parts {
		text := "?"
		if v, err := p.program.eval(vars, func(e *evaluation, v ref.Val) ref.Val { return e.text(p.program.root, v) }); err == nil {
			text = str(v)
		}
		all.WriteString(p.before + text)
		if p.hidden {
			text = "[hidden]"
		}
		public.WriteString(p.before + text)
	}
	return all.String() + t.tail, public.String() + t.tail
}

// Strict is the full form of Render, but fails if any expression fails or is null.
func (t *Template) Strict(vars *Vars) (string, error) {
	var out strings.Builder
	for _, p := range t.parts {
		text, err := p.program.Key(vars)
		if err != nil {
			return "", err
		}
		out.WriteString(p.before + text)
	}
	return out.String() + t.tail, nil
}
