package ledger_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/receipt"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/shop"
	"github.com/runtime-os/runtimeos/internal/view"
)

func unchecked(r *receipt.Report) string { return strings.Join(r.Unchecked, "\n") }

func TestAReceiptProvesADecisionOffline(t *testing.T) {
	o := start(t, runtimetest.Options{})
	other := o.run("pay", `{"to":"somebody-else","amount":7}`, "other-result")
	o.WriteFile("early.checkpoint", string(o.checkpoint()))
	d := o.wire()
	o.run("pay", `{"to":"somebody-later","amount":8}`, nil)

	file := o.receipt(d.ID, "")
	lacks(t, string(file), other.ID, "somebody-", "other-result")
	r := o.verified(file)
	if all := (receipt.Tally{Checked: 2, Of: 2}); r.Rulings != all || r.Passkeys != all || r.Quorums.Checked != 1 || r.Status != view.Used || unchecked(r) != "" {
		t.Errorf("got %+v", r)
	}

	o.command(0, "ledger", "receipt", d.ID, "--out", "tied.json", "--checkpoint", "early.checkpoint")
	holds(t, o.command(0, "ledger", "verify"), "2 votes signed", "is what the records yield")
	o.Stop()
	o.command(0, "ledger", "receipt", d.ID, "--out", "offline.json")
	story := o.command(0, "ledger", "verify", "tied.json", "--key", o.key(), "--checkpoint", "early.checkpoint")
	t.Log(story)
	holds(t, story, `clerk proposed "Wire to Müller <&> 😀"`, ana+" approved it.", bo+" enrolled the passkey", "clerk got a token with the role agent",
		"12345.60", "The receipt verifies.", "2 of 2 derived again", "extends the kept checkpoint", "does not show what happened after")
	holds(t, o.command(0, "ledger", "verify", "offline.json", "--json"), `{"ok":true,"anchored":false,"complete":true,`)
	holds(t, o.command(2, "ledger", "verify", "offline.json", "--checkpoint", "early.checkpoint"), "holds no proof that ties it")
	holds(t, o.command(1, "ledger", "receipt", "dec_none"), "There is no decision")
}

func TestAReceiptSurvivesBeingReformattedAndNothingElse(t *testing.T) {
	o := start(t, runtimetest.Options{})
	file := o.receipt(o.wire().ID, "")
	var generic any
	check(t, json.Unmarshal(file, &generic))
	sorted := "\ufeff" + strings.ReplaceAll(string(must(json.MarshalIndent(generic, "", "\t"))), "\n", "\r\n")
	if o.verified([]byte(sorted)); !ledger.IsReceipt([]byte(sorted)) || ledger.IsReceipt(o.Export()) {
		t.Error("a receipt and an export are not told apart")
	}

	edited := func(edit func(*ledger.Receipt)) error {
		var r ledger.Receipt
		check(t, json.Unmarshal(file, &r))
		edit(&r)
		_, err := receipt.Check(bytes.NewReader(must(json.Marshal(r))), ledger.VerifyOptions{})
		return err
	}
	for i, e := range o.verified(file).Records {
		name := fmt.Sprintf("record %d", e.Index)
		fails(t, edited(func(r *ledger.Receipt) { r.Records = slices.Delete(r.Records, i, i+1) }), "")
		fails(t, edited(func(r *ledger.Receipt) { r.Records[i].Leaf += " " }), name)
		fails(t, edited(func(r *ledger.Receipt) { r.Records[i].Body += " " }), name)
		fails(t, edited(func(r *ledger.Receipt) { r.Records[i].Proof = r.Records[i].Proof[1:] }), name)
		fails(t, edited(func(r *ledger.Receipt) { r.Records[i].Withhold(ledger.Private) }), "seal")
		fails(t, edited(func(r *ledger.Receipt) { r.Records[i].Told = []string{"All is well."} }), "seal")
	}
	fails(t, edited(func(r *ledger.Receipt) { r.Decision += "X" }), "seal")
	_, err := receipt.Check(bytes.NewReader(file[:len(file)/2]), ledger.VerifyOptions{})
	fails(t, err, "ends too early")
	_, err = receipt.Check(bytes.NewReader(file), ledger.VerifyOptions{Key: start(t, runtimetest.Options{}).key()})
	fails(t, err, "not the key given")
	if err := edited(func(r *ledger.Receipt) { r.Version++ }); err == nil || errors.As(err, new(*ledger.Failure)) {
		t.Errorf("a newer format: got %v", err)
	}
}

func TestR10AnAgentsReceiptHoldsNoFact(t *testing.T) {
	upstream := httptest.NewServer(shop.New().Handler())
	t.Cleanup(upstream.Close)
	rt := runtimetest.Start(t, runtimetest.Options{Policy: runtimetest.RefundDesk(t), Upstreams: []config.Upstream{{Name: "shop", URL: upstream.URL}}})
	o := &office{rt, t, rt.Agent("support")}
	d := o.clerk.Propose("refund", `{"order_id":"A4","amount":10}`)
	analyst := o.Person("risk@example.com")
	analyst.Do(http.MethodPost, "/v1/decisions/"+d.ID+"/votes", object{"vote": "approve", "comment": "The fraud score is fine."}).Want(http.StatusOK)
	path, score := "/v1/decisions/"+d.ID+"/receipt", "The fraud score is 0."
	holds(t, string(o.get(o.Admin, path)), score, "fraud_score")

	for _, c := range []*runtimetest.Client{o.clerk, o.Client(call.RoleApp, "app")} {
		file := o.get(c, path)
		lacks(t, string(file), score, "fraud_score", "is fine", `"salt"`, `"body":`)
		r := o.verified(file)
		holds(t, unchecked(r), "cannot derive again", "cannot count the votes again")
		holds(t, r.Steps[0].Summary, `support proposed "Refund order A4"`)
		c.Do(http.MethodGet, path+"?whole=true", nil).WantProblem(http.StatusForbidden, "forbidden")
	}
	for _, c := range []*runtimetest.Client{o.Agent("support"), o.Person("finance@example.com")} {
		c.Do(http.MethodGet, path, nil).WantProblem(http.StatusNotFound, "not_found")
	}

	// A voter sees the facts, as on the decision's page, but not the policy.
	browser := o.SignIn(call.RolePerson, "risk@example.com")
	holds(t, browser.Open("/decisions/"+d.ID).Body, `href="/decisions/`+d.ID+`/receipt"`)
	file := browser.Open("/decisions/" + d.ID + "/receipt").Body
	holds(t, file, score)
	lacks(t, file, "operations@example.com")
	holds(t, unchecked(o.verified([]byte(file))), "its policy is withheld")
}

func TestAReceiptQuotesNoOtherDecision(t *testing.T) {
	o := start(t, runtimetest.Options{})
	manager := o.Person(ana)
	vote := func(id string, more object) view.Decision {
		more["vote"] = "approve"
		return runtimetest.Post[view.Decision](manager, "/v1/decisions/"+id+"/votes", more)
	}
	first := o.run("set_temp", `{"degrees":20,"note":"first-note"}`, nil)
	if r := o.verified(o.receipt(first.ID, "")); unchecked(r) != "" {
		t.Errorf("a last fact of null quotes nothing, but got %s", unchecked(r))
	}
	o.run("look", `{}`, "what-was-seen")
	edited := o.clerk.Propose("pay", `{"to":"x","amount":900.125}`)
	replacement := vote(edited.ID, object{"args": runtimetest.Raw(`{"to":"x","amount":600.375}`)})
	origin := o.clerk.Propose("pay", `{"to":"y","amount":700}`)
	vote(origin.ID, object{"standing": object{"count": 2, "within": "1h"}})

	for name, c := range map[string]struct{ id, quoted string }{
		"a last fact":         {o.clerk.Propose("set_temp", `{"degrees":21}`).ID, "first-note"},
		"run.results":         {o.clerk.Propose("act_on", `{}`).ID, "what-was-seen"},
		"an edit":             {edited.ID, "600.375"},
		"a standing approval": {o.clerk.Propose("pay", `{"to":"y","amount":701}`).ID, origin.ID},
	} {
		file, whole := o.receipt(c.id, ""), o.receipt(c.id, "?whole=true")
		lacks(t, string(file), c.quoted)
		holds(t, string(whole), c.quoted)
		if r := o.verified(whole); unchecked(o.verified(file)) == "" || r.Rulings.Checked != r.Rulings.Of || r.Quorums.Checked != r.Quorums.Of {
			t.Errorf("%s: what is withheld passes in silence, or the whole receipt is not checked: %+v", name, r)
		}
	}
	file := o.receipt(replacement.ID, "")
	lacks(t, string(file), "900.125")
	if r := o.verified(file); r.Quorums.Checked != 1 || unchecked(r) != "" {
		t.Errorf("the edited call: got %+v", r)
	}
}

func TestAReceiptOfARedactedOrErasedCall(t *testing.T) {
	o := start(t, runtimetest.Options{})
	charge := o.run("charge", `{"card":"4242424242424242"}`, "charged 4242424242424242")
	for _, file := range [][]byte{o.receipt(charge.ID, "?whole=true"), o.get(o.clerk, "/v1/decisions/"+charge.ID+"/receipt")} {
		lacks(t, string(file), "42424242")
		holds(t, unchecked(o.verified(file)), "cannot derive again")
	}

	d := o.wire()
	before := o.receipt(d.ID, "")
	runtimetest.Post[view.Erasure](o.Admin, "/v1/erasures", object{"decisions": []string{d.ID}, "reason": "Asked for."})
	after := o.receipt(d.ID, "")
	lacks(t, string(after), "Müller")
	holds(t, unchecked(o.verified(after)), "cannot derive again: it was erased by record")
	o.verified(before)
	holds(t, o.command(0, "ledger", "verify"), "Erased", "of 2 more nobody can tell whether a passkey signed them")
}

func TestReceiptsOfEveryCourseOfEvents(t *testing.T) {
	o := start(t, runtimetest.Options{})
	ask := func(to string) string { return o.clerk.Propose("pay", `{"to":"`+to+`","amount":900}`).ID }
	rejected, deputised, cancelled, repolicied, expired := ask("a"), ask("b"), ask("c"), ask("d"), ask("e")
	o.Person(cy).Vote(rejected, "approve").Want(http.StatusForbidden)
	o.Person(ana).Reject(rejected)
	runtimetest.Post[view.Deputy](o.Person(bo), "/v1/deputies", object{"deputy": cy, "until": o.Now().Add(time.Hour)})
	o.Person(cy).Approve(deputised)
	o.clerk.Do(http.MethodPost, "/v1/decisions/"+cancelled+"/cancel", nil).Want(http.StatusOK)
	link := runtimetest.Post[view.Delegation](o.clerk, "/v1/delegations", object{"to": "helper", "boundary": object{"action": []string{"read"}}})
	delegated := runtimetest.Post[view.Decision](o.Agent("helper"), "/v1/signals", object{"action": "look", "delegation": link.ID})
	permitted := o.clerk.Propose("pay", `{"to":"f","amount":1}`)
	o.SetPolicy(strings.Replace(policy, `version: "1"`, `version: "2"`, 1))
	o.Person(ana).Approve(repolicied)
	o.clerk.Redeem(permitted).Want(http.StatusCreated)
	o.clerk.Redeem(permitted).Want(http.StatusConflict)
	waiting := o.receipt(expired, "")
	o.Advance(5 * time.Hour)

	for id, want := range map[string]string{
		rejected: "was refused", deputised: bo + " named " + cy, cancelled: "cancelled", repolicied: "The policy 2", expired: "expired",
		delegated.ID: "clerk handed part of a boundary on to helper", permitted.ID: "unknown", o.clerk.Propose("nothing", `{}`).ID: "Stop",
	} {
		r := o.verified(o.receipt(id, ""))
		if holds(t, string(must(json.Marshal(r))), want); unchecked(r) != "" {
			t.Errorf("%s: %s", want, unchecked(r))
		}
	}
	if r := o.verified(waiting); r.Status != view.Pending {
		t.Errorf("a receipt made while it waited says %s", r.Status)
	}
}
