package lifecycle_test

import (
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestAnAskEscalatesOnceAndThenExpiresAcrossRestarts(t *testing.T) {
	w := newWorld(t, payments, "pay")
	clerk, manager := w.as(call.RoleAgent, "clerk"), w.as(call.RolePerson, "max")
	d := w.want(w.call(clerk, "pay", payment("ann", 6000)), view.Pending)
	w.stop()
	w.pass(time.Hour)
	w.start()

	w.wantRefusal(second(w.Vote(ctx, manager, d.ID, lifecycle.Ballot{Approve: true})), lifecycle.CodeForbidden)
	d = w.want(w.approve(w.as(call.RolePerson, "dan"), d.ID), view.Pending)
	if g := d.Gates[0]; g.Name != "board" || g.EscalatedFrom != "manager" || len(g.Votes) != 1 {
		t.Fatalf("the gate is %+v", g)
	}
	w.pass(2 * time.Hour)
	w.wantRefusal(second(w.Vote(ctx, w.as(call.RolePerson, "dot"), d.ID, lifecycle.Ballot{Approve: true})), lifecycle.CodeConflict)
	w.want(w.get(clerk, d.ID), view.Expired)
	w.wantEffects(0)
}

func TestAnEditIsJudgedInFullAndAnswersTheCallersRetry(t *testing.T) {
	w := newWorld(t, limited(`{id: l, action: pay, window: day, amount: 8000}`), "pay")
	clerk, manager := w.as(call.RoleAgent, "clerk"), w.as(call.RolePerson, "max")
	edit := func(id, args string) (view.Decision, error) {
		d, err := w.Vote(ctx, manager, id, lifecycle.Ballot{Approve: true, Args: new(w.args(args))})
		return w.ended(d), err
	}
	first := w.call(clerk, "pay", payment("ann", 7000))
	w.wantRefusal(second(edit(first.ID, payment("eve", 7000))), lifecycle.CodeForbidden)
	w.wantRefusal(second(edit(first.ID, `{"amount":6000}`)), lifecycle.CodeForbidden)

	edited, err := edit(first.ID, payment("ann", 6000))
	w.must(err)
	w.want(edited, view.Used, "large")
	if old := w.want(w.get(clerk, first.ID), view.Cancelled); edited.Replaces != first.ID || old.ReplacedBy != edited.ID {
		t.Fatalf("the two decisions do not name each other: %q and %q", edited.Replaces, old.ReplacedBy)
	}
	if retry := w.call(clerk, "pay", payment("ann", 7000)); retry.ID != edited.ID || retry.Executions[0].Outcome != call.Succeeded {
		t.Fatalf("the retry got %+v, want the edited call's result", retry)
	}
	w.wantEffects(1)
	w.wantUsed("l ", "6000")

	w.advance(24 * time.Hour)
	raised, err := edit(w.call(clerk, "pay", payment("bob", 7000)).ID, payment("bob", 9000))
	w.must(err)
	w.want(raised, view.Stopped, "l")
	w.wantEffects(1)
}

func TestAWaitingAskHoldsNoBudgetSoItsRecheckCanStopIt(t *testing.T) {
	w := newWorld(t, limited(`{id: l, action: pay, window: day, amount: 8000}`), "pay")
	clerk := w.as(call.RoleAgent, "clerk")
	d := w.call(clerk, "pay", payment("ann", 7000))
	w.want(w.call(clerk, "pay", payment("bob", 2000)), view.Used)
	w.want(w.approve(w.as(call.RolePerson, "max"), d.ID), view.Stopped, "l")
	w.wantEffects(1)
}

func TestAStricterGateKeepsAnAskWaiting(t *testing.T) {
	w := newWorld(t, payments, "pay")
	d := w.call(w.as(call.RoleAgent, "clerk"), "pay", payment("ann", 7000))
	w.publish(strings.Replace(payments, "amount > 5000, then: ask", "amount > 5000, then: ask, risk: high", 1))
	w.want(w.approve(w.as(call.RolePerson, "max"), d.ID), view.Pending)
	w.want(w.approve(w.as(call.RolePerson, "dan"), d.ID), view.Pending)
	w.wantEffects(0)
	w.want(w.approve(w.as(call.RolePerson, "dot"), d.ID), view.Used)
	w.wantEffects(1)
}

func TestARejectionIsRepeatedForFiveMinutes(t *testing.T) {
	w := newWorld(t, payments, "pay")
	clerk := w.as(call.RoleAgent, "clerk")
	d := w.call(clerk, "pay", payment("ann", 7000))
	w.vote(w.as(call.RolePerson, "max"), d.ID, lifecycle.Ballot{Comment: "Not this week."})
	w.advance(5*time.Minute - time.Second)
	if again := w.want(w.call(clerk, "pay", payment("ann", 7000)), view.Rejected); again.Gates[0].Votes[0].Comment != "Not this week." {
		t.Fatalf("the agent is not told why: %+v", again.Gates)
	}
	w.advance(time.Second)
	w.want(w.call(clerk, "pay", payment("ann", 7000)), view.Pending)
}

func TestAnApprovedCallsResultIsCollectedOnceAndWithinADay(t *testing.T) {
	for wait, collects := range map[time.Duration]bool{23 * time.Hour: true, 24 * time.Hour: false} {
		w := newWorld(t, payments, "pay")
		clerk := w.as(call.RoleAgent, "clerk")
		d := w.call(clerk, "pay", payment("ann", 7000))
		w.approve(w.as(call.RolePerson, "max"), d.ID)
		w.advance(wait)
		if collects {
			w.want(w.call(clerk, "pay", payment("ann", 7000)), view.Used)
		}
		w.want(w.call(clerk, "pay", payment("ann", 7000)), view.Pending)
		w.wantEffects(1)
	}
}

func TestAnEditorSeesWhatCameOfTheEditAndASlipCostsNothing(t *testing.T) {
	w := newWorld(t, strings.Replace(office, "currency: USD}", "currency: USD, editable: [amount]}", 1), "pay")
	manager := w.as(call.RolePerson, "max")
	edit := func(id string, amount any) (view.Decision, error) {
		return w.Vote(ctx, manager, id, lifecycle.Ballot{Approve: true, Careful: true, Args: new(w.args(payment("ann", amount)))})
	}
	own := w.call(w.run(lifecycle.RunRequest{Agent: "clerk", Principal: "max"}), "pay", payment("ann", 640))
	w.wantRefusal(second(edit(own.ID, 80)), lifecycle.CodeForbidden)
	if o, err := w.Options(ctx, manager, own.ID); err != nil || o.Editable != nil || !o.Reject {
		t.Fatalf("the principal is offered %+v, %v", o, err)
	}

	d := w.call(w.as(call.RoleAgent, "clerk"), "pay", payment("ann", 2000))
	for _, slip := range []int{-5, 9500, 1001, 6000} {
		w.wantRefusal(second(edit(d.ID, slip)), lifecycle.CodeConflict)
	}
	w.want(w.get(manager, d.ID), view.Pending)
	edited, err := edit(d.ID, 80)
	w.must(err)
	story, err := w.Trace(ctx, manager, w.want(w.ended(edited), view.Used).ID)
	if err != nil || !strings.HasPrefix(story.Steps[0].Summary, "max edited") {
		t.Fatalf("the editor is told %+v, %v", story, err)
	}
	if vote := w.get(manager, d.ID).Gates[0].Votes[0]; vote.Vote != "edit" {
		t.Fatalf("the first call shows the vote %+v", vote)
	}
	w.wantEffects(1)
}
