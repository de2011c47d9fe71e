package api_test

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/edge"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/shop"
	"github.com/runtime-os/runtimeos/internal/view"
)

// cast holds one caller of each kind. Everything that a route is tried on belongs
// to agent. owner answers for it, stranger is another agent, and outsider is a
// person whom no gate names.
type cast struct {
	*runtimetest.Runtime
	callers map[string]*runtimetest.Client
	agent   *runtimetest.Client
	serial  int
	report  raw // one that the site has sent
}

const webhookSecret = "whsec_YSB0ZXN0J3Mgc2VjcmV0LCBvZiAzMiBsZXR0ZXJzLi4="

func newCast(t *testing.T) *cast {
	upstream := httptest.NewServer(shop.New().Handler()) // The policy declares none of its tools.
	t.Cleanup(upstream.Close)
	c := &cast{Runtime: runtimetest.Start(t, runtimetest.Options{
		Policy:    paymentsPolicy + "sites:\n  plant: {agents: [other], lease: 24h}\n",
		Upstreams: []config.Upstream{{Name: "shop", URL: upstream.URL}},
		Config:    "caps: {waiting: 100000}\nevents: {webhooks: {billing: {secret: " + webhookSecret + ", types: ['*']}}}\n",
	})}
	c.report = c.connectSite(t)
	c.agent = c.Agent("clerk")
	c.callers = map[string]*runtimetest.Client{
		"agent":    c.agent,
		"stranger": c.Agent("other"),
		"hook":     c.Issue(object{"role": "agent", "name": "other", "own_runs": true, "principal": "coder@example.com"}),
		"app":      c.Client(call.RoleApp, "portal"),
		"executor": c.Client(call.RoleExecutor, "bank"),
		"approver": c.Person(lead),
		"owner":    c.Person("owner@example.com"),
		"outsider": c.Person("intern@example.com"),
		"auditor":  c.Client(call.RoleAuditor, "audit"),
		"admin":    c.Admin,
		"site":     c.Client(call.RoleSite, "plant"),
	}
	return c
}

// connectSite has a real site take its lease and stop, and returns its last report.
func (c *cast) connectSite(t *testing.T) raw {
	centre, err := url.Parse(c.URL)
	if err != nil {
		t.Fatal(err)
	}
	var last atomic.Value
	forward := httputil.NewSingleHostReverseProxy(centre)
	forward.ErrorLog = log.New(io.Discard, "", 0) // The site stops in the middle of a report.
	link := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil && r.URL.Path == edge.Path {
			last.Store(raw(body))
			r.Body = io.NopCloser(bytes.NewReader(body))
		}
		forward.ServeHTTP(w, r)
	}))
	defer link.Close()
	site := runtimetest.Start(t, runtimetest.Options{Config: c.Edge("plant", link.URL)})
	runtimetest.Eventually(t, "the site has uploaded its ledger", func() bool {
		return c.Admin.Do("GET", "/v1/sites/plant/ledger", nil).Status == 200
	})
	site.Stop()
	return last.Load().(raw)
}

func (c *cast) pay(amount int) view.Decision {
	c.serial++
	return c.agent.Propose("pay", payment(fmt.Sprint("payee", c.serial), amount))
}

func (c *cast) deputy() object {
	return object{"deputy": "deputy@example.com", "until": c.Now().Add(time.Hour)}
}

// attempt is a request, prepared afresh for each caller.
type attempt func(c *cast, caller string) (id string, body any)

func nothing(*cast, string) (string, any)     { return "", nil }
func waiting(c *cast, _ string) (string, any) { return c.pay(600).ID, nil }

const everyone = "agent stranger hook app executor approver owner outsider auditor admin site"

var reading = object{"action": []string{"read"}}

// permission says who may use a route, and with what status it then answers.
type permission struct {
	route   string
	status  int
	allowed string
	prepare attempt
}

var access = []permission{
	{"GET /v1/me", 200, everyone, nothing},
	{"POST /v1/signals", 200, "agent stranger hook app", func(_ *cast, caller string) (string, any) {
		if caller == "app" {
			return "", object{"action": "look_up", "agent": "clerk"}
		}
		return "", object{"action": "look_up"}
	}},
	{"POST /v1/events", 202, "app", func(*cast, string) (string, any) {
		return "", object{"specversion": "1.0", "id": "1", "source": "/portal", "type": "order.placed"}
	}},
	{"GET /v1/decisions", 200, "agent stranger hook app approver owner outsider auditor admin", nothing},
	{"GET /v1/decisions/{id}", 200, "agent app approver owner auditor admin", waiting},
	{"GET /v1/decisions/{id}/trace", 200, "agent app approver owner auditor admin", waiting},
	{"POST /v1/decisions/{id}/votes", 200, "approver", func(c *cast, _ string) (string, any) {
		return c.pay(600).ID, object{"vote": "approve"}
	}},
	{"POST /v1/decisions/{id}/cancel", 200, "agent app", waiting},
	{"POST /v1/executions", 201, "agent app executor", func(c *cast, _ string) (string, any) {
		d := c.pay(1)
		return "", object{"permit": d.Permit, "action": "pay", "args": d.Signal.Args}
	}},
	{"POST /v1/executions/{id}/outcome", 200, "agent app executor approver owner admin", func(c *cast, _ string) (string, any) {
		id := execution(c.agent.Redeem(c.pay(1))).ID
		c.agent.Report(id, call.Unknown).Want(200)
		return id, object{"outcome": "succeeded"}
	}},
	{"POST /v1/tokens", 201, "admin", func(*cast, string) (string, any) {
		return "", object{"role": "admin", "name": "second"}
	}},
	{"POST /v1/links", 201, "admin", func(*cast, string) (string, any) { return "", object{"role": "auditor"} }},
	{"GET /v1/tokens", 200, "auditor admin", nothing},
	{"DELETE /v1/tokens/{id}", 204, "admin", func(c *cast, _ string) (string, any) { return c.Agent("clerk").ID, nil }},
	{"POST /v1/runs", 201, "hook app", func(*cast, string) (string, any) { return "", object{"agent": "other"} }},
	{"POST /v1/runs/{id}/messages", 204, "hook", func(c *cast, _ string) (string, any) {
		return c.callers["hook"].OpenRun(object{}).ID, object{"text": "Go on."}
	}},
	{"POST /v1/decisions/{id}/attest", 201, "hook", func(c *cast, _ string) (string, any) {
		d := c.callers["hook"].OpenRun(object{}).Propose("publish", "{}")
		return d.ID, object{"shown": d.Shown, "args": object{}}
	}},
	{"GET /v1/runs", 200, "agent stranger hook app approver owner outsider auditor admin", nothing},
	{"GET /v1/runs/{id}/trace", 200, "agent app owner auditor admin", func(c *cast, _ string) (string, any) {
		return c.pay(1).Context.Run, nil
	}},
	{"GET /v1/runs/{id}/state", 200, "agent app owner auditor admin", func(c *cast, _ string) (string, any) {
		return c.pay(1).Context.Run, nil
	}},
	{"PUT /v1/runs/{id}/state", 200, "agent app", func(c *cast, _ string) (string, any) {
		run := c.pay(1).Context.Run
		return run, object{"version": runtimetest.Get[view.RunState](c.Admin, "/v1/runs/"+run+"/state").Version, "state": object{"step": c.serial}}
	}},
	{"POST /v1/runs/{id}/resume", 200, "hook admin", func(c *cast, _ string) (string, any) {
		return c.callers["hook"].OpenRun(object{}).ID, nil
	}},
	{"DELETE /v1/runs/{id}", 204, "app admin", func(c *cast, _ string) (string, any) {
		return c.callers["app"].OpenRun(object{"agent": "clerk"}).ID, nil
	}},
	{"POST /v1/delegations", 201, "agent app approver owner outsider", func(_ *cast, caller string) (string, any) {
		if caller == "app" {
			return "", object{"agent": "clerk", "to": "other", "boundary": reading}
		}
		return "", object{"to": "other", "boundary": reading}
	}},
	{"GET /v1/delegations", 200, "agent stranger hook app approver owner outsider auditor admin", nothing},
	{"DELETE /v1/delegations/{id}", 204, "agent app owner admin", func(c *cast, _ string) (string, any) {
		return runtimetest.Post[view.Delegation](c.agent, "/v1/delegations", object{"to": "other", "boundary": reading}).ID, nil
	}},
	{"POST /v1/halts", 201, "admin", func(*cast, string) (string, any) {
		return "", object{"action": "release", "reason": "A drill."}
	}},
	{"POST /v1/erasures", 200, "admin", func(*cast, string) (string, any) { return "", object{"target": "nobody"} }},
	{"POST /v1/holds", 201, "admin", func(*cast, string) (string, any) { return "", object{"target": "ann", "reason": "A case."} }},
	{"GET /v1/holds", 200, "auditor admin", nothing},
	{"DELETE /v1/holds/{id}", 204, "admin", func(c *cast, _ string) (string, any) {
		return runtimetest.Post[view.Hold](c.Admin, "/v1/holds", object{"everything": true, "reason": "A case."}).ID, nil
	}},
	{"GET /v1/halts", 200, "approver owner outsider auditor admin", nothing},
	{"DELETE /v1/halts/{id}", 204, "admin", func(c *cast, _ string) (string, any) {
		return runtimetest.Post[view.Halt](c.Admin, "/v1/halts", object{"action": "release", "reason": "A drill."}).ID, nil
	}},
	{"POST /v1/deputies", 201, "approver owner outsider", func(c *cast, _ string) (string, any) { return "", c.deputy() }},
	{"GET /v1/deputies", 200, "approver owner outsider auditor admin", nothing},
	{"DELETE /v1/deputies/{id}", 204, "approver admin", func(c *cast, _ string) (string, any) {
		return runtimetest.Post[view.Deputy](c.callers["approver"], "/v1/deputies", c.deputy()).ID, nil
	}},
	{"GET /v1/standing-approvals", 200, "approver owner outsider auditor admin", nothing},
	{"DELETE /v1/standing-approvals/{id}", 204, "approver admin", func(c *cast, _ string) (string, any) {
		approver := c.callers["approver"]
		approver.Do("POST", "/v1/decisions/"+c.pay(600).ID+"/votes", object{"vote": "approve", "standing": object{"count": 1, "within": "1h", "amount": "600"}}).Want(200)
		return runtimetest.Get[view.Page[view.Standing]](approver, "/v1/standing-approvals").Items[0].ID, nil
	}},
	{"GET /v1/sites", 200, "auditor admin", nothing},
	{"POST /v1/sites/sync", 200, "site", func(c *cast, _ string) (string, any) { return "", c.report }},
	{"DELETE /v1/sites/{id}", 200, "admin", func(*cast, string) (string, any) { return "plant", nil }},
	{"GET /v1/sites/{id}/ledger", 200, "auditor admin", func(*cast, string) (string, any) { return "plant", nil }},
	{"GET /v1/limits", 200, "auditor admin", nothing},
	{"GET /v1/tools", 200, "auditor admin", nothing},
	{"POST /v1/tools/accept", 200, "admin", func(c *cast, _ string) (string, any) {
		tool := runtimetest.Get[view.Page[view.Tool]](c.Admin, "/v1/tools").Items[0]
		return "", object{"action": tool.Action, "digest": tool.Digest}
	}},
	{"GET /v1/usage", 200, "approver owner outsider auditor admin", nothing},
	{"GET /v1/policy", 200, "auditor admin", nothing},
	{"GET /v1/ledger/export", 200, "auditor admin", nothing},
	{"GET /v1/ledger/records", 200, "auditor admin", nothing},
	{"GET /v1/ledger/keys", 200, "auditor admin", nothing},
	{"POST /v1/ledger/keys", 201, "admin", nothing},
	{"GET /v1/decisions/{id}/receipt", 200, "agent app approver owner auditor admin", waiting},
}

func TestEveryRoleOnEveryRoute(t *testing.T) {
	c := newCast(t)
	doc := loadDocument(t, c.Runtime)
	revoked := c.Agent("clerk")
	c.Admin.Do("DELETE", "/v1/tokens/"+revoked.ID, nil).Want(204)
	nobodies := map[string]*runtimetest.Client{"no token": c.As(""), "a made-up token": c.As("not-a-token"), "a revoked token": revoked}

	for _, row := range access {
		method, path, _ := strings.Cut(row.route, " ")
		try := func(name string, client *runtimetest.Client) runtimetest.Reply {
			id, body := row.prepare(c, name)
			reply := client.Do(method, strings.Replace(path, "{id}", id, 1), body)
			doc.check(t, row.route, reply)
			return reply
		}
		for name, client := range nobodies {
			if reply := try(name, client); reply.Code != "unauthorized" || reply.Header.Get("WWW-Authenticate") == "" {
				t.Errorf("%s should get a 401 with a challenge from %s", name, reply)
			}
		}
		for _, name := range strings.Fields(everyone) {
			reply := try(name, c.callers[name])
			// A thing that the caller may not see is as good as absent.
			refused := reply.Code == "forbidden" || reply.Code == "not_found" && strings.Contains(path, "{id}") || reply.Code == "permit_invalid"
			if allowed := slices.Contains(strings.Fields(row.allowed), name); allowed && reply.Status != row.status {
				t.Errorf("%s should get %d from %s", name, row.status, reply)
			} else if !allowed && !refused {
				t.Errorf("%s should be refused by %s", name, reply)
			}
		}
	}
}

func TestTheTableOfRolesHasEveryRoute(t *testing.T) {
	rt := payments(t)
	doc := loadDocument(t, rt)
	inTable := map[string]bool{}
	for _, row := range access {
		inTable[row.route] = true
	}
	for path, methods := range doc.Paths {
		for method, op := range methods {
			route := strings.ToUpper(method) + " " + path
			if secured := len(op.Security) > 0; secured != inTable[route] {
				t.Errorf("%s: it needs a token: %t, and is in the table: %t", route, secured, inTable[route])
			} else if !secured && method == "get" {
				doc.check(t, route, rt.As("").Do("GET", path, nil).Want(200))
			}
		}
	}
}

func TestListsHoldOnlyWhatTheCallerMaySee(t *testing.T) {
	c := newCast(t)
	ask, act := c.pay(600), c.pay(1)
	for name, ids := range map[string][]string{
		"agent": {act.ID, ask.ID}, "app": {act.ID, ask.ID}, "auditor": {act.ID, ask.ID}, "admin": {act.ID, ask.ID},
		"owner": {act.ID, ask.ID}, "approver": {ask.ID}, "stranger": nil, "outsider": nil,
	} {
		if got := idsOf(c.callers[name].Decisions("")); !slices.Equal(got, ids) {
			t.Errorf("%s is shown %q, want %q", name, got, ids)
		}
	}
}

func TestOnlyTheProposerIsShownAPermit(t *testing.T) {
	c := newCast(t)
	d := c.pay(600)
	voted := c.callers["approver"].Vote(d.ID, "approve").Want(200)
	permit := c.agent.Decision(d.ID).Permit
	if permit == "" || strings.Contains(string(voted.Body), permit) {
		t.Fatalf("the agent's permit is %q, and the voter got %s", permit, voted)
	}
	for _, name := range []string{"approver", "auditor", "admin"} {
		for _, path := range []string{"/v1/decisions", "/v1/decisions/" + d.ID, "/v1/decisions/" + d.ID + "/trace", "/v1/ledger/export", "/v1/tokens", "/v1/runs"} {
			body := string(c.callers[name].Do("GET", path, nil).Body)
			if strings.Contains(body, permit) || strings.Contains(body, c.agent.Token) || strings.Contains(body, c.Admin.Token) {
				t.Errorf("%s finds a permit or a token in %s", name, path)
			}
		}
	}
}

func TestOnlyAnAppSpeaksForOthers(t *testing.T) {
	c := newCast(t)
	app := c.callers["app"]
	run := app.OpenRun(object{"agent": "clerk"})
	passed := object{"check": object{"passed": true}}
	for field, value := range (object{"agent": "other", "run": run.ID, "facts": passed}) {
		c.agent.Do("POST", "/v1/signals", object{"action": "release", field: value}).WantProblem(403, "forbidden")
	}
	want(t, c.agent.Propose("release", `{}`), "stop", view.Stopped, "checked")

	d := runtimetest.Post[view.Decision](app, "/v1/signals", object{"action": "release", "agent": "clerk", "run": run.ID, "facts": passed})
	want(t, d, "act", view.Permitted)
	if d.Context.Run != run.ID || d.Signal.Agent != "clerk" {
		t.Errorf("the call is %s's in %s, want clerk's in %s", d.Signal.Agent, d.Context.Run, run.ID)
	}
}

func idsOf(decisions []view.Decision) (ids []string) {
	for _, d := range decisions {
		ids = append(ids, d.ID)
	}
	return ids
}
