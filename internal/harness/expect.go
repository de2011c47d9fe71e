package harness

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
)

// Mismatch says where got first differs from want, or "". An object may have more keys
// than are wanted, a list must be as long, and numbers are compared by value.
func Mismatch(at string, want, got any) string {
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			for _, key := range slices.Sorted(maps.Keys(want)) {
				value, present := got[key]
				if !present {
					return fmt.Sprintf("%s has no %s", at, key)
				}
				if wrong := Mismatch(at+"."+key, want[key], value); wrong != "" {
					return wrong
				}
			}
			return ""
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			for i := range want {
				if wrong := Mismatch(fmt.Sprintf("%s[%d]", at, i), want[i], got[i]); wrong != "" {
					return wrong
				}
			}
			return ""
		}
	default:
		if bytes.Equal(call.Canonical(want), call.Canonical(got)) {
			return ""
		}
	}
	return fmt.Sprintf("%s is %s, not %s", at, brief(got), brief(want))
}

func brief(value any) string { return call.Shorten(string(call.Canonical(value)), 300) }
