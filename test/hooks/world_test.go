// Package hooks tests `runtimeos hook` as coding agents run it: the real binary, and a real Runtime.
package hooks

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/runtime-os/runtimeos/internal/hook/touch"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
	"github.com/runtime-os/runtimeos/internal/view"
)

type object = runtimetest.Object

const developer = "developer@example.com"

var agents = []string{"claude-code", "codex", "gemini"}

// world is a Runtime, a developer's home and a project with a secret in it.
type world struct {
	*runtimetest.Runtime
	t             testing.TB
	home, project string
	hook          *runtimetest.Client
	env           []string
}

func starter(t testing.TB) string {
	return read(t, filepath.Join(needs.Root(t), "examples", "policies", "coding.yaml"))
}

func newWorld(t testing.TB, policy string) *world {
	w := &world{Runtime: runtimetest.Start(t, runtimetest.Options{Policy: policy}), t: t, home: touch.Real(t.TempDir())}
	w.project = filepath.Join(w.home, "app")
	for _, name := range []string{".env", ".env.example", "README.md", "src/main.go", "my docs/a.md", "../.ssh/id_ed25519"} {
		write(t, filepath.Join(w.project, name), "text of "+name)
	}
	for link, target := range map[string]string{"notes.txt": ".env", "chain": "notes.txt", "later": "src/.env.local", "vault": "../.ssh", "my docs/source": "../src"} {
		if err := os.Symlink(target, filepath.Join(w.project, link)); err != nil {
			t.Fatal(err)
		}
	}
	w.hook = w.Issue(object{"role": "agent", "name": "coder", "principal": developer, "own_runs": true})
	w.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + w.home, "RUNTIMEOS_URL=" + w.URL, "RUNTIMEOS_TOKEN=" + w.hook.Token}
	return w
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func write(t testing.TB, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// run runs the binary in the project. Later entries of env replace the world's.
func (w *world) run(stdin string, env []string, args ...string) runtimetest.Output {
	cmd := exec.Command(runtimetest.Binary(w.t), args...)
	var stdout, stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = w.project, append(w.env[:len(w.env):len(w.env)], env...), strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		w.t.Error(err)
	}
	return runtimetest.Output{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// session plays one coding agent.
type session struct {
	*world
	agent, id, mode string
	env, flags      []string
}

var serial atomic.Int64

// start begins a session with a first prompt.
func (w *world) start(agent, prompt string) *session {
	s := &session{world: w, agent: agent, id: fmt.Sprint("session-", serial.Add(1)), mode: "default"}
	s.send("SessionStart", object{"source": "startup"})
	s.say(prompt)
	return s
}

// reply is the hook's answer. Verdict is empty if it had no objection.
type reply struct{ Verdict, Text string }

var decisionID = regexp.MustCompile(`dec_\w+`)

func (r reply) decision() string { return decisionID.FindString(r.Text) }

func (s *session) event(name string, fields object) string {
	if own, ok := map[string]string{"UserPromptSubmit": "BeforeAgent", "PreToolUse": "BeforeTool", "PostToolUse": "AfterTool", "Stop": "AfterAgent"}[name]; ok && s.agent == "gemini" {
		name = own
	}
	event := object{"hook_event_name": name, "session_id": s.id, "cwd": s.project, "permission_mode": s.mode}
	maps.Copy(event, fields)
	return encode(event)
}

func (s *session) send(name string, fields object) reply {
	s.t.Helper()
	out := s.run(s.event(name, fields), s.env, append([]string{"hook", s.agent}, s.flags...)...)
	var said struct {
		Decision, Reason, SystemMessage string
		HookSpecificOutput              struct{ PermissionDecision, PermissionDecisionReason string }
	}
	if err := json.Unmarshal([]byte(out.Stdout), &said); err != nil || out.Code != 0 {
		s.t.Errorf("%s: the hook answered %+v", name, out)
	}
	if s.agent == "gemini" {
		return reply{said.Decision, said.Reason + said.SystemMessage}
	}
	return reply{said.HookSpecificOutput.PermissionDecision, said.HookSpecificOutput.PermissionDecisionReason + said.SystemMessage}
}

func (s *session) say(prompt string) reply {
	return s.send("UserPromptSubmit", object{"prompt": prompt})
}

// tool returns the fields of one call, for the events before and after it.
func (s *session) tool(name string, input object) object {
	fields := object{"tool_name": name, "tool_input": input}
	if s.agent != "gemini" {
		fields["tool_use_id"] = fmt.Sprint("call-", serial.Add(1))
	}
	return fields
}

func (s *session) shell(line string) object {
	name := "Bash"
	if s.agent == "gemini" {
		name = "run_shell_command"
	}
	return s.tool(name, object{"command": line, "description": fmt.Sprint("Wording ", serial.Add(1))})
}

func (s *session) want(verdict string, call object, text string) reply {
	s.t.Helper()
	r := s.send("PreToolUse", call)
	if r.Verdict != verdict || !strings.Contains(r.Text, text) {
		s.t.Errorf("%s %s: got %+v, want %q with %q", s.agent, encode(call["tool_input"]), r, verdict, text)
	}
	return r
}

func (s *session) done(call object, result any) reply {
	fields := maps.Clone(call)
	if fields["tool_response"] = result; s.agent == "gemini" {
		fields["tool_response"] = object{"llmContent": result}
	}
	return s.send("PostToolUse", fields)
}

func (w *world) runs() []view.Run {
	return runtimetest.Get[view.Page[view.Run]](w.Admin, "/v1/runs").Items
}

func (w *world) story(path string) string {
	return encode(runtimetest.Get[view.Trace](w.Admin, path+"/trace"))
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from: %s", part, text)
		}
	}
}
