package lifecycle

import (
	"cmp"
	"context"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

// longestWatch is how long one request may wait for a call's later answers.
const longestWatch = time.Hour

// Lasting is an Upstream whose calls go on after their first answer, as an agent's tasks do.
type Lasting interface {
	Upstream
	// Follow takes a step on a job whose latest recorded answer is last, and passes on
	// each answer that comes. An error of its own holds none of the upstream's words.
	Follow(ctx context.Context, job Job, last call.Result, step Step, tell func(Answer) error) error
}

// Step is what a caller wants of a call that goes on. None starts new work.
type Step int

// The steps.
const (
	Look     Step = iota // where it stands
	Watch                // each change, until it ends or waits
	Withdraw             // that it end
)

// Answer is one later answer to a call.
type Answer struct {
	Result call.Result
	// Keep, if set, is recorded as the call's result from now on.
	Keep *call.Result
}

// Follow gives a call's proposer its later answers, under the decision that permitted
// it. Each is masked, and its taint is durable before tell sees it. None gives trust.
// live is passed on as Job.Live.
func (rt *Runtime) Follow(ctx context.Context, who call.Caller, id string, step Step, live any, tell func(call.Result) error) error {
	if err := allow(who, "follow a call", call.RoleAgent); err != nil {
		return err
	}
	leave, err := rt.shares.enter(who.Name)
	if err != nil {
		return err
	}
	defer leave()
	var f *trace.File
	var last *record.OutcomeBody
	err = rt.read(ctx, who, func(t *txn) (err error) {
		if f, err = t.followed(id, step); err == nil {
			last = trace.Outcome(t.Tx, &f.Executions[len(f.Executions)-1])
		}
		return err
	})
	if err != nil {
		return err
	}
	upstream, ok := rt.upstreams[f.Upstream].(Lasting)
	if !ok || last.Result == nil {
		return refuse(CodeConflict, "The call has no answer to follow.")
	}
	limit := upstream.Timeout()
	if step == Watch {
		limit = longestWatch
	}
	ctx, cancel := rt.patience(ctx, limit)
	defer cancel()
	job := Job{Decision: f.ID, Agent: f.Agent, Principal: f.Body.Input.Signal.Principal, Run: f.Run, Action: f.Action, Live: live, Read: step != Withdraw}
	return upstream.Follow(ctx, job, *last.Result, step, func(a Answer) error {
		// A withdrawal has had its effect, so it is recorded even if its caller has gone.
		seen, err := rt.admitAnswer(context.WithoutCancel(ctx), who, f, step, a, last)
		if err != nil {
			return err
		}
		return tell(seen)
	})
}

// followed returns a call of the caller's that has run, if its authority still stands.
// A halt never keeps a call from being withdrawn.
func (t *txn) followed(id string, step Step) (*trace.File, error) {
	d := t.Decision(id)
	if d == nil || !t.owns(d) || len(d.Executions) == 0 {
		return nil, notFound("decision", id)
	}
	if why := t.voided(d); why != "" {
		return nil, refuse(CodeForbidden, "%s Its answers cannot enter another run.", why)
	}
	f := trace.Open(t.Tx, d)
	switch {
	case step == Withdraw:
	case len(t.halts(decision.Agents(f.Body.Input.Signal), d.Action, d.Upstream, d.Run, d.Terms.Home)) > 0:
		return nil, refuse(CodeForbidden, "A halt covers this call. Only a person can resume.")
	case !decision.Offered(t.policy(), d.Agent, d.Action):
		return nil, refuse(CodeForbidden, "The policy no longer grants %s to %s.", d.Action, d.Agent)
	}
	return f, nil
}

// admitAnswer records an answer that is to be kept or that first taints its run, and
// returns it as the agent may see it.
func (rt *Runtime) admitAnswer(ctx context.Context, who call.Caller, f *trace.File, step Step, a Answer, last *record.OutcomeBody) (call.Result, error) {
	o := newOutcome(rt.keys, rt.store.Snapshot().Policy, f.Body, call.Succeeded, &a.Result)
	o.terms.Later, o.body.Trust, o.body.Result = true, nil, cmp.Or(a.Keep, last.Result)
	due := false
	err := rt.read(ctx, who, func(t *txn) error {
		clean := func(run *store.Run) bool { return run != nil && !run.Tainted }
		due = a.Keep != nil || o.terms.Taints && (clean(t.Run(f.Run)) || clean(t.Run(f.Terms.Home)))
		_, err := t.followed(f.ID, step)
		return err
	})
	if err == nil && due {
		err = rt.write(ctx, who, func(t *txn) error {
			now, err := t.followed(f.ID, step)
			if err != nil {
				return err
			}
			e := &now.Executions[len(now.Executions)-1]
			if trace.Outcome(t.Tx, e).Result == nil {
				return refuse(CodeConflict, "The call's result has been erased.")
			}
			o.outcome = e.Outcome
			t.addOutcome(now.Decision, e.ID, o)
			return nil
		})
		last.Result = o.body.Result
		rt.shares.charge(f.Agent, len(last.Result.Raw))
	}
	if err != nil {
		return call.Result{}, err
	}
	return a.Result.Without(o.body.Mask)
}

// Earlier returns the latest answer to an earlier call of a job's action, by its agent
// in its run. For any other id it returns nil, so a job can build only on its own.
func (rt *Runtime) Earlier(ctx context.Context, job Job, id string) (result *call.Result, err error) {
	err = rt.read(ctx, call.Caller{}, func(t *txn) error {
		d := t.Decision(id)
		for d != nil && d.ReplacedBy != "" {
			d = t.Decision(d.ReplacedBy)
		}
		if d != nil && d.Run == job.Run && d.Agent == job.Agent && d.Action == job.Action && len(d.Executions) > 0 {
			result = trace.Outcome(t.Tx, &d.Executions[len(d.Executions)-1]).Result
		}
		return nil
	})
	return result, err
}

// AwaitChange returns once a decision no longer waits or runs, or the wait has lasted too long.
func (rt *Runtime) AwaitChange(ctx context.Context, who call.Caller, id string) error {
	leave, err := rt.shares.enter(who.Name)
	if err != nil {
		return err
	}
	defer leave()
	waiting, cancel := rt.patience(ctx, longestWatch)
	defer cancel()
	return rt.watch(id, func() (context.Context, error) {
		d, err := rt.Decision(ctx, who, id, 0)
		if n := len(d.Executions); err == nil && (d.Status == view.Pending || n > 0 && d.Executions[n-1].Outcome == call.Running) {
			return waiting, waiting.Err()
		}
		return nil, err
	})
}
