// Package provenance says which values trusted text and trusted results vouch
// for. Each value becomes a key, and a run trusts the values whose keys it holds.
package provenance

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Max is the most keys that one task or one result gives. Values past it are
// simply not trusted.
const Max = 10000

// maxPhrase is the most consecutive words of a task that count as one value.
const maxPhrase = 6

// OfTask returns the sorted keys that trusted text gives: the whole text, its
// words, and its runs of up to six words. Under Max, shorter runs come first.
func OfTask(text string) []string {
	keys := keySet{}
	wholeText(strings.TrimSpace(text), keys.add)
	words := strings.Fields(text)
	for size := 1; size <= maxPhrase; size++ {
		for i := 0; i+size <= len(words) && !keys.full(); i++ {
			stretch(strings.Join(words[i:i+size], " "), keys.add)
		}
	}
	return keys.sorted()
}

// OfResult returns the sorted keys that a result gives: all of it, or what lies
// under the named fields at any depth. What echoes args gives none. Under Max,
// scalars come before the words inside them.
func OfResult(result any, all bool, fields []string, args map[string]any) []string {
	var scalars []any
	collect(result, all, fields, &scalars)
	if len(scalars) == 0 {
		return nil
	}
	echo := echoes{}
	echo.learn(args)
	keys := keySet{}
	add := func(key string) {
		if !echo.has(key) {
			keys.add(key)
		}
	}
	for _, v := range scalars {
		if keys.full() {
			break
		}
		if text, ok := v.(string); !ok || !echo.hasEveryWord(text) {
			scalar(v, add)
		}
	}
	for _, v := range scalars {
		text, _ := v.(string)
		for word := range strings.FieldsSeq(text) {
			if keys.full() {
				return keys.sorted()
			}
			stretch(word, add)
		}
	}
	return keys.sorted()
}

// collect appends the trusted scalars of v in an order that depends on v alone.
func collect(v any, trusted bool, fields []string, out *[]any) {
	switch v := v.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			collect(v[name], trusted || slices.Contains(fields, name), fields, out)
		}
	case []any:
		for _, item := range v {
			collect(item, trusted, fields, out)
		}
	case string, json.Number, bool:
		if trusted {
			*out = append(*out, v)
		}
	}
}

// keySet holds up to Max keys.
type keySet map[string]struct{}

func (s keySet) full() bool { return len(s) >= Max }

func (s keySet) add(key string) {
	if key != "" && !s.full() {
		s[shorten(key)] = struct{}{}
	}
}

func (s keySet) sorted() []string { return slices.Sorted(maps.Keys(s)) }

// echoes holds the whole values of a call's arguments. Letter case is ignored,
// since an upstream may change it in what it repeats.
type echoes map[string]bool

func (e echoes) add(key string) { e[strings.ToLower(key)] = true }

func (e echoes) has(key string) bool {
	if strings.HasSuffix(key, "0") && plainNumber().MatchString(key) && e[Key(json.Number(key))] {
		return true // 7.50 echoes 7.5.
	}
	return e[strings.ToLower(key)]
}

func (e echoes) learn(v any) {
	switch v := v.(type) {
	case map[string]any:
		for name, item := range v {
			e.learn(name)
			e.learn(item)
		}
	case []any:
		for _, item := range v {
			e.learn(item)
		}
	case string:
		wholeText(v, e.add)
		for word := range strings.FieldsSeq(v) {
			wholeText(word, e.add)
			stretch(word, e.add)
		}
	default:
		scalar(v, e.add)
	}
}

// hasEveryWord reports whether text is made only of words from the arguments.
func (e echoes) hasEveryWord(text string) bool {
	for word := range strings.FieldsSeq(text) {
		if bare := trim(word); bare != "" && !e.has(normal(bare)) {
			return false
		}
	}
	return true
}
