package mcp_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

const large = `{"order_id":"A2","amount":640}`

func TestActAndStop(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		d := openDesk(t, r, noHold, nil)
		if got := d.agent.tools(); got != "close_account get_order read_ticket refund send_email" {
			t.Errorf("the tools are %s", got)
		}
		act := d.agent.call("refund", `{"order_id":"A1","amount":19.99}`).ran()
		if len(act.Content) != 1 || act.Meta.Decision.Decision != "act" {
			t.Errorf("an Act must leave the result alone; got %+v", act)
		}
		d.agent.call("refund", `{"order_id":"A3","amount":250}`).failed(view.Stopped, "The contract does not cover this refund.", "Do not repeat it")
		d.agent.call("refund", `{"order_id":"A2","amount":"640"}`).failed(view.Stopped, "Correct the arguments")
		d.agent.call("delete_customer", `{"customer":"c1"}`).failed(view.Stopped, "Do not repeat it")
		d.agent.call("no_such_tool", `{}`).failed(view.Stopped, "Use only the tools that are listed")
		runtimetest.Post[view.Halt](d.Admin, "/v1/halts", runtimetest.Object{"reason": "A drill."})
		d.agent.call("get_order", `{"order_id":"A1"}`).failed(view.Stopped, "only a person can resume")
		d.wantRefunds(t, "A1=19.99")
		if deleted := d.shop.Deleted(); len(deleted) > 0 {
			t.Errorf("deleted %s", deleted)
		}
	})
}

func TestA2OnlyTheApprovedCallRuns(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		d := openDesk(t, r, noHold, nil)
		const other = `{"order_id":"A5","amount":700}`
		first := d.agent.call("refund", large).failed(view.Pending, "Refunds over 500 need a manager.", "repeat this call")
		second := d.agent.call("refund", other).failed(view.Pending)

		lead := d.Person(manager)
		runtimetest.Post[view.Decision](lead, "/v1/decisions/"+second.id()+"/votes", runtimetest.Object{"vote": "reject", "comment": "Ask for a photo first"})
		lead.Approve(first.id())

		d.agent.call("refund", other).failed(view.Rejected, second.id(), "Ask for a photo first", "Do not repeat it")
		d.agent.call("refund", large).ran(first.id())
		d.wantRefunds(t, "A2=640")
	})
}

func TestA3AClientWorksAcrossARestart(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		d := openDesk(t, r, noHold, nil)
		ask := d.agent.call("refund", large).failed(view.Pending)
		if d.Restart(); r.sse { // That transport's session is its stream.
			d.agent = connect(t, d.URL, d.agent.api, r)
		}
		d.agent.call("refund", large).failed(view.Pending, ask.id())
		d.Person(manager).Approve(ask.id())
		d.agent.call("refund", large).ran(ask.id())
		d.wantRefunds(t, "A2=640")
	})
}

func TestA4ALateApprovalIsCollectedByARetry(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		d := openDesk(t, r, 20*time.Millisecond, nil)
		ask := d.agent.call("refund", large).failed(view.Pending)
		d.agent.call("refund", `{"amount":640.00,"order_id":"A2"}`).failed(view.Pending, ask.id())
		d.Advance(10 * time.Minute)
		d.agent.call("refund", large).failed(view.Pending, ask.id())
		d.wantRefunds(t, "")

		d.Person(manager).Approve(ask.id())
		ranAt := d.Admin.AwaitOutcome(ask.id()).Executions[0].Started
		d.wantRefunds(t, "A2=640") // with no client asking

		d.Advance(time.Hour)
		result := d.agent.call("refund", large).ran(ask.id(), ranAt.UTC().Format(time.RFC3339))
		if string(result.Structured) != `{"amount":640,"order_id":"A2","refunded":640}` {
			t.Errorf("its structuredContent is %s", result.Structured)
		}
		d.wantRefunds(t, "A2=640")
	})
}

func TestA4TheDefaultHoldEndsBeforeAClientGivesUp(t *testing.T) {
	const shortestPatience = 5 * time.Second // the OpenAI Agents SDK's
	if config.DefaultHold >= shortestPatience-time.Second {
		t.Errorf("the default hold is %s, which leaves a call no time of its own", config.DefaultHold)
	}
	openDesk(t, route{client: session, upstream: session}, 0, nil).agent.call("refund", large).failed(view.Pending)
}

func TestA4AClientThatGivesUpLosesNothing(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		d := openDesk(t, r, time.Minute, nil)
		ctx, giveUp := context.WithCancel(t.Context())
		failure := make(chan error)
		go func() {
			_, err := d.agent.try(ctx, "refund", large)
			failure <- err
		}()
		id := d.awaitPending(t)
		giveUp()
		if err := <-failure; !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		d.Person(manager).Approve(id)
		d.agent.call("refund", large).ran(id)
		d.wantRefunds(t, "A2=640")
	})
}

// held makes a call that waits, lets act decide its fate, and returns what the call is told.
func (d desk) held(t *testing.T, act func(id string)) told {
	t.Helper()
	var r told
	failure := make(chan error)
	go func() {
		var err error
		r, err = d.agent.try(t.Context(), "refund", large)
		failure <- err
	}()
	act(d.awaitPending(t))
	if err := <-failure; err != nil {
		t.Fatal(err)
	}
	return r
}

func TestA6ACancelledCallNeverRuns(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		d := openDesk(t, r, time.Minute, nil)
		result := d.held(t, func(id string) {
			runtimetest.Post[view.Decision](d.agent.api, "/v1/decisions/"+id+"/cancel", nil)
		}).failed(view.Cancelled, "was cancelled")
		d.Person(manager).Vote(result.id(), "approve").Want(http.StatusConflict)
		d.Stop()
		d.wantRefunds(t, "")
	})
}

func TestAHeldCallIsToldItsFate(t *testing.T) {
	open := func(t *testing.T) desk {
		return openDesk(t, route{client: session, upstream: stateless}, time.Minute, nil)
	}
	t.Run("approved", func(t *testing.T) {
		d := open(t)
		d.held(t, func(id string) { d.Person(manager).Approve(id) }).ran("was approved and ran once")
		d.wantRefunds(t, "A2=640")
	})
	t.Run("edited", func(t *testing.T) {
		d := open(t)
		d.held(t, func(id string) {
			runtimetest.Post[view.Decision](d.Person(manager), "/v1/decisions/"+id+"/votes", `{"vote":"approve","args":{"order_id":"A2","amount":600}}`)
		}).ran("An approver changed its arguments", `"amount":600`)
		d.wantRefunds(t, "A2=600")
	})
	t.Run("expired", func(t *testing.T) {
		d := open(t)
		d.held(t, func(string) {
			d.Advance(5 * time.Hour)
			d.Advance(25 * time.Hour)
		}).failed(view.Expired, "expired", "ask again")
		d.wantRefunds(t, "")
	})
	t.Run("the Runtime stops", func(t *testing.T) {
		d := open(t)
		d.held(t, func(string) { d.Stop() }).failed(view.Pending, "repeat this call")
	})
}

func TestR5ARetriedFullRefundGetsTheFirstResult(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		d := openDesk(t, r, noHold, nil)
		const full = `{"order_id":"A1","amount":120}`
		first := d.agent.call("refund", full).ran()
		again := d.agent.call("refund", full).ran(first.id(), "ran at 2030-01-01T00:", "not run again")
		if string(again.Structured) != string(first.Structured) || again.Content[0] != first.Content[0] {
			t.Errorf("got %+v, and then %+v", first, again)
		}
		d.wantRefunds(t, "A1=120")
	})
}

func TestR10TheFraudScoreIsInNoReply(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		d := openDesk(t, r, noHold, nil)
		analyst := d.Person("risk@example.com")
		for _, c := range []struct{ args, vote string }{{`{"order_id":"A4","amount":30}`, "reject"}, {`{"order_id":"A4","amount":20}`, "approve"}} {
			ask := d.agent.call("refund", c.args).failed(view.Pending, "The fraud score is [hidden].")
			if reasons := analyst.Decision(ask.id()).Reasons; !strings.Contains(reasons[0].Message, "0.93") {
				t.Fatalf("the analyst sees %+v", reasons)
			}
			analyst.Vote(ask.id(), c.vote).Want(http.StatusOK)
			d.agent.call("refund", c.args)
		}
		d.agent.call("refund", `{"order_id":"A4","amount":9000}`).failed(view.Stopped)
		d.wantRefunds(t, "A4=20")
		if got := d.agent.received(); strings.Contains(got, "0.93") || strings.Contains(got, "fraud_score") {
			t.Errorf("the agent received:\n%s", got)
		}
	})
}
