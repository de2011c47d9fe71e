package lifecycle_test

import (
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

const office = `
actions:
  pay: {effect: update, target: args.to, amount: args.amount, currency: USD}
agents:
  clerk: {owner: olga, boundary: {action: pay, amount_limit: {max: 9000}}}
rules:
  - {id: large, action: pay, when: amount > 100, then: ask}
  - {id: odd, action: pay, when: has(args.odd), then: ask}
  - {id: huge, action: pay, when: amount > 5000, then: ask, risk: high}
  - {id: sso, action: pay, when: target == "abroad", then: ask, gate: sso}
gates:
  manager: {risk: medium, approvers: manager, timeout: 30d, standing: {within: 8h, count: 5, amount: 3000}}
  board: {risk: high, approvers: director, quorum: 2}
  sso: {approvers: treasury, auth: oidc}
people:
  max: {roles: [manager], amount_limit: {max: 1000}}
  dan: {roles: [director]}
  dot: {roles: [director]}
  pia: {}
  olga: {}
`

var yes = lifecycle.Ballot{Approve: true}

func (w *world) deputise(who call.Caller, deputy string, from, until time.Duration) view.Deputy {
	w.t.Helper()
	d, err := w.NameDeputy(ctx, who, lifecycle.DeputyRequest{Deputy: deputy, From: w.Now().Add(from), Until: w.Now().Add(until)})
	w.must(err)
	return d
}

func TestADeputyVotesOnlyForThePeriodAndWithinTheLimit(t *testing.T) {
	w := newWorld(t, office, "pay")
	clerk, manager, pia := w.as(call.RoleAgent, "clerk"), w.as(call.RolePerson, "max"), w.as(call.RolePerson, "pia")
	first, over, late := w.call(clerk, "pay", payment("a", 500)), w.call(clerk, "pay", payment("b", 1001)), w.call(clerk, "pay", payment("c", 500))
	w.wantRefusal(second(w.NameDeputy(ctx, manager, lifecycle.DeputyRequest{Deputy: "pai", Until: w.Now().Add(time.Hour)})), lifecycle.CodeInvalid)
	w.deputise(manager, "pia", time.Hour, 2*time.Hour)
	w.wantRefusal(second(w.Decision(ctx, pia, first.ID, 0)), lifecycle.CodeNotFound)
	w.wantRefusal(second(w.Vote(ctx, pia, first.ID, yes)), lifecycle.CodeForbidden)

	w.advance(time.Hour)
	if vote := w.want(w.approve(pia, first.ID), view.Used).Gates[0].Votes[0]; vote.Voter != "pia" || vote.For != "max" {
		t.Fatalf("the vote is %+v", vote)
	}
	w.wantRefusal(second(w.Vote(ctx, pia, over.ID, yes)), lifecycle.CodeForbidden)
	w.deputise(pia, "olga", 0, time.Hour)
	w.wantRefusal(second(w.Vote(ctx, w.as(call.RolePerson, "olga"), late.ID, yes)), lifecycle.CodeForbidden)

	w.advance(time.Hour)
	w.wantRefusal(second(w.Vote(ctx, pia, late.ID, yes)), lifecycle.CodeForbidden)
	w.wantEffects(1)
}

func TestADeputyIsNoWayRoundQuorumOrSeparationOfDuties(t *testing.T) {
	w := newWorld(t, office, "pay")
	dan, dot, pia := w.as(call.RolePerson, "dan"), w.as(call.RolePerson, "dot"), w.as(call.RolePerson, "pia")
	w.deputise(dan, "pia", 0, time.Hour)
	forDot := w.deputise(dot, "pia", 0, time.Hour)

	d := w.call(w.as(call.RoleAgent, "clerk"), "pay", payment("a", 6000))
	w.want(w.approve(pia, d.ID), view.Pending)
	w.wantRefusal(second(w.Vote(ctx, pia, d.ID, yes)), lifecycle.CodeConflict)
	w.wantRefusal(second(w.Vote(ctx, dan, d.ID, yes)), lifecycle.CodeConflict)
	w.want(w.approve(dot, d.ID), view.Used)

	w.must(w.EndDeputy(ctx, dot, forDot.ID))
	for _, principal := range []string{"dan", "pia"} {
		d = w.call(w.run(lifecycle.RunRequest{Agent: "clerk", Principal: principal}), "pay", payment("a", 6000))
		w.wantRefusal(second(w.Vote(ctx, pia, d.ID, yes)), lifecycle.CodeForbidden)
	}
	w.wantEffects(1)
}

func standing(count int, total int64, within time.Duration) lifecycle.Ballot {
	return lifecycle.Ballot{Approve: true, Standing: &lifecycle.StandingRequest{Count: count, Total: new(call.DecimalOf(total)), Within: within}}
}

func TestAStandingApprovalIsBoundedEveryWay(t *testing.T) {
	for name, tc := range map[string]struct {
		before func(w *world, clerk, manager call.Caller)
		args   string
		want   view.Status
	}{
		"a call like it":         {nil, payment("ann", 900), view.Used},
		"another target":         {nil, payment("bob", 200), view.Pending},
		"a new reason":           {nil, `{"to":"ann","amount":200,"odd":1}`, view.Pending},
		"over the giver's limit": {nil, payment("ann", 1001), view.Pending},
		"a Stop":                 {nil, payment("ann", 9001), view.Stopped},
		"the total exactly":      {func(w *world, clerk, _ call.Caller) { w.call(clerk, "pay", payment("ann", 1000)) }, payment("ann", 500), view.Used},
		"past the total":         {func(w *world, clerk, _ call.Caller) { w.call(clerk, "pay", payment("ann", 1000)) }, payment("ann", 500.01), view.Pending},
		"past the count": {func(w *world, clerk, _ call.Caller) {
			w.call(clerk, "pay", payment("ann", 101))
			w.call(clerk, "pay", payment("ann", 102))
		}, payment("ann", 200), view.Pending},
		"past the time": {func(w *world, _, _ call.Caller) { w.pass(time.Hour) }, payment("ann", 200), view.Pending},
		"revoked": {func(w *world, _, manager call.Caller) {
			page, err := w.Standings(ctx, manager, lifecycle.Paging{})
			w.must(err)
			w.wantRefusal(w.RevokeStanding(ctx, w.as(call.RolePerson, "pia"), page.Items[0].ID), lifecycle.CodeNotFound)
			w.must(w.RevokeStanding(ctx, manager, page.Items[0].ID))
		}, payment("ann", 200), view.Pending},
		"after a rejection of one like it": {func(w *world, clerk, manager call.Caller) {
			w.vote(manager, w.call(clerk, "pay", payment("ann", 2000)).ID, lifecycle.Ballot{})
		}, payment("ann", 200), view.Pending},
		"one rejected before it was given": {nil, payment("ann", 333), view.Pending},
		"the giver lost the role": {func(w *world, _, _ call.Caller) {
			w.publish(strings.Replace(office, "max: {roles: [manager],", "max: {", 1))
		}, payment("ann", 200), view.Pending},
		"the gate no longer allows it": {func(w *world, _, _ call.Caller) {
			w.publish(strings.Replace(office, ", standing: {within: 8h, count: 5, amount: 3000}", "", 1))
		}, payment("ann", 200), view.Pending},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, office, "pay")
			clerk, manager := w.as(call.RoleAgent, "clerk"), w.as(call.RolePerson, "max")
			w.vote(manager, w.propose(clerk, "pay", payment("ann", 333)).ID, lifecycle.Ballot{})
			w.advance(time.Hour)
			w.want(w.vote(manager, w.call(clerk, "pay", payment("ann", 300)).ID, standing(2, 1500, time.Hour)), view.Used)
			if tc.before != nil {
				tc.before(w, clerk, manager)
			}
			d := w.want(w.call(clerk, "pay", tc.args), tc.want)
			if tc.want == view.Used && (d.Decision != "ask" || d.Gates[0].Votes[0].Standing == "" || d.Executions[0].Outcome != call.Succeeded) {
				t.Fatalf("the record does not show the standing approval: %+v", d)
			}
		})
	}
}

func TestAGateCapsItsStandingApprovals(t *testing.T) {
	w := newWorld(t, office)
	clerk, manager := w.as(call.RoleAgent, "clerk"), w.as(call.RolePerson, "max")
	d := w.propose(clerk, "pay", payment("ann", 300))
	for _, b := range []lifecycle.Ballot{standing(6, 10, time.Hour), standing(1, 3001, time.Hour), standing(1, 10, 9*time.Hour)} {
		w.wantRefusal(second(w.Vote(ctx, manager, d.ID, b)), lifecycle.CodeForbidden)
	}
	w.want(w.get(clerk, d.ID), view.Pending)
	w.wantRefusal(second(w.Vote(ctx, w.as(call.RolePerson, "dan"), w.propose(clerk, "pay", payment("ann", 6000)).ID, standing(1, 10, time.Hour))), lifecycle.CodeForbidden)

	w.vote(manager, d.ID, standing(5, 3000, 8*time.Hour))
	w.must(second(w.redeem(clerk, w.want(w.propose(clerk, "pay", payment("ann", 400)), view.Permitted))))
}

func TestRolesFromAProviderCountAtAGateThatDemandsIt(t *testing.T) {
	w := newWorld(t, office, "pay")
	session := func(name, auth string, roles ...string) call.Caller {
		token, err := w.SignIn(ctx, lifecycle.Identity{Role: call.RolePerson, Name: name, Auth: auth, Roles: roles, TTL: time.Hour})
		w.must(err)
		return w.signIn(token.Token)
	}
	d := w.call(w.as(call.RoleAgent, "clerk"), "pay", payment("abroad", 200))
	w.wantRefusal(second(w.Vote(ctx, session("tom", "slack", "treasury"), d.ID, yes)), lifecycle.CodeForbidden)
	w.wantRefusal(second(w.Vote(ctx, session("tom", "oidc", "sales"), d.ID, yes)), lifecycle.CodeForbidden)
	tom := session("tom", "oidc", "treasury")
	w.want(w.approve(tom, d.ID), view.Pending)
	w.must(w.SignOut(ctx, tom))
	w.want(w.approve(w.as(call.RolePerson, "max"), d.ID), view.Used)

	w.stop()
	w.start()
	w.must(second(w.Tokens(ctx, w.admin, lifecycle.Paging{})))
}

func TestAnOwnerHaltsOnlyTheirOwnAgent(t *testing.T) {
	w := newWorld(t, office)
	olga, request := w.as(call.RolePerson, "olga"), lifecycle.HaltRequest{Agent: "clerk", Reason: "It loops."}
	w.wantRefusal(second(w.Halt(ctx, olga, lifecycle.HaltRequest{Reason: "All."})), lifecycle.CodeForbidden)
	w.wantRefusal(second(w.Halt(ctx, w.as(call.RolePerson, "max"), request)), lifecycle.CodeForbidden)
	own, err := w.Halt(ctx, olga, request)
	w.must(err)
	w.want(w.propose(w.as(call.RoleAgent, "clerk"), "pay", payment("a", 1)), view.Stopped, "halted")
	admins, err := w.Halt(ctx, w.admin, request)
	w.must(err)
	w.wantRefusal(w.Resume(ctx, olga, admins.ID), lifecycle.CodeForbidden)
	w.must(w.Resume(ctx, olga, own.ID))
}

func TestLoweringAGatesCapsBindsTheStandingApprovalsAlreadyGiven(t *testing.T) {
	for was, now := range map[string]string{"within: 8h": "within: 1h", "count: 5": "count: 1", "amount: 3000": "amount: 900"} {
		t.Run(now, func(t *testing.T) {
			w := newWorld(t, office, "pay")
			clerk := w.as(call.RoleAgent, "clerk")
			w.vote(w.as(call.RolePerson, "max"), w.call(clerk, "pay", payment("a", 400)).ID, standing(5, 3000, 8*time.Hour))
			w.publish(strings.Replace(office, was, now, 1))
			w.want(w.call(clerk, "pay", payment("a", 500)), view.Used)
			w.advance(time.Hour)
			w.want(w.call(clerk, "pay", payment("a", 501)), view.Pending)
		})
	}
}
