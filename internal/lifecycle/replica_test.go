package lifecycle_test

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/runtimetest/pgtest"
	"github.com/runtime-os/runtimeos/internal/view"
)

// replicas returns two Runtimes with one database and one keys folder.
func replicas(t *testing.T, policyText string, tools ...string) (a, b *world) {
	t.Helper()
	a = (&world{t: t, location: pgtest.URL(t), policy: compile(t, policyText), tools: tools}).open()
	return a, (&world{t: t, location: a.location, dir: a.dir, policy: a.policy, tools: tools}).open()
}

func awaitSignal[T any](t *testing.T, what string, signal <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-signal:
	case <-time.After(time.Minute):
		t.Fatalf("gave up waiting for %s", what)
	}
	return v
}

// block has the upstream wait in its first call, until release.
func (w *world) block() (reached chan struct{}, release func()) {
	reached, released := make(chan struct{}), make(chan struct{})
	arrive := sync.OnceFunc(func() { close(reached) })
	w.replies(func(lifecycle.Job) lifecycle.Reply {
		arrive()
		<-released
		return succeeded(`{"ok":true}`)
	})
	release = sync.OnceFunc(func() { close(released) })
	w.t.Cleanup(release)
	return reached, release
}

func (w *world) later(who call.Caller, s lifecycle.Signal) <-chan view.Decision {
	answer := make(chan view.Decision, 1)
	go func() {
		d, err := w.Propose(ctx, who, s)
		if err != nil {
			d.Title = err.Error()
		}
		answer <- d
	}()
	return answer
}

func TestR3WhatAnotherReplicaCommitsWhileFactsAreFetchedCounts(t *testing.T) {
	text := strings.Replace(payments, "    editable: [amount]\n", "    facts: {payee: {call: look, args: {id: args.to}}}\n", 1)
	for because, change := range map[string]func(*world){
		"halted": func(b *world) {
			b.must(second(b.Halt(ctx, b.admin, lifecycle.HaltRequest{Action: "pay", Reason: "A drill."})))
		},
		"frozen": func(b *world) {
			b.publish(strings.Replace(text, "rules:", "rules:\n  - {id: frozen, action: pay, when: amount > 1, then: stop}", 1))
		},
	} {
		t.Run(because, func(t *testing.T) {
			a, b := replicas(t, text, "look", "pay")
			fetching, release := a.block()
			answer := a.later(a.as(call.RoleAgent, "clerk"), lifecycle.Signal{Action: "pay", Args: a.args(payment("ann", 10)), Execute: true})
			awaitSignal(t, "the fact to be fetched", fetching)
			change(b)
			release()
			a.want(awaitSignal(t, "the decision", answer), view.Stopped, because)
			a.wantEffects(0)
		})
	}
}

func TestAVoteOnOneReplicaAnswersACallHeldOnAnother(t *testing.T) {
	a, b := replicas(t, payments, "pay")
	a.restartWith(func(o *lifecycle.Options) { o.Hold = time.Hour })
	held := make(chan view.Decision, 1)
	answer := a.later(a.as(call.RoleAgent, "clerk"), lifecycle.Signal{
		Action: "pay", Args: a.args(payment("ann", 7000)), Execute: true, Waiting: func(d view.Decision) { held <- d },
	})
	b.approve(b.as(call.RolePerson, "max"), awaitSignal(t, "the Ask", held).ID)
	if d := awaitSignal(t, "the result", answer); len(d.Executions) != 1 || d.Executions[0].Outcome != call.Succeeded {
		t.Fatalf("the caller got %+v", d)
	}
	a.wantEffects(0)
	b.wantEffects(1)
}

func TestARevokedTokenDiesOnEveryReplicaAtOnce(t *testing.T) {
	a, b := replicas(t, payments)
	token, err := a.IssueToken(ctx, a.admin, lifecycle.TokenRequest{Role: call.RoleAgent, Name: "clerk"})
	a.must(err)
	b.signIn(token.Token)
	cached := b.signIn(token.Token)
	a.must(a.RevokeToken(ctx, a.admin, token.ID))
	b.wantRefusal(second(b.Authenticate(ctx, token.Token)), lifecycle.CodeUnauthorized)
	b.wantRefusal(second(b.Propose(ctx, cached, lifecycle.Signal{Action: "look"})), lifecycle.CodeUnauthorized)
}

func TestReplicasShareLimitsAndPermits(t *testing.T) {
	a, b := replicas(t, limited(`{id: l, action: pay, window: day, amount: 100, over: stop}`))
	clerk := a.as(call.RoleAgent, "clerk")
	var answers []<-chan view.Decision
	for i := range 40 {
		answers = append(answers, []*world{a, b}[i%2].later(clerk, lifecycle.Signal{Action: "pay", Args: a.args(payment("ann", 10))}))
	}
	permits := 0
	for _, answer := range answers {
		d := awaitSignal(t, "a decision", answer)
		if d.Status != view.Permitted {
			a.want(d, view.Stopped, "l")
			continue
		}
		permits++
		other := make(chan error)
		go func() { other <- second(b.redeem(clerk, d)) }()
		if here, there := second(a.redeem(clerk, d)), <-other; (here == nil) == (there == nil) {
			t.Fatalf("two redemptions of one permit gave %v and %v", here, there)
		}
	}
	if permits != 10 {
		t.Fatalf("%d permits, want 10", permits)
	}
}

func TestOnlyItsDeadlineLosesAnotherReplicasExecution(t *testing.T) {
	a, b := replicas(t, payments, "pay")
	sending, release := a.block()
	id := a.call(a.as(call.RoleAgent, "clerk"), "pay", payment("ann", 7000)).ID
	a.must(second(a.Vote(ctx, a.as(call.RolePerson, "max"), id, lifecycle.Ballot{Approve: true})))
	awaitSignal(t, "the call to be sent", sending)
	b.restartWith(nil)
	for _, want := range []call.Outcome{call.Running, call.Unknown} {
		if got := b.get(b.admin, id).Executions[0].Outcome; got != want {
			t.Fatalf("the execution is %s, want %s", got, want)
		}
		b.advance(2 * a.Timeout())
	}
	release()
}

func TestARestartOnAStaleFileDoesNotRollThePolicyBack(t *testing.T) {
	a, b := replicas(t, payments)
	changed := b.ToolsChanged()
	a.publish("version: two\n" + payments)
	awaitSignal(t, "the other replica to hear of the policy", changed)
	b.restartWith(nil)
	p, err := b.Policy(ctx, b.admin)
	if b.must(err); p.Version != "two" || !strings.Contains(strings.Join(p.Warnings, ""), "not the active policy") {
		t.Fatalf("the policy is %+v", p)
	}
	b.policy = compile(t, "version: three\n"+payments)
	b.restartWith(nil)
	if p, _ := a.Policy(ctx, a.signIn("the-admin")); p.Version != "three" {
		t.Fatalf("after a start on a new file, the policy is %+v", p)
	}
}

func TestReplicasDoNotFightOverTheAdminToken(t *testing.T) {
	a, b := replicas(t, payments)
	for _, secret := range []string{"", "the-new-admin", "the-admin", ""} {
		rt, err := lifecycle.Open(ctx, lifecycle.Options{Store: b.store, Keys: b.keys, Policy: b.policy, AdminToken: secret})
		b.must(err)
		b.must(rt.Close(ctx))
	}
	b.wantRefusal(second(a.Authenticate(ctx, "the-admin")), lifecycle.CodeUnauthorized)
	if tokens, _ := a.Tokens(ctx, a.signIn("the-new-admin"), lifecycle.Paging{}); len(tokens.Items) != 1 {
		t.Fatalf("the tokens are %+v", tokens.Items)
	}
}

func TestAnUpstreamsToolsLastWhileAnyReplicaHasIt(t *testing.T) {
	a, b := replicas(t, payments)
	without := func(o *lifecycle.Options) { delete(o.Upstreams, "other") }
	offered := func() bool {
		tools, err := b.Tools(ctx, b.as(call.RoleAgent, "clerk"))
		b.must(err)
		return slices.ContainsFunc(tools, func(tool lifecycle.Tool) bool { return tool.Action == "pay" })
	}
	a.must(a.Offer(ctx, "other", toolsNamed("pay")))
	b.restartWith(without)
	for range 2 {
		b.must(b.RetireTools(ctx))
	}
	if !offered() {
		t.Fatal("a replica withdrew the tools of another's upstream")
	}
	signal := lifecycle.Signal{Action: "pay", Args: b.args(payment("ann", 10)), Execute: true}
	b.wantRefusal(second(b.Propose(ctx, b.as(call.RoleAgent, "clerk"), signal)), lifecycle.CodeUnavailable)
	a.stop()
	for start := time.Now(); offered(); b.must(b.RetireTools(ctx)) {
		if time.Since(start) > time.Minute {
			t.Fatal("the tools outlived the last replica that had their upstream")
		}
	}
	a.start()
}

func TestAnIdleReplicaLeavesTheLockAlone(t *testing.T) {
	a, b := replicas(t, payments)
	// Whoever locks the row leaves their transaction's id in it.
	pgtest.Exec(t, a.location, "CREATE TABLE locker AS SELECT xmax::text AS last FROM head")
	for _, w := range []*world{a, b} {
		w.advance(time.Hour)
		w.must(w.RetireTools(ctx))
		w.signIn("the-admin")
	}
	pgtest.Exec(t, a.location, "DO $$ BEGIN ASSERT (SELECT head.xmax::text = last FROM head, locker), 'the lock was taken'; END $$")
}

func TestACallerGetsItsResultAcrossAnOutage(t *testing.T) {
	url := pgtest.URL(t)
	link := pgtest.NewLink(t, pgtest.Impatient(url, 2*time.Second))
	a := (&world{t: t, location: link.URL, policy: compile(t, payments), tools: []string{"pay"}}).open()
	b := (&world{t: t, location: url, dir: a.dir, policy: a.policy, tools: a.tools}).open()
	a.restartWith(func(o *lifecycle.Options) { o.Hold = time.Hour })
	held := make(chan view.Decision, 1)
	answer := a.later(a.as(call.RoleAgent, "clerk"), lifecycle.Signal{
		Action: "pay", Args: a.args(payment("ann", 7000)), Execute: true, Waiting: func(d view.Decision) { held <- d },
	})
	id := awaitSignal(t, "the Ask", held).ID
	link.Drop()
	b.approve(b.as(call.RolePerson, "max"), id)
	a.Drain() // The caller stops waiting for a vote, and looks for the last time.
	for range 2 {
		a.wantRefusal(second(a.Decision(ctx, a.admin, id, 0)), lifecycle.CodeUnavailable)
	}
	link.Mend()
	if d := awaitSignal(t, "the result", answer); len(d.Executions) != 1 || d.Executions[0].Outcome != call.Succeeded {
		t.Fatalf("the caller got %+v", d)
	}
}
