package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

// outcomeTime is how long after its upstream's timeout the gateway has to record an
// outcome, before the execution counts as unknown.
const outcomeTime = 5 * time.Second

// job is an execution that is recorded, and that this process must send.
type job struct {
	Job
	upstream   string
	ruling     *record.RulingBody
	sendBy     time.Time
	caller     context.Context // ends if whoever waits for the result goes away
	unrecorded *call.Result    // set before done is closed
	// ended, if set before done is closed, is the decision as its outcome's commit left it.
	ended *trace.File
	done  chan struct{}
}

// executeIfAsked redeems the permit of a gateway call in the commit that grants it.
// present is its proposal, where the caller's own request has led to that.
func (rt *Runtime) executeIfAsked(caller context.Context, t *txn, f *trace.File, present *proposal) *job {
	if !f.Terms.Execute || f.Status != view.Permitted || f.Terms.Metered && present == nil {
		return nil
	}
	_, j := rt.execute(caller, t, f, present)
	return j
}

// execute records one execution of a permitted call, and queues it for the gateway
// if an upstream offers the action.
func (rt *Runtime) execute(caller context.Context, t *txn, f *trace.File, present *proposal) (*store.Execution, *job) {
	if f.Upstream == "" {
		return t.addExecution(f.Decision, "", t.Now().Add(max(reportTime, f.Terms.Permit.Expires.Sub(f.Granted)))), nil
	}
	signal, timeout := f.Body.Input.Signal, rt.upstream(f.Upstream).Timeout()
	e := t.addExecution(f.Decision, rt.owner, t.Now().Add(timeout+outcomeTime))
	j := &job{
		Job: Job{
			Decision: f.ID, Execution: e.ID, Agent: f.Agent, Principal: signal.Principal, Run: f.Run, Action: f.Action,
			Left: f.Terms.Permit.Expires.Sub(t.Now()), Began: time.Now(),
			Args: signal.Args, Envelope: f.Body.Envelope, Read: f.Terms.Read, Permit: func() (string, error) { return rt.sign(f) },
		},
		upstream: f.Upstream, ruling: f.Body, sendBy: rt.now().Add(timeout), caller: caller, done: make(chan struct{}),
	}
	if present != nil {
		if j.Live = present.live; f.Terms.Metered {
			j.Args = present.whole
		}
	}
	t.jobs = append(t.jobs, j)
	return e, j
}

// absent stands for an upstream that only another replica's config has.
type absent struct{}

func (absent) Timeout() time.Duration { return time.Second }

func (absent) Perform(context.Context, Job) Reply {
	return Reply{Outcome: call.Failed, NoEffect: true, Error: "The replica that was to send it does not have its upstream."}
}

func (rt *Runtime) upstream(name string) Upstream {
	return cmp.Or[Upstream](rt.upstreams[name], absent{})
}

func (rt *Runtime) perform(ctx context.Context, upstream string, job Job) (reply Reply) {
	if rt.observer != nil {
		var ended func(Reply)
		ctx, ended = rt.observer.Performing(ctx, upstream, job)
		defer func() { ended(reply) }()
	}
	defer func() {
		if p := recover(); p != nil { // One upstream's odd answer must not end every other call.
			rt.log.Error("the gateway failed", "upstream", upstream, "decision", job.Decision, "panic", p, "stack", string(debug.Stack()))
			reply = Reply{Outcome: call.Unknown, Error: "The gateway failed, and its log says why."}
		}
	}()
	return rt.upstream(upstream).Perform(ctx, job)
}

// send runs a job whose record is durable. It does not depend on the caller, who may
// have gone. A crash from here on leaves the execution running, and so unknown.
func (rt *Runtime) send(j *job) {
	if !rt.sends.add() {
		close(j.done)
		return
	}
	go func() {
		defer rt.sends.done()
		defer close(j.done)
		reply := Reply{Outcome: call.Failed, NoEffect: true, Error: "Its deadline passed before it could be sent."}
		if left := min(j.sendBy.Sub(rt.now()), rt.upstream(j.upstream).Timeout()); left > 0 {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(j.caller), left)
			stop := context.AfterFunc(rt.life, cancel)
			reply = rt.perform(ctx, j.upstream, j.Job)
			stop()
			cancel()
		}
		rt.finish(j, reply)
		j.unrecorded = reply.Unrecorded
	}()
}

// finish records a job's outcome. No caller sees the result before that is durable,
// with the taint that it brings, so finish keeps trying while the store fails.
func (rt *Runtime) finish(j *job, reply Reply) {
	said := reply.Outcome
	if reply.Outcome != call.Succeeded && reply.Outcome != call.Failed {
		reply.Outcome = call.Unknown
	}
	o := newOutcome(rt.keys, rt.store.Snapshot().Policy, j.ruling, reply.Outcome, reply.Result)
	o.body.Error, o.terms.Release = reply.Error, reply.Outcome == call.Failed && reply.NoEffect
	if reply.Taints != nil {
		o.terms.Taints, o.terms.OwnTaint, o.body.Trust = *reply.Taints, true, nil
	}
	o.terms.Taints = o.terms.Taints || reply.Error != "" // It may quote the upstream.
	o.terms.Missed = j.caller.Err() != nil && !o.terms.Release
	o.terms.Cost, o.terms.Tokens = reply.Cost, reply.Tokens
	o.cite(reply.Proof, said, rt.now())
	if reply.Result != nil {
		rt.shares.charge(j.Agent, len(reply.Result.Raw))
		if raw := compact(reply.Result.Raw); raw != nil { // As it will be stored, and so as a repeat would get it.
			o.body.Result = &call.Result{Format: reply.Result.Format, Raw: raw}
		}
	}
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		var ended *trace.File
		err := rt.system(context.WithoutCancel(rt.life), func(t *txn) error {
			ended = nil
			d := t.Decision(j.Decision)
			if d == nil {
				return nil // The store went back in time.
			}
			if e := d.Execution(j.Execution); e != nil && o.news(e) {
				if reply.Keep {
					o.terms.Memory = t.memory(d)
				}
				t.addOutcome(d, e.ID, o)
				ended = t.plainFile(j, o)
			}
			return nil
		})
		if err == nil {
			j.ended = ended
		}
		if err == nil || errors.Is(err, store.ErrClosed) {
			return
		}
		rt.log.Error("an outcome could not be recorded; trying again", "decision", j.Decision, "error", err)
		select {
		case <-time.After(pause):
		case <-rt.life.Done():
			return
		}
	}
}

// plainFile returns the file of an Act whose only later records are its execution and
// this outcome, or nil for any other. All of it is at hand, so its caller need not read it back.
func (t *txn) plainFile(j *job, o *outcome) *trace.File {
	d := *t.Decision(j.Decision)
	if len(d.Later) != 2 || len(d.Terms.Gates) > 0 || d.Terms.Metered || d.Owed || o.outcome != call.Succeeded {
		return nil
	}
	d.Executions = slices.Clone(d.Executions) // Later entries of the batch may change the stored ones.
	return &trace.File{Decision: &d, Body: j.ruling, Rules: t.policy(), Outcomes: map[string]*record.OutcomeBody{j.Execution: &o.body}}
}

// sends counts the jobs under way, so that Close can wait for them.
type sends struct {
	mu     sync.Mutex
	closed bool
	wg     sync.WaitGroup
}

func (s *sends) add() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.wg.Add(1)
	}
	return !s.closed
}

func (s *sends) done() { s.wg.Done() }

func (s *sends) close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.wg.Wait()
}
