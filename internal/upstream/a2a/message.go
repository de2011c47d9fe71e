package a2a

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/wire"
)

const messageSchema = `{"type":"object","required":["messageId","parts"],"additionalProperties":false,"properties":{
"messageId":{"type":"string","minLength":1},"contextId":{"type":"string"},"taskId":{"type":"string"},"role":{"type":"string"},
"parts":{"type":"array","minItems":1,"items":{"type":"object","additionalProperties":false,"properties":{
  "text":{"type":"string"},"raw":{"type":"string"},"url":{"type":"string"},"data":{},
  "filename":{"type":"string"},"mediaType":{"type":"string"},"metadata":{"type":"object"}}}},
"metadata":{"type":"object"},"extensions":{"type":"array","items":{"type":"string"}},
"referenceTaskIds":{"type":"array","maxItems":100,"items":{"type":"string"}}}}`

var messageMembers = []string{"messageId", "contextId", "taskId", "role", "parts", "metadata", "extensions", "referenceTaskIds"}

// Check implements lifecycle.Checked. Servers also read other spellings, such as
// task_id, which would name a task whose owner was never checked.
func (*Upstream) Check(_ string, args call.Args) error {
	for _, m := range wire.AsObject(args.Raw()) {
		if !slices.Contains(messageMembers, m.Name) {
			return fmt.Errorf("a message has no member %q", call.Shorten(m.Name, 60))
		}
	}
	return nil
}

// message returns a job's message with the upstream's ids in place of the gateway's.
// An agent knows a task and a context by the decision that began it, and never names
// the upstream's own, so it can reach only those that it began.
func (u *Upstream) message(ctx context.Context, job lifecycle.Job) (wire.Object, error) {
	if err := u.Check(job.Action, job.Args); err != nil {
		return nil, err
	}
	given := wire.AsObject(job.Args.Raw())
	message := given.Without("taskId", "contextId", "referenceTaskIds")
	var references []json.RawMessage
	for _, item := range wire.Items(given.Get("referenceTaskIds")) {
		var id string
		_ = json.Unmarshal(item, &id) // What is no string names no task.
		task, _, err := u.ownTask(ctx, job, id)
		if err != nil {
			return nil, err
		}
		references = append(references, wire.Quote(task))
	}
	if references != nil {
		message = message.With("referenceTaskIds", wire.Array(references))
	}
	var conversation string
	var err error
	if id := given.Text("taskId"); id != "" {
		var task string
		task, conversation, err = u.ownTask(ctx, job, id)
		message = message.With("taskId", wire.Quote(task))
	} else if id := given.Text("contextId"); id != "" {
		if _, conversation, err = u.ids(ctx, job, id); conversation == "" {
			conversation = privateContext(job, id)
		}
	}
	if conversation != "" {
		message = message.With("contextId", wire.Quote(conversation))
	}
	return message, err
}

func (u *Upstream) ownTask(ctx context.Context, job lifecycle.Job, id string) (task, conversation string, err error) {
	if task, conversation, err = u.ids(ctx, job, id); err == nil && task == "" {
		err = fmt.Errorf("this run has begun no task %q", call.Shorten(id, 60))
	}
	return task, conversation, err
}

// ids returns the upstream's ids for one of the job's earlier calls, or none.
func (u *Upstream) ids(ctx context.Context, job lifecycle.Job, id string) (task, conversation string, err error) {
	result, err := u.earlier(ctx, job, id)
	if err != nil {
		u.log.Error("an earlier call could not be read", "error", err)
		return "", "", errors.New("the call that it builds on could not be read")
	}
	if result == nil {
		return "", "", nil
	}
	answer := wire.AsObject(result.Raw)
	if t := answer.Object("task"); t != nil {
		return t.Text("id"), t.Text("contextId"), nil
	}
	return answer.Object("message").Text("taskId"), answer.Object("message").Text("contextId"), nil
}

// privateContext turns a context that an agent chose into a UUID that is its run's alone.
func privateContext(job lifecycle.Job, chosen string) string {
	b := sha256.Sum256(call.Canonical([]any{job.Run, job.Agent, chosen}))
	b[6], b[8] = b[6]&0x0f|0x80, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:16])
}
