package contract_test

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

var (
	get  = runtimetest.Get[object]
	post = runtimetest.Post[object]
)

func TestTheNamesOfTheAPI(t *testing.T) {
	t.Parallel()
	rt := serve(t)
	issue := func(body string) *runtimetest.Client {
		token := post(rt.Admin, "/v1/tokens", body)
		has(t, token, "id token")
		return rt.As(text(token, "token"))
	}
	issue(`{"role": "site", "name": "plant"}`)
	app, executor := issue(`{"role": "app", "name": "portal"}`), issue(`{"role": "executor", "name": "bank"}`)
	lead, auditor := issue(`{"role": "person", "name": "lead@example.com"}`), issue(`{"role": "auditor", "name": "audit"}`)
	hook := issue(`{"role": "agent", "name": "support", "principal": "ann@example.com", "own_runs": true, "ttl": "1h"}`)
	run := post(hook, "/v1/runs", `{"agent": "support", "task": "Refund A2.", "purpose": "care", "principal": "ann@example.com", "cwd": "/work"}`)
	agent, runID := rt.As(text(run, "token")), text(run, "id")

	ask := post(agent, "/v1/signals", `{"action": "refund", "args": {"order_id": "A2", "amount": 640.0}, "purpose": "care",
		"claims": {"plan": "refund"}, "execute": false, "paths": ["/work/a"]}`)
	path := "/v1/decisions/" + text(ask, "id")
	has(t, get(auditor, path), `id decision status title signal.agent signal.action signal.args
		context.run context.target context.amount context.currency context.facts policy.version policy.digest risk.level
		delegation.owner delegation.chain reasons.code reasons.id reasons.message
		gates.name gates.quorum gates.votes gates.options gates.expires shown executions ledger_index`)

	lead.Do("POST", path+"/votes", `{"vote": "approve", "shown": "sha256:00"}`).Want(409)
	rt.Admin.Do("POST", path+"/votes", `{"vote": "approve"}`).Want(403)
	post(lead, path+"/votes", object{"vote": "approve", "comment": "Fine.", "shown": ask["shown"]})
	permit := text(get(agent, path+"?wait=30s"), "permit")
	claims := claimsOf(t, permit)
	has(t, claims, "action target scope expires max_execution args_sha256 ledger_index iss sub jti exp iat")
	if want := fmt.Sprintf("%x", sha256.Sum256([]byte(`{"amount":640,"order_id":"A2"}`))); claims["args_sha256"] != want {
		t.Errorf("args_sha256 is %v, want %s", claims["args_sha256"], want)
	}

	redeem := func(permit string, amount int) runtimetest.Reply {
		return executor.Do("POST", "/v1/executions", object{"permit": permit, "action": "refund", "args": object{"order_id": "A2", "amount": amount}})
	}
	redeem("a.b.c", 640).WantProblem(403, "permit_invalid")
	redeem(permit, 641).WantProblem(403, "permit_mismatch")
	halt := post(rt.Admin, "/v1/halts", object{"agent": "support", "run": runID, "action": "refund", "reason": "A drill."})
	redeem(permit, 640).WantProblem(403, "permit_revoked")
	rt.Admin.Do("DELETE", "/v1/halts/"+text(halt, "id"), nil).Want(204)
	execution := runtimetest.Decode[object](redeem(permit, 640).Want(201))
	redeem(permit, 640).WantProblem(409, "permit_used")
	post(executor, "/v1/executions/"+text(execution, "id")+"/outcome", `{"outcome": "succeeded", "result": {"ok": true}}`)
	has(t, get(auditor, path), "executions.id executions.outcome executions.started executions.ended executions.cost executions.result")
	has(t, get(auditor, "/v1/decisions?status=used&outcome=succeeded&agent=support&action=refund&target=A2&voter=lead@example.com"+
		"&since=2020-01-01T00:00:00Z&until=2099-01-01T00:00:00Z&run="+runID), "items.id")

	vouched := post(app, "/v1/signals", object{"agent": "support", "run": runID, "action": "refund",
		"args": object{"order_id": "A3", "amount": 700}, "facts": object{"vouched": true}})
	edited := post(lead, "/v1/decisions/"+text(vouched, "id")+"/votes", `{"vote": "approve", "args": {"order_id": "A3", "amount": 600}}`)
	has(t, edited, "replaces")
	post(app, "/v1/decisions/"+text(edited, "id")+"/cancel", nil)
	has(t, post(app, "/v1/signals", `{"agent": "watched", "action": "wire", "args": {"amount": 1, "currency": "EUR"}}`), "observed")

	post(agent, "/v1/signals", `{"action": "ping", "args": {}}`)
	has(t, post(agent, "/v1/signals", `{"action": "ping", "args": {}}`), "reasons.retry_at")
	limits, _ := get(auditor, "/v1/limits")["items"].([]any)
	for _, limit := range limits {
		has(t, limit, "id key used max resets")
	}
	if len(limits) != 4 {
		t.Errorf("the totals are %v", limits)
	}

	for _, most := range []string{`50.5`, `"50.5"`, `{"USD": "50.5"}`} {
		boundary := `{"action": "refund", "scope": ["fin*"], "amount_limit": {"max": ` + most + `}, "expiration": {"ttl": "1h"}}`
		has(t, post(agent, "/v1/delegations", `{"to": "triage", "purpose": "care", "boundary": `+boundary+`}`), "id")
	}
	post(app.WithKey("once"), "/v1/events", `{"specversion": "1.0", "id": "1", "source": "/cell7", "type": "oven.temp", "data": {"celsius": 20}}`)
	agent.Do("PUT", "/v1/runs/"+runID+"/state", `{"state": {"step": 1}}`).Want(200)
	for _, route := range []string{path + "/trace", path + "/receipt", "/v1/usage", "/v1/runs/" + runID + "/trace", "/v1/runs/" + runID + "/state",
		"/openapi.json", "/ledger/checkpoint", "/.well-known/jwks.json", "/healthz", "/readyz", "/metrics", "/"} {
		auditor.Do("GET", route, nil).Want(200)
	}
	post(rt.Admin, "/v1/halts", `{"reason": "Everything."}`)
	if d := post(agent, "/v1/signals", `{"action": "look"}`); text(d, "reasons.code") != "halted" {
		t.Errorf("under a halt of everything, a call gets %v", d)
	}
	for _, list := range []string{"/v1/halts", "/v1/delegations", "/v1/runs", "/v1/tokens"} {
		rt.Admin.Do("DELETE", list+"/"+text(get(rt.Admin, list), "items.id"), nil).Want(204)
	}
}

func claimsOf(t *testing.T, permit string) (claims object) {
	t.Helper()
	_, rest, _ := strings.Cut(permit, ".")
	encoded, _, _ := strings.Cut(rest, ".")
	payload, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		t.Fatalf("the permit %q is no JWT", permit)
	}
	return claims
}
