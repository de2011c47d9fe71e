package exposure

import (
	"bytes"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
)

func same(a, b any) bool { return bytes.Equal(call.Canonical(a), call.Canonical(b)) }

// schemaWithin reports whether old is sure to accept all that next does. Nil stands
// for the upstream's schema, which is not known.
func schemaWithin(next, old any) bool {
	// A reference may lead into a part that was tightened, from under a "not".
	text := string(call.Canonical([]any{next, old}))
	if strings.Contains(text, `"$ref"`) || strings.Contains(text, `Ref"`) {
		return same(next, old)
	}
	return tighter(next, old)
}

func tighter(nextSchema, oldSchema any) bool {
	next, ok := nextSchema.(map[string]any)
	old, wasOK := oldSchema.(map[string]any)
	if !ok || !wasOK {
		return same(nextSchema, oldSchema)
	}
	for _, keywords := range []map[string]any{old, next} {
		for keyword := range keywords {
			if !keywordWithin(keyword, next, old) {
				return false
			}
		}
	}
	return true
}

func keywordWithin(keyword string, next, old map[string]any) bool {
	is, has := next[keyword]
	was, had := old[keyword]
	if has == had && same(is, was) {
		return true
	}
	a, isNumber := numberOf(is)
	b, wasNumber := numberOf(was)
	switch keyword {
	case "title", "description", "examples", "$comment":
		return true
	case "maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties":
		return !had || isNumber && wasNumber && a.Cmp(b) <= 0
	case "minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties":
		return !had || isNumber && wasNumber && a.Cmp(b) >= 0
	case "type", "pattern", "const", "multipleOf", "uniqueItems":
		return !had
	case "additionalProperties":
		return is == false
	case "required":
		return holdsAll(is, was)
	case "enum":
		return !had || has && holdsAll(was, is)
	case "items":
		return has && had && tighter(is, was)
	case "properties":
		return propertiesWithin(is, was)
	}
	return false
}

func propertiesWithin(nextProperties, oldProperties any) bool {
	next, _ := nextProperties.(map[string]any)
	old, _ := oldProperties.(map[string]any)
	for key, was := range old {
		if !tighter(next[key], was) {
			return false
		}
	}
	return len(next) == len(old)
}

// holdsAll reports whether one JSON list has every item of another.
func holdsAll(outer, inner any) bool {
	have, _ := outer.([]any)
	wanted, _ := inner.([]any)
	return !slices.ContainsFunc(wanted, func(item any) bool {
		return !slices.ContainsFunc(have, func(other any) bool { return same(item, other) })
	})
}
