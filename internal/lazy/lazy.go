// Package lazy puts off work that a package would otherwise do as it loads. Every
// command pays for every package's initialisers, and the hook runs on each tool call.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles a constant pattern on its first use.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
