// Package a2a_test puts a real Runtime between the official SDK's client and its server.
package a2a_test

import (
	"context"
	"iter"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

const secret = "made-up-key-of-the-travel-agent"

const policy = `
version: "1"
actions:
  travel: {effect: send, mask: [passport]}
  pay: {effect: execute}
rules:
  - {id: costly, action: travel, when: 'args.parts.exists(p, p.text.contains("first class"))', then: ask, reason: First class needs a manager.}
  - {id: jets, action: travel, when: 'args.parts.exists(p, p.text.contains("jet"))', then: stop, reason: No private jets.}
  - {id: tainted, action: pay, when: run.tainted, then: stop}
gates:
  manager: {risk: medium, approvers: [manager]}
people:
  lead@example.com: {roles: [manager]}
agents:
  planner: {owner: lead@example.com, boundary: {action: [travel, pay]}}
  rival: {owner: lead@example.com, boundary: {action: [travel]}}
  outsider: {owner: lead@example.com, boundary: {action: [pay]}}
`

// world is a travel agent behind a Runtime.
type world struct {
	*runtimetest.Runtime
	t *testing.T
	// proceed lets slow tasks finish.
	proceed chan struct{}

	mu    sync.Mutex
	heard []a2a.Message
	// broken, if set, answers in place of the agent.
	broken http.HandlerFunc
}

func start(t *testing.T, policy string) *world {
	w := &world{t: t, proceed: make(chan struct{})}
	mux, rpc := http.NewServeMux(), a2asrv.NewJSONRPCHandler(a2asrv.NewHandler(w))
	mux.Handle(a2asrv.WellKnownAgentCardPath, a2asrv.NewStaticAgentCardHandler(&a2a.AgentCard{
		Name: "Travel", Description: "Books trips.", Version: "2.1",
		// The card names another host, as one behind a proxy often does.
		SupportedInterfaces: []*a2a.AgentInterface{a2a.NewAgentInterface("http://travel.invalid/rpc", a2a.TransportProtocolJSONRPC)},
		Capabilities:        a2a.AgentCapabilities{Streaming: true, PushNotifications: true},
		Skills:              []a2a.AgentSkill{{ID: "book", Name: "Book"}},
		Signatures:          []a2a.AgentCardSignature{{Protected: "e30", Signature: "c2ln"}},
	}))
	mux.HandleFunc("/rpc", func(out http.ResponseWriter, r *http.Request) {
		w.mu.Lock()
		broken := w.broken
		w.mu.Unlock()
		switch {
		case r.Header.Get("Authorization") != "Bearer "+secret:
			out.WriteHeader(http.StatusUnauthorized)
		case broken != nil:
			broken(out, r)
		default:
			rpc.ServeHTTP(out, r)
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	w.Runtime = runtimetest.Start(t, runtimetest.Options{Policy: policy, Hold: -1, Upstreams: []config.Upstream{{
		Name: "travel", Type: config.TypeA2A, URL: server.URL, Headers: map[string]string{"Authorization": "Bearer " + secret}, Secrets: []string{secret},
	}}})
	return w
}

func (w *world) Execute(ctx context.Context, x *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	heard := *x.Message
	heard.ContextID = x.ContextID
	w.mu.Lock()
	w.heard = append(w.heard, heard)
	w.mu.Unlock()
	text := heard.Parts[0].Text()
	return func(yield func(a2a.Event, error) bool) {
		if strings.HasPrefix(text, "chat") {
			reply := a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart("heard "+text+" with "+secret))
			reply.ContextID = x.ContextID
			yield(reply, nil)
			return
		}
		if x.StoredTask == nil && !yield(a2a.NewSubmittedTask(x, x.Message), nil) {
			return
		}
		if strings.HasPrefix(text, "vague") {
			yield(a2a.NewStatusUpdateEvent(x, a2a.TaskStateInputRequired, a2a.NewMessageForTask(a2a.MessageRoleAgent, x, a2a.NewTextPart("Where to?"))), nil)
			return
		}
		if !yield(a2a.NewStatusUpdateEvent(x, a2a.TaskStateWorking, nil), nil) {
			return
		}
		if strings.HasPrefix(text, "slow") {
			select {
			case <-w.proceed:
			case <-ctx.Done():
				return
			case <-w.t.Context().Done():
				return
			}
		}
		if yield(a2a.NewArtifactEvent(x, a2a.NewTextPart("booked "+text), a2a.NewDataPart(map[string]any{"passport": "P1234567"})), nil) {
			yield(a2a.NewStatusUpdateEvent(x, a2a.TaskStateCompleted, nil), nil)
		}
	}
}

func (*world) Cancel(_ context.Context, x *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		yield(a2a.NewStatusUpdateEvent(x, a2a.TaskStateCanceled, nil), nil)
	}
}

func (w *world) messages() []a2a.Message {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.heard)
}

type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	r.Close = true
	return http.DefaultTransport.RoundTrip(r)
}

// caller is the SDK's client, with one agent's token.
type caller struct {
	*a2aclient.Client
	t   *testing.T
	api *runtimetest.Client
}

func (w *world) as(agent string) caller {
	w.t.Helper()
	api := w.Agent(agent)
	card := must(agentcard.DefaultResolver.Resolve(w.t.Context(), w.URL+"/a2a/travel"))
	return caller{must(a2aclient.NewFromCard(w.t.Context(), card, a2aclient.WithJSONRPCTransport(&http.Client{Transport: bearer(api.Token)}))), w.t, api}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func say(text string) *a2a.SendMessageRequest {
	return &a2a.SendMessageRequest{Message: a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart(text))}
}

func quickly(req *a2a.SendMessageRequest) *a2a.SendMessageRequest {
	req.Config = &a2a.SendMessageConfig{ReturnImmediately: true}
	return req
}

func on(task *a2a.Task, text string) *a2a.SendMessageRequest {
	return &a2a.SendMessageRequest{Message: a2a.NewMessageForTask(a2a.MessageRoleUser, task, a2a.NewTextPart(text))}
}

// send returns the task that a message yields, which must be in one of the states.
func (c caller) send(req *a2a.SendMessageRequest, states ...a2a.TaskState) *a2a.Task {
	c.t.Helper()
	result, err := c.SendMessage(c.t.Context(), req)
	task, ok := result.(*a2a.Task)
	if !ok || !slices.Contains(states, task.Status.State) {
		c.t.Fatalf("got %s, %v; want a task in %s", show(result), err, states)
	}
	return task
}

func (c caller) get(id a2a.TaskID) (*a2a.Task, error) {
	return c.GetTask(c.t.Context(), &a2a.GetTaskRequest{ID: id})
}

// await polls a task until it is in a state.
func (c caller) await(id a2a.TaskID, state a2a.TaskState) (task *a2a.Task) {
	c.t.Helper()
	runtimetest.Eventually(c.t, "the task is in "+string(state), func() bool {
		task = must(c.get(id))
		return task.Status.State == state
	})
	return task
}
