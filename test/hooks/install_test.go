package hooks

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func (w *world) mustRun(env []string, args ...string) string {
	w.t.Helper()
	out := w.run("", env, args...)
	if out.Code != 0 {
		w.t.Fatalf("%v: %+v", args, out)
	}
	return out.Stdout
}

func TestInstallKeepsTheTokenOutOfTheSettings(t *testing.T) {
	t.Parallel()
	w := newWorld(t, starter(t))
	for agent, file := range map[string]string{"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json", "gemini": ".gemini/settings.json"} {
		const own = "{\n  \"model\": \"small\"\n}\n"
		path := filepath.Join(w.project, file)
		write(t, path, own)
		contains(t, w.mustRun(nil, "hook", "install", agent, "--scope", "project"), "Installed", "/hooks")
		installed := read(t, path)
		contains(t, installed, " hook "+agent+" || exit 2")
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o644 || strings.Contains(installed, w.hook.Token) {
			t.Errorf("%s lost its permissions, or holds the token", file)
		}
		bare := []string{"RUNTIMEOS_TOKEN=", "RUNTIMEOS_URL=" + w.URL + "/elsewhere"}
		contains(t, w.mustRun(bare, "hook", "install", agent, "--scope", "project"), "already")
		s := &session{world: w, agent: agent, id: "installed", env: bare}
		s.want("", s.shell("ls"), "")
		s.want("deny", s.shell("cat "+file), "the hook that governs")

		contains(t, w.mustRun(nil, "hook", "remove", agent), "is not in")
		if w.mustRun(nil, "hook", "remove", agent, "--scope", "project"); read(t, path) != own {
			t.Errorf("removing left %s", read(t, path))
		}
	}
}

func TestInstallRefusesATokenThatCannotServe(t *testing.T) {
	t.Parallel()
	w := newWorld(t, starter(t))
	for _, token := range []string{"", w.Admin.Token, w.Agent("coder").Token} {
		out := w.run("", []string{"RUNTIMEOS_TOKEN=" + token}, "hook", "install", "codex")
		if _, err := os.Stat(filepath.Join(w.home, ".codex")); out.Code != 2 || err == nil {
			t.Errorf("got %+v, want exit 2 and no settings", out)
		}
		contains(t, out.Stderr, "--own-runs")
	}
}
