package a2a

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/inbound/door"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	remote "github.com/runtime-os/runtimeos/internal/upstream/a2a"
	"github.com/runtime-os/runtimeos/internal/view"
	"github.com/runtime-os/runtimeos/internal/wire"
)

func (req *request) send(streams bool) error {
	signal, err := req.signal(streams)
	if err != nil {
		return err
	}
	live := new(remote.Stream)
	defer live.Close()
	if streams {
		signal.Live = live
	}
	d, err := req.Runtime.Propose(req.http.Context(), req.who, signal)
	if err != nil {
		return err
	}
	req.w.Header().Set(door.HeaderDecision, d.ID)
	t := task{id: d.ID, context: req.contextOf(d.ID, d), Decision: d}
	answer := t.answer()
	if answer.Get("error") != nil {
		return rpcError(answer.Get("error"))
	}
	if streams {
		req.stream()
	}
	// A message that is held or stopped is a task of its own, and leaves the one that it names as it was.
	if answer == nil {
		return req.result(wire.Object{}.With("task", t.own().JSON()))
	}
	t.id = cmp.Or(wire.AsObject(d.Signal.Args).Text("taskId"), t.id)
	if err := req.result(t.renamed(answer)); err != nil || !streams || answer.Get("task") == nil || remote.Ended(remote.State(answer.Object("task"))) {
		return err
	}
	if remote.Rests(remote.State(answer.Object("task"))) && !live.Open() {
		return nil
	}
	return req.watch(t, live)
}

// signal reads a message, and refuses one that names a task which is not the caller's.
func (req *request) signal(streams bool) (s lifecycle.Signal, err error) {
	message := req.params.Object("message")
	args, err := call.ParseArgs(req.params.Get("message"))
	if err != nil || message == nil {
		return s, problem(codeParams, `Not run: "params" needs a "message", which is a JSON object.`)
	}
	for _, m := range req.params.Object("configuration") {
		if strings.Contains(strings.ToLower(m.Name), "push") && string(m.Value) != "null" {
			return s, errPush
		}
	}
	if id := message.Text("taskId"); id != "" {
		d, err := req.decision(id)
		if err != nil {
			return s, err
		}
		if (task{Decision: d}).answer() == nil {
			return s, problem(codeUnsupported, "The task %s takes no message now. %s", id, door.Words(d))
		}
		if named := message.Text("contextId"); named != "" && named != req.contextOf(id, d) {
			return s, problem(codeParams, `Not run: the task %s belongs to another context. Leave "contextId" out, or give the task's.`, id)
		}
	}
	envelope := wire.Object{}
	for _, name := range []string{"configuration", "metadata"} {
		if value := req.params.Get(name); value != nil {
			envelope = envelope.With(name, value)
		}
	}
	if wanted := req.http.Header.Values(remote.HeaderExtensions); wanted != nil {
		envelope = envelope.With("extensions", wire.Quote(strings.Join(wanted, ",")))
	}
	if streams {
		envelope = envelope.With("streams", json.RawMessage("true"))
	}
	return lifecycle.Signal{Action: req.agent.Action(), Args: args, Execute: true, Envelope: envelope.JSON()}, nil
}

// watch relays a task's events.
func (req *request) watch(t task, live *remote.Stream) error {
	return req.Runtime.Follow(req.http.Context(), req.who, t.ID, lifecycle.Watch, live, func(result call.Result) error {
		answer := wire.AsObject(result.Raw)
		if answer.Get("error") == nil && t.answer().Get("task") != nil {
			return req.result(t.renamed(answer))
		}
		whole, err := t.whole(answer)
		if err != nil {
			return err
		}
		return req.result(wire.Object{}.With("task", whole.JSON()))
	})
}

// current takes one step on a task, and returns it as it then stands.
func (req *request) current(t task, step lifecycle.Step) (whole wire.Object, err error) {
	if t.answer() == nil {
		return t.own(), nil
	}
	err = req.Runtime.Follow(req.http.Context(), req.who, t.ID, step, nil, func(result call.Result) (err error) {
		whole, err = t.whole(wire.AsObject(result.Raw))
		return err
	})
	return whole, err
}

func (req *request) getTask() error {
	t, err := req.task(req.params.Text("id"))
	if err != nil {
		return err
	}
	whole, err := req.current(t, lifecycle.Look)
	if err != nil {
		return err
	}
	history := wire.Items(whole.Get("history"))
	if n, err := strconv.Atoi(string(req.params.Get("historyLength"))); err == nil && n >= 0 && n < len(history) {
		whole = whole.With("history", wire.Array(history[len(history)-n:]))
	}
	return req.result(whole)
}

func (req *request) cancelTask() error {
	t, err := req.task(req.params.Text("id"))
	if err == nil && t.Status == view.Pending {
		// If it was approved meanwhile, the upstream is asked instead.
		_, err = req.Runtime.Cancel(req.http.Context(), req.who, t.ID)
		if refusal, ok := errors.AsType[*lifecycle.Refusal](err); err == nil || ok && refusal.Code == lifecycle.CodeConflict {
			t, err = req.task(t.id)
		}
	}
	if err != nil {
		return err
	}
	whole, err := req.current(t, lifecycle.Withdraw)
	switch state := remote.State(whole); {
	case err != nil:
		return err
	case state != remote.Canceled && remote.Ended(state):
		return problem(codeNotCancelable, "The task has already ended, as %s.", state)
	case state == remote.Working && t.answer() == nil:
		return problem(codeNotCancelable, "The agent has not yet answered the message, so there is no task to cancel. Try again shortly.")
	}
	return req.result(whole)
}

// subscribe waits with an Ask for its vote, and then goes on with the real task.
func (req *request) subscribe() error {
	t, err := req.task(req.params.Text("id"))
	if err != nil {
		return err
	}
	req.stream()
	for t.answer() == nil {
		if err := req.result(wire.Object{}.With("task", t.own().JSON())); err != nil || remote.Ended(t.state()) {
			return err
		}
		err := req.Runtime.AwaitChange(req.http.Context(), req.who, t.ID)
		if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
			return nil
		} else if err != nil {
			return err
		}
		if t.Decision, err = req.decision(t.ID); err != nil {
			return err
		}
	}
	return req.watch(t, nil)
}

// listTasks answers from the ledger, since the upstream would list every caller's
// tasks. It gives ids and states alone, and so nothing that could taint.
func (req *request) listTasks() error {
	size, _ := strconv.Atoi(string(req.params.Get("pageSize"))) // What is no number leaves the default.
	size = min(cmp.Or(max(size, 0), 50), 100)
	page, err := req.Runtime.Decisions(req.http.Context(), req.who, lifecycle.Filter{
		Agent: req.who.Name, Action: req.agent.Action(), Paging: lifecycle.Paging{Cursor: req.params.Text("pageToken"), Limit: size},
	})
	if err != nil {
		return err
	}
	wanted := req.params.Text("status")
	if wanted == "TASK_STATE_UNSPECIFIED" { // Protobuf's word for a field that is not set.
		wanted = ""
	}
	var tasks []wire.Object
	for _, d := range page.Items {
		t := task{id: d.ID, context: req.contextOf(d.ID, d), Decision: d}
		state := t.state()
		if real := t.answer().Object("task"); real != nil {
			if state = remote.State(real); !remote.Rests(state) {
				state = remote.Working
			}
		}
		continues := d.Decision == "act" && wire.AsObject(d.Signal.Args).Text("taskId") != ""
		if !continues && d.ReplacedBy == "" && cmp.Or(req.params.Text("contextId"), t.context) == t.context && cmp.Or(wanted, state) == state {
			tasks = append(tasks, t.in(state, nil))
		}
	}
	number := func(n int) json.RawMessage { return json.RawMessage(strconv.Itoa(n)) }
	return req.result(wire.Object{}.With("tasks", list(tasks...)).With("nextPageToken", wire.Quote(page.Next)).
		With("pageSize", number(size)).With("totalSize", number(len(tasks))))
}
