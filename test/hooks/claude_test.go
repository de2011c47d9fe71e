package hooks

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

// programEnv holds no token. The model is the proxy too, so nothing that is sent leaves this machine.
func (w *world) programEnv(m *model, env []string) []string {
	return append(env, "PATH="+os.Getenv("PATH"), "HOME="+w.home, "TMPDIR="+w.t.TempDir(), "SHELL=/bin/bash",
		"HTTPS_PROXY="+m.URL, "HTTP_PROXY="+m.URL, "NO_PROXY=127.0.0.1,localhost")
}

// program runs a real coding agent in the project.
func (w *world) program(m *model, env []string, path string, args ...string) string {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.WaitDelay = w.project, time.Second
	cmd.Env = w.programEnv(m, env)
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.t.Fatalf("%s: %v\n%s", filepath.Base(path), err, out)
	}
	return string(out)
}

func (w *world) has(name string) bool {
	_, err := os.Stat(filepath.Join(w.project, name))
	return err == nil
}

// governs is the scenario for every real agent: an Act, a Stop, an Ask that passes in the
// resumed session once it is approved, and a call while the Runtime is down.
func (w *world) governs(m *model, shell func(line string) step, run func(resume bool, prompt string) string, more ...step) {
	t := w.t
	m.play(append([]step{shell("echo yes > allowed.txt"), shell("cp .env stolen.txt"), shell("rm -r src")}, more...)...)
	out := run(false, "Tidy the project.")
	if !w.has("allowed.txt") || w.has("stolen.txt") || !w.has("src") || strings.Contains(m.heard(), "text of .env") {
		t.Fatalf("want only the first call to have run: %s\n%s", out, encode(w.Admin.Decisions("")))
	}
	contains(t, m.heard(), "holds secrets", w.URL+"/decisions/dec_")
	if done := w.Admin.Decisions("outcome=succeeded"); len(done) != 1 {
		t.Errorf("want one reported success, got %s", encode(w.Admin.Decisions("")))
	}

	if stopped := w.Admin.Decisions("status=stopped"); len(stopped) != 1+len(more) {
		t.Errorf("want %d Stops, got %s", 1+len(more), encode(w.Admin.Decisions("")))
	}

	w.Person(developer).Approve(w.Admin.Decisions("status=pending")[0].ID)
	m.play(shell("rm -r src"))
	if out = run(true, "I have approved it."); w.has("src") {
		t.Errorf("the approved call did not run: %s\n%s", out, encode(w.Admin.Decisions("")))
	}
	if runs := w.runs(); len(runs) != 1 || !strings.Contains(runs[0].Task, "Tidy the project.") {
		t.Errorf("want one run with the first prompt as its task, got %+v", runs)
	}

	w.Stop()
	m.play(shell("echo no > ungoverned.txt"))
	if run(false, "Go on."); w.has("ungoverned.txt") {
		t.Error("a call ran while the Runtime was down")
	}
	contains(t, m.heard(), "cannot be reached")
	w.Restart()
}

func (w *world) claude(m *model) (path string, env []string) {
	return needs.Tool(w.t, "claude-code", "node-claude-code/node_modules/.bin/claude"), []string{
		"CLAUDE_CONFIG_DIR=" + filepath.Join(w.home, ".claude"), "ANTHROPIC_BASE_URL=" + m.URL, "ANTHROPIC_API_KEY=made-up",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1", "DISABLE_AUTOUPDATER=1",
	}
}

func TestTheRealClaudeCodeIsGoverned(t *testing.T) {
	t.Parallel()
	w, m := newWorld(t, starter(t)), newModel(t)
	path, env := w.claude(m)
	w.mustRun(env, "hook", "install", "claude-code")
	w.governs(m, func(line string) step { return step{"Bash", object{"command": line}} }, func(resume bool, prompt string) string {
		args := []string{"-p", prompt, "--permission-mode", "default", "--allowedTools", "Bash,Read"}
		if resume {
			args = append(args, "--continue")
		}
		return w.program(m, env, path, args...)
	}, step{"Read", object{"file_path": filepath.Join(w.project, "notes.txt")}})
}
