// Package release names the build that is running.
package release

import "runtime/debug"

// stamped is set by the linker in a release build.
var stamped string

// Version is the release's, or else the module's as Go recorded it.
func Version() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
