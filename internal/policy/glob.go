package policy

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Match reports whether any of the patterns matches all of text. In a pattern,
// * stands for any run of characters, slashes too, and ? for one.
func (g Globs) Match(text string) bool {
	return slices.ContainsFunc(g, func(pattern string) bool { return match(pattern, text) })
}

// Selects reports whether an entry selects the action. An empty or nil Selector selects none.
func (s Selector) Selects(name string, e Effect) bool {
	return slices.ContainsFunc(s, func(entry string) bool {
		if effects, ok := effectWords[entry]; ok {
			return slices.Contains(effects, e)
		}
		return match(entry, name)
	})
}

var effectWords = map[string][]Effect{
	"read": {Read}, "create": {Create}, "update": {Update}, "delete": {Delete},
	"execute": {Execute}, "send": {Send}, "write": {Create, Update, Delete},
}

func isGlob(pattern string) bool { return strings.ContainsAny(pattern, "*?") }

func literals(pattern string) int {
	return utf8.RuneCountInString(pattern) - strings.Count(pattern, "*") - strings.Count(pattern, "?")
}

func match(pattern, text string) bool { return scan(pattern, text, false) }

// includes reports whether outer surely matches every text that inner does.
func includes(outer, inner string) bool { return scan(outer, inner, true) }

// scan only ever returns to the latest star, so for a given pattern its time is
// linear in the text. Where the text is itself a glob, only a star takes a star.
func scan(pattern, text string, textIsGlob bool) bool {
	p, t, star, resume := 0, 0, -1, 0
	for t < len(text) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			if p++; p == len(pattern) {
				return true
			}
			star, resume = p, t
		case p < len(pattern) && pattern[p] == '?' && (!textIsGlob || text[t] != '*'):
			_, size := utf8.DecodeRuneInString(text[t:])
			p, t = p+1, t+size
		case p < len(pattern) && pattern[p] == text[t]:
			p, t = p+1, t+1
		case star >= 0:
			_, size := utf8.DecodeRuneInString(text[resume:])
			resume += size
			p, t = star, resume
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}

// overlap reports whether some text matches both patterns.
func overlap(a, b string) bool {
	switch {
	case !isGlob(a):
		return match(b, a)
	case !isGlob(b):
		return match(a, b)
	}
	x, y := []rune(a), []rune(b)
	// below[j] says whether x[i+1:] and y[j:] overlap, and row[j] the same of x[i:].
	below, row := make([]bool, len(y)+2), make([]bool, len(y)+2)
	for i := len(x); i >= 0; i-- {
		for j := len(y); j >= 0; j-- {
			switch {
			case i < len(x) && x[i] == '*', j < len(y) && y[j] == '*':
				row[j] = below[j] || row[j+1]
			case i == len(x) || j == len(y):
				row[j] = i == len(x) && j == len(y)
			default:
				row[j] = below[j+1] && (x[i] == y[j] || x[i] == '?' || y[j] == '?')
			}
		}
		below, row = row, below
	}
	return below[0]
}
