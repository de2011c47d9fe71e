package formats_test

import (
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

const desk = `
data: {banned: {file: banned.csv}}
actions:
  look: {effect: read, trusted: true}
  pay:
    effect: update
    scope: finance
    title: "Pay {{ args.to }} of {{ facts.vendor.city }}"
    args: {type: object, properties: {to: {type: string}, amount: {type: number}}}
    facts: {vendor: {from: app}, previous: {last: pay}}
    target: args.to
    amount: args.amount
    currency: USD
    editable: [amount]
    once: {key: args.to, within: 1h}
  tip: {effect: update, amount: args.amount, currency: USD}
  shell: {effect: execute, title: "Run {{ args.line }}"}
agents:
  clerk: {owner: ana@example.com, boundary: {action: [read, write, execute], delegate_to: ["*"], expiration: {ttl: 8h}}}
  helper: {boundary: {action: read, delegate_to: ["*"]}}
  trainee: {mode: observe, boundary: {action: [read, write]}}
rules:
  - {id: large, action: pay, when: amount > 100, then: ask, reason: It is large., source: The handbook}
  - id: unasked
    action: tip
    when: "[run.task != '', run.cwd != '', run.tainted, trusted('ann'), run.did('look'), size(run.results('look')) > 0].all(x, x)"
    then: stop
  - {id: commands, action: shell, then: ask, gate: own}
limits:
  - {id: tips, action: tip, per: agent.id, window: 1h, amount: {USD: 10}}
gates:
  manager: {risk: medium, approvers: [manager]}
  own: {approvers: [principal], auth: prompt}
people:
  ana@example.com: {roles: [manager]}
  bo@example.com: {}
`

// recordsAreLost puts an earlier store back, and forgives what that lost.
func recordsAreLost(t *testing.T, rt *runtimetest.Runtime) {
	saved := t.TempDir()
	rt.Stop()
	check(t, os.CopyFS(saved, os.DirFS(rt.Store)))
	rt.Restart()
	rt.Agent("helper")
	rt.Stop()
	check(t, errors.Join(os.RemoveAll(rt.Store), os.CopyFS(rt.Store, os.DirFS(saved))))
	rt.Restart()
	halt := runtimetest.Get[view.Page[view.Halt]](rt.Admin, "/v1/halts").Items[0].ID
	rt.Admin.Do(http.MethodDelete, "/v1/halts/"+halt, nil).Want(http.StatusNoContent)
	rt.Agent("clerk").Propose("pay", `{"to":"lost","amount":1}`)
	rt.Admin.Do(http.MethodDelete, "/v1/halts/"+halt+"?lost=forgive", nil).Want(http.StatusNoContent)
}

// rulesReadAllThatTheyCan leaves every kind of evidence in the ledger.
func rulesReadAllThatTheyCan(rt *runtimetest.Runtime) {
	rt.WriteFile("banned.csv", "name\nmallory\n")
	rt.SetPolicy(desk)
	app := rt.Client(call.RoleApp, "desk")
	run := app.OpenRun(object{"agent": "clerk", "task": "Tip ann.", "purpose": "billing", "principal": bo, "cwd": "/books"})
	looked := runtimetest.Decode[view.Execution](run.Redeem(run.Propose("look", `{}`)))
	run.Do(http.MethodPost, "/v1/executions/"+looked.ID+"/outcome", object{"outcome": "succeeded", "result": object{"payee": "cy"}}).Want(http.StatusOK)
	post(run, "/v1/signals", object{"action": "tip", "args": object{"amount": 6}, "paths": []string{"/books/tips"}, "claims": object{"plan": "Thank her."}})
	run.Propose("tip", `{"amount":6}`)
	trainee := rt.Agent("trainee")
	trainee.Propose("pay", `{"to":"dee","amount":500}`)
	trainee.Propose("pay", `{"to":"dee","amount":400}`)
	trainee.Propose("pay", `{"to":7}`)

	first := post(run, "/v1/delegations", object{"to": "helper", "purpose": "billing", "boundary": object{"action": "read", "delegate_to": "trainee"}})
	second := post(rt.Agent("helper"), "/v1/delegations", object{"to": "trainee", "delegation": first, "boundary": object{"action": "read"}})
	post(trainee, "/v1/signals", object{"action": "look", "delegation": second})
	rt.Admin.Do(http.MethodDelete, "/v1/delegations/"+first, nil).Want(http.StatusNoContent)
	post(trainee, "/v1/signals", object{"action": "look", "delegation": second})
	post(rt.Person(bo), "/v1/delegations", object{"to": "helper", "boundary": object{"action": "read"}})

	halt := post(rt.Admin, "/v1/halts", object{"action": "look", "reason": "A drill."})
	run.Propose("look", `{}`)
	rt.Admin.Do(http.MethodDelete, "/v1/halts/"+halt, nil).Want(http.StatusNoContent)
	for version := range 2 {
		run.Do(http.MethodPut, "/v1/runs/current/state", object{"version": version, "state": object{"step": version}}).Want(http.StatusOK)
	}
}

// peopleDoAllThatTheyCan leaves every kind of sign-in, vote and settling in the ledger.
func peopleDoAllThatTheyCan(t *testing.T, rt *runtimetest.Runtime) {
	core, app := rt.Server().Runtime(), rt.Client(call.RoleApp, "desk")
	cy := signIn(rt, "cy@example.com", "manager")
	must(core.AllowClient(t.Context(), must(core.Authenticate(t.Context(), cy.Token)), lifecycle.Client{ID: "editor", Name: "An editor", Agent: "clerk"}, time.Hour))
	rt.Link(call.RolePerson, ana)
	rt.As("rto_unknown").Do(http.MethodGet, "/v1/decisions", nil).Want(http.StatusUnauthorized)
	post(cy, "/v1/deputies", object{"deputy": bo, "until": rt.Now().Add(time.Hour)})

	pay := func(to string) string {
		return post(app, "/v1/signals", object{"agent": "clerk", "action": "pay", "args": object{"to": to, "amount": 900}, "facts": object{"vendor": object{"city": "Oslo"}}})
	}
	edited := runtimetest.Post[view.Decision](rt.Person(bo), "/v1/decisions/"+pay("eve")+"/votes", object{"vote": "approve", "comment": "Less.", "args": object{"to": "eve", "amount": 800}})
	permitted := app.Decision(edited.ID)
	other := object{"permit": permitted.Permit, "action": "pay", "args": object{"to": "eve", "amount": 900}}
	app.Do(http.MethodPost, "/v1/executions", other).Want(http.StatusForbidden)
	execution := runtimetest.Decode[view.Execution](app.Redeem(permitted)).ID
	rt.Advance(6 * time.Minute)
	pay("eve")
	rt.Admin.Report(execution, call.Failed).Want(http.StatusOK)

	changed := pay("fay")
	rt.SetPolicy(strings.Replace(desk, "Pay {{", "Send {{", 1))
	cy.Approve(changed)
	cy.Reject(changed)
	post(rt.Admin, "/v1/holds", object{"decision": changed, "reason": "A dispute."})
	post(rt.Admin, "/v1/holds", object{"principal": "dee@example.com", "reason": "A dispute."})

	hook := rt.Issue(object{"role": "agent", "name": "clerk", "own_runs": true, "principal": bo})
	run := hook.OpenRun(object{})
	for range 2 {
		hook.Do(http.MethodPost, "/v1/runs/"+run.ID+"/messages", object{"text": "Go on.", "taints": true}).Want(http.StatusNoContent)
	}
	line := `{"line":"` + strings.Repeat("make all; ", 300) + `"}`
	asked := run.Propose("shell", line)
	run.Propose("shell", `{"line":"make clean"}`)
	must(core.Attest(t.Context(), must(core.Authenticate(t.Context(), hook.Token)), asked.ID, lifecycle.Attestation{Shown: asked.Shown, Args: must(call.ParseArgs([]byte(line)))}))
	hook.Do(http.MethodDelete, "/v1/runs/"+run.ID, nil).Want(http.StatusNoContent)
}
