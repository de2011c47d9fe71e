package decision

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

func (d *Draft) checkArgs() {
	problem := d.schemaProblem()
	if problem == "" {
		problem = d.sig.Unsendable
	}
	if problem == "" {
		problem = miscased(d.sig.Args.Fields(), d.p.ArgsRead(d.sig.Action, d.action))
	}
	if problem != "" {
		d.byName.stop(CodeArgs, "", say("The arguments are not valid: %s", period(problem)))
	}
	d.byName.close(Check{Kind: KindArgs, Pos: d.action.Pos})
}

// schemaProblem applies the policy's schema, or else the upstream's. An Input
// does not hold the upstream's schema, so it holds what that schema said.
func (d *Draft) schemaProblem() string {
	if d.action.Args != nil {
		return problemOf(d.action.Args.Validate(d.sig.Args))
	}
	switch {
	case d.sig.Schema != nil:
		d.schemaError = new(problemOf(d.sig.Schema.Validate(d.sig.Args)))
	case d.past != nil && d.past.SchemaError != nil:
		d.schemaError = d.past.SchemaError
	case d.sig.Upstream == "":
		return ""
	case d.past != nil:
		d.gap = fmt.Errorf("what the upstream's schema says of the arguments was %w", ErrNotRecorded)
		return ""
	default:
		d.schemaError = new("")
	}
	return *d.schemaError
}

func problemOf(err error) string {
	if err == nil {
		return ""
	}
	return say("%s", err).Full
}

// miscased describes a key that differs only in letter case from one that the
// policy reads, or returns "". An upstream that ignores case would act on a value
// that no rule has seen.
func miscased(args map[string]any, read [][]string) string {
	for _, path := range read {
		var v any = args
		for depth, name := range path {
			fields, _ := v.(map[string]any)
			least := "" // of several, so that the message is stable
			for key := range fields {
				if key != name && strings.EqualFold(key, name) && (least == "" || key < least) && !isRead(read, path[:depth], key) {
					least = key
				}
			}
			if least != "" {
				return differs(least, name)
			}
			v = fields[name]
		}
		// A path stops at a list, so any key of its items may be read.
		if items, ok := v.([]any); ok {
			if problem := twins(items); problem != "" {
				return problem
			}
		}
	}
	return ""
}

// isRead reports whether the policy reads this very key under parent.
func isRead(read [][]string, parent []string, key string) bool {
	return slices.ContainsFunc(read, func(path []string) bool {
		return len(path) > len(parent) && path[len(parent)] == key && slices.Equal(path[:len(parent)], parent)
	})
}

// twins describes two keys of one object within v that differ only in letter case.
func twins(v any) string {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			if problem := twins(item); problem != "" {
				return problem
			}
		}
	case map[string]any:
		seen := make(map[string]string, len(v))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			folded := strings.ToLower(strings.ToUpper(key))
			if other, ok := seen[folded]; ok {
				return differs(other, key)
			}
			seen[folded] = key
			if problem := twins(v[key]); problem != "" {
				return problem
			}
		}
	}
	return ""
}

func differs(key, from string) string {
	return fmt.Sprintf("the key %s differs from %s only in letter case; send %[2]s alone", quote(key), quote(from))
}
