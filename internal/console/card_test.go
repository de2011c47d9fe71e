package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func wantMarkup(t *testing.T, page runtimetest.Page, markup string) {
	t.Helper()
	if !strings.Contains(page.Body, markup) {
		t.Errorf("the page lacks %s", markup)
	}
}

func TestAnAbsentArgumentTakesItsTypeFromTheSchema(t *testing.T) {
	d := openRefundDesk(t, "editable: [amount]", "editable: [amount, note, fee, rush, memo, tags]", "note: {type: string}",
		"note: {type: string}\n        fee: {type: [number, 'null']}\n        rush: {type: boolean}\n        memo: {}\n        tags: {type: array}")
	ask, b := d.agent.Propose("refund", d.refundArgs("640")), d.person(deskManager)
	wantWords(t, b.Open("/"), http.StatusOK, "note (optional)", "tags (JSON, optional)")
	wantWords(t, press(t, b, ask, "edit", "arg.note", "", "arg.fee", "", "arg.rush", ""), http.StatusBadRequest, "You changed nothing.")
	refused := press(t, b, ask, "edit", "arg.fee", "true")
	wantWords(t, refused, http.StatusBadRequest, "Edit the callfee must be a number")
	wantMarkup(t, refused, `role="alert" tabindex="-1" autofocus`)

	press(t, b, ask, "edit", "arg.note", "partial refund", "arg.fee", "2.50", "arg.rush", "false", "arg.memo", "12", "arg.tags", `["a"]`)
	edit := d.Admin.Decision(d.Admin.Decision(ask.ID).ReplacedBy)
	if want := `{"amount":640,"fee":2.50,"memo":"12","note":"partial refund","order_id":"B1","rush":false,"tags":["a"]}`; string(edit.Signal.Args) != want {
		t.Errorf("the edited call has %s, want %s", edit.Signal.Args, want)
	}
}

func TestAnEditorIsShownAsAnEditor(t *testing.T) {
	d := openRefundDesk(t)
	ask, b := d.ask(), d.person(deskManager)
	press(t, b, ask, "edit", "arg.amount", "600")
	wantWords(t, b.Open("/decisions/"+ask.ID), http.StatusOK, "It was edited by "+deskManager, "Edited "+deskManager, "0 of 1 approval")
	wantMarkup(t, d.SignIn(call.RoleAuditor, "audit").Open("/decisions.csv"), deskManager+": edit, replaced by "+d.Admin.Decision(ask.ID).ReplacedBy)
}

func TestLineBreaksInAnArgumentAreShown(t *testing.T) {
	d := openRefundDesk(t)
	d.agent.Execute("refund", `{"order_id": "A2", "amount": 640, "note": "a\nb\r\n<c>"}`)
	wantWords(t, d.person(deskManager).Open("/"), http.StatusOK, "a↵ bU+000D↵ <c>")
}

func TestAWaitingCardWarnsOfAHalt(t *testing.T) {
	d := openRefundDesk(t)
	ask, b := d.ask(), d.person(deskManager)
	runtimetest.Post[view.Halt](d.Admin, "/v1/halts", runtimetest.Object{"agent": "triage", "reason": "Another agent."})
	wantWords(t, b.Open("/"), http.StatusOK, "!a halt covers")
	runtimetest.Post[view.Halt](d.Admin, "/v1/halts", runtimetest.Object{"agent": "support", "reason": "It is <looping>."})
	for _, path := range []string{"/", "/decisions/" + ask.ID} {
		wantWords(t, b.Open(path), http.StatusOK, "a halt covers this call", "It is <looping>.", "!Another agent.")
	}
}

func TestAVoteAfterTheSessionKeepsItsComment(t *testing.T) {
	d := openRefundDesk(t)
	ask, expired := d.ask(), d.person(deskManager)
	path, form := "/decisions/"+ask.ID+"/vote", ballotFor(ask, "reject", "comment", "I rang <them>.", "csrf", expired.Session().CSRF)
	d.Advance(40 * 24 * time.Hour)
	for _, b := range []*runtimetest.Browser{expired, d.Browser(), d.person(deskManager)} {
		page := b.Submit(path, form)
		wantWords(t, page, http.StatusForbidden, "Your vote was not recorded.", "I rang <them>.")
		wantMarkup(t, page, `href="/sign-in?next=`+url.QueryEscape("/decisions/"+ask.ID)+`"`)
	}
	foreign := d.Browser().Send(http.MethodPost, path, form.Encode(), "Content-Type", "application/x-www-form-urlencoded", "Sec-Fetch-Site", "cross-site")
	wantWords(t, foreign, http.StatusForbidden, "another site", "!I rang")
}

func TestRevokingAStandingApprovalSaysSo(t *testing.T) {
	d := openRefundDesk(t)
	id, form := aStanding(t, d)
	b := d.person(deskManager)
	wantWords(t, followed(t, b, b.Submit("/account/standings/"+id+"/revoke", form)), http.StatusOK, "The standing approval was revoked.")
}
