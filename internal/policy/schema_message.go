package policy

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/runtime-os/runtimeos/internal/call"
)

// mistake is what is wrong with the value at a path. Its text comes from the
// schema alone: a value may be a secret, and messages reach logs.
type mistake struct {
	path []string
	text string
}

func child(path []string, name string) []string { return append(slices.Clone(path), name) }

func (m mistake) sentence(whole, part string) string {
	if len(m.path) == 0 {
		return whole + " " + m.text
	}
	return fmt.Sprintf("%s %q %s", part, call.Shorten(strings.Join(m.path, "."), 120), m.text)
}

func sorted(found []mistake) []mistake {
	order := func(a, b mistake) int { return cmp.Or(slices.Compare(a.path, b.path), cmp.Compare(a.text, b.text)) }
	slices.SortFunc(found, order)
	return slices.CompactFunc(found, func(a, b mistake) bool { return order(a, b) == 0 })
}

func summarize(found []mistake) string {
	const most = 3
	found = sorted(found)
	var parts []string
	for _, m := range found[:min(len(found), most)] {
		parts = append(parts, m.sentence("the arguments", "argument"))
	}
	if len(found) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(found)-most))
	}
	return strings.Join(parts, "; ")
}

// mistakes flattens a validation error. It returns at least one.
func mistakes(e *jsonschema.ValidationError) (found []mistake) {
	at := e.InstanceLocation
	each := func(names []string, text string) []mistake {
		for _, name := range names {
			found = append(found, mistake{child(at, name), text})
		}
		return found
	}
	switch k := e.ErrorKind.(type) {
	case *kind.Required:
		return each(k.Missing, "is missing; add it")
	case *kind.Dependency:
		return each(k.Missing, fmt.Sprintf("must be sent with %q; add it", k.Prop))
	case *kind.DependentRequired:
		return each(k.Missing, fmt.Sprintf("must be sent with %q; add it", k.Prop))
	case *kind.AdditionalProperties:
		return each(k.Properties, "is not allowed; remove it")
	case *kind.PropertyNames:
		// The validator gives no dependable location for this kind.
		return []mistake{{[]string{k.Property}, "has a name that is not allowed; rename or remove it"}}
	case *kind.AnyOf, *kind.OneOf:
		if len(e.Causes) > 0 {
			return alternatives(e)
		}
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range e.Causes {
			found = append(found, mistakes(cause)...)
		}
	}
	if found == nil {
		found = []mistake{{at, demand(e.ErrorKind)}}
	}
	return found
}

// alternatives explains a value that fits no branch, by the one branch that is
// for its type if there is just one.
func alternatives(e *jsonschema.ValidationError) []mistake {
	var types []string
	var near [][]mistake
	for _, cause := range e.Causes {
		for len(cause.Causes) == 1 && !isChoice(cause) {
			cause = cause.Causes[0]
		}
		if k, ok := cause.ErrorKind.(*kind.Type); ok && len(cause.InstanceLocation) == len(e.InstanceLocation) {
			types = append(types, k.Want...)
		} else {
			near = append(near, mistakes(cause))
		}
	}
	switch len(near) {
	case 0:
		return []mistake{{e.InstanceLocation, "must be " + typeNames(types)}}
	case 1:
		return near[0]
	}
	nearest := sorted(slices.MinFunc(near, func(a, b []mistake) int { return len(a) - len(b) }))[0]
	return []mistake{{e.InstanceLocation, "must fit one of the schema's alternatives; for the nearest, " + call.Shorten(nearest.sentence("they", "argument"), 300)}}
}

func isChoice(e *jsonschema.ValidationError) bool {
	switch e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		return false
	}
	return true
}

func demand(k jsonschema.ErrorKind) string {
	switch k := k.(type) {
	case *kind.Type:
		return fmt.Sprintf("must be %s, not %s", typeNames(k.Want), typeNames([]string{k.Got}))
	case *kind.Enum:
		return "must be one of " + call.Shorten(string(call.Canonical(k.Want)), 300)
	case *kind.Const:
		return "must be " + call.Shorten(string(call.Canonical(k.Want)), 300)
	case *kind.Format:
		if k.Want == "regex" {
			return "must be a regular expression in RE2 syntax, which has no lookaround or backreferences"
		}
		return "must have the format " + strconv.Quote(k.Want)
	case *kind.Pattern:
		return "must match the pattern " + strconv.Quote(call.Shorten(k.Want, 200))
	case *kind.Minimum:
		return "must be at least " + exact(k.Want)
	case *kind.Maximum:
		return "must be at most " + exact(k.Want)
	case *kind.ExclusiveMinimum:
		return "must be more than " + exact(k.Want)
	case *kind.ExclusiveMaximum:
		return "must be less than " + exact(k.Want)
	case *kind.MultipleOf:
		return "must be a multiple of " + exact(k.Want)
	case *kind.MinLength:
		return "must have at least " + counted(k.Want, "character")
	case *kind.MaxLength:
		return "must have at most " + counted(k.Want, "character")
	case *kind.MinItems:
		return "must have at least " + counted(k.Want, "item")
	case *kind.MaxItems:
		return "must have at most " + counted(k.Want, "item")
	case *kind.MinProperties:
		return "must have at least " + counted(k.Want, "key")
	case *kind.MaxProperties:
		return "must have at most " + counted(k.Want, "key")
	case *kind.UniqueItems:
		return fmt.Sprintf("must not repeat an item; remove item %d", k.Duplicates[1])
	case *kind.AdditionalItems:
		return "is too long; remove the last " + counted(k.Count, "item")
	case *kind.FalseSchema:
		return "is not allowed; remove it"
	case *kind.OneOf:
		return "must fit only one of the schema's alternatives"
	case *kind.Not:
		return `must not fit what the schema excludes with "not"`
	case *kind.RefCycle:
		return "cannot be checked, since the schema's $ref goes in a circle; correct the schema"
	default:
		return fmt.Sprintf("must satisfy the schema's %q", strings.Join(k.KeywordPath(), "/"))
	}
}

func typeNames(types []string) string {
	var names []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(types))) {
		switch name {
		case "null":
		case "array", "integer", "object":
			name = "an " + name
		default:
			name = "a " + name
		}
		names = append(names, name)
	}
	return strings.Join(names, " or ")
}

func exact(r *big.Rat) string {
	digits, _ := r.FloatPrec()
	return r.FloatString(digits)
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// schemaMistakes says what is wrong with a schema itself. It returns at least one.
func schemaMistakes(err error) []mistake {
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if cause, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
			return sorted(mistakes(cause))
		}
	}
	if outside, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		url := call.Shorten(strings.TrimPrefix(outside.URL, "runtimeos:///"), 200)
		return []mistake{{nil, fmt.Sprintf("refers to %q, and nothing outside a schema is ever loaded; copy it under $defs", url)}}
	}
	cause := strings.Join(strings.Fields(strings.ReplaceAll(err.Error(), schemaURL, "")), " ")
	return []mistake{{nil, "cannot be used: " + call.Shorten(cause, 300)}}
}
