package lifecycle_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestRedemptionRechecksWhenThePolicyHasChanged(t *testing.T) {
	full := limited(`{id: l, action: pay, window: day, amount: 7100}`)
	w := newWorld(t, full)
	clerk := w.as(call.RoleAgent, "clerk")
	small, medium, large := w.propose(clerk, "pay", payment("ann", 10)), w.propose(clerk, "pay", payment("ann", 90)), w.propose(clerk, "pay", payment("ann", 7000))
	w.approve(w.as(call.RolePerson, "max"), large.ID)

	w.publish(strings.Replace(full, "rules:", "rules:\n  - {id: nineties, action: pay, when: amount == 90, then: ask}", 1))
	// The limit is full, and a permit's own charge is not counted against it.
	w.must(second(w.redeem(clerk, small)))
	w.must(second(w.redeem(clerk, w.get(clerk, large.ID))))
	w.wantRefusal(second(w.redeem(clerk, medium)), lifecycle.CodePermitRevoked)
	w.want(w.get(clerk, medium.ID), view.Stopped, "nineties")
	w.wantUsed("l ", "7010")
}

func TestAHaltHoldsAPermitUntilItEnds(t *testing.T) {
	w := newWorld(t, payments)
	clerk := w.as(call.RoleAgent, "clerk")
	d := w.propose(clerk, "pay", payment("ann", 10))
	w.wantRefusal(second(w.Halt(ctx, w.admin, lifecycle.HaltRequest{Agent: "clrek", Reason: "x"})), lifecycle.CodeInvalid)
	halt, err := w.Halt(ctx, w.admin, lifecycle.HaltRequest{Agent: "clerk", Action: "write", Reason: "x"})
	w.must(err)
	w.wantRefusal(second(w.redeem(clerk, d)), lifecycle.CodePermitRevoked)
	w.want(w.propose(clerk, "look", `{}`), view.Permitted)
	w.must(w.Resume(ctx, w.admin, halt.ID))
	w.must(second(w.redeem(clerk, d)))
}

func TestRevokingATokenEndsAllThatCameFromIt(t *testing.T) {
	w := newWorld(t, payments)
	bridge := w.issue(lifecycle.TokenRequest{Role: call.RoleAgent, Name: "clerk", OwnRuns: true})
	run, err := w.OpenRun(ctx, bridge, lifecycle.RunRequest{})
	w.must(err)
	inRun := w.signIn(run.Token)
	permitted, waiting := w.propose(inRun, "pay", payment("ann", 10)), w.propose(inRun, "pay", payment("ann", 7000))

	w.must(w.RevokeToken(ctx, w.admin, bridge.Token))
	w.wantRefusal(second(w.Authenticate(ctx, run.Token)), lifecycle.CodeUnauthorized)
	w.wantRefusal(second(w.Propose(ctx, inRun, lifecycle.Signal{Action: "look"})), lifecycle.CodeUnauthorized)
	w.wantRefusal(second(w.redeem(w.as(call.RoleExecutor, "bank"), permitted)), lifecycle.CodePermitRevoked)
	w.want(w.get(w.admin, waiting.ID), view.Stopped, "expired")
}

func TestAOnceKeyIsHeldUntilNothingCanHaveHappened(t *testing.T) {
	w := newWorld(t, payments, "ship")
	clerk, other := w.as(call.RoleAgent, "clerk"), w.as(call.RoleAgent, "clerk")

	w.propose(clerk, "ship", `{"order":1}`)
	w.want(w.propose(other, "ship", `{"order":1}`), view.Stopped, "duplicate")
	w.pass(5 * time.Minute)
	w.always(lifecycle.Reply{Outcome: call.Failed, NoEffect: true, Error: "Refused."})
	w.want(w.call(other, "ship", `{"order":1}`), view.Used)

	w.always(lifecycle.Reply{Outcome: call.Unknown, Error: "No reply."})
	lost := w.want(w.call(other, "ship", `{"order":1}`), view.Used)
	w.advance(72 * time.Hour)
	w.want(w.call(other, "ship", `{"order":1}`), view.Stopped, "duplicate")

	w.must(w.report(w.admin, lost.Executions[0], call.Succeeded))
	if again := w.call(other, "ship", `{"order":1}`); again.ID != lost.ID {
		t.Fatalf("after settling, the retry got %+v, want the first decision", again)
	}
	w.want(w.call(clerk, "ship", `{"order":1}`), view.Stopped, "duplicate")
	w.advance(time.Hour)
	w.want(w.call(clerk, "ship", `{"order":1}`), view.Used)
	w.wantEffects(3)
}

func TestAnUnknownCallHoldsBackItsAgentInAnyRun(t *testing.T) {
	w := newWorld(t, payments, "pay")
	w.always(lifecycle.Reply{Outcome: call.Unknown, Error: "No reply."})
	lost := w.call(w.run(lifecycle.RunRequest{Agent: "clerk"}), "pay", payment("ann", 10))
	restarted := w.run(lifecycle.RunRequest{Agent: "clerk"})
	if d := w.want(w.call(restarted, "pay", payment("ann", 10)), view.Stopped, "duplicate"); strings.Contains(d.Reasons[0].Message, lost.ID) {
		t.Fatalf("the reason names another run's decision: %s", d.Reasons[0].Message)
	}
	w.must(w.report(w.admin, lost.Executions[0], call.Failed))
	w.want(w.call(restarted, "pay", payment("ann", 10)), view.Used)
}

func TestARetryCollectsTheResultThatItsCallerGaveUpOn(t *testing.T) {
	w := newWorld(t, payments, "pay")
	clerk := w.as(call.RoleAgent, "clerk")
	impatient, giveUp := context.WithCancel(ctx)
	w.replies(func(lifecycle.Job) lifecycle.Reply {
		giveUp()
		return succeeded(`"paid"`)
	})
	_, _ = w.Propose(impatient, clerk, lifecycle.Signal{Action: "pay", Args: w.args(payment("ann", 10)), Execute: true})
	page, err := w.Decisions(ctx, clerk, lifecycle.Filter{})
	w.must(err)
	first := w.ended(page.Items[0])
	if retry := w.call(clerk, "pay", payment("ann", 10)); retry.ID != first.ID || string(retry.Executions[0].Result) != `"paid"` {
		t.Fatalf("the retry got %+v", retry)
	}
	w.wantEffects(1)
}

func TestACallNeverGoesToAnotherUpstreamThanItWasJudgedFor(t *testing.T) {
	w := newWorld(t, payments, "pay")
	clerk := w.as(call.RoleAgent, "clerk")
	waiting, permitted := w.call(clerk, "pay", payment("ann", 7000)), w.propose(clerk, "pay", payment("ann", 10))
	if err := w.Offer(ctx, "other", toolsNamed("pay")); err == nil || !strings.Contains(err.Error(), "prefix") {
		t.Fatalf("a clash gave %v", err)
	}
	w.must(w.Offer(ctx, "up", nil))
	w.want(w.approve(w.as(call.RolePerson, "max"), waiting.ID), view.Stopped, "unknown_action")
	w.wantRefusal(second(w.redeem(clerk, permitted)), lifecycle.CodePermitRevoked)
	w.wantEffects(0)
}
