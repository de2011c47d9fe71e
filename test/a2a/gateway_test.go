package a2a_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

const manager = "lead@example.com"

var begun = []a2a.TaskState{a2a.TaskStateSubmitted, a2a.TaskStateWorking}

func show(v any) string { return string(must(json.Marshal(v))) }

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if absent, negated := strings.CutPrefix(want, "!"); strings.Contains(text, absent) == negated {
			t.Errorf("want %q of %s", want, text)
		}
	}
}

func fails(t *testing.T, want error) func(any, error) {
	return func(got any, err error) {
		t.Helper()
		if !errors.Is(err, want) {
			t.Errorf("got %s, %v; want %v", show(got), err, want)
		}
	}
}

func TestTheCardPointsAtTheGateway(t *testing.T) {
	w := start(t, policy)
	open := must(agentcard.DefaultResolver.Resolve(t.Context(), w.URL+"/a2a/travel/.well-known/agent-card.json"))
	full := must(w.as("planner").GetExtendedAgentCard(t.Context(), &a2a.GetExtendedAgentCardRequest{}))
	for _, card := range []*a2a.AgentCard{open, full} {
		contains(t, show(card), w.URL+"/a2a/travel", `"scheme":"Bearer"`, `"streaming":true`, `"pushNotifications":false`, `"2.1"`, "!travel.invalid", "!signatures")
	}
	contains(t, show(open), "!Books trips.")
	contains(t, show(full), "Books trips.", `"id":"book"`)
	fails(t, a2a.ErrUnauthorized)(w.as("outsider").GetExtendedAgentCard(t.Context(), &a2a.GetExtendedAgentCardRequest{}))
}

func TestAnActIsRelayedMaskedAndTaints(t *testing.T) {
	w := start(t, policy)
	c := w.as("planner")
	task := c.send(say("Lisbon"), a2a.TaskStateCompleted)
	contains(t, show(task), "booked Lisbon", "!P1234567", "!"+w.messages()[0].ContextID)
	d := c.api.Decision(string(task.ID))
	contains(t, string(d.Signal.Args), `"parts":[{"text":"Lisbon"}]`)
	if d.Signal.Action != "travel" || c.api.Propose("pay", `{}`).Status != view.Stopped {
		t.Errorf("the run is clean after %+v", d)
	}
	contains(t, show(must(c.SendMessage(t.Context(), say("chat")))), "heard chat", "!"+secret)
	contains(t, string(w.Export())+w.Log(), "!"+secret)
}

func TestAStopIsARejectedTask(t *testing.T) {
	w := start(t, policy)
	contains(t, show(w.as("planner").send(say("a jet"), a2a.TaskStateRejected)), "No private jets.")
	w.as("outsider").send(say("Lisbon"), a2a.TaskStateRejected)
	if len(w.messages()) > 0 {
		t.Error("the agent was sent a message")
	}
}

func TestAnAskWaitsForAuthorisation(t *testing.T) {
	w := start(t, policy)
	c := w.as("planner")
	ask := func(text string) a2a.TaskID { return c.send(say(text+" first class"), a2a.TaskStateAuthRequired).ID }
	approved, chat, rejected, cancelled := ask("Lisbon"), ask("chat"), ask("Oslo"), ask("Rome")
	contains(t, show(c.await(approved, a2a.TaskStateAuthRequired)), "First class needs a manager.")
	w.Restart()

	if task := must(c.CancelTask(t.Context(), &a2a.CancelTaskRequest{ID: cancelled})); task.Status.State != a2a.TaskStateCanceled {
		t.Error(show(task))
	}
	lead := w.Person(manager)
	lead.Vote(string(cancelled), "approve").Want(409)
	lead.Reject(string(rejected))
	c.await(rejected, a2a.TaskStateRejected)
	lead.Approve(string(approved))
	lead.Approve(string(chat))
	contains(t, show(c.await(approved, a2a.TaskStateCompleted)), "booked Lisbon first class", `"id":"`+string(approved))
	contains(t, show(c.await(chat, a2a.TaskStateCompleted).Artifacts), "heard chat first class")
	if n := len(w.messages()); n != 2 {
		t.Errorf("the agent was sent %d messages", n)
	}
	fails(t, a2a.ErrTaskNotCancelable)(c.CancelTask(t.Context(), &a2a.CancelTaskRequest{ID: approved}))
}

func TestEventsPassAsTheyComeAndTheResultIsKept(t *testing.T) {
	w := start(t, policy)
	c := w.as("planner")
	var events []a2a.Event
	for event, err := range c.SendStreamingMessage(t.Context(), say("slow Lisbon")) {
		events = append(events, must(event, err))
		if len(events) == 1 && c.api.Propose("pay", `{}`).Status != view.Stopped {
			t.Error("an event came before its taint")
		}
		if len(events) == 2 {
			close(w.proceed)
		}
		if event.TaskInfo() != events[0].TaskInfo() {
			t.Errorf("%s is of another task", show(event))
		}
	}
	contains(t, show(events), "booked slow Lisbon", "TASK_STATE_COMPLETED", "!P1234567")
	e := w.Person(manager).Decision(string(events[0].TaskInfo().TaskID)).Executions
	if contains(t, string(e[0].Result), "booked slow Lisbon", "P1234567"); len(events) != 4 || len(e) != 1 {
		t.Errorf("%d events and %d executions", len(events), len(e))
	}
}

func TestASubscriberIsCarriedThroughTheVote(t *testing.T) {
	w := start(t, policy)
	c := w.as("planner")
	var id a2a.TaskID
	for event, err := range c.SendStreamingMessage(t.Context(), say("slow first class")) {
		contains(t, show(must(event, err)), "TASK_STATE_AUTH_REQUIRED")
		id = event.TaskInfo().TaskID
	}
	var events []a2a.Event
	for event, err := range c.SubscribeToTask(t.Context(), &a2a.SubscribeToTaskRequest{ID: id}) {
		switch events = append(events, must(event, err)); len(events) {
		case 1:
			w.Person(manager).Approve(string(id))
		case 2:
			close(w.proceed)
		}
	}
	contains(t, show(events), "booked slow first class", "TASK_STATE_COMPLETED")
}

func TestEachMessageOfATaskIsJudged(t *testing.T) {
	w := start(t, policy)
	c := w.as("planner")
	task := c.send(say("vague"), a2a.TaskStateInputRequired)
	c.send(on(task, "by jet"), a2a.TaskStateRejected)
	if again := c.send(on(task, "vague still"), a2a.TaskStateInputRequired); again.TaskInfo() != task.TaskInfo() {
		t.Errorf("%s is not %s", show(again), show(task))
	}
	held := c.send(on(task, "first class"), a2a.TaskStateAuthRequired)
	w.Person(manager).Approve(string(held.ID))
	c.await(held.ID, a2a.TaskStateCompleted)
	contains(t, show(c.await(task.ID, a2a.TaskStateCompleted)), "booked first class")

	next := say("Oslo")
	next.Message.ContextID, next.Message.ReferenceTasks = held.ContextID, []a2a.TaskID{task.ID}
	c.send(next, a2a.TaskStateCompleted)
	if heard := w.messages(); len(heard) != 4 || heard[3].ContextID != heard[0].ContextID || heard[3].ReferenceTasks[0] != heard[1].TaskID {
		t.Errorf("the agent heard %s", show(heard))
	}
}

func TestAMessageCannotMoveItsTaskToAnotherContext(t *testing.T) {
	w := start(t, policy)
	c := w.as("planner")
	req := on(c.send(say("vague"), a2a.TaskStateInputRequired), "Oslo")
	req.Message.ContextID = "another"
	fails(t, a2a.ErrInvalidParams)(c.SendMessage(t.Context(), req))
	if n := len(w.messages()); n != 1 {
		t.Errorf("the agent was sent %d messages", n)
	}
}

func TestAnUnspecifiedStateListsEveryTask(t *testing.T) {
	c := start(t, policy).as("planner")
	task := c.send(say("Oslo"), a2a.TaskStateCompleted)
	list := c.api.Do("POST", "/a2a/travel", json.RawMessage(`{"jsonrpc":"2.0","id":1,"method":"ListTasks","params":{"status":"TASK_STATE_UNSPECIFIED"}}`))
	contains(t, string(list.Body), string(task.ID))
}

func TestOneAgentCannotReachAnothersTask(t *testing.T) {
	w := start(t, policy)
	c := w.as("planner")
	task := c.send(say("vague"), a2a.TaskStateInputRequired)
	c.send(on(task, "vague still"), a2a.TaskStateInputRequired)
	actual := w.messages()[1]
	for _, other := range []caller{w.as("rival"), w.as("planner")} {
		for _, id := range []a2a.TaskID{task.ID, actual.TaskID} {
			fails(t, a2a.ErrTaskNotFound)(other.get(id))
			fails(t, a2a.ErrTaskNotFound)(other.CancelTask(t.Context(), &a2a.CancelTaskRequest{ID: id}))
			fails(t, a2a.ErrTaskNotFound)(other.SendMessage(t.Context(), on(&a2a.Task{ID: id}, "Oslo")))
			for event, err := range other.SubscribeToTask(t.Context(), &a2a.SubscribeToTaskRequest{ID: id}) {
				fails(t, a2a.ErrTaskNotFound)(event, err)
			}
			for _, member := range []string{`"taskId":%q`, `"task_id":%q`, `"referenceTaskIds":[%q]`} {
				other.api.Execute("travel", `{"messageId":"m","role":"ROLE_USER","parts":[{"text":"Oslo"}],`+fmt.Sprintf(member, id)+`}`)
			}
		}
		contains(t, show(must(other.ListTasks(t.Context(), &a2a.ListTasksRequest{}))), `!"id":"`+string(task.ID))
	}
	if n := len(w.messages()); n != 2 {
		t.Fatalf("the agent was sent %d messages", n)
	}
	for _, id := range []string{task.ContextID, actual.ContextID} {
		req := say("Oslo")
		req.Message.ContextID = id
		w.as("rival").send(req, a2a.TaskStateCompleted)
		if heard := w.messages(); heard[len(heard)-1].ContextID == actual.ContextID {
			t.Errorf("%s led into another's context", id)
		}
	}
	if list := must(c.ListTasks(t.Context(), &a2a.ListTasksRequest{})).Tasks; len(list) != 1 || list[0].ID != task.ID {
		t.Error(show(list))
	}
}

func TestALaterAnswerTaintsOnlyItsOwnLiveRun(t *testing.T) {
	w := start(t, strings.Replace(policy, "mask: [passport]", "trusted: true", 1))
	c := w.as("planner")
	task := c.send(quickly(say("slow")), begun...)
	clean := c.api.Propose("pay", `{}`)
	w.SetPolicy(policy)
	must(c.get(task.ID))
	if after := c.api.Propose("pay", `{}`); clean.Status != view.Permitted || after.Status != view.Stopped {
		t.Errorf("%s before, and %s after", clean.Status, after.Status)
	}
	w.Admin.Do("DELETE", "/v1/runs/"+clean.Context.Run, nil)
	fails(t, a2a.ErrUnauthorized)(c.get(task.ID))
}

func TestAHaltEndsNewsButNotCancelling(t *testing.T) {
	w := start(t, policy)
	c := w.as("planner")
	task := c.send(quickly(say("slow")), begun...)
	runtimetest.Post[view.Halt](w.Admin, "/v1/halts", runtimetest.Object{"upstream": "travel", "reason": "drill"})
	fails(t, a2a.ErrUnauthorized)(c.get(task.ID))
	contains(t, show(must(c.CancelTask(t.Context(), &a2a.CancelTaskRequest{ID: task.ID}))), "TASK_STATE_CANCELED")
	contains(t, string(c.api.Decision(string(task.ID)).Executions[0].Result), "TASK_STATE_CANCELED")
}

func TestPushNotificationsAreRefused(t *testing.T) {
	w := start(t, policy)
	c := w.as("planner")
	req, push := say("Lisbon"), &a2a.PushConfig{TaskID: "any", URL: w.URL + "/hook"}
	req.Config = &a2a.SendMessageConfig{PushConfig: push}
	fails(t, a2a.ErrPushNotificationNotSupported)(c.SendMessage(t.Context(), req))
	fails(t, a2a.ErrPushNotificationNotSupported)(c.CreateTaskPushConfig(t.Context(), push))
}

func (w *world) breaks(answer http.HandlerFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.broken = answer
}

func TestG1ALostAnswerIsUnknown(t *testing.T) {
	w := start(t, policy)
	c, req := w.as("planner"), say("Lisbon")
	w.breaks(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	task := c.send(req, a2a.TaskStateFailed)
	if e := c.api.Decision(string(task.ID)).Executions[0]; e.Outcome != call.Unknown {
		t.Errorf("%+v", e)
	}
	w.breaks(nil)
	c.send(req, a2a.TaskStateRejected)
}

func TestAnErrorEventIsTheAgentsAnswer(t *testing.T) {
	w := start(t, policy)
	w.breaks(func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(out, "event: error\ndata: "+`{"jsonrpc":"2.0","id":1,"error":{"code":-32603,"message":"No seats left."}}`+"\n\n")
	})
	reply := w.Agent("planner").Do("POST", "/a2a/travel", `{"jsonrpc":"2.0","id":1,"method":"SendStreamingMessage",
		"params":{"message":{"messageId":"m","parts":[{"text":"Lisbon"}]}}}`)
	contains(t, string(reply.Body), "No seats left.")
	if e := w.Admin.Decisions("")[0].Executions[0]; e.Outcome != call.Failed {
		t.Errorf("%+v", e)
	}
}

func TestG2DigitsArriveUnchanged(t *testing.T) {
	w := start(t, policy)
	w.breaks(func(out http.ResponseWriter, r *http.Request) {
		var request struct{ Params json.RawMessage }
		_ = json.Unmarshal(must(io.ReadAll(r.Body)), &request)
		fmt.Fprintf(out, `{"jsonrpc":"2.0","id":1,"result":%s}`, request.Params)
	})
	api, data := w.Agent("planner"), `{"n":9007199254740993,"price":19.990}`
	reply := api.Do("POST", "/a2a/travel", `{"jsonrpc":"2.0","id":9007199254740995,"method":"SendMessage",
		"params":{"message":{"messageId":"m","parts":[{"text":"x","metadata":`+data+`}]}}}`).Want(200)
	contains(t, string(reply.Body), data, `"id":9007199254740995`)
	for body, code := range map[string]string{
		`{"id":1,"id":2}`: "-32700", `[]`: "-32600", `{"jsonrpc":"2.0","id":1,"method":"message/send"}`: "-32009", `{"jsonrpc":"2.0","id":1,"method":"SendMessage"}`: "-32602",
	} {
		contains(t, string(api.Do("POST", "/a2a/travel", body).Body), code)
	}
	w.As("").Do("POST", "/a2a/travel", `{}`).Want(401)
}
