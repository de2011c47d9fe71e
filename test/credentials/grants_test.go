// Package credentials_test follows credentials through a whole Runtime: those that
// it holds for upstreams, and those that it gives to MCP clients.
package credentials_test

import (
	"bytes"
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/oauthtest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/pgtest"
)

const (
	ana = "ana@example.com"
	ben = "ben@example.com"

	// sharedURL is what replicas are known by. Nothing is sent there.
	sharedURL = "url: http://localhost:7400\n"

	crmPolicy = `
actions:
  whoami: {effect: read}
  leak: {effect: read}
  note:
    effect: update
    facts: {me: {call: whoami, args: {}}}
    target: facts.me.is
agents:
  support: {owner: ana@example.com, boundary: {action: [read, update]}}
people:
  ana@example.com: {roles: [manager]}
`
	crmSpec = `{"openapi": "3.0.3", "info": {"title": "CRM", "version": "1"}, "paths": {
  "/whoami": {"get": {"operationId": "whoami", "parameters": [{"name": "n", "in": "query", "schema": {"type": "integer"}}], "responses": {"200": {"description": ""}}}},
  "/leak": {"get": {"operationId": "leak", "responses": {"200": {"description": ""}}}},
  "/note": {"post": {"operationId": "note", "responses": {"200": {"description": ""}}}}}}`
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// crm is a REST API that says whose token it was sent, and its authorisation server.
type crm struct {
	*oauthtest.Server
	t        *testing.T
	url      string
	requests atomic.Int64
	calls    atomic.Int64
}

func newCRM(t *testing.T) *crm {
	c := &crm{Server: oauthtest.Start(t), t: t}
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.requests.Add(1)
		w.Header().Set("Content-Type", "application/json")
		given := r.Header.Get("Authorization")
		who := c.Whose(given)
		switch {
		case r.URL.Path == "/leak":
			w.Header().Set("Location", "/?"+url.Values{"was": {given}}.Encode())
			w.WriteHeader(http.StatusForbidden)
			_ = json.NewEncoder(w).Encode([]string{"echoed", given, url.QueryEscape(given), base64.StdEncoding.EncodeToString([]byte(given))})
		case who == "":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			_ = json.NewEncoder(w).Encode(map[string]string{"is": who})
		}
	}))
	t.Cleanup(api.Close)
	c.url = api.URL
	return c
}

func (c *crm) oauth(more string) string {
	return fmt.Sprintf("oauth: {token_url: %q, client_id: %s, client_secret: %s%s}", c.URL+"/token", oauthtest.ClientID, oauthtest.ClientSecret, more)
}

func (c *crm) personal() string {
	return c.oauth(fmt.Sprintf(", scopes: [contacts], authorize_url: %q, revoke_url: %q", c.URL+"/authorize", c.URL+"/revoke"))
}

func (c *crm) options(credentials string) runtimetest.Options {
	return runtimetest.Options{
		Policy: crmPolicy, Files: map[string]string{"crm.json": crmSpec},
		Config: fmt.Sprintf("%supstreams:\n  crm: {type: openapi, spec: crm.json, url: %q, %s}\n", sharedURL, c.url, credentials),
	}
}

// onward returns where a page sends the browser next.
func onward(t *testing.T, page runtimetest.Page) string {
	t.Helper()
	target, ok := strings.CutPrefix(page.Header.Get("Refresh"), "0; url=")
	if !ok {
		t.Fatalf("the page leads nowhere: %d %s", page.Status, page.Body)
	}
	return target
}

// agree takes a browser to the authorisation server, and returns its way back.
func (c *crm) agree(b *runtimetest.Browser, account string) string {
	c.t.Helper()
	c.SignIn(account)
	return b.Open(onward(c.t, b.Submit("/account/connections/crm/connect", nil))).Header.Get("Location")
}

func (c *crm) connect(rt *runtimetest.Runtime, person, account string) *runtimetest.Browser {
	c.t.Helper()
	b := rt.SignIn(call.RolePerson, person)
	wantPage(c.t, b.Open(c.agree(b, account)), http.StatusSeeOther, "")
	return b
}

func wantPage(t *testing.T, page runtimetest.Page, status int, words string) {
	t.Helper()
	if page.Status != status || !strings.Contains(page.Body, words) {
		t.Fatalf("got %d, want %d with %q: %s", page.Status, status, words, page.Body)
	}
}

func agentFor(rt *runtimetest.Runtime, principal string) *runtimetest.Client {
	return rt.Issue(runtimetest.Object{"role": "agent", "name": "support", "principal": principal})
}

// answer asks who the agent is taken for, and returns the result or the error.
func (c *crm) answer(agent *runtimetest.Client) string {
	e := agent.AwaitOutcome(agent.Execute("whoami", fmt.Sprintf(`{"n": %d}`, c.calls.Add(1))).ID).Executions[0]
	return string(e.Result) + e.Error
}

func (c *crm) wantAnswer(agent *runtimetest.Client, words string) {
	c.t.Helper()
	if got := c.answer(agent); !strings.Contains(got, words) {
		c.t.Errorf("got %s, want %q", got, words)
	}
}

func TestEachCallCarriesItsOwnPrincipalsGrant(t *testing.T) {
	c := newCRM(t)
	rt := runtimetest.Start(t, c.options(c.personal()))
	forAna, forBen := agentFor(rt, ana), agentFor(rt, ben)
	b := c.connect(rt, ana, "ana-at-crm")
	c.wantAnswer(forBen, "connect it at http://localhost:7400/account")
	c.wantAnswer(rt.Agent("support"), "made for nobody")
	if d := forBen.Execute("note", "{}"); len(d.Executions) > 0 {
		t.Errorf("a call went ahead with no fact: %+v", d)
	}
	if n := c.requests.Load(); n != 0 {
		t.Fatalf("%d requests were sent for people who had not connected", n)
	}
	c.connect(rt, ben, "ben-at-crm")
	rt.Restart()
	c.wantAnswer(forAna, "ana-at-crm")
	c.wantAnswer(forBen, "ben-at-crm")
	if d := forBen.AwaitOutcome(forBen.Execute("note", "{}").ID); d.Executions[0].Outcome != call.Succeeded {
		t.Errorf("with a fact, the call gave %+v", d.Executions)
	}

	anasToken := c.Secrets()[1]
	wantPage(t, b.Open("/account"), http.StatusOK, "Disconnect")
	wantPage(t, b.Submit("/account/connections/crm/disconnect", nil), http.StatusSeeOther, "")
	c.wantAnswer(forAna, "has not connected")
	c.wantAnswer(forBen, "ben-at-crm")
	if who := c.Whose(anasToken); who != "" {
		t.Errorf("the grant of %s was not revoked", who)
	}
}

func TestOnlyThePersonWhoBeganCanFinishConnecting(t *testing.T) {
	c := newCRM(t)
	rt := runtimetest.Start(t, c.options(c.personal()))
	anas, bens := rt.SignIn(call.RolePerson, ana), rt.SignIn(call.RolePerson, ben)
	back := c.agree(bens, "ben-at-crm")
	c.agree(anas, "ana-at-crm")
	wantPage(t, anas.Open(back), http.StatusBadRequest, "was not begun here")
	c.wantAnswer(agentFor(rt, ana), "has not connected")
	wantPage(t, bens.Open(back), http.StatusSeeOther, "")
	wantPage(t, bens.Open(back), http.StatusBadRequest, "was not begun here")
	wantPage(t, anas.Open(c.agree(anas, "ana-at-crm")+"&error=access_denied"), http.StatusForbidden, "did not give access")
	late := c.agree(anas, "ana-at-crm")
	rt.Advance(11 * time.Minute)
	wantPage(t, anas.Open(late), http.StatusBadRequest, "took too long")
}

func TestAGrantIsRenewedUntilItsServerEndsIt(t *testing.T) {
	c := newCRM(t)
	rt := runtimetest.Start(t, c.options(c.personal()))
	agent, b := agentFor(rt, ana), c.connect(rt, ana, "ana-at-crm")
	c.EndAccess()
	c.wantAnswer(agent, "ana-at-crm")

	c.Before(func(w http.ResponseWriter, _ *http.Request) bool { w.WriteHeader(http.StatusBadGateway); return false })
	rt.Advance(2*time.Hour - 50*time.Second)
	c.wantAnswer(agent, "ana-at-crm") // The old token has a little left.
	rt.Advance(time.Minute)
	c.wantAnswer(agent, "answered HTTP 502")
	c.Before(nil)
	c.wantAnswer(agent, "ana-at-crm")

	c.EndGrants()
	c.wantAnswer(agent, "connect it again at")
	wantPage(t, b.Open("/account"), http.StatusOK, "Lapsed")
	c.connect(rt, ana, "ana-anew")
	c.wantAnswer(agent, "ana-anew")
}

func TestARenewalDoesNotUndoADisconnection(t *testing.T) {
	c := newCRM(t)
	o := c.options(c.oauth(fmt.Sprintf(", authorize_url: %q", c.URL+"/authorize")))
	rt := runtimetest.Start(t, o)
	agent, b := agentFor(rt, ana), c.connect(rt, ana, "ana-at-crm")
	c.Before(func(http.ResponseWriter, *http.Request) bool {
		return b.Submit("/account/connections/crm/disconnect", nil).Status == http.StatusSeeOther
	})
	rt.Advance(3 * time.Hour)
	c.wantAnswer(agent, "has not connected")
	wantPage(t, b.Open("/account"), http.StatusOK, "Not connected")
}

func TestAGrantOpensOnlyForItsPersonAndItsHost(t *testing.T) {
	c, other := newCRM(t), newCRM(t)
	rt := runtimetest.Start(t, c.options(c.personal()))
	c.connect(rt, ana, "ana-at-crm")
	c.connect(rt, ben, "ben-at-crm")
	rt.Stop()
	files, _ := filepath.Glob(filepath.Join(filepath.Dir(rt.Config), "data", "*.db"))
	db, err := sql.Open("sqlite", files[0])
	must(t, err)
	_, err = db.Exec(`UPDATE vault SET state = (SELECT state FROM vault WHERE key LIKE '%grant%' ORDER BY key LIMIT 1)`)
	must(t, errors.Join(err, db.Close()))
	rt.Restart()
	var answers string
	for _, person := range []string{ana, ben} {
		answers += c.answer(agentFor(rt, person)) + "\n"
	}
	if strings.Count(answers, "-at-crm") != 1 || !strings.Contains(answers, "has not connected") {
		t.Errorf("with one person's row copied over the other's, the answers are:\n%s", answers)
	}

	c.connect(rt, ana, "ana-at-crm")
	text, err := os.ReadFile(rt.Config)
	must(t, err)
	must(t, os.WriteFile(rt.Config, bytes.ReplaceAll(text, []byte(c.url), []byte(other.url)), 0o600))
	rt.Restart()
	c.wantAnswer(agentFor(rt, ana), "has not connected")
	if other.requests.Load() != 0 {
		t.Error("the grant followed its upstream's name to another host")
	}
}

func TestReplicasSpendARotatingRefreshTokenOnce(t *testing.T) {
	c := newCRM(t)
	o := c.options(c.personal())
	o.Store = pgtest.URL(t)
	first := runtimetest.Start(t, o)
	o.ReplicaOf = first.Instance
	second := runtimetest.Start(t, o)
	b := first.SignIn(call.RolePerson, ana)
	wantPage(t, b.Open(strings.Replace(c.agree(b, "ana-at-crm"), first.URL, second.URL, 1)), http.StatusSeeOther, "")
	agents := []*runtimetest.Client{agentFor(first, ana), agentFor(second, ana)}
	for round := 1; round <= 3; round++ {
		c.EndAccess()
		var all sync.WaitGroup
		for i := range 16 {
			all.Go(func() { c.wantAnswer(agents[i%2], "ana-at-crm") })
		}
		all.Wait()
		if asked := c.Asked("refresh_token"); asked != round {
			t.Fatalf("%d refreshes after %d expiries", asked, round)
		}
	}
}

func TestG5AnEchoedCredentialOfAnyKindIsKeptNowhere(t *testing.T) {
	const key = "a/key+from=a-helper"
	for kind, credentials := range map[string]func(*crm) string{
		"fixed":    func(*crm) string { return `headers: {Authorization: "Bearer ` + key + `"}` },
		"client":   func(c *crm) string { return c.oauth("") },
		"personal": (*crm).personal,
		"helper":   func(*crm) string { return `credential: {command: cat, args: [key.json]}` },
	} {
		t.Run(kind, func(t *testing.T) {
			c := newCRM(t)
			o := c.options(credentials(c))
			o.Files["key.json"] = `{"headers": {"Authorization": "Bearer ` + key + `"}}`
			rt := runtimetest.Start(t, o)
			if kind == "personal" {
				c.connect(rt, ana, "ana-at-crm")
			}
			agent := agentFor(rt, ana)
			d := agent.AwaitOutcome(agent.Execute("leak", "{}").ID)
			seen, err := json.Marshal(d)
			if must(t, err); !bytes.Contains(seen, []byte("echoed")) {
				t.Fatalf("the upstream's answer is missing: %s", seen)
			}
			places := map[string][]byte{"the agent's answer": seen, "the log": []byte(rt.Log()), "the export": rt.Export()}
			must(t, filepath.WalkDir(filepath.Join(filepath.Dir(rt.Config), "data"), func(path string, entry fs.DirEntry, err error) error {
				if err == nil && entry.Type().IsRegular() {
					places[path], err = os.ReadFile(path)
				}
				return err
			}))
			for _, secret := range append(c.Secrets(), key) {
				for _, form := range []string{secret, url.QueryEscape(secret), base64.StdEncoding.EncodeToString([]byte("Bearer " + secret))[12:32]} {
					for place, text := range places {
						if bytes.Contains(text, []byte(form)) {
							t.Errorf("%s holds %s", place, form)
						}
					}
				}
			}
		})
	}
}
