package exposure

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/runtime-os/runtimeos/internal/policy"
)

// name is an action's name. Unless it is exact, it is an example that stands for
// all the names which the same entries and selectors match.
type name struct {
	text  string
	exact bool
}

func isGlob(pattern string) bool { return strings.ContainsAny(pattern, "*?") }

// isEffect reports whether a selector's entry is an effect's word, which selects
// by effect whatever the name is.
func isEffect(entry string) bool {
	return !isGlob(entry) && !policy.Selector{entry}.Selects(entry, "")
}

// namesOf returns a name of each kind that the policies tell apart. It is false
// if their globs make too many kinds to list, and the names are then only some.
func namesOf(policies ...*policy.Policy) (names []name, complete bool) {
	var entries, selectors []policy.Globs
	var written policy.Globs
	exact := map[string]bool{}
	note := func(patterns []string) (globs policy.Globs) {
		for _, pattern := range patterns {
			if isGlob(pattern) {
				globs = append(globs, pattern)
			} else if !exact[pattern] {
				exact[pattern], written = true, append(written, pattern)
			}
		}
		return globs
	}
	selector := func(s policy.Selector) {
		patterns := slices.DeleteFunc(slices.Clone(s), isEffect)
		if globs := note(patterns); globs != nil {
			selectors = append(selectors, globs)
		}
	}
	for _, p := range policies {
		for _, a := range p.Actions {
			if globs := note([]string{a.Name}); globs != nil {
				entries = append(entries, globs)
			}
		}
		for _, agent := range slices.Sorted(maps.Keys(p.Agents)) {
			selector(p.Agents[agent].Boundary.Action)
			selector(p.Agents[agent].Boundary.Prohibited)
		}
		for _, r := range p.Rules {
			selector(r.Action)
		}
		for _, l := range p.Limits {
			selector(l.Action)
		}
		for _, site := range slices.Sorted(maps.Keys(p.Sites)) {
			selector(p.Sites[site].Safe)
		}
	}
	for _, text := range written {
		names = append(names, name{text, true})
	}
	texts, complete := examples(distinct(entries), append(distinct(selectors), written))
	for _, text := range texts {
		if !exact[text] {
			names = append(names, name{text: text})
		}
	}
	return names, complete
}

func distinct(lists []policy.Globs) []policy.Globs {
	slices.SortFunc(lists, slices.Compare)
	return slices.CompactFunc(lists, slices.Equal)
}

// outside returns an entry of inner that matches a text which outer does not, or
// may do. Nil matches every text.
func outside(inner, outer policy.Globs) (entry string, found bool) {
	if outer == nil {
		return "", false
	}
	if inner == nil {
		inner = policy.Globs{"*"}
	}
	for _, entry := range inner {
		texts, complete := []string{entry}, true
		if isGlob(entry) && !slices.Contains(outer, entry) {
			texts, complete = examples([]policy.Globs{{entry}}, []policy.Globs{outer})
			if (policy.Globs{entry}).Match("") {
				texts = append(texts, "")
			}
		}
		if !complete || slices.ContainsFunc(texts, func(text string) bool { return !outer.Match(text) }) {
			return entry, true
		}
	}
	return "", false
}

// maxStates bounds the search for examples, beyond one state for each letter of
// the patterns. Without it the search can be exponential in the globs.
const maxStates = 20_000

// cursor is how far into one pattern of one list a text can have come.
type cursor struct{ list, pattern, at int }

// matcher runs all the patterns of several lists at once.
type matcher struct {
	lists  [][][]rune
	wanted int // how many of the first lists are wanted
}

// examples returns, among the texts that a wanted list matches, a shortest one for
// each set of lists that match together. None is empty.
func examples(wanted, others []policy.Globs) (texts []string, complete bool) {
	m := matcher{wanted: len(wanted)}
	var start []cursor
	budget := maxStates
	for i, globs := range slices.Concat(wanted, others) {
		m.lists = append(m.lists, nil)
		for j, pattern := range globs {
			m.lists[i], start = append(m.lists[i], []rune(pattern)), append(start, cursor{i, j, 0})
			budget += len(pattern)
		}
	}
	type state struct {
		text    string
		cursors []cursor
	}
	seen, kinds := map[string]bool{}, map[string]bool{}
	for queue := []state{{"", m.settle(start)}}; len(queue) > 0; queue = queue[1:] {
		for _, r := range m.letters(queue[0].cursors) {
			next := state{queue[0].text + string(r), m.step(queue[0].cursors, r)}
			if len(next.cursors) == 0 || next.cursors[0].list >= m.wanted {
				continue
			}
			key := stateKey(next.cursors)
			if seen[key] {
				continue
			}
			if seen[key] = true; len(seen) > budget {
				return texts, false
			}
			queue = append(queue, next)
			if lists := m.matched(next.cursors); len(lists) > 0 && lists[0] < m.wanted && !kinds[fmt.Sprint(lists)] {
				kinds[fmt.Sprint(lists)], texts = true, append(texts, next.text)
			}
		}
	}
	return texts, true
}

func stateKey(cursors []cursor) string {
	var key []byte
	for _, c := range cursors {
		for _, n := range [...]int{c.list, c.pattern, c.at} {
			key = append(strconv.AppendInt(key, int64(n), 36), ' ')
		}
	}
	return string(key)
}

func (m *matcher) rest(c cursor) []rune { return m.lists[c.list][c.pattern][c.at:] }

// letters returns one letter that no cursor waits for, and then all that some do.
func (m *matcher) letters(cursors []cursor) []rune {
	var awaited []rune
	for _, c := range cursors {
		if rest := m.rest(c); len(rest) > 0 && rest[0] != '*' && rest[0] != '?' && !slices.Contains(awaited, rest[0]) {
			awaited = append(awaited, rest[0])
		}
	}
	other := 'x'
	for slices.Contains(awaited, other) {
		other++
	}
	return append([]rune{other}, awaited...)
}

func (m *matcher) step(cursors []cursor, r rune) (next []cursor) {
	for _, c := range cursors {
		switch rest := m.rest(c); {
		case len(rest) == 0:
		case rest[0] == '*':
			next = append(next, c)
		case rest[0] == '?' || rest[0] == r:
			next = append(next, cursor{c.list, c.pattern, c.at + 1})
		}
	}
	return m.settle(next)
}

// settle lets each star match nothing, and sorts the cursors. A list that has come
// to a final star matches whatever follows, so it needs no other cursor.
func (m *matcher) settle(cursors []cursor) []cursor {
	final := map[int]int{}
	for i := 0; i < len(cursors); i++ {
		c := cursors[i]
		if rest := m.rest(c); len(rest) > 0 && rest[0] == '*' {
			cursors = append(cursors, cursor{c.list, c.pattern, c.at + 1})
			if len(rest) == 1 {
				final[c.list] = c.pattern
			}
		}
	}
	cursors = slices.DeleteFunc(cursors, func(c cursor) bool {
		pattern, done := final[c.list]
		return done && (c.pattern != pattern || len(m.rest(c)) > 1)
	})
	slices.SortFunc(cursors, func(a, b cursor) int { return cmp.Or(a.list-b.list, a.pattern-b.pattern, a.at-b.at) })
	return slices.Compact(cursors)
}

func (m *matcher) matched(cursors []cursor) (lists []int) {
	for _, c := range cursors {
		if len(m.rest(c)) == 0 {
			lists = append(lists, c.list)
		}
	}
	return slices.Compact(lists)
}
