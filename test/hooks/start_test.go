package hooks

import (
	"strings"
	"testing"
)

// An upgrade of Go or of the library could undo internal/hook/brief without a word.
func TestOnlyAHookStartsWithoutTheSchemaLibrary(t *testing.T) {
	t.Parallel()
	s := newWorld(t, starter(t)).start("claude-code", "Mend the tests.")
	event := s.event("PreToolUse", s.shell("ls"))
	for command, want := range map[string]bool{"hook claude-code": false, "hook remove claude-code": true, "version": true} {
		out := s.run(event, []string{"GODEBUG=inittrace=1"}, strings.Fields(command)...)
		if got := strings.Contains(out.Stderr, "init github.com/santhosh-tekuri/jsonschema/v6 "); got != want || out.Code != 0 {
			t.Errorf("%s initialised the library: %t, want %t; it exited with %d", command, got, want, out.Code)
		}
	}
}
