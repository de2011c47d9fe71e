package call

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// Hidden stands in for a value that its reader may not see.
const Hidden = "[hidden]"

// shortestSecret is the length below which a secret is hidden only where it is a
// whole value. Inside other text, a shorter one would match by chance.
const shortestSecret = 4

// Secrets returns the text of every string and number under the named fields of
// a JSON value. A name matches at any depth and in any letter case, and
// "card.number" matches a field number directly inside a field card.
func Secrets(v any, fields []string) []string {
	var found []string
	walk(v, "", suffixes(fields), false, func(scalar any, inside bool) any {
		if text, ok := scalarText(scalar); ok && inside && text != "" {
			found = append(found, text)
		}
		return scalar
	})
	slices.SortFunc(found, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	return slices.Compact(found)
}

// Hide returns a copy of a JSON value with Hidden in place of all that is under
// the named fields, and of the secrets wherever else they appear.
func Hide(v any, fields, secrets []string) any {
	whole := make(map[string]bool, len(secrets))
	var pairs []string
	for _, secret := range secrets {
		whole[secret] = true
		if len(secret) >= shortestSecret {
			quoted := string(Canonical(secret))
			pairs = append(pairs, secret, Hidden, quoted[1:len(quoted)-1], Hidden)
		}
	}
	replacer := strings.NewReplacer(pairs...)
	return walk(v, "", suffixes(fields), false, func(scalar any, inside bool) any {
		switch scalar := scalar.(type) {
		case string:
			if !inside && !whole[scalar] {
				return replacer.Replace(scalar)
			}
		case json.Number:
			if !inside && (len(scalar) < shortestSecret || !whole[string(scalar)]) {
				return scalar
			}
		default:
			if !inside {
				return scalar
			}
		}
		return Hidden
	})
}

func foldCase(name string) string { return strings.ToLower(strings.ToUpper(name)) }

// suffixes returns how the path of each field ends, as walk writes paths.
func suffixes(fields []string) []string {
	ends := make([]string, len(fields))
	for i, field := range fields {
		ends[i] = "." + foldCase(field)
	}
	return ends
}

// walk copies a JSON value, passing each scalar through visit, which is told
// whether the scalar lies inside a field whose path has one of the ends.
func walk(v any, path string, ends []string, inside bool, visit func(scalar any, inside bool) any) any {
	switch v := v.(type) {
	case map[string]any:
		out := make(map[string]any, len(v))
		for name, item := range v {
			below := path + "." + foldCase(name)
			named := slices.ContainsFunc(ends, func(end string) bool { return strings.HasSuffix(below, end) })
			out[name] = walk(item, below, ends, inside || named, visit)
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = walk(item, path, ends, inside, visit)
		}
		return out
	default:
		return visit(v, inside)
	}
}

func scalarText(v any) (string, bool) {
	switch v := v.(type) {
	case string:
		return v, true
	case json.Number:
		return string(v), true
	default:
		return "", false
	}
}
