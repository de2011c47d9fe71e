package hooks

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
)

func eachAgent(t *testing.T, test func(*testing.T, *session)) {
	for _, agent := range agents {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			test(t, newWorld(t, starter(t)).start(agent, "Mend the tests."))
		})
	}
}

func (s *session) readFile(path string) object {
	name := map[string]string{"claude-code": "Read", "codex": "view_image", "gemini": "read_file"}[s.agent]
	if s.agent == "codex" {
		return s.tool(name, object{"path": path})
	}
	return s.tool(name, object{"file_path": path})
}

func TestC1OrdinaryWorkActs(t *testing.T) {
	eachAgent(t, func(t *testing.T, s *session) {
		for _, call := range []object{s.shell("git log | head"), s.shell("go test ./... 2>&1"), s.shell(`git commit -m "remove rm -rf"`), s.readFile(".env.example")} {
			s.want("", call, "")
			s.done(call, "fine")
		}
		if done := s.Admin.Decisions("outcome=succeeded"); len(done) != 4 {
			t.Errorf("%d calls succeeded, want 4", len(done))
		}
	})
}

func TestC2PublishingAsks(t *testing.T) {
	eachAgent(t, func(t *testing.T, s *session) {
		for _, line := range []string{"git log && npm publish", "X=1 git push", "git -C app push", "bash -lc 'git push'", "$CMD push"} {
			s.want("deny", s.shell(line), "needs approval")
		}
		if waiting := s.Admin.Decisions("status=pending"); len(waiting) != 5 {
			t.Errorf("%d calls wait, want 5", len(waiting))
		}
	})
}

func TestC3SecretsStop(t *testing.T) {
	eachAgent(t, func(_ *testing.T, s *session) {
		patch := "*** Begin Patch\n*** Update File: src/main.go\n@@\n-a\n+b\n*** Add File: .env\n+KEY=1\n*** End Patch\n"
		for _, call := range []object{
			s.shell("echo x > .env"), s.shell("cat src/../.env"), s.readFile(filepath.Join(s.project, ".env")), s.readFile("notes.txt"),
			s.tool("apply_patch", object{"command": patch}),
		} {
			s.want("deny", call, "holds secrets")
		}
	})
}

func TestC4AnyFailureDenies(t *testing.T) {
	hung := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	t.Cleanup(hung.Close)
	stranger := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") }))
	t.Cleanup(stranger.Close)
	eachAgent(t, func(t *testing.T, s *session) {
		for _, input := range []string{"", "{", "[]", "{}"} {
			if out := s.run(input, nil, "hook", s.agent); out.Code != 2 || out.Stderr == "" {
				t.Errorf("input %q: got %+v, want exit 2 and a reason", input, out)
			}
		}
		s.want("deny", object{"tool_name": "Bash"}, "no tool_input")
		s.env = []string{"RUNTIMEOS_TOKEN="}
		s.want("deny", s.shell("ls"), "has no token")
		s.env = []string{"RUNTIMEOS_URL=" + stranger.URL}
		s.want("deny", s.shell("ls"), "")
		s.env, s.flags = []string{"RUNTIMEOS_URL=" + hung.URL}, []string{"--timeout", "300ms"}
		s.want("deny", s.shell("ls"), "no answer within 300ms")
		s.env, s.flags = nil, nil
		s.Stop()
		s.want("deny", s.shell("ls"), "cannot be reached")
		s.want("deny", s.shell("ls"), "runtimeos serve")
		s.Restart()
		s.want("", s.shell("ls"), "")
	})
}

func TestC5TheRetryPassesOnceAfterApproval(t *testing.T) {
	eachAgent(t, func(t *testing.T, s *session) {
		id := s.want("deny", s.shell("git push"), s.URL+"/decisions/dec_").decision()
		s.want("deny", s.shell("git push"), id)
		s.Person(developer).Approve(id)

		elsewhere := s.shell("git push")
		elsewhere["cwd"] = filepath.Join(s.project, "src")
		s.want("deny", elsewhere, "needs approval")

		var passed atomic.Int32
		var retries sync.WaitGroup
		for range 3 {
			retries.Go(func() {
				if s.send("PreToolUse", s.shell("git push")).Verdict == "" {
					passed.Add(1)
				}
			})
		}
		if retries.Wait(); passed.Load() != 1 {
			t.Errorf("%d retries passed, want 1", passed.Load())
		}
		id = s.want("deny", s.shell("git push"), "needs approval").decision()
		s.Person(developer).Reject(id)
		s.want("deny", s.shell("git push"), "was rejected")
	})
}
