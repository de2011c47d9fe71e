package lifecycle

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	firingPoll               = 50 * time.Millisecond
	firingRetry              = time.Second
	callsAtOnce, tasksAtOnce = 16, 64
	// callRunLife is how long the run of a trigger's one call lasts.
	callRunLife = 10 * time.Minute
	// maxTaskErrors is how often a task's worker may fail before it is given up.
	maxTaskErrors = 10
)

// Task is a run that a trigger has opened. After a restart it is handed out again.
type Task struct {
	Trigger, Agent, Run, Token string
	// Waiting says that the task waits for a person, and gives its turn to the next.
	Waiting func()
}

// Worker does a task. Its run is ended if it is done, and is otherwise left for someone
// to resume. After an error the task is handed out again.
type Worker func(context.Context, Task) (done bool, err error)

// RunTriggers carries out firings and keeps schedules until ctx ends, on one replica
// at a time.
func (rt *Runtime) RunTriggers(ctx context.Context, work Worker) {
	rt.Lead(ctx, "triggers", func(ctx context.Context) {
		d := &dispatcher{
			rt: rt, work: work, lanes: map[string][]store.EventKey{}, after: store.EventKey{Kind: rowFiring},
			calls: make(chan struct{}, callsAtOnce), tasks: make(chan struct{}, tasksAtOnce),
		}
		defer d.working.Wait()
		// With no trigger there is nothing to poll for, once what an earlier policy left is gone.
		for looked := false; ctx.Err() == nil; pauseFor(ctx, firingPoll) {
			if !looked || len(rt.store.Snapshot().Policy.Triggers) > 0 {
				looked = errors.Join(rt.QueueSchedules(ctx), d.collect(ctx)) == nil
			}
		}
	})
}

func pauseFor(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// dispatcher keeps the calls of one trigger about one subject in order, in a lane. Each task has its own.
type dispatcher struct {
	rt           *Runtime
	work         Worker
	after        store.EventKey
	calls, tasks chan struct{}
	working      sync.WaitGroup

	mu    sync.Mutex
	lanes map[string][]store.EventKey
}

func (t *txn) firing(key store.EventKey) *firing {
	f := &firing{key: key}
	if json.Unmarshal(t.openEvent(key, t.EventRow(key)), f) != nil {
		return nil
	}
	return f
}

func (d *dispatcher) collect(ctx context.Context) error {
	return d.rt.read(ctx, call.Caller{}, func(t *txn) error {
		for key := range t.EventRows(d.after) {
			lane, slots := key.Name, d.tasks
			if f := t.firing(key); f != nil && f.Action != "" {
				lane, slots = f.Event.Trigger+"\n"+f.Event.Subject, d.calls
			}
			d.after = key
			d.mu.Lock()
			if d.lanes[lane] = append(d.lanes[lane], key); len(d.lanes[lane]) == 1 {
				d.working.Go(func() { d.drain(ctx, lane, key, slots) })
			}
			d.mu.Unlock()
		}
		return nil
	})
}

func (d *dispatcher) drain(ctx context.Context, lane string, key store.EventKey, slots chan struct{}) {
	for failures := 0; ; {
		select {
		case slots <- struct{}{}:
		case <-ctx.Done():
			return
		}
		release := sync.OnceFunc(func() { <-slots })
		err := d.fire(ctx, key, failures, release)
		if release(); ctx.Err() != nil {
			return
		}
		if err != nil {
			failures++
			d.rt.log.Warn("a trigger's firing will be tried again", "failures", failures, "error", err)
			pauseFor(ctx, time.Duration(min(failures, 30))*firingRetry)
			continue
		}
		d.mu.Lock()
		rest := d.lanes[lane][1:]
		if d.lanes[lane] = rest; len(rest) == 0 {
			delete(d.lanes, lane)
			d.mu.Unlock()
			return
		}
		key, failures = rest[0], 0
		d.mu.Unlock()
	}
}

// fire may be repeated from any point, even by two replicas at once. A firing gets
// its one run in the commit that notes that, and the run takes one decision.
func (d *dispatcher) fire(ctx context.Context, key store.EventKey, failures int, release func()) error {
	var f *firing
	var run store.Run
	var who call.Caller
	if err := d.rt.checkRoom(); err != nil {
		return err
	}
	err := d.rt.system(ctx, func(t *txn) error {
		if f = t.firing(key); f == nil {
			t.dropEventRow(key)
			return nil
		}
		opened := d.rt.runOfFiring(t, f)
		if opened == nil || opened.Ended || opened.Erased || t.revoked(opened.By) || f.Action != "" && opened.Last != "" || f.Action == "" && !opened.Live(t.Now()) {
			f = nil
			t.dropEventRow(key)
			return nil
		}
		run, who = *opened, t.callerOf(t.Token(opened.By))
		return nil
	})
	if err != nil || f == nil {
		return err
	}
	done := false
	if f.Action != "" {
		err = d.rt.proposeFiring(ctx, who, f, run.ID)
	} else {
		done, err = d.work(ctx, Task{Trigger: f.Event.Trigger, Agent: f.Agent, Run: run.ID, Token: d.rt.runSecret(run.Token), Waiting: release})
	}
	if err != nil {
		refusal, refused := errors.AsType[*Refusal](err)
		lasting := refused && refusal.Code != CodeUnavailable && refusal.Code != CodeTooMany
		if ctx.Err() != nil || !lasting && (f.Action != "" || failures+1 < maxTaskErrors) {
			return err
		}
		d.rt.log.Error("a trigger's firing was given up", "trigger", f.Event.Trigger, "run", run.ID, "error", err)
	}
	return d.rt.system(ctx, func(t *txn) error {
		// A call's run lapses by itself, and its Ask outlives it.
		if done && !t.Run(run.ID).Ended {
			t.who = who
			t.revoke(run.ID)
		}
		t.dropEventRow(key)
		return nil
	})
}

// runOfFiring returns a firing's run, and opens it if need be. It is nil if its trigger has left the policy.
func (rt *Runtime) runOfFiring(t *txn, f *firing) *store.Run {
	row := *t.EventRow(f.key)
	// A call's run that lapsed before its decision, as over a long outage, can permit nothing now.
	if run := t.Run(row.Text); run != nil && (f.Action == "" || run.Last != "" || run.Ended || run.Live(t.Now())) {
		return run
	}
	agent := t.policy().Agents[f.Agent]
	if agent == nil || t.policy().Trigger(f.Event.Trigger) == nil {
		rt.log.Warn("a firing was dropped, as its trigger has left the policy", "trigger", f.Event.Trigger)
		return nil
	}
	t.who = rt.triggerCaller(t)
	expires, body := lifeOf(agent.Boundary, t.Now()), &record.RunBody{Task: f.Task, Principal: f.Principal}
	if f.Action != "" {
		expires = policy.Earliest(expires, t.Now().Add(callRunLife))
	} else {
		body.Event = &f.Event
	}
	row.Text = record.RunID.New(t.Now(), t.Size())
	opening := record.Record{Leaf: ledger.Leaf{Kind: ledger.KindRun, ID: row.Text, Agent: f.Agent}, Terms: &record.Run{Expires: expires}, Body: body}
	if f.Action == "" {
		opening.Redact = &record.Redaction{Fields: []string{"data"}} // It may hold what any action redacts.
	}
	if t.add(opening); f.Action == "" {
		t.issueToken(TokenRequest{Role: call.RoleAgent, Name: f.Agent, Principal: f.Principal}, row.Text, expires, rt.runSecret)
	}
	if f.Action == "" || f.Event.Via != "" {
		t.taintByEvent(row.Text, f)
	}
	t.PutEventRow(f.key, &row, time.Time{})
	return t.Run(row.Text)
}

func (t *txn) taintByEvent(run string, f *firing) {
	t.add(record.Record{
		Leaf:  ledger.Leaf{Kind: ledger.KindMessage, ID: run, Agent: f.Agent},
		Terms: &record.Message{Taints: true}, Body: &record.RunBody{Principal: f.Principal},
	})
}

// triggerCaller returns the app that triggers act as. Nobody knows its secret.
func (rt *Runtime) triggerCaller(t *txn) call.Caller {
	key := store.EventKey{Kind: rowToken, Name: "triggers"}
	if row := t.EventRow(key); row != nil && t.Token(row.Text) != nil && t.inForce(t.Token(row.Text)) {
		return t.callerOf(t.Token(row.Text))
	}
	id := t.issueToken(TokenRequest{Role: call.RoleApp, Name: "triggers", auth: "trigger"}, "", time.Time{}, rt.secrets(context.Background()))
	t.PutEventRow(key, &store.EventRow{Text: id}, time.Time{})
	return t.callerOf(t.Token(id))
}

// proposeFiring waits for the call's result, but not for a vote.
func (rt *Runtime) proposeFiring(ctx context.Context, who call.Caller, f *firing, run string) error {
	held, release := context.WithCancel(WithRequest(ctx, "trigger", run, nil))
	defer release()
	_, err := rt.Propose(held, who, Signal{
		Run: run, Action: f.Action, Args: f.Args, Execute: true, event: &f.Event, Waiting: func(view.Decision) { release() },
	})
	if held.Err() != nil && ctx.Err() == nil {
		return nil
	}
	return err
}
