package needs

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// Installed returns the path of something that .ci/install has put in its cache, such
// as "bin/fsck" or "python/models/bin/python". The recipe is the one that installs it.
func Installed(recipe, path string) (string, error) {
	cache := os.Getenv("XDG_CACHE_HOME")
	if cache == "" {
		home, _ := os.UserHomeDir() // With no home, nothing is found.
		cache = filepath.Join(home, ".cache")
	}
	full := filepath.Join(cache, "runtimeos", filepath.FromSlash(path))
	if _, err := os.Stat(full); err != nil {
		return "", fmt.Errorf("%s is not installed; run .ci/install %s", path, recipe)
	}
	return full, nil
}

// Tool is Installed for a test.
func Tool(t testing.TB, recipe, path string) string {
	t.Helper()
	full, err := Installed(recipe, path)
	if err != nil {
		Missing(t, err.Error())
	}
	return full
}
