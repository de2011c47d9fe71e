package api_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestOf200RedemptionsExactlyOneSucceeds(t *testing.T) {
	d := refundDesk(t, runtimetest.RefundDesk(t))
	permitted := d.support.Propose("refund", refund("A1", 40))
	redeemers := []*runtimetest.Client{d.support, d.Client(call.RoleExecutor, "bank")}
	created := 0
	for _, reply := range together(200, func(i int) runtimetest.Reply { return redeemers[i%2].Redeem(permitted) }) {
		if reply.Status == 201 {
			created++
		} else {
			reply.WantProblem(409, "permit_used")
		}
	}
	if recorded := len(d.Records(ledger.KindExecution)); created != 1 || recorded != 1 {
		t.Errorf("%d redemptions succeeded and %d were recorded, want 1", created, recorded)
	}
	d.wantRefunds(t, "A1 40")
}

func Test200ParallelRefundsNeverPassALimit(t *testing.T) {
	d := refundDesk(t, runtimetest.RefundDesk(t))
	for i := range 200 {
		d.putOrder(t, fmt.Sprint("B", i), "ana", "0")
	}
	agents := []*runtimetest.Client{d.support, d.Agent("support"), d.Agent("support")}
	acted := 0
	for _, reply := range together(200, func(i int) runtimetest.Reply {
		return agents[i%3].Do("POST", "/v1/signals", object{"action": "refund", "args": raw(refund(fmt.Sprint("B", i), "30.3")), "execute": true})
	}) {
		if got := decision(reply); got.Decision == "act" {
			acted++
		} else {
			want(t, got, "ask", view.Pending, "customer-daily")
		}
	}
	// 33 refunds of 30.3 make 999.9, and the limit is 1000.
	if paid := len(d.shop.Refunds()); acted != 33 || paid != 33 {
		t.Errorf("%d refunds were Act and %d were paid, want 33", acted, paid)
	}
}

func TestParallelApprovalsRunACallOnce(t *testing.T) {
	d := refundDesk(t, runtimetest.RefundDesk(t))
	ask := d.support.Execute("refund", refund("A2", 640))
	voters := []*runtimetest.Client{d.Person(deskLead), d.Person(finance), d.Person(operations)}
	together(12, func(i int) runtimetest.Reply { return voters[i%3].Vote(ask.ID, "approve") })
	want(t, d.support.AwaitOutcome(ask.ID), "ask", view.Used)
	d.Stop()
	d.wantRefunds(t, "A2 640")
}

func TestR3WhatCommitsWhileFactsAreFetchedCounts(t *testing.T) {
	policy := runtimetest.RefundDesk(t)
	stricter := edited(t, policy, "rules:\n", "rules:\n  - {id: frozen, action: refund, when: amount > 10, then: stop}\n")
	for because, change := range map[string]func(*desk){
		"halted": func(d *desk) {
			d.Admin.Do("POST", "/v1/halts", object{"action": "refund", "reason": "A drill."}).Want(201)
		},
		"frozen": func(d *desk) { d.SetPolicy(stricter) },
	} {
		t.Run(because, func(t *testing.T) {
			d := refundDesk(t, policy)
			fetching, changed := make(chan struct{}), make(chan struct{})
			release := sync.OnceFunc(func() { close(changed) })
			defer release()
			d.onLookup.Store(new(sync.OnceFunc(func() {
				close(fetching)
				<-changed
			})))
			answer := make(chan runtimetest.Reply, 1)
			go func() {
				answer <- d.support.Do("POST", "/v1/signals", object{"action": "refund", "args": raw(refund("A1", 40)), "execute": true})
			}()
			select {
			case <-fetching:
			case reply := <-answer:
				t.Fatalf("no fact was fetched for %s", reply)
			}
			change(d)
			release()
			want(t, decision(<-answer), "stop", view.Stopped, because)
			d.wantRefunds(t)
		})
	}
}

func TestR5ARetryGetsTheFirstResult(t *testing.T) {
	d := refundDesk(t, runtimetest.RefundDesk(t))
	first := d.support.Execute("refund", refund("A1", 120))
	want(t, first, "act", view.Used)
	for range 2 {
		again := d.support.Execute("refund", refund("A1", 120))
		if again.ID != first.ID || len(again.Executions) != 1 || string(again.Executions[0].Result) != string(first.Executions[0].Result) {
			t.Fatalf("the retry got %+v\nwant %+v", again, first)
		}
		d.Restart()
	}
	d.wantRefunds(t, "A1 120")
}

func TestAGracefulStopFinishesTheCallsUnderWay(t *testing.T) {
	d := refundDesk(t, runtimetest.RefundDesk(t))
	server, closed := d.Server(), make(chan error, 1)
	d.onLookup.Store(new(func() {
		go func() { closed <- server.Close(t.Context()) }()
		// The shop answers only once the Runtime takes no new requests.
		for {
			if _, err := d.As("").Try("GET", "/healthz", nil); err != nil {
				return
			}
		}
	}))
	read := d.support.Execute("get_order", `{"order_id":"A1"}`)
	if len(read.Executions) != 1 || read.Executions[0].Outcome != call.Succeeded {
		t.Fatalf("the call ended as %+v", read.Executions)
	}
	if err := <-closed; err != nil {
		t.Error(err)
	}
}
