package policy

import (
	"slices"
	"strings"
)

// patterns maps names and globs to values, and finds those that match a text
// without trying each. A glob is filed under its longest run of literal
// characters, and is tried only on a text that holds that run.
type patterns[T any] struct {
	exact   map[string]*T
	globs   map[string]*T
	byRun   map[string][]string
	lengths []int // of the keys of byRun
}

// at returns the value of a pattern, which it adds if need be.
func (ps *patterns[T]) at(pattern string) *T {
	if ps.exact == nil {
		ps.exact, ps.globs, ps.byRun = map[string]*T{}, map[string]*T{}, map[string][]string{}
	}
	table := ps.exact
	if isGlob(pattern) {
		table = ps.globs
	}
	if table[pattern] != nil {
		return table[pattern]
	}
	table[pattern] = new(T)
	if isGlob(pattern) {
		run := ps.bestRun(pattern)
		ps.byRun[run] = append(ps.byRun[run], pattern)
		if !slices.Contains(ps.lengths, len(run)) {
			ps.lengths = append(ps.lengths, len(run))
		}
	}
	return table[pattern]
}

// bestRun passes over a longer run that more globs are already filed under.
func (ps *patterns[T]) bestRun(pattern string) string {
	best := ""
	for run := range strings.FieldsFuncSeq(pattern, func(r rune) bool { return r == '*' || r == '?' }) {
		crowd, least := len(ps.byRun[run]), len(ps.byRun[best])
		if best == "" || crowd < least || crowd == least && len(run) > len(best) {
			best = run
		}
	}
	return best
}

// each visits every pattern that matches text, once.
func (ps *patterns[T]) each(text string, visit func(pattern string, value *T)) {
	if value := ps.exact[text]; value != nil {
		visit(text, value)
	}
	tried := make([]string, 0, 8)
	for _, length := range ps.lengths {
		for i := 0; i+length <= len(text); i++ {
			run := text[i : i+length]
			globs := ps.byRun[run]
			if globs == nil || slices.Contains(tried, run) {
				continue
			}
			tried = append(tried, run)
			for _, glob := range globs {
				if match(glob, text) {
					visit(glob, ps.globs[glob])
				}
			}
		}
	}
}
