package formats_test

import (
	"context"
	"encoding/json"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/passkey"
	"github.com/runtime-os/runtimeos/internal/passkey/passkeytest"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/shop"
	"github.com/runtime-os/runtimeos/internal/view"
)

var write = flag.Bool("write", false, "replace the fixtures of the format that this build writes")

type object = runtimetest.Object

const ana, bo = "ana@example.com", "bo@example.com"

const policy = `version: "1"
actions:
  get_order: {effect: read}
  refund:
    effect: update
    title: "Refund order {{ args.order_id }}"
    facts:
      order: {call: get_order, args: {order_id: args.order_id}}
    target: facts.order.customer
    amount: args.amount
    currency: USD
    once: {key: args.order_id, within: 24h}
  pay: {effect: update, target: args.to, amount: args.amount, currency: USD}
  charge: {effect: update, redact: [card]}
agents:
  clerk:
    owner: ana@example.com
    boundary: {action: [read, update], delegate_to: [helper]}
  helper:
    owner: ana@example.com
    boundary: {action: [read]}
rules:
  - {id: large, action: refund, when: amount > 500, then: ask, gate: signed, reason: Refunds over 500 need a signature.}
  - {id: costly, action: pay, when: amount > 100, then: ask, reason: Over 100 needs a manager.}
gates:
  manager: {risk: medium, approvers: [ana@example.com], timeout: 1h, escalate: board, standing: {within: 8h}}
  board: {approvers: [bo@example.com], timeout: 1h}
  signed: {approvers: [ana@example.com], auth: passkey, timeout: 1h}
people:
  ana@example.com: {roles: [manager]}
  bo@example.com: {roles: [manager]}
`

const limited = policy + `limits:
  - {id: daily, action: pay, per: target, window: 30d, amount: 5000}
`

// TestWriteFixtures always lives through the history, so that it keeps up with the
// kinds of record. It saves the files only with -write.
func TestWriteFixtures(t *testing.T) {
	upstream := httptest.NewServer(shop.New().Handler())
	t.Cleanup(upstream.Close)
	rt := runtimetest.Start(t, runtimetest.Options{
		Policy: policy, Store: "data", Hold: -1, Now: time.Date(2026, 1, 5, 9, 0, 0, 0, time.UTC),
		Upstreams: []config.Upstream{{Name: "shop", URL: upstream.URL}},
	})
	rt.Store = filepath.Join(rt.Dir, "data")
	files := map[string][]byte{
		"policy.yaml": []byte(limited),
		"first.pub":   must(os.ReadFile(filepath.Join(rt.Dir, "keys", "ledger.pub"))),
	}
	clerk := rt.Agent("clerk")
	refund := signedRefund(t, rt, clerk)
	everythingElse(rt, clerk)
	recordsAreLost(t, rt)
	rulesReadAllThatTheyCan(rt)
	peopleDoAllThatTheyCan(t, rt)
	callsReachEveryKindOfUpstream(t, rt)
	twoOrganisationsCallEachOther(t, rt, upstream.URL)
	site := aSiteComesAndGoes(t, rt)
	files["site.jsonl"] = site.Export()
	files["receipt.json"] = rt.Admin.Do(http.MethodGet, "/v1/decisions/"+refund+"/receipt", nil).Want(http.StatusOK).Body
	rt.Stop()
	files["export.jsonl"] = rt.Export()

	declared := must(os.ReadFile(filepath.Join("..", "..", "internal", "ledger", "record.go")))
	for _, kind := range regexp.MustCompile(`Kind = "(\w+)"`).FindAllSubmatch(declared, -1) {
		if !strings.Contains(string(files["export.jsonl"]), `"kind":"`+string(kind[1])+`"`) {
			t.Fatalf("the history has no %s record; add one to everythingElse", kind[1])
		}
	}
	if wantEveryField(t, rt.Store, site.Store); !*write || t.Failed() {
		return
	}
	for _, path := range must(filepath.Glob(filepath.Join(rt.Dir, "keys", "[^.]*"))) {
		files["keys/"+filepath.Base(path)] = must(os.ReadFile(path))
	}
	delete(files, "keys/admin.token") // A server makes another.
	files["data/runtimeos.db"] = must(os.ReadFile(filepath.Join(rt.Store, "runtimeos.db")))
	dir := folder(ledger.Format)
	check(t, os.RemoveAll(dir))
	for name, data := range files {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		check(t, os.WriteFile(filepath.Join(dir, name), data, 0o644))
	}
}

// signedRefund has a passkey approve a gateway call, whose result its agent collects later.
func signedRefund(t *testing.T, rt *runtimetest.Runtime, clerk *runtimetest.Client) string {
	core, party, challenge := rt.Server().Runtime(), must(passkey.PartyOf(rt.URL)), []byte("a challenge of 16 bytes")
	who, key := must(core.Authenticate(t.Context(), signIn(rt, ana).Token)), passkeytest.New(party)
	credential := must(party.Register(key.Create(challenge), challenge))
	must(core.EnrolPasskey(t.Context(), who, lifecycle.Enrolment{CredentialID: credential.ID.String(), Credential: must(json.Marshal(credential))}))
	spare := must(party.Register(passkeytest.New(party).Create(challenge), challenge))
	further := lifecycle.Enrolment{Label: "Spare", CredentialID: spare.ID.String(), Credential: must(json.Marshal(spare))}
	further.Proof = key.Sign(lifecycle.EnrolmentChallenge(further.Credential))
	must(core.EnrolPasskey(t.Context(), who, further))

	const args = `{"order_id":"A2","amount":640.00}`
	d, ballot := clerk.Execute("refund", args), lifecycle.Ballot{Approve: true}
	ballot.Passkey = key.Sign(lifecycle.Challenge(d.ID, rt.Admin.Decision(d.ID).Shown, ballot))
	must(core.Vote(t.Context(), who, d.ID, ballot))
	clerk.AwaitOutcome(d.ID)
	clerk.Execute("refund", args)
	return d.ID
}

func everythingElse(rt *runtimetest.Runtime, clerk *runtimetest.Client) {
	manager := signIn(rt, ana)
	run := func(d view.Decision) {
		clerk.Report(runtimetest.Decode[view.Execution](clerk.Redeem(d)).ID, call.Succeeded).Want(http.StatusOK)
		clerk.Redeem(d).Want(http.StatusConflict)
	}
	forgotten := clerk.WithKey("first").Propose("pay", `{"to":"forgotten","amount":1}`)
	run(forgotten)
	run(clerk.Propose("charge", `{"card":"4242424242424242"}`))
	post(manager, "/v1/decisions/"+clerk.Propose("pay", `{"to":"a","amount":200}`).ID+"/votes",
		object{"vote": "approve", "standing": object{"count": 2, "within": "1h"}})
	run(clerk.Propose("pay", `{"to":"a","amount":150}`))
	clerk.Propose("pay", `{"to":"b","amount":300}`)
	rt.SetPolicy(limited)
	post(manager, "/v1/deputies", object{"deputy": bo, "until": rt.Now().Add(time.Hour)})
	post(clerk, "/v1/delegations", object{"to": "helper", "boundary": object{"action": []string{"read"}}})
	app := rt.Client(call.RoleApp, "desk")
	opened := "/v1/runs/" + app.OpenRun(object{"agent": "clerk", "task": "Answer ticket 2.", "principal": bo}).ID
	app.Do(http.MethodPut, opened+"/state", object{"version": 0, "state": object{"next": "Read it."}, "taints": true}).Want(http.StatusOK)
	post(app, opened+"/resume", nil)
	hook := rt.Issue(object{"role": "agent", "name": "clerk", "own_runs": true})
	hook.Do(http.MethodPost, "/v1/runs/"+hook.OpenRun(object{}).ID+"/messages", object{"text": "Go on."}).Want(http.StatusNoContent)
	rt.Admin.Do(http.MethodDelete, "/v1/halts/"+post(rt.Admin, "/v1/halts", object{"agent": "helper", "reason": "A drill."}), nil).Want(http.StatusNoContent)
	post(rt.Admin, "/v1/holds", object{"target": "a", "reason": "A dispute."})
	post(rt.Admin, "/v1/erasures", object{"decisions": []string{forgotten.ID}, "reason": "Asked for."})
	clerk.Propose("pay", `{"to":"c","amount":1}`)
	post(rt.Admin, "/v1/ledger/keys", nil)
	rt.Advance(61 * time.Minute)
	rt.Advance(61 * time.Minute)
}

func post(c *runtimetest.Client, path string, body any) string {
	return runtimetest.Post[struct{ ID string }](c, path, body).ID
}

func signIn(rt *runtimetest.Runtime, person string, roles ...string) *runtimetest.Client {
	id := lifecycle.Identity{Role: call.RolePerson, Name: person, Auth: "oidc", Roles: roles, TTL: time.Hour}
	return rt.As(must(rt.Server().Runtime().SignIn(context.Background(), id)).Token)
}
