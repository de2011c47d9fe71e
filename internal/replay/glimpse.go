package replay

import (
	"maps"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/record"
)

const (
	longestValue   = 80
	longestGlimpse = 300
)

// glimpse returns the start of each of a ruling's arguments, on one line. A replay's
// output ends up in build logs, so there is none of a call that has anything to redact.
func glimpse(r record.Record) string {
	body, ok := r.Body.(*record.RulingBody)
	if !ok || len(body.Redact) > 0 {
		return ""
	}
	args := body.Input.Signal.Args.Fields()
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(args)) {
		parts = append(parts, name+": "+call.Shorten(string(call.Canonical(args[name])), longestValue))
	}
	return call.Shorten(strings.Join(parts, ", "), longestGlimpse)
}
