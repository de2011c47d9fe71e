// Package released keeps the public names that a release promised, in
// test/compat/testdata. `make freeze` adds to them, and never excuses a break.
package released

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

var freeze = flag.Bool("freeze", false, "keep today's public names as the released ones, if nothing has broken")

// Check passes the released form of a file to breaks, and fails the test for
// each thing that it returns.
func Check(t *testing.T, name string, current []byte, breaks func(was, is []byte) []string) {
	t.Helper()
	path := filepath.Join(needs.Root(t), "test", "compat", "testdata", name)
	was, err := os.ReadFile(path)
	if os.IsNotExist(err) && *freeze {
		was, err = current, nil
	}
	if err != nil {
		t.Fatalf("%v; for a new file, run make freeze", err)
	}
	for _, broken := range breaks(was, current) {
		t.Errorf("this breaks programs written against a release: %s", broken)
	}
	if *freeze && !t.Failed() {
		if err := os.WriteFile(path, current, 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// Listing is the file form of a set of promises, one a line.
func Listing(lines []string) []byte {
	return []byte(strings.Join(slices.Compact(slices.Sorted(slices.Values(lines))), "\n") + "\n")
}

// Lost returns the lines of one listing that a later one lacks.
func Lost(was, is []byte) (lost []string) {
	kept := strings.Split(string(is), "\n")
	for line := range strings.Lines(string(was)) {
		if line = strings.TrimSpace(line); !slices.Contains(kept, line) {
			lost = append(lost, "gone or changed: "+line)
		}
	}
	return lost
}
