package demo

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

// clock runs like the real one, some way behind it.
type clock struct{ behind atomic.Int64 }

// Now returns the Runtime's time.
func (c *clock) Now() time.Time { return time.Now().Add(-time.Duration(c.behind.Load())) }

func (c *clock) set(t time.Time) { c.behind.Store(int64(time.Since(t))) }

type event struct {
	at   time.Time
	play func(context.Context)
}

// past plays events through the Runtime in the order of their times. After the
// first error, which it keeps, its methods do nothing.
type past struct {
	*stage
	dice    *rand.Rand
	events  []event // the earliest first
	callers map[string]call.Caller
	shift   call.Caller // the agent, in the day's run
	orders  int64
	err     error
}

// liveUntil plays the desk's history, and leaves the clock at the real time.
func (s *stage) liveUntil(ctx context.Context, now time.Time) error {
	p := &past{stage: s, dice: rand.New(rand.NewPCG(7, 14)), callers: map[string]call.Caller{}} //nolint:gosec // The same history each time.
	p.issueTokens(ctx)
	p.write(now)
	for p.err == nil && len(p.events) > 0 {
		next := p.events[0]
		p.events = p.events[1:]
		if next.at.After(s.clock.Now()) {
			s.clock.set(next.at)
		}
		p.err = s.runtime.Sweep(ctx)
		next.play(ctx)
	}
	s.clock.behind.Store(0)
	return p.err
}

// appName is the help desk's own software, which opens the agents' runs.
const appName = "help-desk"

func (p *past) issueTokens(ctx context.Context) {
	admin := p.authenticate(ctx, p.admin.Token)
	for _, request := range []lifecycle.TokenRequest{
		{Role: call.RoleApp, Name: appName},
		{Role: call.RolePerson, Name: managerName},
		{Role: call.RolePerson, Name: financeName},
		{Role: call.RolePerson, Name: operationsName},
		{Role: call.RolePerson, Name: analystName},
	} {
		var token view.Token
		if p.err == nil {
			token, p.err = p.runtime.IssueToken(ctx, admin, request)
		}
		p.callers[request.Name] = p.authenticate(ctx, token.Token)
	}
}

func (p *past) authenticate(ctx context.Context, secret string) (who call.Caller) {
	if p.err == nil {
		who, p.err = p.runtime.Authenticate(ctx, secret)
	}
	return who
}

func (p *past) at(t time.Time, play func(context.Context)) {
	i, _ := slices.BinarySearchFunc(p.events, t, func(e event, t time.Time) int { return e.at.Compare(t) })
	p.events = slices.Insert(p.events, i, event{t, play})
}

func (p *past) between(least, most time.Duration) time.Duration {
	return least + time.Duration(p.dice.Int64N(int64(most-least)))
}

// run opens a run, and returns the agent in it.
func (p *past) run(ctx context.Context, agent, task string) call.Caller {
	var run view.Run
	if p.err == nil {
		run, p.err = p.runtime.OpenRun(ctx, p.callers[appName], lifecycle.RunRequest{Agent: agent, Task: task})
	}
	return p.authenticate(ctx, run.Token)
}

// call makes a gateway call, and returns its decision's id.
func (p *past) call(ctx context.Context, agent call.Caller, action string, fields map[string]any) string {
	signal := lifecycle.Signal{Action: action, Execute: true}
	var d view.Decision
	if p.err == nil {
		signal.Args, p.err = call.ArgsOf(fields)
	}
	if p.err == nil {
		d, p.err = p.runtime.Propose(ctx, agent, signal)
	}
	return d.ID
}

// vote is cast after a wait. The clock then stays until the call has run, or it would time out.
func (p *past) vote(id, person string, wait time.Duration, ballot lifecycle.Ballot) {
	p.at(p.clock.Now().Add(wait), func(ctx context.Context) {
		var d view.Decision
		if p.err == nil {
			d, p.err = p.runtime.Vote(ctx, p.callers[person], id, ballot)
		}
		if p.err == nil {
			_, p.err = p.admin.Follow(ctx, d, time.Minute)
		}
	})
}
