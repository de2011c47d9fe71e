//go:build linux

// Package sandbox_test looks at the sandbox from inside, with the real binary and bubblewrap.
package sandbox_test

import (
	"bufio"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

const policy = `
actions:
  pay: {effect: update, amount: args.amount, currency: USD}
  look: {effect: read}
agents:
  clerk: {owner: lead@example.com, boundary: {action: [pay, look]}}
people:
  lead@example.com: {roles: [manager]}
`

// python is the system's, which the sandbox shows.
const python = "/usr/bin/python3"

type world struct {
	*runtimetest.Runtime
	t    *testing.T
	work string   // the writable folder
	env  []string // of runtimeos itself
}

func start(t *testing.T, o runtimetest.Options) *world {
	t.Helper()
	needs.Program(t, python)
	if out, err := exec.Command(needs.Program(t, "bwrap"), "--unshare-all", "--ro-bind", "/", "/", "true").CombinedOutput(); err != nil {
		needs.Missing(t, "bubblewrap does not work here: "+string(out))
	}
	if o.Policy == "" {
		o.Policy = policy
	}
	return &world{Runtime: runtimetest.Start(t, o), t: t, work: t.TempDir()}
}

func (w *world) command(args ...string) *exec.Cmd {
	cmd := child.Command(w.work, runtimetest.Binary(w.t), append([]string{"sandbox", "--config", w.Config}, args...)...)
	cmd.Env = append(cmd.Env, w.env...)
	return cmd
}

// run runs the sandbox for the clerk.
func (w *world) run(args ...string) runtimetest.Output {
	w.t.Helper()
	return w.output(w.command(append([]string{"--agent", "clerk"}, args...)...))
}

func (w *world) output(cmd *exec.Cmd) runtimetest.Output {
	w.t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		w.must(err)
	}
	return runtimetest.Output{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// begin starts a shell script in the sandbox, and returns once it has printed a line.
func (w *world) begin(script string, flags ...string) *exec.Cmd {
	w.t.Helper()
	cmd := w.command(append(flags, "--agent", "clerk", "--", "sh", "-c", script)...)
	stdout, err := cmd.StdoutPipe()
	w.must(err)
	w.must(cmd.Start())
	w.t.Cleanup(func() { _ = cmd.Process.Kill() })
	_, err = bufio.NewReader(stdout).ReadString('\n')
	w.must(err)
	return cmd
}

func (w *world) want(out runtimetest.Output, code int, text string) {
	w.t.Helper()
	if out.Code != code || !strings.Contains(out.Stdout+out.Stderr, text) {
		w.t.Errorf("want exit %d and %q, got %d:\n%s%s", code, text, out.Code, out.Stdout, out.Stderr)
	}
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) write(path, text string) string {
	w.t.Helper()
	w.must(os.MkdirAll(filepath.Dir(path), 0o700))
	w.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func testdata(t *testing.T, name string) string {
	return filepath.Join(needs.Root(t), "test", "sandbox", "testdata", name)
}
