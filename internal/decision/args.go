package decision

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func (d *Draft) checkArgs() {
	problem := d.schemaProblem()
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
		if key, depth := variant(args, path, 0, read); key != "" {
			return fmt.Sprintf("the key %s differs from %s only in letter case; send %[2]s alone", quote(key), quote(path[depth]))
		}
	}
	return ""
}

// variant follows path from depth into v, and through every item of a list. Of
// several variants in one object it returns the least, so that the result is stable.
func variant(v any, path []string, depth int, read [][]string) (key string, at int) {
	if depth == len(path) {
		return "", 0
	}
	switch v := v.(type) {
	case map[string]any:
		for k := range v {
			if k != path[depth] && strings.EqualFold(k, path[depth]) && (key == "" || k < key) && !isRead(read, path[:depth], k) {
				key = k
			}
		}
		if key != "" {
			return key, depth
		}
		return variant(v[path[depth]], path, depth+1, read)
	case []any:
		if _, err := strconv.Atoi(path[depth]); err == nil {
			depth++
		}
		for _, item := range v {
			if key, at = variant(item, path, depth, read); key != "" {
				return key, at
			}
		}
	}
	return "", 0
}

// isRead reports whether the policy reads this very key under parent.
func isRead(read [][]string, parent []string, key string) bool {
	return slices.ContainsFunc(read, func(path []string) bool {
		return len(path) > len(parent) && path[len(parent)] == key && slices.Equal(path[:len(parent)], parent)
	})
}
