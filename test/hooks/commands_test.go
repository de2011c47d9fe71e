package hooks

import (
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/hook/touch"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Each file of testdata is named after the verdict that the starter policy gives its lines.
func TestTheStarterPolicyOnShellLines(t *testing.T) {
	w := newWorld(t, starter(t))
	t.Setenv("HOME", w.home)
	run := w.hook.OpenRun(object{"cwd": w.project})
	for _, verdict := range []string{"act", "ask", "stop"} {
		lines := strings.Split(strings.TrimSpace(read(t, "testdata/"+verdict+".txt")), "\n")
		for _, line := range lines {
			args := object{"command": strings.ReplaceAll(line, "⏎", "\n")}
			paths, err := touch.Paths(touch.Call{Shell: true, Args: args, Cwd: w.project})
			if err != nil {
				t.Fatalf("%s: %v", line, err)
			}
			// The test's home is under the temporary folder, where the policy lets anything be written.
			for i, path := range paths {
				if !strings.HasPrefix(path, w.project) {
					paths[i] = strings.Replace(path, w.home, "/home/dev", 1)
				}
			}
			d := runtimetest.Post[view.Decision](run, "/v1/signals", object{"action": "Bash", "args": args, "paths": paths})
			if d.Decision != verdict || strings.Contains(encode(d.Reasons), `"code":"error"`) {
				t.Errorf("%s: got %s, want %s: %s", line, d.Decision, verdict, encode(d.Reasons))
			}
		}
		t.Logf("%s: %d lines", verdict, len(lines))
	}
}
