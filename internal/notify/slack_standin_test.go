package notify_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/notify/slack"
	"github.com/runtime-os/runtimeos/internal/policy"
)

type object = map[string]any

const (
	botToken      = "xoxb-token-secret"
	signingSecret = "signing-secret"
)

var slackUsers = map[string]object{
	"manager":   {"team_id": "T1", "profile": object{"email": "Manager@example.com"}},
	"finance":   {"team_id": "T1", "profile": object{"email": finance}},
	"chief":     {"team_id": "T1", "profile": object{"email": chief}},
	"guest":     {"team_id": "T1", "profile": object{"email": manager}, "is_restricted": true},
	"bot":       {"team_id": "T1", "profile": object{"email": manager}, "is_bot": true},
	"outsider":  {"team_id": "T2", "profile": object{"email": manager}},
	"no-e-mail": {"team_id": "T1", "profile": object{}},
}

type textObject struct{ Type, Text string }

type block struct {
	Type     string
	Text     *textObject
	Fields   []textObject
	Elements []struct {
		Type, Value, URL string
		ActionID         string `json:"action_id"`
	}
}

// chat is a call to one of the chat methods that succeeded.
type chat struct {
	method, ts string
	form       url.Values
	blocks     []block
	at         time.Time
}

// buttons returns the value of each button, by its action.
func (c chat) buttons() map[string]string {
	found := map[string]string{}
	for _, e := range c.blocks[len(c.blocks)-1].Elements {
		found[e.ActionID] = e.Value + e.URL
	}
	return found
}

// workspace stands in for Slack's Web API: form posts, errors as ok: false with
// status 200, rate limits as 429 with Retry-After, and Block Kit's limits.
type workspace struct {
	t       *testing.T
	url     string
	handler http.Handler // the app's Request URL
	chats   chan chat
	faults  chan string // the errors that the next calls get

	mu     sync.Mutex
	posted map[string]bool
}

func newWorkspace(t *testing.T) *workspace {
	s := &workspace{t: t, chats: make(chan chat, 100), faults: make(chan string, 10), posted: map[string]bool{}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *workspace) join(w *world) *slack.Channel {
	active := must(policy.Load(w.Dir + "/policy.yaml"))
	channel := slack.New(slack.Options{
		Config:  config.Slack{Token: botToken, SigningSecret: signingSecret, Channel: "#approvals", API: s.url + "/api/"},
		Runtime: w.Server().Runtime(), Policy: func() *policy.Policy { return active }, Log: slog.New(slog.NewTextHandler(w, nil)),
	})
	s.handler = channel
	return channel
}

func (s *workspace) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	method, ok := strings.CutPrefix(r.URL.Path, "/api/")
	if !ok || r.ParseForm() != nil {
		s.t.Errorf("a request to %s", r.URL)
	}
	var answer object
	var fault string
	select {
	case fault = <-s.faults:
	default:
		if fault = "invalid_auth"; r.PostForm.Get("token") == botToken || r.Header.Get("Authorization") == "Bearer "+botToken {
			answer, fault = s.call(method, r.Form)
		}
	}
	w.Header().Set("Content-Type", "application/json")
	if fault == "ratelimited" {
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	}
	if fault != "" {
		answer = object{"error": fault}
	}
	answer["ok"] = fault == ""
	_ = json.NewEncoder(w).Encode(answer)
}

func (s *workspace) call(method string, form url.Values) (object, string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := chat{method: method, form: form, ts: form.Get("ts"), at: time.Now()}
	if blocks := form.Get("blocks"); blocks != "" && (json.Unmarshal([]byte(blocks), &c.blocks) != nil || !fit(c.blocks)) {
		s.t.Errorf("invalid blocks: %s", blocks)
		return nil, "invalid_blocks"
	}
	switch channel := form.Get("channel"); {
	case method == "auth.test":
		return object{"team_id": "T1"}, ""
	case method == "users.info" && slackUsers[form.Get("user")] == nil:
		return nil, "user_not_found"
	case method == "users.info":
		return object{"user": slackUsers[form.Get("user")]}, ""
	case channel != "C1" && (channel != "#approvals" || method == "chat.update"): // An update takes only an id.
		return nil, "channel_not_found"
	case method == "chat.postMessage":
		c.ts = fmt.Sprintf("1700000000.%06d", len(s.posted))
		s.posted[c.ts] = true
	case method == "chat.update" && !s.posted[c.ts]:
		return nil, "message_not_found"
	}
	s.chats <- c
	return object{"channel": "C1", "ts": c.ts}, ""
}

func fit(blocks []block) bool {
	within := func(text textObject, limit int) bool {
		return text.Text != "" && len(utf16.Encode([]rune(text.Text))) <= limit
	}
	ok := len(blocks) <= 50
	for _, b := range blocks {
		ok = ok && len(b.Fields) <= 10 && (b.Text == nil || within(*b.Text, map[string]int{"header": 150, "section": 3000}[b.Type]))
		for _, field := range b.Fields {
			ok = ok && within(field, 2000)
		}
	}
	return ok
}

func (s *workspace) expect(method string) chat {
	s.t.Helper()
	c := next(s.t, s.chats)
	if c.method != method {
		s.t.Fatalf("want %s, got %s: %v", method, c.method, c.form)
	}
	return c
}

// signedClick is the request that Slack makes when a button is pressed.
func (s *workspace) signedClick(user, action, value, secret string, at time.Time) *http.Request {
	body := url.Values{"payload": {string(must(json.Marshal(object{
		"type": "block_actions", "team": object{"id": "T1"}, "user": object{"id": user}, "channel": object{"id": "C1"},
		"response_url": s.url + "/never", "actions": []object{{"type": "button", "action_id": action, "value": value}},
	})))}}.Encode()
	mac := hmac.New(sha256.New, []byte(secret))
	fmt.Fprintf(mac, "v0:%d:%s", at.Unix(), body)
	r := httptest.NewRequest(http.MethodPost, "/slack/interactions", strings.NewReader(body))
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	r.Header.Set("X-Slack-Request-Timestamp", fmt.Sprint(at.Unix()))
	r.Header.Set("X-Slack-Signature", fmt.Sprintf("v0=%x", mac.Sum(nil)))
	return r
}

func (s *workspace) deliver(r *http.Request) int {
	answer := httptest.NewRecorder()
	s.handler.ServeHTTP(answer, r)
	return answer.Code
}

func (s *workspace) click(user, action, value string) {
	s.t.Helper()
	if status := s.deliver(s.signedClick(user, action, value, signingSecret, time.Now())); status != http.StatusOK {
		s.t.Fatalf("the click got %d", status)
	}
}
