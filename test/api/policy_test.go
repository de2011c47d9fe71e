package api_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestP2ADoubtfulAmountIsNeverAct(t *testing.T) {
	agent := payments(t).Agent("clerk")
	// pay has a schema, and pay_anything has none.
	for _, action := range []string{"pay", "pay_anything"} {
		for _, args := range []string{`{"to":"ana"}`, payment("ana", "null"), payment("ana", `"900"`), payment("ana", `"9"`), payment("ana", -900), payment("ana", "[9]")} {
			want(t, agent.Propose(action, args), "stop", view.Stopped)
		}
		agent.Do("POST", "/v1/signals", object{"action": action, "args": raw(payment("ana", "1e400"))}).WantProblem(400, "invalid")
	}
}

func TestP3ACallCannotApproveItself(t *testing.T) {
	agent := payments(t).Agent("clerk")
	d := runtimetest.Post[view.Decision](agent, "/v1/signals", object{
		"action": "pay", "args": raw(`{"to":"ana","amount":900,"approved":true}`), "claims": object{"approved": true, "amount": 1},
	})
	want(t, d, "ask", view.Pending, "large")
	want(t, agent.Propose("pay", `{"to":"ana","amount":9,"Amount":900}`), "stop", view.Stopped, "args")
	want(t, agent.Propose("pay_anything", `{"amount":9,"Amount":900}`), "stop", view.Stopped, "args")
}

func TestP4AHalfSavedPolicyLeavesTheLastGoodOne(t *testing.T) {
	rt := payments(t)
	agent := rt.Agent("clerk")
	good := runtimetest.Get[view.Policy](rt.Admin, "/v1/policy")

	rt.WriteFile("policy.yaml", paymentsPolicy[:strings.Index(paymentsPolicy, "amount > 5000")])
	shown := rt.AwaitPolicy(func(p view.Policy) bool { return p.Error != "" })
	if shown.Digest != good.Digest || !strings.Contains(shown.Error, "policy.yaml:") {
		t.Errorf("want the good policy, and an error with its place; got %+v", shown)
	}
	want(t, agent.Propose("pay", payment("ana", 600)), "ask", view.Pending, "large")

	rt.SetPolicy(edited(t, paymentsPolicy, "amount > 500,", "amount > 700,"))
	want(t, agent.Propose("pay", payment("ben", 600)), "act", view.Permitted)
	if n := strings.Count(rt.Log(), "was not reloaded"); n != 1 {
		t.Errorf("the error was logged %d times, want once", n)
	}
	if n := len(rt.Records(ledger.KindPolicy)); n != 2 {
		t.Errorf("%d policies were recorded, want 2", n)
	}
}

func TestP5ALimitCountsEachCustomer(t *testing.T) {
	d := refundDesk(t, edited(t, runtimetest.RefundDesk(t), "amount: 1000\n", "amount: 100\n"))
	for order, customer := range map[string]string{"B1": "ana", "B2": "ana", "B3": "ana", "B4": "ben", "B5": "ana"} {
		d.putOrder(t, order, customer, "0")
	}
	want(t, d.support.Execute("refund", refund("B1", 40)), "act", view.Used)
	want(t, d.support.Execute("refund", refund("B2", 40)), "act", view.Used)
	want(t, d.support.Execute("refund", refund("B3", 40)), "ask", view.Pending, "customer-daily")
	want(t, d.support.Execute("refund", refund("B4", 40)), "act", view.Used)
	d.wantRefunds(t, "B1 40", "B2 40", "B4 40")

	totals := map[string]string{}
	for _, l := range runtimetest.Get[view.Page[view.Limit]](d.Admin, "/v1/limits").Items {
		totals[l.Key] = l.Used + " of " + l.Max
	}
	if got := fmt.Sprint(totals); got != "map[ana:80 of 100 ben:40 of 100]" {
		t.Errorf("the totals are %s", got)
	}
	d.Advance(12 * time.Hour) // Past midnight in Tokyo.
	want(t, d.support.Execute("refund", refund("B5", 40)), "act", view.Used)
}

func TestADataFileIsReloaded(t *testing.T) {
	rt := runtimetest.Start(t, runtimetest.Options{
		Policy: paymentsPolicy + "  - {id: blocked, action: pay, when: target in data.blocked, then: stop}\ndata:\n  blocked: {file: lists/blocked.json}\n",
		Files:  map[string]string{"lists/blocked.json": `["ben"]`},
	})
	agent := rt.Agent("clerk")
	before := agent.Propose("pay", payment("ana", 1))
	want(t, before, "act", view.Permitted)

	rt.WriteFile("lists/blocked.json", `["ana"]`)
	rt.AwaitPolicy(func(p view.Policy) bool { return p.Digest != before.Policy.Digest })
	want(t, agent.Propose("pay", payment("ana", 2)), "stop", view.Stopped, "blocked")
	agent.Redeem(before).WantProblem(403, "permit_revoked")
}

func TestR10AFactNeverReachesTheAgent(t *testing.T) {
	const score = "0.93417"
	policy := edited(t, runtimetest.RefundDesk(t), `"Refund order {{ args.order_id }}"`, `"Refund at {{ facts.order.fraud_score }}"`)
	// This rule fails to evaluate, and its error could quote the value.
	policy = edited(t, policy, "rules:\n", "rules:\n  - {id: broken, action: refund, when: 'decimal(string(facts.order.fraud_score) + \"x\") > 1', then: ask, gate: fraud}\n")
	d := refundDesk(t, policy)
	d.putOrder(t, "B1", "ana", score)
	analyst := d.Person("risk@example.com")

	proposal := object{"action": "refund", "args": raw(refund("B1", 40))}
	replies := []runtimetest.Reply{d.support.Do("POST", "/v1/signals", proposal)}
	ask := decision(replies[0])
	want(t, ask, "ask", view.Pending, "fraud", "broken")
	path := "/v1/decisions/" + ask.ID
	for _, p := range []string{path, path + "/trace"} {
		if reply := analyst.Do("GET", p, nil); !strings.Contains(string(reply.Body), score) {
			t.Fatalf("the approver should see the score in %s", reply)
		}
	}
	look := func() {
		for _, p := range []string{path, path + "/trace", "/v1/decisions", "/v1/runs", "/v1/runs/" + ask.Context.Run + "/trace", "/v1/limits", "/v1/policy", "/v1/ledger/export"} {
			replies = append(replies, d.support.Do("GET", p, nil))
		}
		replies = append(replies, d.support.Do("POST", "/v1/signals", proposal), d.support.Vote(ask.ID, "approve"))
	}
	look()
	analyst.Do("POST", path+"/votes", object{"vote": "approve", "comment": "A score of " + score + " is fine here."}).Want(200)
	look()
	// A new policy has the redemption decide again, and refuse for a reason that prints the score.
	permitted := d.support.Decision(ask.ID)
	d.SetPolicy(edited(t, policy, "then: ask\n    gate: fraud\n", "then: stop\n"))
	replies = append(replies, d.support.Redeem(permitted).WantProblem(403, "permit_revoked"))
	look()
	for _, reply := range replies {
		if strings.Contains(string(reply.Body), score) {
			t.Errorf("the agent is shown the score in %s", reply)
		}
	}
}

func TestFactsAndTheTargetReadTheRunsTaskAndFolder(t *testing.T) {
	d := refundDesk(t, `
actions:
  get_order: {effect: read}
  note:
    effect: create
    facts: {order: {call: get_order, args: {order_id: 'now.getFullYear() > 2000 ? run.task : ""'}}}
    target: path(run.cwd + "/" + facts.order.customer)
    risk: medium
agents: {support: {boundary: {action: note, target: [/work/ana]}}}
gates: {lead: {risk: medium, approvers: [lead@example.com]}}
people: {lead@example.com: {roles: [manager]}}`)
	d.putOrder(t, "B1", "ana", "0")
	d.putOrder(t, "B2", "ben", "0")
	app := d.Client("app", "portal")
	note := func(task string) view.Decision {
		return app.OpenRun(object{"agent": "support", "task": task, "cwd": "/work"}).Propose("note", `{}`)
	}
	want(t, d.Person(lead).Approve(note("B1").ID), "ask", view.Permitted)
	want(t, note("B2"), "stop", view.Stopped, "boundary")
	want(t, d.support.Propose("note", `{}`), "stop", view.Stopped, "error")
}
