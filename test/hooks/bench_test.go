package hooks

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

// BenchmarkHook reports what the hook before a permitted shell call adds to the start of an
// empty Go program: medians of the time on the clock, and of the hook's own time on the CPU.
// The Runtime runs the starter policy on SQLite, and syncs both of its commits.
func BenchmarkHook(b *testing.B) {
	s := newWorld(b, starter(b)).start("claude-code", "Mend the tests.")
	empty := filepath.Join(b.TempDir(), "empty")
	write(b, empty+".go", "package main\n\nfunc main() {}\n")
	if out, err := exec.Command("go", "build", "-o", empty, empty+".go").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	var clock, cpu [2][]time.Duration
	measure := func(i int, want, stdin, path string, args ...string) {
		cmd := exec.Command(path, args...)
		cmd.Env, cmd.Stdin = s.world.env, strings.NewReader(stdin)
		began := time.Now()
		out, err := cmd.Output()
		clock[i] = append(clock[i], time.Since(began))
		if err != nil || string(out) != want {
			b.Fatalf("%v: %s", err, out)
		}
		cpu[i] = append(cpu[i], cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	}
	for b.Loop() {
		call := s.shell("go test ./... 2>&1 | tail -30")
		measure(0, "", "", empty)
		measure(1, "{}\n", s.event("PreToolUse", call), runtimetest.Binary(b), "hook", s.agent)
		s.done(call, "ok")
	}
	added := func(times [2][]time.Duration) float64 {
		median := func(all []time.Duration) time.Duration { return slices.Sorted(slices.Values(all))[len(all)/2] }
		return float64(median(times[1])-median(times[0])) / float64(time.Millisecond)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(added(clock), "added-ms")
	b.ReportMetric(float64(slices.Min(clock[1])-slices.Min(clock[0]))/float64(time.Millisecond), "added-least-ms")
	b.ReportMetric(added(cpu), "added-cpu-ms")
}
