package lifecycle_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

func (w *world) delegate(who call.Caller, to, boundary, parent string) (view.Delegation, error) {
	return w.Delegate(ctx, who, lifecycle.DelegationRequest{To: to, Boundary: json.RawMessage(boundary), Delegation: parent})
}

func (w *world) under(d view.Delegation, who call.Caller, action, args string) view.Decision {
	w.t.Helper()
	return w.signal(who, lifecycle.Signal{Action: action, Args: w.args(args), Delegation: d.ID})
}

func TestADelegationHandsOnPartOfABoundaryAndNoMore(t *testing.T) {
	w := newWorld(t, limited(`{id: l, action: pay, per: agent.id, window: day, amount: 150}`))
	clerk, aide := w.run(lifecycle.RunRequest{Agent: "clerk", Principal: "olga"}), w.as(call.RoleAgent, "aide")
	w.wantRefusal(second(w.delegate(aide, "temp", `{"action":"look"}`, "")), lifecycle.CodeForbidden)
	w.wantRefusal(second(w.delegate(clerk, "aide", `{"actoin":"pay"}`, "")), lifecycle.CodeInvalid)
	link, err := w.delegate(clerk, "aide", `{"action":["pay","ship"],"target":["a*"],"amount_limit":{"max":100}}`, "")
	w.must(err)

	w.want(w.propose(aide, "pay", payment("ann", 100)), view.Stopped, "boundary")
	d := w.want(w.under(link, aide, "pay", payment("ann", 100)), view.Permitted)
	if d.Context.Run != clerk.Run || d.Context.Principal != "olga" || d.Delegation.Chain[0] != link.ID {
		t.Fatalf("the call is not the delegator's: %+v", d)
	}
	if seen := w.get(clerk, d.ID); seen.Permit != "" {
		t.Fatal("the delegator was shown its delegate's permit")
	}
	w.want(w.under(link, aide, "pay", payment("ann", 101)), view.Stopped, "amount_limit")
	w.want(w.under(link, aide, "pay", payment("bob", 1)), view.Stopped, "boundary")
	w.want(w.under(link, aide, "ship", `{"order":1}`), view.Stopped, "prohibited")
	w.want(w.under(link, aide, "look", `{}`), view.Stopped, "boundary")
	w.want(w.propose(clerk, "pay", payment("ann", 51)), view.Stopped, "l")

	_, err = w.Propose(ctx, w.as(call.RoleAgent, "temp"), lifecycle.Signal{Action: "pay", Delegation: link.ID})
	w.wantRefusal(err, lifecycle.CodeForbidden)
	w.wantRefusal(second(w.delegate(aide, "temp", `{"action":"pay"}`, link.ID)), lifecycle.CodeForbidden)
}

func TestRevokingALinkRevokesAllBelowIt(t *testing.T) {
	w := newWorld(t, payments)
	clerk, aide, temp := w.as(call.RoleAgent, "clerk"), w.as(call.RoleAgent, "aide"), w.as(call.RoleAgent, "temp")
	top, err := w.delegate(clerk, "aide", `{"action":"pay","delegate_to":["temp"]}`, "")
	w.must(err)
	below, err := w.delegate(aide, "temp", `{"action":"pay"}`, top.ID)
	w.must(err)
	permitted, waiting := w.under(below, temp, "pay", payment("ann", 1)), w.under(below, temp, "pay", payment("ann", 7000))

	w.wantRefusal(w.RevokeDelegation(ctx, temp, top.ID), lifecycle.CodeNotFound)
	w.must(w.RevokeDelegation(ctx, clerk, top.ID))
	w.want(w.under(below, temp, "pay", payment("ann", 1)), view.Stopped, "expired")
	w.wantRefusal(second(w.redeem(temp, permitted)), lifecycle.CodePermitRevoked)
	w.want(w.get(temp, waiting.ID), view.Stopped)
	w.wantRefusal(second(w.delegate(aide, "temp", `{"action":"pay"}`, top.ID)), lifecycle.CodeForbidden)
	if page, err := w.Delegations(ctx, w.admin, lifecycle.Paging{}); err != nil || len(page.Items) > 0 {
		t.Fatalf("still in force: %+v, %v", page.Items, err)
	}
}

func TestADelegationNeverOutlivesItsSource(t *testing.T) {
	w := newWorld(t, payments)
	aide := w.as(call.RoleAgent, "aide")
	link, err := w.delegate(w.as(call.RoleAgent, "clerk"), "aide", `{"action":"pay","expiration":{"ttl":"30d"}}`, "")
	w.must(err)
	w.advance(48*time.Hour - time.Minute)
	d := w.want(w.under(link, aide, "pay", payment("ann", 1)), view.Permitted)
	w.advance(time.Minute)
	w.wantRefusal(second(w.redeem(aide, d)), lifecycle.CodePermitExpired)
	w.want(w.under(link, aide, "pay", payment("ann", 1)), view.Stopped, "expired")
}

func TestAPersonDelegatesOnlyWhatTheyAnswerFor(t *testing.T) {
	w := newWorld(t, payments)
	aide, clerk, manager := w.as(call.RoleAgent, "aide"), w.as(call.RoleAgent, "clerk"), w.as(call.RolePerson, "max")
	request := lifecycle.DelegationRequest{Agent: "clerk", To: "aide", Boundary: json.RawMessage(`{"action":"pay"}`)}
	w.wantRefusal(second(w.Delegate(ctx, manager, request)), lifecycle.CodeForbidden)
	w.wantRefusal(second(w.delegate(manager, "aide", `{"action":"pay"}`, "")), lifecycle.CodeForbidden)
	owners, err := w.Delegate(ctx, w.as(call.RolePerson, "olga"), request)
	w.must(err)
	w.want(w.under(owners, aide, "pay", payment("ann", 1)), view.Permitted)

	// Whoever delegates is the principal, and so cannot approve.
	own, err := w.delegate(manager, "clerk", `{"action":"pay"}`, "")
	w.must(err)
	d := w.want(w.under(own, clerk, "pay", payment("ann", 7000)), view.Pending)
	w.wantRefusal(second(w.Vote(ctx, manager, d.ID, lifecycle.Ballot{Approve: true})), lifecycle.CodeForbidden)
	w.must(w.RevokeDelegation(ctx, manager, own.ID))
}

func TestTaintCannotBeWashedThroughADelegation(t *testing.T) {
	text := strings.Replace(payments, "rules:", "rules:\n  - {id: clean, action: pay, when: run.tainted, then: stop}", 1)
	w := newWorld(t, text, "look")
	for _, taintedFirst := range []string{"delegator", "delegate"} {
		who := map[string]call.Caller{"delegator": w.as(call.RoleAgent, "clerk"), "delegate": w.as(call.RoleAgent, "aide")}
		link, err := w.delegate(who["delegator"], "aide", `{"action":"pay"}`, "")
		w.must(err)
		w.want(w.under(link, who["delegate"], "pay", payment("ann", 1)), view.Permitted)
		w.call(who[taintedFirst], "look", `{}`)
		w.want(w.under(link, who["delegate"], "pay", payment("ann", 1)), view.Stopped, "clean")
	}
}
