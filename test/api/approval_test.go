package api_test

import (
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestA1APermitIsBoundToItsArguments(t *testing.T) {
	rt := runtimetest.Start(t, runtimetest.Options{Policy: edited(t, paymentsPolicy, "amount > 500,", "amount > 10,")})
	agent := rt.Agent("clerk")
	ask := agent.Propose("pay", payment("ana", 40))
	rt.Person(lead).Approve(ask.ID)
	permit := agent.Decision(ask.ID).Permit
	redeem := func(action, args string) runtimetest.Reply {
		return agent.Do("POST", "/v1/executions", object{"permit": permit, "action": action, "args": raw(args)})
	}
	redeem("pay", payment("ana", 400)).WantProblem(403, "permit_mismatch")
	redeem("pay", payment("ana", "40.0000000000000000001")).WantProblem(403, "permit_mismatch")
	redeem("pay_anything", payment("ana", 40)).WantProblem(403, "permit_mismatch")
	if len(rt.Records(ledger.KindRefusal)) == 0 {
		t.Error("no refused redemption was recorded")
	}
	redeem("pay", `{"amount": 4.0e1, "to": "ana"}`).Want(201)
	redeem("pay", payment("ana", 40)).WantProblem(409, "permit_used")
}

func TestA2AVoteIsForOneCall(t *testing.T) {
	d := refundDesk(t, runtimetest.RefundDesk(t))
	first, second := d.support.Execute("refund", refund("A2", 640)), d.support.Execute("refund", refund("A5", 700))
	manager := d.Person(deskLead)
	want(t, manager.Reject(second.ID), "ask", view.Rejected)
	manager.Approve(first.ID)
	want(t, d.support.AwaitOutcome(first.ID), "ask", view.Used)
	manager.Vote(second.ID, "approve").WantProblem(409, "conflict")
	d.Stop()
	d.wantRefunds(t, "A2 640")
}

func TestA5AWrongVoterIsRefusedAndRecorded(t *testing.T) {
	rt := payments(t)
	agent := rt.Issue(object{"role": "agent", "name": "clerk", "principal": lead})
	ask := agent.Propose("pay", payment("ana", 600))
	for name, voter := range map[string]*runtimetest.Client{
		"the agent": agent, "its principal": rt.Person(lead), "a person without the role": rt.Person("intern@example.com"), "the admin": rt.Admin,
	} {
		voter.Vote(ask.ID, "approve").WantProblem(403, "forbidden")
		token := runtimetest.Get[object](voter, "/v1/me")["token"]
		refusals := rt.Records(ledger.KindRefusal)
		if n := len(refusals); n == 0 || refusals[n-1].Leaf.By != token || refusals[n-1].Leaf.ID != ask.ID {
			t.Errorf("the vote of %s is not the last of the recorded refusals %+v", name, refusals)
		}
	}
	want(t, agent.Decision(ask.ID), "ask", view.Pending)
	want(t, rt.Person("deputy@example.com").Approve(ask.ID), "ask", view.Permitted)
}

func TestA6ACancelledCallNeverRuns(t *testing.T) {
	d := refundDesk(t, runtimetest.RefundDesk(t))
	ask := d.support.Execute("refund", refund("A2", 640))
	want(t, decision(d.support.Do("POST", "/v1/decisions/"+ask.ID+"/cancel", nil)), "ask", view.Cancelled)
	d.Person(deskLead).Vote(ask.ID, "approve").WantProblem(409, "conflict")

	act := d.support.Propose("refund", refund("A1", 40))
	d.support.Do("POST", "/v1/decisions/"+act.ID+"/cancel", nil).Want(200)
	d.support.Redeem(act).WantProblem(403, "permit_revoked")
	d.Stop()
	d.wantRefunds(t)
}

func TestAQuorumNeedsDifferentPeople(t *testing.T) {
	rt := payments(t)
	agent := rt.Agent("clerk")
	ask := agent.Propose("pay", payment("ana", 6000))
	if len(ask.Gates) != 1 || ask.Gates[0].Name != "executive" || ask.Gates[0].Quorum != 2 {
		t.Fatalf("the gates are %+v", ask.Gates)
	}
	rt.Person(lead).Vote(ask.ID, "approve").WantProblem(403, "forbidden")
	want(t, rt.Person(finance).Approve(ask.ID), "ask", view.Pending)
	rt.Person(finance).Vote(ask.ID, "approve") // The same person, with a second token.
	if d := agent.Decision(ask.ID); d.Status != view.Pending || len(d.Gates[0].Votes) != 1 {
		t.Fatalf("one person's second vote counted: %+v", d)
	}
	rt.Restart()
	want(t, rt.Person(operations).Approve(ask.ID), "ask", view.Permitted)
	agent.Redeem(agent.Decision(ask.ID)).Want(201)
}

func TestAnyRejectionRejects(t *testing.T) {
	rt := payments(t)
	agent := rt.Agent("clerk")
	ask := agent.Propose("pay", payment("ana", 6000))
	rt.Person(finance).Approve(ask.ID)
	rt.Person(operations).Do("POST", "/v1/decisions/"+ask.ID+"/votes", object{"vote": "reject", "comment": "Ask for an invoice."}).Want(200)
	reply := agent.Do("GET", "/v1/decisions/"+ask.ID, nil)
	want(t, decision(reply), "ask", view.Rejected)
	if !strings.Contains(string(reply.Body), "Ask for an invoice.") {
		t.Errorf("the agent is not told why in %s", reply)
	}
}

func TestAnEditIsANewDecision(t *testing.T) {
	rt := payments(t)
	agent, manager := rt.Agent("clerk"), rt.Person(lead)
	ask := agent.Propose("pay", payment("ana", 900))
	edit := func(args string) runtimetest.Reply {
		return manager.Do("POST", "/v1/decisions/"+ask.ID+"/votes", object{"vote": "approve", "args": raw(args), "shown": ask.Shown})
	}
	if reply := edit(payment("ben", 900)); reply.Status/100 != 4 || !strings.Contains(reply.Detail, "to") {
		t.Fatalf("the payee is not editable, yet %s", reply)
	}
	next := decision(edit(payment("ana", "600.50")))
	old := agent.Decision(ask.ID)
	want(t, old, "ask", view.Cancelled)
	if next.Replaces != ask.ID || old.ReplacedBy != next.ID || string(next.Signal.Args) != payment("ana", "600.50") {
		t.Fatalf("%+v\ndoes not replace %+v", next, old)
	}
	agent.Redeem(agent.Decision(next.ID)).Want(201)
}

func TestAnAskEscalatesOnceAndThenExpires(t *testing.T) {
	rt := payments(t)
	agent := rt.Agent("clerk")
	ask := agent.Propose("pay", payment("ana", 600))
	rt.Advance(4*time.Hour + time.Second)
	if d := agent.Decision(ask.ID); d.Status != view.Pending || d.Gates[0].Name != "executive" {
		t.Fatalf("after the first timeout it is %s at %+v", d.Status, d.Gates)
	}
	rt.Advance(24*time.Hour + time.Second)
	want(t, agent.Decision(ask.ID), "ask", view.Expired)
	rt.Person(finance).Vote(ask.ID, "approve").WantProblem(409, "conflict")
}

func TestWaitEndsWithTheVoteOrItsTime(t *testing.T) {
	rt := payments(t)
	agent := rt.Agent("clerk")
	ask := agent.Propose("pay", payment("ana", 600))
	path := "/v1/decisions/" + ask.ID
	want(t, runtimetest.Get[view.Decision](agent, path+"?wait=20ms"), "ask", view.Pending)

	waited := make(chan runtimetest.Reply)
	go func() { waited <- agent.Do("GET", path+"?wait=30d", nil) }()
	rt.Person(lead).Approve(ask.ID)
	d := decision(<-waited)
	want(t, d, "ask", view.Permitted)
	agent.Redeem(d).Want(201)
}

func TestR2ANewReasonStartsTheVoteAgain(t *testing.T) {
	d := refundDesk(t, runtimetest.RefundDesk(t))
	d.putOrder(t, "B1", "ana", "0.1")
	ask := d.support.Execute("refund", refund("B1", 640))
	d.putOrder(t, "B1", "ana", "0.95")

	manager := d.Person(deskLead)
	want(t, manager.Approve(ask.ID), "ask", view.Pending, "large", "fraud")
	want(t, d.Person("risk@example.com").Approve(ask.ID), "ask", view.Pending)
	d.wantRefunds(t)
	manager.Approve(ask.ID)
	d.support.AwaitOutcome(ask.ID)
	d.wantRefunds(t, "B1 640")
}

func TestR2ANewTitleStartsTheVoteAgain(t *testing.T) {
	d := refundDesk(t, edited(t, runtimetest.RefundDesk(t), "Refund order {{ args.order_id }}", "Refund to {{ facts.order.email }}"))
	manager := d.Person(deskLead)
	shown := manager.Decision(d.support.Execute("refund", refund("A2", 640)).ID)
	order, _ := d.shop.Order("A2")
	order.Email = "someone-else@example.net"
	d.shop.PutOrder(order)

	path, ballot := "/v1/decisions/"+shown.ID+"/votes", object{"vote": "approve", "shown": shown.Shown}
	now := decision(manager.Do("POST", path, ballot))
	want(t, now, "ask", view.Pending)
	if now.Title != "Refund to someone-else@example.net" {
		t.Errorf("the title is %q", now.Title)
	}
	manager.Do("POST", path, ballot).WantProblem(409, "stale")
	d.Stop()
	d.wantRefunds(t)
}
