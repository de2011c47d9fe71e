package needs

import (
	"os"
	"path/filepath"
	"testing"
)

// Tool returns the path of something that .ci/install has put in its cache, such
// as "bin/fsck" or "python/models/bin/python". The recipe is the one that installs it.
func Tool(t testing.TB, recipe, path string) string {
	t.Helper()
	cache := os.Getenv("XDG_CACHE_HOME")
	if cache == "" {
		home, _ := os.UserHomeDir() // With no home, nothing is found.
		cache = filepath.Join(home, ".cache")
	}
	full := filepath.Join(cache, "runtimeos", filepath.FromSlash(path))
	if _, err := os.Stat(full); err != nil {
		Missing(t, path+" is not installed; run .ci/install "+recipe)
	}
	return full
}
