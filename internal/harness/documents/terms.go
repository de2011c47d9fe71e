package documents

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// maxParts is the most parts of a longer name that are indexed together as an identifier.
const maxParts = 4

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) }

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !inWord(r) })
}

// spaced normalises text, and makes a word of each character of a script that has no spaces.
func spaced(text string) string {
	var b strings.Builder
	for _, r := range norm.NFKC.String(text) {
		if r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana) {
			b.WriteString(" " + string(r) + " ")
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

var compound = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[\pL\pN]+(?:[\p{Pd}_./:#][\pL\pN]+)*`)
})

// identifiers returns one term for each name in the text that has a digit or an
// underscore. SP-1042, sp_1042 and SP1042 give the same term, and SP-10-42 another.
// With inner, runs of parts count too, so that spans/SP-1042.md holds SP-1042.
func identifiers(text string, inner bool) []string {
	var terms []string
	for _, name := range compound().FindAllString(spaced(text), -1) {
		if !strings.ContainsFunc(name, unicode.IsDigit) && !strings.Contains(name, "_") {
			continue
		}
		parts := words(name)
		if len(parts) == 1 && len(name) < 4 && !strings.ContainsFunc(name, unicode.IsLetter) {
			continue // A small number names nothing.
		}
		terms = append(terms, identifier(parts))
		for i := 0; inner && i < len(parts); i++ {
			for j := i + 1; j <= min(i+maxParts, len(parts)) && j-i < len(parts); j++ {
				terms = append(terms, identifier(parts[i:j]))
			}
		}
	}
	return terms
}

// identifier joins parts into one token, which ends in a digit so that no stem is taken of it.
func identifier(parts []string) string {
	term := ""
	for _, part := range parts {
		if term != "" && isDigit(term[len(term)-1]) && isDigit(part[0]) {
			term += "q"
		}
		term += part
	}
	return "id" + term + "z0"
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
