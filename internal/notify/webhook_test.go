package notify_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/notify"
	"github.com/runtime-os/runtimeos/internal/notify/webhook"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

var (
	hookKey    = []byte("a key of thirty-two bytes, made.")
	hookSecret = "whsec_" + base64.StdEncoding.EncodeToString(hookKey)
)

type post struct {
	Type notify.Event
	Data struct {
		notify.Notice
		Notices []notify.Notice
	}
	id, body string
	at       time.Time
}

// endpoint receives webhooks, and checks each with the standard's own library.
type endpoint struct {
	t              *testing.T
	url            string
	status         atomic.Int64 // what it refuses with, or 0
	taken, refused chan post
}

func newEndpoint(t *testing.T, status int64) *endpoint {
	e := &endpoint{t: t, taken: make(chan post, 100), refused: make(chan post, 10000)}
	e.status.Store(status)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		p := post{id: r.Header.Get("webhook-id"), body: string(body), at: time.Now()}
		if err := must(standardwebhooks.NewWebhook(hookSecret)).Verify(body, r.Header); err != nil || json.Unmarshal(body, &p) != nil || r.URL.Path != "/path-secret" {
			t.Errorf("a bad request to %s: %v\n%s", r.URL, err, body)
		}
		status := int(e.status.Load())
		if status == 0 {
			e.taken <- p
			return
		}
		if status == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "1")
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		e.refused <- p
	}))
	t.Cleanup(server.Close)
	e.url = server.URL + "/path-secret"
	return e
}

func (e *endpoint) channel() notify.Channel {
	return webhook.New(config.Webhook{URL: e.url, Key: hookKey})
}

func (e *endpoint) expect(event notify.Event, decision string) post {
	e.t.Helper()
	p := next(e.t, e.taken)
	if p.Type != event || p.Data.Decision != decision {
		e.t.Fatalf("want %s of %q, got %s", event, decision, p.body)
	}
	return p
}

func TestAnAskIsToldFromItsStartToItsEnd(t *testing.T) {
	w, e := newWorld(t), newEndpoint(t, 0)
	w.notify(e.channel())
	d := w.refund("A-1")
	p := e.expect(notify.Waiting, d.ID)
	contains(t, p.body, `"title":"Refund A-1"`, `"amount":"640"`, `"currency":"USD"`, "Over 500", w.URL+"/decisions/"+d.ID)
	lacks(t, p.body, "0.8765")

	w.Advance(5 * time.Hour)
	contains(t, e.expect(notify.Escalated, d.ID).body, "executive (0 of 2)")
	w.Advance(25 * time.Hour)
	e.expect(notify.Expired, d.ID)

	d = w.refund("A-2")
	e.expect(notify.Waiting, d.ID)
	w.Person(manager).Approve(d.ID)
	contains(t, e.expect(notify.Decided, d.ID).body, `"status":"approved"`, manager)
	w.Advance(48 * time.Hour) // The permit expires, which is no news.
	w.halt()
	contains(t, e.expect(notify.Halted, "").body, "agent support", "It is looping.")
}

func TestAnAskIsToldAgainWhenVotingRestarts(t *testing.T) {
	w, e := newWorld(t), newEndpoint(t, 0)
	w.notify(e.channel())
	d := w.refund("A-1")
	first := e.expect(notify.Waiting, d.ID)
	w.SetPolicy(strings.Replace(deskPolicy, "0.8765", "0.99", 1))
	w.Person(manager).Approve(d.ID)
	if e.expect(notify.Reopened, d.ID).id == first.id {
		t.Error("a receiver would drop it as a repeat")
	}
}

func TestAnUnknownOutcomeIsTold(t *testing.T) {
	w, e := newWorld(t), newEndpoint(t, 0)
	w.notify(e.channel())
	runtimetest.Decode[view.Execution](w.agent.Redeem(w.agent.Propose("look", `{}`)))
	w.Advance(12 * time.Hour)
	d := w.agent.Propose("refund", `{"order": "A-1", "amount": 5}`)
	execution := runtimetest.Decode[view.Execution](w.agent.Redeem(d))
	w.Advance(48 * time.Hour)
	contains(t, e.expect(notify.Unknown, d.ID).body, execution.ID, "Refund A-1")
}

func TestG5NoNoticeShowsAnEchoedCredential(t *testing.T) {
	const key = "sk-live-51Hq8zK2"
	var echoes atomic.Int64
	bank := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer "+key {
			echoes.Add(1)
		}
		http.Error(w, "bad credential "+r.Header.Get("Authorization"), http.StatusInternalServerError)
	}))
	t.Cleanup(bank.Close)
	e := newEndpoint(t, 0)
	rt := runtimetest.Start(t, runtimetest.Options{
		Hold: -1,
		Policy: `
actions:
  look: {effect: read}
  pay: {effect: update, facts: {account: {call: look}}}
agents: {support: {boundary: {action: pay}}}
rules: [{id: frozen, when: facts.account.frozen, then: ask}]
gates: {manager: {risk: medium, approvers: [manager]}}
people: {manager@example.com: {roles: [manager]}}`,
		Files: map[string]string{"bank.json": `{"openapi": "3.1.0", "info": {"title": "Bank", "version": "1"},
			"paths": {"/account": {"get": {"operationId": "look"}, "post": {"operationId": "pay"}}}}`},
		Config: fmt.Sprintf(`
notify: {webhooks: [{url: %q, secret: %q}]}
upstreams: {bank: {type: openapi, spec: bank.json, url: %q, headers: {Authorization: Bearer %s}}}`, e.url, hookSecret, bank.URL, key),
	})
	d := rt.Agent("support").Execute("pay", `{}`)
	lacks(t, e.expect(notify.Waiting, d.ID).body, key)
	rt.Person(manager).Approve(d.ID)
	for told := ""; !strings.Contains(told, "settle it"); {
		told = next(t, e.taken).body
		lacks(t, told, key)
	}
	if echoes.Load() != 3 {
		t.Errorf("the bank echoed the key %d times, want one for the fact, its recheck and the call", echoes.Load())
	}
}

func TestALimitWarnsOnceForEachKeyAndWindow(t *testing.T) {
	w, e := newWorld(t), newEndpoint(t, 0)
	w.notify(e.channel())
	tip := func(to string, amount int) string {
		return w.agent.Propose("tip", fmt.Sprintf(`{"to": %q, "amount": %d}`, to, amount)).ID
	}
	tip("cy", 79)
	contains(t, e.expect(notify.NearLimit, tip("ann", 80)).body, `"limit":{"id":"tips","used":"80","max":"100"}`)
	tip("ann", 5)
	e.expect(notify.NearLimit, tip("bob", 90))
	w.settle()
	w.stop()
	w.notify(e.channel())
	tip("ann", 6)
	e.expect(notify.NearLimit, tip("dee", 90))
	w.Advance(24 * time.Hour)
	e.expect(notify.NearLimit, tip("ann", 85))
}

func TestANewChannelHearsOnlyOfAsksThatStillWait(t *testing.T) {
	w, first, second := newWorld(t), newEndpoint(t, 0), newEndpoint(t, 0)
	w.Person(manager).Reject(w.refund("old").ID)
	waiting := w.refund("waiting")
	w.notify(first.channel())
	first.expect(notify.Waiting, waiting.ID)
	w.settle()
	w.stop()

	missed := w.refund("missed")
	w.Person(manager).Reject(missed.ID)
	w.notify(first.channel(), second.channel())
	first.expect(notify.Decided, missed.ID)
	second.expect(notify.Waiting, waiting.ID)
	last := w.refund("last")
	first.expect(notify.Waiting, last.ID)
	second.expect(notify.Waiting, last.ID)
}

func TestAReceiverThatIsDownHoldsUpNoOther(t *testing.T) {
	w, down, up := newWorld(t), newEndpoint(t, http.StatusTemporaryRedirect), newEndpoint(t, 0)
	w.notify(down.channel(), up.channel())
	kept := w.refund("kept")
	up.expect(notify.Waiting, kept.ID)
	first := next(t, down.refused)
	gone := w.refund("gone")
	up.expect(notify.Waiting, gone.ID)
	w.Person(manager).Reject(gone.ID)
	up.expect(notify.Decided, gone.ID)
	for next(t, down.refused).Type != notify.Decided {
		continue
	}

	down.status.Store(0)
	got := map[string]post{}
	for range 2 {
		p := next(t, down.taken)
		got[string(p.Type)+" "+p.Data.Decision] = p
	}
	w.settle()
	if got["ask.waiting "+kept.ID].id != first.id || got["ask.decided "+gone.ID].id == "" || len(down.taken) > 0 {
		t.Errorf("want the waiting Ask under the id %s, and only the end of the other; got %v", first.id, got)
	}
	if log := w.logged(); strings.Count(log, "not getting through") != 1 || strings.Contains(log, "path-secret") {
		t.Errorf("want one warning, without the URL's path:\n%s", log)
	}
}

func TestRetryAfterIsObeyed(t *testing.T) {
	w, e := newWorld(t), newEndpoint(t, http.StatusTooManyRequests)
	w.notify(e.channel())
	d := w.refund("A-1")
	refused := next(t, e.refused)
	e.status.Store(0)
	if waited := e.expect(notify.Waiting, d.ID).at.Sub(refused.at); waited < time.Second {
		t.Errorf("tried again after %v", waited)
	}
}

func TestAPermanentFailureIsLoggedOnceAndNotRetried(t *testing.T) {
	w, e := newWorld(t), newEndpoint(t, http.StatusGone)
	w.notify(e.channel())
	for _, order := range []string{"A-1", "A-2"} {
		if d := w.refund(order); next(t, e.refused).Data.Decision != d.ID {
			t.Error("a notice was retried")
		}
	}
	w.settle()
	if log := w.logged(); strings.Count(log, "will not be retried") != 1 {
		t.Errorf("want one warning:\n%s", log)
	}
}

func TestABacklogIsOneDigest(t *testing.T) {
	w, e := newWorld(t), newEndpoint(t, 0)
	for i := range 30 {
		w.refund(fmt.Sprint(i))
	}
	w.notifyAt(3, time.Hour, e.channel())
	if got := e.expect("digest", "").Data.Notices; len(got) != 30 || got[0].Title != "Refund 0" || got[29].URL == "" {
		t.Errorf("got %+v", got)
	}
	w.refund("held")
	w.halt()
	e.expect(notify.Halted, "")
}

func TestAFloodWaitsForItsWindowAndLosesNothing(t *testing.T) {
	w, e := newWorld(t), newEndpoint(t, 0)
	const flood, burst, window = 24, 2, 2 * time.Second
	began := time.Now()
	w.notifyAt(burst, window, e.channel())
	for i := range flood {
		w.refund(fmt.Sprint(i))
	}
	messages, told := 0, 0
	for ; told < flood; messages++ {
		told += max(1, len(next(t, e.taken).Data.Notices))
	}
	if windows := int(time.Since(began)/window) + 1; told != flood || messages > burst*windows {
		t.Errorf("%d notices came in %d messages, within %d windows", told, messages, windows)
	}
}

func TestANoticeSurvivesACrashAndAReceiverThatIsDown(t *testing.T) {
	e := newEndpoint(t, http.StatusServiceUnavailable)
	p := runtimetest.Serve(t, deskOptions)
	section := fmt.Sprintf(`notify: {"webhooks": [{"url": %q, "secret": %q}]}`, e.url, hookSecret)
	p.WriteFile("runtimeos.yaml", string(must(os.ReadFile(p.Config)))+section)
	p.Restart()

	agent := p.Agent("support")
	tried := agent.Propose("refund", `{"order": "tried", "amount": 640}`)
	before := next(t, e.refused)
	fresh := agent.Propose("refund", `{"order": "fresh", "amount": 640}`)
	p.Kill()
	e.status.Store(0)
	p.Restart()

	ids := map[string]string{}
	for ids[tried.ID] == "" || ids[fresh.ID] == "" {
		got := next(t, e.taken)
		ids[got.Data.Decision] = got.id
	}
	if ids[tried.ID] != before.id {
		t.Errorf("the id was %s before the crash, and %s after", before.id, ids[tried.ID])
	}
	lacks(t, p.Log(), hookSecret, "path-secret")
}
