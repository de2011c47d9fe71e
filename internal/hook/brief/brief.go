// Package brief puts off garbage collection in a hook's process, which lives for
// milliseconds. It imports so little that it is initialised before the libraries whose
// own initialisers would otherwise start a collection.
package brief

import (
	"os"
	"runtime/debug"
)

func init() {
	if len(os.Args) > 1 && os.Args[1] == "hook" {
		debug.SetMemoryLimit(256 << 20)
		debug.SetGCPercent(-1)
	}
}
