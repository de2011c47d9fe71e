package a2a

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
	"github.com/runtime-os/runtimeos/internal/wire"
)

// refusals are the errors that come before an agent is given a message. Any other
// may be the agent's own, and releases nothing.
var refusals = []int{-32700, -32600, -32601, -32001, -32003, -32008, -32009, -31401, -31403}

// Perform implements lifecycle.Upstream. The job's Envelope may hold the request's
// configuration and metadata, its "extensions", and "streams" if it asked for events.
func (u *Upstream) Perform(ctx context.Context, job lifecycle.Job) lifecycle.Reply {
	message, err := u.message(ctx, job)
	if err != nil {
		return lifecycle.Reply{Outcome: call.Failed, NoEffect: true, Error: fmt.Sprintf("It was not sent: %v.", err)}
	}
	envelope, method := wire.AsObject(job.Envelope), SendMessage
	// What is not named here, such as an address for push notifications, never leaves.
	configuration := only(envelope.Object("configuration"), "acceptedOutputModes", "historyLength", "returnImmediately")
	stream, _ := job.Live.(*Stream)
	if stream != nil {
		method = SendStreamingMessage
	} else if envelope.True("streams") {
		configuration = configuration.With("returnImmediately", json.RawMessage("true"))
	}
	params := only(envelope, "metadata").With("message", message.JSON())
	if len(configuration) > 0 {
		params = params.With("configuration", configuration.JSON())
	}
	x, detach, err := u.ask(ctx, job, method, params)
	switch {
	case errors.Is(err, outbound.ErrNotSent):
		return lifecycle.Reply{Outcome: call.Failed, NoEffect: true, Error: fmt.Sprintf("It did not reach %s: %v.", u.cfg.Name, err)}
	case err != nil:
		return lifecycle.Reply{Outcome: call.Unknown, Error: fmt.Sprintf("It was sent, but %s gave no answer: %v.", u.cfg.Name, err)}
	}
	answer, err := x.next()
	if err != nil || stream == nil || x.events == nil || !detach() || !stream.put(x) {
		x.close()
	}
	if err != nil {
		reply := lifecycle.Reply{Outcome: call.Unknown, Error: fmt.Sprintf("%s answered HTTP %d, but %v.", u.cfg.Name, x.status, errUnreadable)}
		if outbound.Refused(x.status) {
			reply = lifecycle.Reply{Outcome: call.Failed, NoEffect: true, Error: fmt.Sprintf("%s refused it with HTTP %d.", u.cfg.Name, x.status)}
		}
		return reply
	}
	return replyOf(x.status, asTask(answer))
}

func replyOf(status int, answer wire.Object) lifecycle.Reply {
	reply := lifecycle.Reply{Outcome: call.Succeeded, Result: &call.Result{Raw: answer.JSON()}}
	switch state := State(answer.Object("task")); {
	case status >= http.StatusInternalServerError:
		reply.Outcome = call.Unknown
	case answer.Get("error") != nil:
		code, _ := wire.Message{Error: answer.Get("error")}.Problem()
		reply.Outcome, reply.NoEffect = call.Failed, slices.Contains(refusals, code)
	case state == Failed || state == Rejected:
		reply.Outcome = call.Failed
	}
	return reply
}

// asTask turns an update into the task that it tells of, for a stream that starts with one.
func asTask(answer wire.Object) wire.Object {
	update := wire.AsObject(answer[0].Value)
	task := only(update, "contextId", "status").With("id", wire.Quote(update.Text("taskId")))
	switch answer[0].Name {
	case "statusUpdate":
	case "artifactUpdate":
		task = task.With("status", wire.Object{}.With("state", wire.Quote(Working)).JSON()).
			With("artifacts", wire.Array([]json.RawMessage{update.Object("artifact").JSON()}))
	default:
		return answer
	}
	return wire.Object{}.With("task", task.JSON())
}
