package policy

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/runtime-os/runtimeos/internal/call"
)

// shape is the keys that a schema declares for one value, over all its branches.
type shape struct {
	fields map[string][]*shape
	folded map[string]string // the names in fields, by their case-folded form
	others []*shape          // for keys that fields lacks
	items  []*shape
	closed bool // it lists its keys, or is a scalar
	open   bool // a branch allows keys that it does not list
}

type shapes map[*jsonschema.Schema]*shape

func (all shapes) of(s *jsonschema.Schema) *shape {
	if all[s] == nil {
		all[s] = &shape{fields: map[string][]*shape{}, folded: map[string]string{}}
		all.merge(all[s], s, map[*jsonschema.Schema]bool{})
		for _, name := range slices.Sorted(maps.Keys(all[s].fields)) {
			all[s].folded[fold(name)] = name
		}
	}
	return all[s]
}

func (all shapes) merge(into *shape, s *jsonschema.Schema, seen map[*jsonschema.Schema]bool) {
	if s == nil || seen[s] {
		return
	}
	seen[s] = true
	for name, field := range s.Properties {
		into.fields[name] = append(into.fields[name], all.of(field))
	}
	for _, name := range s.Required {
		into.fields[name] = slices.Clip(into.fields[name])
	}
	for _, other := range slices.Concat(subschemas(s.AdditionalProperties, s.UnevaluatedProperties), slices.Collect(maps.Values(s.PatternProperties))) {
		if other.Bool == nil || *other.Bool {
			into.others, into.open = append(into.others, all.of(other)), true
		}
	}
	for _, item := range subschemas(s.Items, s.Items2020, s.PrefixItems, s.AdditionalItems, s.Contains, s.UnevaluatedItems) {
		into.items = append(into.items, all.of(item))
	}
	var types []string
	if s.Types != nil {
		types = s.Types.ToStrings()
	}
	scalar := types != nil && !slices.Contains(types, "object") && !slices.Contains(types, "array") && !slices.Equal(types, []string{"null"})
	into.closed = into.closed || len(s.Properties) > 0 || s.AdditionalProperties == false || scalar
	into.open = into.open || s.AdditionalProperties == true

	branches := subschemas(s.Ref, s.RecursiveRef, s.AllOf, s.AnyOf, s.OneOf, s.If, s.Then, s.Else, slices.Collect(maps.Values(s.DependentSchemas)))
	branches = append(branches, subschemas(slices.Collect(maps.Values(s.Dependencies))...)...)
	if s.DynamicRef != nil {
		branches = append(branches, s.DynamicRef.Ref)
	}
	for _, branch := range branches {
		all.merge(into, branch, seen)
	}
}

func subschemas(values ...any) (found []*jsonschema.Schema) {
	for _, value := range values {
		switch v := value.(type) {
		case *jsonschema.Schema:
			if v != nil {
				found = append(found, v)
			}
		case []*jsonschema.Schema:
			found = append(found, v...)
		}
	}
	return found
}

// fold gives equal results for names that strings.EqualFold finds equal.
func fold(name string) string {
	return strings.Map(func(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }, name)
}

// field returns the shapes of the value under a key, and whether any declares the key.
func field(of []*shape, name string) (next []*shape, declared bool) {
	for _, s := range of {
		inner, ok := s.fields[name]
		if declared = declared || ok; !ok {
			inner = s.others
		}
		next = union(next, inner)
	}
	return next, declared
}

func items(of []*shape) (next []*shape) {
	for _, s := range of {
		next = union(next, s.items)
	}
	return next
}

func union(set, more []*shape) []*shape {
	if set == nil {
		return slices.Clip(more)
	}
	for _, s := range more {
		if !slices.Contains(set, s) {
			set = append(set, s)
		}
	}
	return set
}

// miscased finds the keys that differ from a declared one only in letter case.
func miscased(of []*shape, value any, path []string) (found []mistake) {
	if len(of) == 0 {
		return nil
	}
	switch value := value.(type) {
	case []any:
		next := items(of)
		for i := 0; i < len(value) && next != nil; i++ {
			found = append(found, miscased(next, value[i], append(path, strconv.Itoa(i)))...)
		}
	case map[string]any:
		for name, inner := range value {
			next, declared := field(of, name)
			for i := 0; i < len(of) && !declared; i++ {
				if right, ok := of[i].folded[fold(name)]; ok {
					found = append(found, mistake{child(path, name), fmt.Sprintf("differs from %q only in letter case; send only %[1]q", right)})
				}
			}
			found = append(found, miscased(next, inner, append(path, name))...)
		}
	}
	return found
}

// gap is the first step of a path that a schema lacks.
type gap struct {
	path  []string
	known []string // what the schema has at that step
}

func (g *gap) describe(actions ...*Action) string {
	return fmt.Sprintf("%s argument %q%s", noneOf(actions, "has"), call.Shorten(strings.Join(g.path, "."), 120),
		hint(g.path[len(g.path)-1], g.known, `add it to the properties under "args"`))
}

// Lacks returns the start of a path of arguments that the schema rules out, and the
// names that it has at that step. The path is nil if the schema may have it all.
func (s *Schema) Lacks(path []string) (missing, known []string) {
	if g := s.lacks(path); g != nil {
		return g.path, g.known
	}
	return nil, nil
}

// lacks returns nil unless the schema lists the keys at some step of path, and
// that step is not among them.
func (s *Schema) lacks(path []string) *gap {
	at := []*shape{s.shapes[s.compiled]}
	for i, name := range path {
		next, declared := field(at, name)
		if inner := items(at); !declared && inner != nil {
			// A path passes through lists.
			at = union(inner, at)
			next, declared = field(at, name)
		}
		if !declared && len(at) > 0 && !slices.ContainsFunc(at, func(s *shape) bool { return s.open }) && slices.ContainsFunc(at, func(s *shape) bool { return s.closed }) {
			g := &gap{path: path[:i+1]}
			for _, s := range at {
				g.known = slices.AppendSeq(g.known, maps.Keys(s.fields))
			}
			return g
		}
		at = next
	}
	return nil
}

// mentions reports whether the schema declares a key at any depth.
func (s *Schema) mentions(name string) bool {
	_, declared := field(slices.Collect(maps.Values(s.shapes)), name)
	return declared
}
