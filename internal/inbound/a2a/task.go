package a2a

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/inbound/door"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	remote "github.com/runtime-os/runtimeos/internal/upstream/a2a"
	"github.com/runtime-os/runtimeos/internal/view"
	"github.com/runtime-os/runtimeos/internal/wire"
)

const (
	metaDecision = "runtimeos/decision"
	// maxParents bounds the walk from a message back to the one that began its task.
	maxParents = 100
)

// task is a decision, under the ids that its caller knows.
type task struct {
	id, context string
	view.Decision
}

// decision returns one of the caller's decisions on this agent, or the one that an approver's edit put in its place.
func (req *request) decision(id string) (view.Decision, error) {
	d, err := req.Runtime.Decision(req.http.Context(), req.who, id, 0)
	refusal, _ := errors.AsType[*lifecycle.Refusal](err)
	switch {
	case refusal != nil && refusal.Code == lifecycle.CodeNotFound, err == nil && (d.Signal.Action != req.agent.Action() || d.Signal.Agent != req.who.Name):
		return d, problem(codeNoTask, "There is no task %q that this token may see.", call.Shorten(id, 60))
	case err == nil && d.ReplacedBy != "":
		return req.decision(d.ReplacedBy)
	}
	return d, err
}

func (req *request) task(id string) (task, error) {
	d, err := req.decision(id)
	if err != nil {
		return task{}, err
	}
	req.w.Header().Set(door.HeaderDecision, d.ID)
	return task{id: id, context: req.contextOf(id, d), Decision: d}, nil
}

// contextOf returns the context that a task's first message named, or else that task's id.
func (req *request) contextOf(id string, d view.Decision) string {
	for range maxParents {
		parent := wire.AsObject(d.Signal.Args).Text("taskId")
		if parent == "" {
			break
		}
		earlier, err := req.decision(parent)
		if err != nil {
			break
		}
		id, d = parent, earlier
	}
	return cmp.Or(wire.AsObject(d.Signal.Args).Text("contextId"), id)
}

// answer returns the upstream's latest recorded answer, or nil if there is none to relay.
func (t task) answer() wire.Object {
	e := door.Last(t.Decision)
	if answer := wire.AsObject(e.Result); len(answer) == 1 && e.Outcome != call.Unknown && e.SettledBy == "" {
		return answer
	}
	return nil
}

// state returns where a task stands by its decision alone.
func (t task) state() string {
	switch e := door.Last(t.Decision); {
	case e.Outcome == call.Succeeded:
		return remote.Completed
	case e.Outcome == call.Failed, e.Outcome == call.Unknown:
		return remote.Failed
	case t.Status == view.Pending:
		return remote.AuthRequired
	case t.Status == view.Permitted, t.Status == view.Used:
		return remote.Working
	case t.Status == view.Cancelled:
		return remote.Canceled
	}
	return remote.Rejected
}

func (t task) in(state string, message wire.Object) wire.Object {
	status := wire.Object{}.With("state", wire.Quote(state))
	if message != nil {
		status = status.With("message", message.With("taskId", wire.Quote(t.id)).With("contextId", wire.Quote(t.context)).JSON())
	}
	decision := wire.Object{}.With("id", wire.Quote(t.ID)).With("decision", wire.Quote(t.Decision.Decision)).With("status", wire.Quote(string(t.Status)))
	return wire.Object{}.With("id", wire.Quote(t.id)).With("contextId", wire.Quote(t.context)).With("status", status.JSON()).
		With("metadata", wire.Object{}.With(metaDecision, decision.JSON()).JSON())
}

// saying returns the task with a status in the gateway's own words.
func (t task) saying(words string) wire.Object {
	state := t.state()
	if state == remote.AuthRequired {
		words += " It is sent once when approved; follow this task with GetTask or SubscribeToTask."
	}
	return t.in(state, wire.Object{}.With("messageId", wire.Quote(t.ID+"-"+state)).With("role", wire.Quote("ROLE_AGENT")).
		With("parts", list(wire.Object{}.With("text", wire.Quote(words)))))
}

// own returns a task that has no answer from the upstream.
func (t task) own() wire.Object { return t.saying(door.Words(t.Decision)) }

// whole returns an answer as a task, for a caller that has been given a task's id.
func (t task) whole(answer wire.Object) (wire.Object, error) {
	switch {
	case answer.Get("error") != nil && t.state() == remote.Failed:
		return t.saying(door.Words(t.Decision) + " The agent said: " + answer.Object("error").Text("message")), nil
	case answer.Get("error") != nil:
		return nil, rpcError(answer.Get("error"))
	case answer.Get("message") != nil:
		message := t.renamed(answer).Object("message")
		artifact := wire.Object{}.With("artifactId", wire.Quote(t.id)).With("parts", wire.Array(wire.Items(message.Get("parts"))))
		return t.in(remote.Completed, message).With("artifacts", list(artifact)), nil
	}
	return t.renamed(answer).Object("task"), nil
}

// renamed returns an answer with the caller's ids in place of the upstream's.
func (t task) renamed(answer wire.Object) wire.Object {
	kind, o := answer[0].Name, t.rename(wire.AsObject(answer[0].Value))
	if kind == "task" {
		o = o.With("id", wire.Quote(t.id))
	}
	if status := o.Object("status"); status.Get("message") != nil {
		o = o.With("status", status.With("message", t.rename(status.Object("message")).JSON()).JSON())
	}
	if o.Get("history") != nil {
		var history []json.RawMessage
		for _, message := range wire.Items(o.Get("history")) {
			history = append(history, t.rename(wire.AsObject(message)).JSON())
		}
		o = o.With("history", wire.Array(history))
	}
	return wire.Object{}.With(kind, o.JSON())
}

// rename also drops what an upstream says in the Runtime's name, and its references
// to tasks, which are ids that the caller cannot use.
func (t task) rename(o wire.Object) wire.Object {
	if o.Get("taskId") != nil {
		o = o.With("taskId", wire.Quote(t.id))
	}
	if metadata := o.Object("metadata"); metadata.Get(metaDecision) != nil {
		o = o.With("metadata", metadata.Without(metaDecision).JSON())
	}
	return o.Without("referenceTaskIds").With("contextId", wire.Quote(t.context))
}
