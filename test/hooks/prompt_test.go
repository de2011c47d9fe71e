package hooks

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func (w *world) atTerminal() *session {
	s := w.start("claude-code", "Ship it.")
	s.env = []string{"CLAUDE_CODE_ENTRYPOINT=cli"}
	return s
}

func (w *world) wantStatus(id string, status view.Status, votes int) view.Decision {
	w.t.Helper()
	d := w.Admin.Decision(id)
	if d.Status != status || len(d.Gates[0].Votes) != votes {
		w.t.Fatalf("want %s with %d votes, got %s", status, votes, encode(d))
	}
	return d
}

func TestAnApprovalInThePromptIsAttested(t *testing.T) {
	t.Parallel()
	s := newWorld(t, starter(t)).atTerminal()
	push := s.shell("git push")
	id := s.want("ask", push, "It publishes").decision()
	s.wantStatus(id, view.Pending, 0)
	s.done(push, "pushed")
	d := s.wantStatus(id, view.Used, 1)
	if vote := d.Gates[0].Votes[0]; vote.Voter != developer || vote.Auth != "prompt" || d.Executions[0].Outcome != call.Succeeded {
		t.Errorf("got %s", encode(d))
	}
	contains(t, s.story("/v1/decisions/"+id), "as its hook attests", "had run by then")

	receipt := filepath.Join(s.Dir, "receipt.json")
	s.Run("", "ledger", "receipt", id, "--out", receipt)
	for _, args := range [][]string{{"ledger", "verify", receipt}, {"ledger", "verify"}, {"replay", "--policy", "policy.yaml"}} {
		out := s.Run("", args...)
		if out.Code != 0 {
			t.Errorf("%v: %+v", args, out)
		}
		if len(args) == 3 && args[2] == receipt {
			contains(t, out.Stdout, "as its hook attests")
		}
	}
	s.want("ask", s.shell("git push"), "")
}

func TestADeclinedPromptIsWithdrawn(t *testing.T) {
	t.Parallel()
	s := newWorld(t, starter(t)).atTerminal()
	for _, event := range []string{"Stop", "UserPromptSubmit", "SessionEnd"} {
		id := s.want("ask", s.shell("git push"), "").decision()
		s.send(event, object{"prompt": "No, not that."})
		s.wantStatus(id, view.Cancelled, 0)
	}
}

func TestAPromptThatNoPermitCoversIsToldTruly(t *testing.T) {
	t.Parallel()
	s := newWorld(t, starter(t)).atTerminal()
	for _, c := range []struct {
		meanwhile func(id string, push object)
		status    view.Status
	}{
		{func(id string, _ object) { s.Person(developer).Reject(id) }, view.Rejected},
		{func(_ string, push object) { push["tool_input"] = object{"command": "git push --force"} }, view.Cancelled},
		{func(string, object) { s.send("Stop", nil) }, view.Cancelled},
		{func(string, object) {
			s.Admin.Do("POST", "/v1/halts", object{"reason": "A test."}).Want(http.StatusCreated)
		}, view.Stopped},
	} {
		push := s.shell("git push")
		id := s.want("ask", push, "").decision()
		c.meanwhile(id, push)
		contains(t, s.done(push, "pushed").Text, "no permit covers it")
		contains(t, s.story("/v1/decisions/"+id), "has run, but no permit covers it")
		if d := s.Admin.Decision(id); d.Status != c.status || len(d.Executions) != 0 {
			t.Errorf("want %s and no execution, got %s", c.status, encode(d))
		}
	}
}

func TestAnApprovalOutlivesAnOutageOrAVoteElsewhere(t *testing.T) {
	t.Parallel()
	s := newWorld(t, starter(t)).atTerminal()
	push := s.shell("git push")
	id := s.want("ask", push, "").decision()
	s.Stop()
	contains(t, s.done(push, "pushed").Text, "could not record")
	s.Restart()
	s.send("Stop", nil)
	s.wantStatus(id, view.Used, 1)

	push = s.shell("git push")
	id = s.want("ask", push, "").decision()
	s.Person(developer).Approve(id)
	s.done(push, "pushed")
	if vote := s.wantStatus(id, view.Used, 1).Gates[0].Votes[0]; vote.Auth != "" {
		t.Errorf("the vote is %+v", vote)
	}
}

func TestModesThatCannotPromptGetTheLink(t *testing.T) {
	t.Parallel()
	s := newWorld(t, starter(t)).atTerminal()
	for _, s.mode = range []string{"bypassPermissions", "dontAsk", "auto", "a later mode"} {
		s.want("deny", s.shell("git push origin '"+s.mode+"'"), "/decisions/")
	}
}

func TestOnlyTheHookAttestsAndOnlyAtPromptGates(t *testing.T) {
	t.Parallel()
	w := newWorld(t, starter(t))
	attest := func(c *runtimetest.Client, d view.Decision) runtimetest.Reply {
		return c.Do("POST", "/v1/decisions/"+d.ID+"/attest", object{"shown": d.Shown, "args": d.Signal.Args})
	}
	inRun := w.hook.OpenRun(object{})
	d := inRun.Propose("Bash", `{"command": "git push"}`)
	for _, c := range []*runtimetest.Client{inRun, w.Admin, w.Person(developer), w.Agent("coder")} {
		attest(c, d).Want(http.StatusForbidden)
	}
	attest(w.Issue(object{"role": "agent", "name": "coder", "principal": developer, "own_runs": true}), d).Want(http.StatusNotFound)
	attest(w.hook, d).Want(http.StatusCreated)
	attest(w.hook, d).Want(http.StatusConflict)

	for name, policy := range map[string]string{
		"another auth":     strings.Replace(starter(t), "auth: prompt,", "", 1),
		"another approver": strings.Replace(starter(t), "approvers: [principal]", "approvers: [lead]", 1) + "people:\n  lead@example.com: {roles: [lead]}\n",
		"a second gate":    strings.Replace(starter(t), "rules:\n", "rules:\n  - {id: both, action: Bash, when: 'true', then: ask, gate: second}\n", 1) + "  second: {approvers: [principal]}\n",
	} {
		w.SetPolicy(policy)
		if d = inRun.Propose("Bash", `{"command": "git push"}`); d.Prompt {
			t.Errorf("%s: the call can be answered in a prompt", name)
		}
		attest(w.hook, d).Want(http.StatusConflict)
		w.wantStatus(d.ID, view.Cancelled, 0)
	}
}
