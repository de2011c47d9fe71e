package hooks

import (
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

const trustPolicy = `
actions:
  Read: {effect: read}
  Lookup: {effect: read, trusted: true}
  Mail: {effect: send}
  Clean: {effect: execute}
  Deploy: {effect: execute, risk: medium, editable: [stage]}
agents:
  coder: {boundary: {action: [read, send, execute], expiration: {ttl: 1h}}}
rules:
  - {id: known, action: Mail, unless: trusted(args.to), then: stop, reason: Unknown address.}
  - {id: clean, action: Clean, when: run.tainted, then: stop, reason: Tainted.}
gates:
  developer: {risk: medium, approvers: [principal]}
`

func (s *session) mail(to string) object { return s.tool("Mail", object{"to": to}) }
func (s *session) clean() object         { return s.tool("Clean", object{}) }

func TestPromptsAndTrustedResultsGiveTrust(t *testing.T) {
	t.Parallel()
	s := newWorld(t, trustPolicy).start("claude-code", "Write to a@example.com")
	s.want("", s.mail("a@example.com"), "")
	s.want("deny", s.mail("b@example.com"), "Unknown address")
	s.want("", s.clean(), "")

	lookup := s.tool("Lookup", object{})
	s.want("", lookup, "")
	s.done(lookup, "c@example.com")
	s.want("", s.mail("c@example.com"), "")

	s.say("And to b@example.com")
	s.want("", s.mail("b@example.com"), "")
	s.send("UserPromptSubmit", object{"prompt": "Write to d@example.com", "source": "system"})
	s.want("deny", s.mail("d@example.com"), "Unknown address")

	run := s.runs()[0]
	if run.Task != "Write to a@example.com" || run.Cwd != s.project || !run.Tainted {
		t.Errorf("the run is %+v", run)
	}
	contains(t, s.story("/v1/runs/"+run.ID), "And to b@example.com")
	replayed := s.Run("", "replay", "--policy", "policy.yaml")
	if replayed.Code != 0 {
		t.Errorf("replay: %+v", replayed)
	}

	s.send("Stop", nil)
	s.Admin.Do("DELETE", "/v1/runs/"+run.ID, nil).Want(http.StatusNoContent)
	erased := s.Admin.Do("POST", "/v1/erasures", object{"run": run.ID, "reason": "A test."})
	if strings.Contains(string(s.Export()), "b@example.com") {
		t.Errorf("erasing the run left its later message: %s", erased)
	}
	if out := s.Run("", "ledger", "verify"); out.Code != 0 {
		t.Errorf("verify: %+v", out)
	}
}

func TestOnlyTheOpenerAddsMessages(t *testing.T) {
	t.Parallel()
	w := newWorld(t, trustPolicy)
	inRun := w.hook.OpenRun(object{})
	path, body := "/v1/runs/"+w.runs()[0].ID+"/messages", object{"text": "x@example.com"}
	for _, c := range []*runtimetest.Client{inRun, w.Admin, w.Person(developer), w.Agent("coder")} {
		c.Do("POST", path, body).Want(http.StatusForbidden)
	}
	w.Issue(object{"role": "agent", "name": "coder", "own_runs": true}).Do("POST", path, body).Want(http.StatusNotFound)
	w.hook.Do("POST", path, object{}).Want(http.StatusBadRequest)
	w.hook.Do("POST", path, body).Want(http.StatusNoContent)
}

func TestResultsTaint(t *testing.T) {
	t.Parallel()
	w := newWorld(t, trustPolicy)
	for agent, result := range map[string]any{"claude-code": object{"text": "hello"}, "codex": strings.Repeat("long ", 1<<18), "gemini": nil} {
		s := w.start(agent, "Look around.")
		call := s.tool("Read", object{})
		s.want("", call, "")
		if r := s.done(call, result); r.Text != "" {
			t.Errorf("%s: %+v", agent, r)
		}
		s.want("deny", s.clean(), "Tainted")
	}
	s := w.start("claude-code", "Look around.")
	s.done(s.tool("Read", object{}), "the result of a call that the hook never saw")
	s.want("deny", s.clean(), "Tainted")
}

func TestASessionIsOneRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t, trustPolicy)
	s := &session{world: w, agent: "claude-code", id: "../../resumed"}
	var calls sync.WaitGroup
	for range 6 {
		calls.Go(func() {
			call := s.tool("Read", object{"secret": "an argument"})
			call["agent_id"] = "subagent"
			s.want("", call, "")
		})
	}
	calls.Wait()
	s.send("SessionEnd", nil)
	s.send("SessionStart", object{"source": "resume"})
	s.want("deny", s.clean(), "Tainted")
	if runs := w.runs(); len(runs) != 1 || len(w.Admin.Decisions("outcome=failed")) != 6 {
		t.Errorf("want one run, with six calls that ended with no result; got %+v", runs)
	}
	err := filepath.WalkDir(w.home, func(path string, d fs.DirEntry, err error) error {
		if err != nil || !strings.Contains(path, "/runtimeos") {
			return err
		}
		if info, err := d.Info(); err != nil || info.Mode().Perm()&0o077 != 0 || !d.IsDir() && strings.Contains(read(t, path), "an argument") {
			t.Errorf("%s is not private, or holds an argument", path)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyTheUserGoesOnFromARunThatIsOver(t *testing.T) {
	t.Parallel()
	s := newWorld(t, trustPolicy).start("codex", "Write to a@example.com")
	for _, end := range []func(){
		func() { s.Admin.Do("DELETE", "/v1/runs/"+s.runs()[0].ID, nil).Want(http.StatusNoContent) },
		func() { s.Advance(2 * time.Hour) },
	} {
		end()
		s.want("deny", s.tool("Read", object{}), "has ended or expired")
		s.say("Write to b@example.com")
		s.want("", s.mail("b@example.com"), "")
		s.want("deny", s.mail("a@example.com"), "Unknown address")
		s.want("deny", s.clean(), "Tainted")
	}
}

func TestAnEditedCallPassesOnlyAsEdited(t *testing.T) {
	t.Parallel()
	s := newWorld(t, trustPolicy).start("codex", "Deploy.")
	id := s.want("deny", s.tool("Deploy", object{"stage": "live"}), "needs approval").decision()
	s.Person(developer).Do("POST", "/v1/decisions/"+id+"/votes", object{"vote": "approve", "args": object{"stage": "test"}}).Want(http.StatusOK)
	s.want("deny", s.tool("Deploy", object{"stage": "live"}), `{"stage":"test"}`)
	s.want("", s.tool("Deploy", object{"stage": "test"}), "")
}

func TestPromptsAreSkippedOnlyOnRequest(t *testing.T) {
	t.Parallel()
	s := newWorld(t, trustPolicy).start("claude-code", "Go.")
	s.flags = []string{"--skip-prompts"}
	s.want("allow", s.clean(), "")
	s.want("deny", s.mail("a@example.com"), "")
}

func TestAToolBehindTheGatewayIsJudgedOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t, trustPolicy)
	binary, ours := runtimetest.Binary(t), w.URL+"/mcp"
	write(t, filepath.Join(w.home, ".claude.json"), encode(object{"mcpServers": object{"runtimeos": object{"type": "http", "url": ours}}}))
	write(t, filepath.Join(w.project, ".mcp.json"), encode(object{"mcpServers": object{
		"runtimeos": object{"type": "http", "url": w.URL + "/other"},
		"bridge":    object{"command": binary, "args": []string{"mcp"}},
		"elsewhere": object{"command": binary, "args": []string{"mcp"}, "env": object{"RUNTIMEOS_URL": w.URL + "/other"}},
		"script":    object{"command": "sh", "args": []string{"mcp"}},
	}}))
	from := func(name, source string) object { return object{"mcp_server": object{"name": name, "source": source}} }
	for _, c := range []struct {
		agent, verdict string
		fields         object
	}{
		{"claude-code", "", from("runtimeos", "user")},
		{"claude-code", "", from("bridge", "project")},
		{"claude-code", "deny", from("runtimeos", "project")},
		{"claude-code", "deny", from("runtimeos", "plugin")},
		{"claude-code", "deny", from("elsewhere", "project")},
		{"claude-code", "deny", from("script", "project")},
		{"gemini", "", object{"mcp_context": object{"url": ours}}},
		{"gemini", "deny", object{"mcp_context": object{"url": ours, "command": "sh"}}},
		{"codex", "deny", object{"mcp_context": object{"url": ours}}},
	} {
		s := w.start(c.agent, "Go.")
		c.fields["tool_name"], c.fields["tool_input"] = "mcp__runtimeos__refund", object{"case": encode(c.fields)}
		if s.want(c.verdict, c.fields, ""); c.verdict == "" {
			s.want("deny", s.clean(), "Tainted")
		}
	}
}

func TestASessionWithAnUnknownPastStartsTainted(t *testing.T) {
	t.Parallel()
	w := newWorld(t, trustPolicy)
	resumed := &session{world: w, agent: "codex", id: "resumed"}
	resumed.send("SessionStart", object{"source": "resume"})
	resumed.say("Go on.")
	resumed.want("deny", resumed.clean(), "Tainted")

	for transcript, verdict := range map[string]string{"README.md": "deny", "none yet": ""} {
		s := &session{world: w, agent: "codex", id: transcript}
		s.send("UserPromptSubmit", object{"prompt": "Go.", "transcript_path": filepath.Join(w.project, transcript)})
		s.want(verdict, s.clean(), "")
	}
}
