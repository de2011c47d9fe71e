package console_test

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/shop"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestAfterAVoteThePageSaysWhatBecameOfIt(t *testing.T) {
	d := openRefundDesk(t)
	manager, executive := d.person(deskManager), d.person(deskExecutive)
	wantWords(t, press(t, manager, d.ask(), "approve", "from", "inbox"), http.StatusOK, "Approved by "+deskManager+". It ran, and succeeded.", "Nothing is waiting")
	wantWords(t, press(t, manager, d.ask(), "reject", "comment", "Ask for a <b>photo</b>."), http.StatusOK,
		"Rejected by "+deskManager+". It will not run.", "Ask for a <b>photo</b>.", "PermitNot reached", "OutcomeNot reached")
	wantWords(t, press(t, manager, d.agent.Propose("refund", d.refundArgs("640")), "approve"), http.StatusOK,
		"It is permitted, and has not run yet.", "GatesPassed", "ExecutionNot yet", "Permitted, not run", "OutcomeNot yet")
	wantWords(t, press(t, executive, d.agent.Execute("close_account", `{"customer": "c1"}`), "approve", "from", "inbox"), http.StatusOK,
		"It has not run, and still waits for 1 more approval.", "1 of 2 approvals", "Your approval is in.")

	changed := d.agent.Execute("refund", `{"order_id": "A5", "amount": 640}`)
	d.shop.PutOrder(shop.Order{ID: "A5", Customer: "another", Total: call.DecimalOf(900), Refundable: true})
	wantWords(t, press(t, manager, changed, "approve"), http.StatusOK, "It has not run, and waits for a vote on the call as it now stands.", "voting started again")

	withdrawn := d.agent.Execute("refund", `{"order_id": "A2", "amount": 640}`)
	d.shop.PutOrder(shop.Order{ID: "A2", Customer: "c2", Total: call.DecimalOf(900)})
	wantWords(t, press(t, manager, withdrawn, "approve"), http.StatusOK, "The Runtime stopped it, so it will not run: The contract does not cover this refund.")
	if refunds := d.shop.Refunds(); len(refunds) != 1 {
		t.Errorf("the shop made %d refunds, want 1", len(refunds))
	}
}

func TestAnEditKeepsDigitsAndTypes(t *testing.T) {
	d := openRefundDesk(t)
	ask := d.agent.Execute("refund", `{"order_id": "A2", "amount": 640.10, "note": "12"}`)
	b := d.person(deskManager)
	if !strings.Contains(b.Open("/").Body, `value="640.10"`) {
		t.Error("the field does not hold the amount's own digits")
	}
	wantWords(t, press(t, b, ask, "edit", "arg.amount", " 600.000000000000000010", "arg.note", "13\r\n14"), http.StatusOK, "It ran, and succeeded.")
	got := string(d.Admin.Decision(d.Admin.Decision(ask.ID).ReplacedBy).Signal.Args)
	if want := `{"amount":600.000000000000000010,"note":"13\n14","order_id":"A2"}`; got != want {
		t.Errorf("the edited call has %s, want %s", got, want)
	}
	wantWords(t, b.Open("/decisions/"+ask.ID), http.StatusOK, "Replaced by an edit", "See the edited call")
}

func TestARefusalIsShownInPlaceWithWhatWasTyped(t *testing.T) {
	d := openRefundDesk(t)
	ask, b := d.ask(), d.person(deskManager)
	for _, c := range []struct {
		button, field, typed string
		status               int
		words                string
	}{
		{"edit", "arg.amount", "1,200", http.StatusBadRequest, "amount must be a number"},
		{"edit", "arg.amount", "true", http.StatusBadRequest, "amount must be a number"},
		{"edit", "arg.amount", "640", http.StatusBadRequest, "You changed nothing."},
		{"edit", "arg.order_id", "A5", http.StatusForbidden, "is not editable"},
		{"approve", "arg.amount", "60", http.StatusBadRequest, "You changed an argument, so nothing was approved."},
		{"approve", "shown", "sha256:0", http.StatusConflict, "has changed since it was shown"},
		{"approve", "shown", "", http.StatusBadRequest, "did not say how you vote, or on what"},
		{"", "arg.amount", "640", http.StatusBadRequest, "did not say how you vote"},
		{"standing", "count", "11", http.StatusForbidden, "at most 10 calls"},
		{"standing", "count", "some", http.StatusBadRequest, "must be a whole number"},
	} {
		page := press(t, b, ask, c.button, c.field, c.typed, "within", "3600s", "comment", "I rang <them>.")
		wantWords(t, page, c.status, c.words, "I rang <them>.")
		if (c.field == "arg.amount" || c.field == "count") && !strings.Contains(page.Body, `value="`+c.typed+`"`) {
			t.Errorf("%s lost %q", c.field, c.typed)
		}
	}
	if got := d.Admin.Decision(ask.ID); got.Status != view.Pending || len(got.Gates[0].Votes) > 0 {
		t.Fatalf("a refused form voted: %+v", got)
	}
	d.Person(deskExecutive).Reject(ask.ID)
	wantWords(t, press(t, b, ask, "approve", "comment", "I rang them."), http.StatusConflict, "takes no more votes", "Rejected by "+deskExecutive, "I rang them.")
}

func TestAPasskeySignsTheFormsOwnBallot(t *testing.T) {
	d := openRefundDesk(t, "[fraud-analyst], timeout: 24h", "[fraud-analyst], timeout: 24h, auth: passkey")
	ask, b := d.agent.Execute("refund", `{"order_id": "A4", "amount": 30}`), d.person(deskAnalyst)
	wantWords(t, b.Open("/"), http.StatusOK, "Approve with passkey")
	args, err := call.ParseArgs([]byte(`{"order_id": "A4", "amount": 25}`))
	noError(t, err)
	want := base64.RawURLEncoding.EncodeToString(lifecycle.Challenge(ask.ID, ask.Shown, lifecycle.Ballot{Approve: true, Args: &args}))
	wantWords(t, b.Submit("/decisions/"+ask.ID+"/challenge", ballotFor(ask, "edit", "arg.amount", "25")), http.StatusOK, want)
	wantWords(t, press(t, b, ask, "approve"), http.StatusForbidden, "with a passkey that you have enrolled")
}

func TestTheAccountShowsWhatIsLeftOfAStandingApproval(t *testing.T) {
	d := openRefundDesk(t, "once: {key: args.order_id, within: 24h}", "", "amount: 1000\n", "amount: 9000\n")
	b := d.person(deskManager)
	first := d.agent.Execute("refund", `{"order_id": "A5", "amount": 640}`)
	wantWords(t, press(t, b, first, "standing", "count", "3", "total", "2000", "within", "3600s"), http.StatusOK, "It ran, and succeeded.")
	second := d.agent.Execute("refund", `{"order_id": "A5", "amount": 600.50}`)
	wantWords(t, b.Open("/decisions/"+second.ID), http.StatusOK, "by a standing approval")
	wantWords(t, b.Open("/account"), http.StatusOK, "refund by support on c5", "2 of 3 calls, 1,399.50 of 2,000 USD", "Approves up to2,000")
	wantWords(t, d.SignIn(call.RoleAdmin, "ops").Open("/account"), http.StatusOK, deskManager, "Revoke")
	wantWords(t, d.person(deskAnalyst).Open("/account"), http.StatusOK, "!Revoke")

	page := b.Submit("/account/deputies", url.Values{"deputy": {"finanse@example.com"}, "until": {"2030-01-09T18:00"}})
	wantWords(t, page, http.StatusBadRequest, `did you mean "finance@example.com"`)
	if !strings.Contains(page.Body, `value="finanse@example.com"`) || !strings.Contains(page.Body, `value="2030-01-09T18:00"`) {
		t.Error("the form lost what was typed")
	}
}

func TestTheTimelineShowsHowFarACallWent(t *testing.T) {
	d := openRefundDesk(t)
	run := d.agent.OpenRun(runtimetest.Object{"task": "Tidy <i>up</i>"})
	acted, stopped, expired := run.Execute("get_order", `{"order_id": "A1"}`), run.Execute("delete_customer", `{"customer": "c1"}`), d.ask()
	unused := d.agent.Propose("refund", d.refundArgs("20"))
	d.Advance(5 * time.Hour)
	wantWords(t, d.person(deskExecutive).Open("/"), http.StatusOK, "Gate executive, escalated from manager")
	wantWords(t, d.person(deskOwner).Open("/runs/"+acted.Context.Run), http.StatusOK, "Tidy <i>up</i>", "Decision: Act.", "Decision: Stop.")
	d.Advance(48 * time.Hour)
	b := d.person(deskOwner)
	wantWords(t, b.Open("/decisions/"+acted.ID), http.StatusOK, "DecisionAct", "GatesNot needed", "PermitIssued", "ExecutionStarted", "OutcomeDone")
	wantWords(t, b.Open("/decisions/"+stopped.ID), http.StatusOK, "DecisionStop", "GatesNot reached", "ExecutionNot reached")
	wantWords(t, b.Open("/decisions/"+expired.ID), http.StatusOK, "DecisionAsk", "GatesExpired", "PermitNot reached")
	wantWords(t, b.Open("/decisions/"+unused.ID), http.StatusOK, "PermitExpired", "ExecutionNot reached", "never ran")
}
