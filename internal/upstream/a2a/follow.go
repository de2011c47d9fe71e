package a2a

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/wire"
)

// follower follows one task.
type follower struct {
	*Upstream
	job  lifecycle.Job
	kept wire.Object // the task as it was last recorded
	tell func(lifecycle.Answer) error
}

// Follow implements lifecycle.Lasting. A task that has ended is answered from the
// ledger, so it can be read after the upstream has forgotten it.
func (u *Upstream) Follow(ctx context.Context, job lifecycle.Job, last call.Result, step lifecycle.Step, tell func(lifecycle.Answer) error) error {
	f := &follower{Upstream: u, job: job, kept: wire.AsObject(last.Raw).Object("task"), tell: tell}
	if f.kept == nil || Ended(State(f.kept)) {
		return tell(lifecycle.Answer{Result: last})
	}
	method := GetTask
	switch step {
	case lifecycle.Watch:
		return f.watch(ctx)
	case lifecycle.Withdraw:
		method = CancelTask
	default:
	}
	answer, err := f.once(ctx, method)
	if err != nil {
		return err
	}
	return f.pass(answer, answer)
}

func (f *follower) unavailable(err error) error {
	return &lifecycle.Refusal{Code: lifecycle.CodeUnavailable, Message: fmt.Sprintf("%s gave no news of the task: %v. Ask again with GetTask.", f.cfg.Name, err)}
}

func (f *follower) once(ctx context.Context, method string) (wire.Object, error) {
	x, _, err := f.ask(ctx, f.job, method, only(f.kept, "id"))
	if err != nil {
		return nil, f.unavailable(err)
	}
	defer x.close()
	answer, err := x.next()
	if err != nil {
		return nil, f.unavailable(errUnreadable)
	}
	return answer, nil
}

// pass tells of an answer, and keeps the whole task if it has come to rest anew.
func (f *follower) pass(answer, whole wire.Object) error {
	a := lifecycle.Answer{Result: call.Result{Raw: answer.JSON()}}
	task := whole.Object("task")
	asks := func(task wire.Object) []byte { return task.Object("status").Object("message").Get("messageId") }
	if task.Text("id") == f.kept.Text("id") && Rests(State(task)) && (State(task) != State(f.kept) || !bytes.Equal(asks(task), asks(f.kept))) {
		f.kept, a.Keep = task, &call.Result{Raw: whole.JSON()}
	}
	return f.tell(a)
}

// watch relays the stream that the message began, or else a new one.
func (f *follower) watch(ctx context.Context) (err error) {
	var x *exchange
	if stream, ok := f.job.Live.(*Stream); ok && stream != nil {
		x = stream.take()
	}
	if x == nil {
		if x, _, err = f.ask(ctx, f.job, SubscribeToTask, only(f.kept, "id")); err != nil {
			return f.unavailable(err)
		}
	}
	defer x.close()
	defer context.AfterFunc(ctx, x.cancel)()
	for first := true; ; first = false {
		answer, err := x.next()
		if errors.Is(err, io.EOF) && !first {
			return nil
		}
		// A task that ended before it was subscribed to has no stream, but has a result.
		if first && (errors.Is(err, io.EOF) || x.method == SubscribeToTask && answer.Get("error") != nil) {
			now, err := f.once(ctx, GetTask)
			if err != nil {
				return err
			}
			if answer == nil || Rests(State(now.Object("task"))) {
				return f.pass(now, now)
			}
		}
		if err != nil {
			return f.unavailable(err)
		}
		whole, state := answer, State(wire.AsObject(answer[0].Value))
		if answer.Get("statusUpdate") != nil && Rests(state) {
			// If this fails the event still passes, and the next GetTask keeps the task.
			whole, _ = f.once(ctx, GetTask)
		}
		if err := f.pass(answer, whole); err != nil || Ended(state) || answer.Get("error") != nil {
			return err
		}
	}
}
