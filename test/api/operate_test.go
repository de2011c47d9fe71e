package api_test

import (
	"bytes"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestFiltersSelectDecisions(t *testing.T) {
	rt := payments(t)
	clerk, other := rt.Agent("clerk"), rt.Agent("other")
	done := clerk.Propose("pay", payment("ana & co", 40))
	clerk.Report(execution(clerk.Redeem(done)).ID, call.Succeeded).Want(200)
	rt.Advance(time.Minute)
	// The offset's + is left as people type it.
	between := rt.Now().In(time.FixedZone("", 9*3600)).Format(time.RFC3339)
	rt.Advance(time.Minute)
	rejected, pending := clerk.Propose("pay", payment("ben", 600)), other.Propose("pay", payment("ben", 700))
	rt.Person(lead).Reject(rejected.ID)
	stopped := other.Propose("drop_tables", `{}`)

	for query, decisions := range map[string][]view.Decision{
		"agent=":                                 {stopped, pending, rejected, done},
		"status=pending":                         {pending},
		"status=stopped":                         {stopped},
		"outcome=succeeded":                      {done},
		"agent=other":                            {stopped, pending},
		"agent=other&action=pay":                 {pending},
		"run=" + done.Context.Run:                {rejected, done},
		"target=" + url.QueryEscape("ana & co"):  {done},
		"target=" + url.QueryEscape("' OR ''='"): {},
		"target=%25":                             {},
		"voter=" + lead:                          {rejected},
		"since=" + between:                       {stopped, pending, rejected},
		"until=" + between:                       {done},
	} {
		if got := idsOf(rt.Admin.Decisions(query)); !slices.Equal(got, idsOf(decisions)) {
			t.Errorf("%s: got %q, want %q", query, got, idsOf(decisions))
		}
	}
}

var lists = []string{"/v1/decisions", "/v1/tokens", "/v1/runs", "/v1/delegations", "/v1/halts", "/v1/limits"}

// An empty page would read as the end of the list.
func TestAMadeUpCursorIsRefused(t *testing.T) {
	rt := payments(t)
	for _, path := range lists {
		if reply := rt.Admin.Do("GET", path+"?cursor=2", nil); reply.Code != "invalid" || !strings.Contains(reply.Detail, "cursor") {
			t.Errorf("want a refusal of the cursor from %s", reply)
		}
	}
}

func TestEveryListCanBePaged(t *testing.T) {
	rt := payments(t)
	app := rt.Client(call.RoleApp, "portal")
	for i := range 5 {
		app.OpenRun(object{"agent": "clerk"}).Propose("pay", payment(fmt.Sprint("payee", i), 1))
		rt.Agent("clerk").Do("POST", "/v1/delegations", object{"to": "other", "boundary": reading}).Want(201)
		rt.Admin.Do("POST", "/v1/halts", object{"action": "release", "reason": fmt.Sprint("Drill ", i)}).Want(201)
	}
	for _, path := range lists {
		whole := runtimetest.Get[view.Page[object]](rt.Admin, path)
		var paged []object
		for query := "?limit=2"; len(paged) <= len(whole.Items); {
			page := runtimetest.Get[view.Page[object]](rt.Admin, path+query)
			if len(page.Items) > 2 {
				t.Errorf("%s%s has %d items", path, query, len(page.Items))
			}
			if paged = append(paged, page.Items...); page.Next == "" {
				break
			}
			query = "?limit=2&cursor=" + url.QueryEscape(page.Next)
		}
		if len(whole.Items) < 5 || whole.Next != "" || fmt.Sprint(paged) != fmt.Sprint(whole.Items) {
			t.Errorf("%s in pages is\n%v\nand whole\n%v", path, paged, whole)
		}
		if next, present := runtimetest.Get[object](rt.Admin, path)["next"]; !present || next != nil {
			t.Errorf("the last page of %s should have a next of null, and has %v (present: %t)", path, next, present)
		}
	}
}

func TestAHaltStopsCallsAndPermitsUntilItEnds(t *testing.T) {
	rt := payments(t)
	clerk, other := rt.Agent("clerk"), rt.Agent("other")
	before := clerk.Propose("pay", payment("ana", 40))
	halt := runtimetest.Post[view.Halt](rt.Admin, "/v1/halts", object{"agent": "clerk", "reason": "It loops."})
	rt.Restart()
	want(t, clerk.Propose("look_up", `{}`), "stop", view.Stopped, "halted")
	clerk.Redeem(before).WantProblem(403, "permit_revoked")
	want(t, other.Propose("look_up", `{}`), "act", view.Permitted)

	rt.Admin.Do("DELETE", "/v1/halts/"+halt.ID, nil).Want(204)
	want(t, clerk.Propose("look_up", `{}`), "act", view.Permitted)
	if reply := rt.Admin.Do("GET", "/v1/halts", nil); string(reply.Body) != `{"items":[],"next":null}`+"\n" {
		t.Errorf("want an empty list from %s", reply)
	}
}

func TestADelegationNarrowsUntilItIsRevoked(t *testing.T) {
	rt := payments(t)
	clerk, other := rt.Agent("clerk"), rt.Agent("other")
	link := runtimetest.Post[view.Delegation](clerk, "/v1/delegations", `{"to":"other","boundary":{"action":["pay"],"amount_limit":{"max":19.99}}}`)
	pay := func(amount string) view.Decision {
		return runtimetest.Post[view.Decision](other, "/v1/signals", object{"action": "pay", "args": raw(payment("ana", amount)), "delegation": link.ID})
	}
	want(t, pay("19.991"), "stop", view.Stopped, "amount_limit")
	within := pay("19.99")
	want(t, within, "act", view.Permitted)
	clerk.Do("DELETE", "/v1/delegations/"+link.ID, nil).Want(204)
	other.Redeem(within).WantProblem(403, "permit_revoked")
	want(t, pay("1"), "stop", view.Stopped)
}

func TestTokensAndRunsEnd(t *testing.T) {
	rt := payments(t)
	brief := rt.Issue(object{"role": "agent", "name": "clerk", "ttl": "1h"})
	app := rt.Client(call.RoleApp, "portal")
	run := app.OpenRun(object{"agent": "clerk", "task": "Pay ana.", "principal": lead})
	if me := runtimetest.Get[call.Caller](run, "/v1/me"); me.Role != call.RoleAgent || me.Name != "clerk" || me.Run != run.ID || me.Principal != lead {
		t.Errorf("the run's token is %+v", me)
	}
	run.Do("POST", "/v1/runs", object{"agent": "clerk"}).WantProblem(403, "forbidden")
	app.Do("DELETE", "/v1/runs/"+run.ID, nil).Want(204)
	run.Do("GET", "/v1/me", nil).WantProblem(401, "unauthorized")

	brief.Do("GET", "/v1/me", nil).Want(200)
	rt.Advance(time.Hour + time.Second)
	brief.Do("GET", "/v1/me", nil).WantProblem(401, "unauthorized")
}

func TestAnAuditorVerifiesAnExportAgainstAnEarlierCheckpoint(t *testing.T) {
	rt := payments(t)
	agent, auditor := rt.Agent("clerk"), rt.Client(call.RoleAuditor, "audit")
	kept := rt.As("").Do("GET", "/ledger/checkpoint", nil).Want(200).Body
	for _, amount := range []int{40, 600, 200000} {
		agent.Propose("pay", payment("ana", amount))
	}
	export := auditor.Do("GET", "/v1/ledger/export", nil).Want(200).Body
	report, err := ledger.Verify(bytes.NewReader(export), ledger.VerifyOptions{Checkpoint: kept})
	if err != nil || fmt.Sprint(report.Verdicts) != "map[act:1 ask:1 stop:1]" {
		t.Errorf("the export has the verdicts %v, and the error %v", report.Verdicts, err)
	}
}

func TestTheRootSaysWhatIsHere(t *testing.T) {
	reply := payments(t).As("").Do("GET", "/", nil).Want(200)
	if !strings.Contains(string(reply.Body), "/openapi.json") || !strings.HasPrefix(reply.Header.Get("Content-Type"), "text/plain") {
		t.Errorf("got %s", reply)
	}
}
