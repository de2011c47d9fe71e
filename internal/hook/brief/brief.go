// Package brief shortens the start of a hook's process, which runs before every tool call
// and lives for milliseconds. It imports so little that Go initialises it before the
// libraries that the rest of the binary needs.
package brief

import (
	"os"
	"runtime/debug"
	"strings"
	_ "unsafe" // For go:linkname.
)

// schemasInit is Go's record of whether the JSON Schema library has been initialised. That
// compiles five metaschemas, a third of the start, and a hook validates nothing. The
// library offers no way to put it off. If a hook did use the library it would panic, and so
// deny the call.
//
//go:linkname schemasInit github.com/santhosh-tekuri/jsonschema/v6..inittask
var schemasInit struct{ state, functions uint32 }

// initialised is the state of a package that Go's runtime passes over.
const initialised = 2

// Hook reports whether this process answers a coding agent's event.
func Hook() bool {
	return len(os.Args) > 2 && os.Args[1] == "hook" && os.Args[2] != "install" && os.Args[2] != "remove" && !strings.HasPrefix(os.Args[2], "-")
}

func init() {
	if Hook() {
		debug.SetMemoryLimit(256 << 20)
		debug.SetGCPercent(-1)
		schemasInit.state = initialised
	}
}
