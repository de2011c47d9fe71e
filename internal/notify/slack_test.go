package notify_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/notify"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func inSlack(t *testing.T) (*world, *workspace) {
	w, s := newWorld(t), newWorkspace(t)
	w.notify(s.join(w))
	return w, s
}

func TestTwoPeopleApproveInSlack(t *testing.T) {
	s := newWorkspace(t)
	rt := runtimetest.Start(t, deskOptions)
	section := fmt.Sprintf(`notify: {"slack": {"token": %q, "signing_secret": %q, "channel": "#approvals", "url": "%s/api"}}`, botToken, signingSecret, s.url)
	rt.WriteFile("runtimeos.yaml", string(must(os.ReadFile(rt.Config)))+section)
	rt.Restart()
	s.handler = httputil.NewSingleHostReverseProxy(must(url.Parse(rt.URL)))

	d := rt.Agent("support").Propose("close", `{"account": 7}`)
	posted := s.expect("chat.postMessage")
	contains(t, posted.form.Get("blocks"), "account: 7", "executive (0 of 2)")
	value := posted.buttons()["approve"]
	if value != d.ID+" "+rt.Admin.Decision(d.ID).Shown {
		t.Errorf("the button carries %q", value)
	}
	s.click("finance", "approve", value)
	contains(t, s.expect("chat.update").form.Get("blocks"), "executive (1 of 2)", `"approve"`)
	s.click("finance", "approve", value)
	contains(t, s.expect("chat.postEphemeral").form.Get("text"), "already approved")

	s.click("chief", "approve", value)
	ended := s.expect("chat.update")
	if contains(t, ended.form.Get("blocks"), "Approved by "+finance+", "+chief); ended.ts != posted.ts || len(ended.buttons()) != 1 {
		t.Errorf("got %v", ended.form)
	}
	if d = rt.Admin.Decision(d.ID); d.Status != view.Permitted || d.Gates[0].Votes[0].Auth != "slack" {
		t.Errorf("got %+v", d)
	}
	lacks(t, rt.Log(), botToken, signingSecret)
}

func TestOnlyAFreshSignedClickByAnApproverVotes(t *testing.T) {
	w, s := inSlack(t)
	d := w.refund("A-1")
	value := s.expect("chat.postMessage").buttons()["approve"]

	unsigned := s.signedClick("manager", "approve", value, signingSecret, time.Now())
	unsigned.Header.Del("X-Slack-Signature")
	for name, r := range map[string]*http.Request{
		"unsigned":       unsigned,
		"another secret": s.signedClick("manager", "approve", value, "another", time.Now()),
		"old":            s.signedClick("manager", "approve", value, signingSecret, time.Now().Add(-6*time.Minute)),
	} {
		if status := s.deliver(r); status != http.StatusUnauthorized {
			t.Errorf("%s: got %d", name, status)
		}
	}
	for _, c := range []struct{ user, value, told string }{
		{"guest", value, "full members"}, {"bot", value, "full members"}, {"outsider", value, "another workspace"},
		{"no-e-mail", value, "e-mail address"}, {"nobody", value, "could not be taken"}, {"finance", value, "not an approver"},
		{"manager", d.ID + " sha256:00", "has changed"}, {"manager", d.ID, "what you were shown"},
	} {
		s.click(c.user, "approve", c.value)
		reply := s.expect("chat.postEphemeral").form
		if contains(t, reply.Get("text"), c.told); reply.Get("user") != c.user {
			t.Errorf("%s was told of the click of %s", reply.Get("user"), c.user)
		}
	}
	if d = w.Admin.Decision(d.ID); d.Status != view.Pending || len(d.Gates[0].Votes) > 0 {
		t.Fatalf("got %+v", d)
	}

	s.faults <- "ratelimited"
	s.click("manager", "reject", value)
	if w.Admin.Decision(d.ID).Status != view.Pending {
		t.Error("Slack's answer waited for the vote")
	}
	contains(t, s.expect("chat.update").form.Get("blocks"), "Rejected by "+manager)
}

func TestApproveIsOfferedOnlyForWhatIsShownInFull(t *testing.T) {
	w, s := inSlack(t)
	for _, c := range []struct{ action, args, buttons string }{
		{"refund", `{"order": "A-1", "amount": 640}`, "approve open reject"},
		{"refund", `{"order": "A-2", "amount": 640, "note": "` + strings.Repeat("😀", 5000) + `"}`, "open reject"},
		{"refund", `{"order": "` + strings.Repeat("😀", 100) + `", "amount": 640}`, "open reject"},
		{"charge", `{"card": "4242424242424242", "code": "x9z", "note": "the card 4242424242424242"}`, "open reject"},
		{"wire", `{}`, "open"},
	} {
		w.agent.Propose(c.action, c.args)
		posted := s.expect("chat.postMessage")
		if got := strings.Join(slices.Sorted(maps.Keys(posted.buttons())), " "); got != c.buttons {
			t.Errorf("%.60s: got the buttons %s, want %s", c.args, got, c.buttons)
		}
		lacks(t, fmt.Sprint(posted.form), "42424242", "x9z")
	}
}

func TestATitleCannotMentionAChannelOrMakeALink(t *testing.T) {
	w, s := inSlack(t)
	w.refund("<!channel> @here <https://a.example|pay> b.example")
	form := s.expect("chat.postMessage").form
	lacks(t, form.Get("text"), "<", "@here", "://", "b.example")
	lacks(t, form.Get("blocks"), "mrkdwn", "rich_text")
	if form.Get("mrkdwn") != "false" || form.Get("parse") != "none" || form.Get("link_names") != "false" {
		t.Errorf("got %v", form)
	}
}

func TestSlacksErrorsAndRateLimits(t *testing.T) {
	w, s := inSlack(t)
	s.faults <- "not_in_channel"
	s.faults <- "ratelimited"
	start := time.Now()
	d := w.refund("A-1")
	if waited := s.expect("chat.postMessage").at.Sub(start); waited < time.Second {
		t.Errorf("posted after %v", waited)
	}
	s.faults <- "message_not_found"
	w.Person(manager).Reject(d.ID)
	w.refund("A-2")
	s.expect("chat.postMessage")
	contains(t, w.logged(), "not_in_channel", "message_not_found")
}

func TestAnEscalationRetiresTheEarlierMessage(t *testing.T) {
	w, s := inSlack(t)
	w.refund("A-1")
	first := s.expect("chat.postMessage")
	w.Advance(5 * time.Hour)
	second := s.expect("chat.postMessage")
	if retired := s.expect("chat.update"); retired.ts != first.ts || len(retired.buttons()) != 1 {
		t.Errorf("got %v", retired.form)
	}
	w.Advance(25 * time.Hour)
	ended := s.expect("chat.update")
	if contains(t, ended.form.Get("text"), "Expired"); ended.ts != second.ts {
		t.Errorf("updated %s, want %s", ended.ts, second.ts)
	}
}

func TestSlackGroupsABacklog(t *testing.T) {
	w, s := newWorld(t), newWorkspace(t)
	for i := range notify.Listed + 40 {
		w.refund(fmt.Sprint(i))
	}
	w.notify(s.join(w))
	contains(t, s.expect("chat.postMessage").form.Get("blocks"), "60 calls wait for approval", "Refund 0 (640 USD)", "And 40 more.")
}
