package shell

import (
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"

	"github.com/runtime-os/runtimeos/internal/lazy"
)

// word is an argument with its quotes removed.
type word struct {
	text       string
	unresolved bool
}

func (in scope) written(n syntax.Node) string {
	end := min(n.End().Offset(), uint(len(in.source)))
	return in.source[min(n.Pos().Offset(), end):end]
}

func (in scope) word(w *syntax.Word) word {
	if w == nil {
		return word{}
	}
	var text, bare strings.Builder // bare is what the shell searches for globs
	unresolved := syntax.SplitBraces(&syntax.Word{Parts: w.Parts})
	for _, part := range w.Parts {
		piece, unquoted := word{in.written(part), true}, "_"
		switch part := part.(type) {
		case *syntax.Lit:
			piece, unquoted = word{text: unescape(part.Value, "")}, part.Value
		case *syntax.SglQuoted:
			piece = word{text: part.Value}
			if part.Dollar {
				decoded, err := expand.Literal(&expand.Config{}, &syntax.Word{Parts: []syntax.WordPart{part}})
				piece = word{decoded, err != nil}
			}
		case *syntax.DblQuoted:
			piece = in.quoted(part.Parts, "$`\"\\")
		}
		text.WriteString(piece.text)
		bare.WriteString(unquoted)
		unresolved = unresolved || piece.unresolved
	}
	home := strings.HasPrefix(bare.String(), "~") || strings.Contains(bare.String(), "=~")
	return word{text.String(), unresolved || home || pattern.HasMeta(bare.String(), 0)}
}

// quoted reads parts in which a backslash escapes only the special characters.
func (in scope) quoted(parts []syntax.WordPart, special string) word {
	var text strings.Builder
	unresolved := false
	for _, part := range parts {
		if lit, ok := part.(*syntax.Lit); ok {
			text.WriteString(unescape(lit.Value, special))
		} else {
			text.WriteString(in.written(part))
			unresolved = true
		}
	}
	return word{text.String(), unresolved}
}

func (in scope) hereDocument(r *syntax.Redirect) word {
	switch {
	case r.Hdoc == nil:
		return word{}
	case strings.ContainsAny(in.written(r.Word), `'"\`):
		return word{text: r.Hdoc.Lit()}
	default:
		return in.quoted(r.Hdoc.Parts, "$`\\")
	}
}

// unescape drops the backslash before a special character, or before any if special is "".
func unescape(text, special string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (special == "" || strings.IndexByte(special, text[i+1]) >= 0) {
			i++
		}
		out = append(out, text[i])
	}
	return string(out)
}

func (in scope) wordsUnder(node syntax.Node) []word {
	var words []word
	syntax.Walk(node, func(n syntax.Node) bool {
		w, ok := n.(*syntax.Word)
		if ok {
			words = append(words, in.word(w))
		}
		return !ok
	})
	return words
}

func (in scope) assignment(a *syntax.Assign) word {
	w := in.word(a.Value)
	switch {
	case a.Array != nil || a.Index != nil:
		return word{in.written(a), true}
	case a.Name == nil:
		return w
	case a.Naked:
		return word{text: a.Name.Value}
	default:
		return word{a.Name.Value + "=" + w.text, w.unresolved}
	}
}

// unsettles reports whether an assignment leaves in doubt what will run.
func (in scope) unsettles(a *syntax.Assign) bool {
	w := in.assignment(a)
	name, _, assigns := strings.Cut(w.text, "=")
	return w.unresolved || (assigns && steers(name))
}

// steering matches the variables that choose programs, libraries or their configuration.
var steering = lazy.Regexp(`(?i)^(` +
	`.*PATH|.*PAGER|.*EDITOR|.*ASKPASS|.*_COMMAND|(LD|DYLD|BASH|GIT|NPM_CONFIG|XDG)_.*|` +
	`IFS|ENV|HOME|SHELL|SHELLOPTS|BASHOPTS|ZDOTDIR|PS4|VISUAL|BROWSER|LESSOPEN|CC|CXX|GOFLAGS|` +
	`NODE_OPTIONS|PERL5OPT|PERL5LIB|RUBYOPT|RUBYLIB|PYTHONHOME|PYTHONSTARTUP|JAVA_TOOL_OPTIONS|RUSTC_WRAPPER)\+?$`)

func steers(name string) bool { return steering().MatchString(name) }
