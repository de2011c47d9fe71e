//go:build linux

package sandbox_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

// running reports whether any process has mark among its arguments.
func running(mark string) bool {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if args, _ := os.ReadFile(file); bytes.Contains(args, []byte(mark)) {
			return true
		}
	}
	return false
}

func TestStreamsCodesAndSignalsPassThrough(t *testing.T) {
	w := start(t, runtimetest.Options{})
	cmd := w.command("--agent", "clerk", "sh", "-c", `cat; echo "$1" >&2; exit 42`, "sh", "--json \xff")
	cmd.Stdin = strings.NewReader("in")
	if got, want := w.output(cmd), (runtimetest.Output{Stdout: "in", Stderr: "--json \xff\n", Code: 42}); got != want {
		t.Errorf("got %+v", got)
	}
	w.want(w.run("no-such-program"), 127, "--read")
	w.want(w.run("runtimeos", "version"), 0, "runtimeos")
	for _, c := range []struct {
		signal syscall.Signal
		trap   string
		code   int
	}{
		{syscall.SIGTERM, "trap 'exit 7' TERM", 7},
		{syscall.SIGINT, "trap 'exit 8' INT", 8},
		{syscall.SIGUSR1, ":", 128 + int(syscall.SIGUSR1)},
	} {
		cmd := w.begin(c.trap + "; sleep 600 & echo; wait")
		w.must(cmd.Process.Signal(c.signal))
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != c.code {
			t.Errorf("%s: %s, want %d", c.signal, cmd.ProcessState, c.code)
		}
	}
}

func TestNothingOutlivesIt(t *testing.T) {
	w := start(t, runtimetest.Options{})
	mark := rand.Text()
	daemon := fmt.Sprintf(`mkfifo /tmp/up; setsid sh -c 'trap "" TERM HUP; echo >/tmp/up; sleep 600; :' %s >/dev/null 2>&1 & cat /tmp/up; `, mark)
	if w.want(w.run("sh", "-c", daemon), 0, ""); running(mark) {
		t.Error("a daemon outlived the command")
	}
	cmd := w.begin(daemon + "sleep 600")
	w.must(cmd.Process.Kill())
	_ = cmd.Wait()
	runtimetest.Eventually(t, "all have gone after kill -9", func() bool { return !running(mark) })
}

func TestCapsHold(t *testing.T) {
	w := start(t, runtimetest.Options{})
	w.want(w.run("--timeout", "1s", "sh", "-c", "trap '' TERM; sleep 600"), 124, "cap on time")
	for _, c := range []struct {
		name, program string
		code          int
		text          string
	}{
		{"one process", "b'x' * (200 * M)", 1, "MemoryError"},
		{"several", "os.fork(); os.fork(); held = b'x' * (50 * M); time.sleep(600)", 137, "cap on memory"},
		{"shared", "m = mmap.mmap(-1, 200 * M); [m.write(b'x' * M) for _ in range(200)]; time.sleep(600)", 137, "cap on memory"},
		{"files", "[open(d + '/f', 'wb').write(b'x' * (70 * M)) for d in ('/tmp', '/dev/shm')]; time.sleep(600)", 137, "cap on memory"},
		{"pages shared by a fork count once", "held = b'x' * (50 * M); os.fork(); os.fork(); time.sleep(0.3)", 0, ""},
	} {
		t.Log(c.name)
		w.want(w.run("--memory", "128MiB", python, "-c", "import mmap, os, time; M = 1 << 20; "+c.program), c.code, c.text)
	}
}

func TestItRefusesAndSaysWhy(t *testing.T) {
	w := start(t, runtimetest.Options{})
	w.want(w.run("--memory", "lots", "true"), 2, "--memory must be a size")
	w.want(w.run("--memory", "1MiB", "true"), 125, "128MiB or more")
	w.want(w.run("--agent", "clerc", "true"), 2, `did you mean "clerk"?`)
	w.want(w.run("--read", "absent", "true"), 2, "no such file")
	w.want(w.run("--write", filepath.Join(w.Dir, "keys"), "true"), 125, "must stay hidden")
	w.env = []string{"HOME=" + w.work}
	w.want(w.run("true"), 125, "holds a home folder")
	w.env = []string{"PATH=" + t.TempDir()}
	w.want(w.run("true"), 125, "install bubblewrap")

	// The sandbox itself is a place with no user namespaces.
	w.env = nil
	w.want(w.run("runtimeos", "sandbox", "touch", "ran"), 125, "user namespaces")
	if _, err := os.Stat(filepath.Join(w.work, "ran")); err == nil {
		t.Error("the command ran with no isolation")
	}
}

func TestAMissingCommandNamesTheFix(t *testing.T) {
	w := start(t, runtimetest.Options{})
	w.want(w.run("echo hi"), 127, "leave out the quotes")

	// A virtual environment's python is such a link.
	installed := t.TempDir()
	program := w.write(filepath.Join(installed, "bin", "python"), "#!/bin/sh\necho found\n")
	w.must(os.Chmod(program, 0o700))
	w.must(os.Symlink(program, filepath.Join(w.work, "python3")))
	w.must(os.Symlink("python3", filepath.Join(w.work, "python")))
	w.want(w.run("./python"), 127, "show "+installed+" with --read")
	w.want(w.run("--read", installed, "./python"), 0, "found")
}
