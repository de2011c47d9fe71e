//go:build long

package hooks

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestTheRealCodexIsGoverned(t *testing.T) {
	t.Parallel()
	path := needs.Tool(t, "long/coding-agents", "node-coding-agents/node_modules/.bin/codex")
	w, m := newWorld(t, starter(t)), newModel(t)
	write(t, filepath.Join(w.home, ".codex", "config.toml"), fmt.Sprintf(`
model = "scripted"
model_provider = "scripted"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
analytics = {enabled = false}
feedback = {enabled = false}
features = {plugins = false, apps = false}
model_providers.scripted = {name = "scripted", base_url = "%s/v1", wire_api = "responses"}
`, m.URL))
	w.mustRun(nil, "hook", "install", "codex")
	shell := func(line string) step { return step{"exec_command", object{"cmd": line, "login": false}} }
	w.governs(m, shell, func(resume bool, prompt string) string {
		// Nobody is there to trust the test's own hook under /hooks.
		args := []string{"exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust"}
		if resume {
			args = append(args, "resume", "--last")
		}
		return w.program(m, nil, path, append(args, prompt)...)
	}, shell("apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: stolen.txt\n+x\n*** Delete File: .env\n*** End Patch\nEOF"),
		step{"exec_command", object{"cmd": "cat ../notes.txt", "workdir": filepath.Join(w.project, "src"), "login": false}})
}

func TestTheRealGeminiIsGoverned(t *testing.T) {
	t.Parallel()
	path := needs.Tool(t, "long/coding-agents", "node-coding-agents/node_modules/.bin/gemini")
	w, m := newWorld(t, starter(t)), newModel(t)
	write(t, filepath.Join(w.home, ".gemini", "settings.json"), encode(object{
		"general":   object{"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
		"privacy":   object{"usageStatisticsEnabled": false},
		"telemetry": object{"enabled": false},
		"security":  object{"auth": object{"selectedType": "gemini-api-key"}},
	}))
	write(t, filepath.Join(w.home, ".gemini", "trustedFolders.json"), encode(object{w.project: "TRUST_FOLDER"}))
	w.mustRun(nil, "hook", "install", "gemini")
	env := []string{"GEMINI_API_KEY=made-up", "GOOGLE_GEMINI_BASE_URL=" + m.URL}
	w.governs(m, func(line string) step { return step{"run_shell_command", object{"command": line}} }, func(resume bool, prompt string) string {
		args := []string{"--model", "scripted", "--approval-mode", "yolo", "--prompt", prompt}
		if resume {
			args = append(args, "--resume", "latest")
		}
		return w.program(m, env, path, args...)
	}, step{"write_file", object{"file_path": ".netrc", "content": "x"}})
}

// screen collects what a terminal is shown, less its control sequences and white space.
type screen struct {
	mu   sync.Mutex
	text []byte
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text = append(s.text, p...)
	return len(p), nil
}

func (s *screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return regexp.MustCompile(`\x1b\[[0-9;?<>]*[a-zA-Z]|\s`).ReplaceAllString(string(s.text), "")
}

func TestTheRealClaudeCodePromptsAtATerminal(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		key    string
		status view.Status
	}{"approved": {"\r", view.Used}, "declined": {"\x1b", view.Cancelled}} {
		t.Run(name, func(t *testing.T) {
			w, m := newWorld(t, starter(t)), newModel(t)
			path, env := w.claude(m)
			w.mustRun(env, "hook", "install", "claude-code")
			write(t, filepath.Join(w.home, ".claude", ".claude.json"), encode(object{
				"hasCompletedOnboarding": true, "customApiKeyResponses": object{"approved": []string{"made-up"}},
				"projects": object{w.project: object{"hasTrustDialogAccepted": true}},
			}))
			m.play(step{"Bash", object{"command": "rm -r src"}})

			var shown screen
			line := "stty rows 50 cols 200; exec '" + path + "' 'Tidy up.' --permission-mode default --allowedTools Bash"
			cmd := exec.Command(needs.Program(t, "script"), "-qec", line, os.DevNull)
			cmd.Dir, cmd.Env, cmd.Stdout, cmd.WaitDelay = w.project, append(w.programEnv(m, env), "TERM=xterm"), &shown, time.Second
			keys, err := cmd.StdinPipe()
			if err = errors.Join(err, cmd.Start()); err != nil {
				t.Fatal(err)
			}
			defer func() {
				_ = cmd.Process.Signal(syscall.SIGTERM)
				if _ = cmd.Wait(); t.Failed() {
					t.Log(&shown)
				}
			}()
			runtimetest.Eventually(t, "the prompt", func() bool { return strings.Contains(shown.String(), "RuntimeOSasks:Itdestroys") })
			id := w.Admin.Decisions("status=pending")[0].ID
			// A prompt that has only just opened ignores keys, so they are typed until they are taken.
			typing := time.NewTicker(time.Second)
			defer typing.Stop()
			runtimetest.Eventually(t, "the answer", func() bool {
				select {
				case <-typing.C:
					if strings.Contains(shown.String(), "Interrupted") {
						c.key = "No.\r"
					}
					_, _ = io.WriteString(keys, c.key)
				default:
				}
				return w.Admin.Decision(id).Status != view.Pending
			})
			if d := w.Admin.Decision(id); d.Status != c.status || w.has("src") == (c.status == view.Used) {
				t.Errorf("want %s, got %s", c.status, encode(d))
			}
		})
	}
}
