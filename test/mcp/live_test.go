//nolint:staticcheck // Clients and servers still use logging, sampling and roots.
package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
	"github.com/runtime-os/runtimeos/internal/wire"
)

const livePolicy = `
version: "1"
actions:
  work: {effect: update, trusted: true}
  look: {effect: read}
  pay: {effect: update, risk: medium}
  "input/*": {effect: read}
rules:
  - {id: no-pins, action: "input/*", when: 'has(args.responses) && args.responses.exists(k, has(args.responses[k].content) && args.responses[k].content.name == "PIN")', then: stop, reason: No PINs.}
agents:
  bot: {owner: ops@example.com, boundary: {action: [read, update], delegate_to: [other]}}
  other: {owner: ops@example.com, boundary: {action: [read, update]}}
  mute: {owner: ops@example.com, boundary: {action: [update]}}
gates:
  review: {risk: medium, approvers: [ana@example.com]}
people:
  ana@example.com: {roles: [reviewer]}
`

func startLive(t *testing.T, r route, hold time.Duration, tool string, h sdk.ToolHandler, allow ...string) *runtimetest.Runtime {
	u := r.reach(t, "desk", oneTool(tool, h))
	u.MCP.Allow, u.Secrets = allow, []string{"s3cret-of-the-desk"}
	return runtimetest.Start(t, runtimetest.Options{Policy: livePolicy, Hold: hold, Upstreams: []config.Upstream{u}})
}

func text(s string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: s}}}
}

func TestG5ProgressAndLogsReachOnlyTheirOwnCallerLessSecrets(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		var both sync.WaitGroup
		both.Add(2)
		rt := startLive(t, r, noHold, "work", func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			both.Done()
			both.Wait()
			whose := wire.AsObject(req.Params.Arguments).Text("for")
			_ = req.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: req.Params.GetProgressToken(), Progress: 1, Message: "step of " + whose + " s3cret-of-the-desk"})
			_ = req.Session.Log(ctx, &sdk.LoggingMessageParams{Level: "debug", Data: "too fine"})
			_ = req.Session.Log(ctx, &sdk.LoggingMessageParams{Level: "error", Data: "log of " + whose + " s3cret-of-the-desk"})
			return text("done"), nil
		})
		agents := map[string]*agent{"bot": connect(t, rt.URL, rt.Agent("bot"), r), "other": connect(t, rt.URL, rt.Agent("other"), r)}
		var calls sync.WaitGroup
		for name, a := range agents {
			meta := sdk.Meta{"progressToken": "same", wire.MetaLogLevel: "warning"}
			if r.client != stateless {
				must(t, a.SetLoggingLevel(t.Context(), &sdk.SetLoggingLevelParams{Level: "warning"}))
			}
			calls.Go(func() {
				a.wantAnswer("done")(a.CallTool(t.Context(), &sdk.CallToolParams{Name: "work", Arguments: map[string]string{"for": name}, Meta: meta}))
			})
		}
		calls.Wait()
		for name, a := range agents {
			got, logs := a.received(), 1
			if r.sse {
				logs = 0 // On one stream for all calls, a log message could be anyone's.
			}
			if !strings.Contains(got, `"progressToken":"same"`) || !strings.Contains(got, "step of "+name+" [hidden]") || strings.Count(got, "step of") != 1 ||
				strings.Count(got, "log of "+name+" [hidden]") != logs || strings.Count(got, "log of") != logs || strings.Contains(got, "too fine") {
				t.Errorf("%s received:\n%s", name, got)
			}
		}
	})
}

func TestACancellationPassesAndADisconnectDoesNot(t *testing.T) {
	for name, r := range map[string]route{
		"to old": {client: session, upstream: session}, "to new": {client: session, upstream: stateless},
		"bridged": {client: stateless, upstream: session, bridged: true},
	} {
		t.Run(name, func(t *testing.T) {
			started, ended, finish := make(chan bool, 2), make(chan bool, 2), make(chan struct{})
			u := upstream("desk", serve(t, oneTool("work", func(ctx context.Context, _ *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				started <- true
				select {
				case <-ctx.Done():
					ended <- true
				case <-finish:
				}
				return text("finished"), ctx.Err()
			}), r.upstream, nil).URL)
			rt := runtimetest.Start(t, runtimetest.Options{Policy: livePolicy, Upstreams: []config.Upstream{u}})
			api := rt.Agent("bot")
			post := func(ctx context.Context, body string) {
				req, _ := http.NewRequestWithContext(ctx, http.MethodPost, rt.URL+"/mcp", strings.NewReader(body))
				req.Header = http.Header{"Content-Type": {wire.TypeJSON}, wire.HeaderSession: {"mine"}}
				if resp, err := withToken(api.Token).RoundTrip(req); err == nil {
					resp.Body.Close()
				}
			}

			ctx, cancel := context.WithCancel(t.Context())
			if r.bridged {
				a := connect(t, rt.URL, api, r)
				go func() { _, _ = a.try(ctx, "work", `{"n":1}`) }()
				<-started
				cancel()
			} else {
				go post(ctx, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"work","arguments":{"n":1}}}`)
				<-started
				post(ctx, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
			}
			defer cancel()
			runtimetest.Eventually(t, "the server is told", func() bool { return len(ended) == 1 })

			ctx, disconnect := context.WithCancel(t.Context())
			go func() { <-started; disconnect() }()
			post(ctx, `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"work","arguments":{"n":2}}}`)
			close(finish)
			for _, d := range rt.Admin.Decisions("") {
				outcome := rt.Admin.AwaitOutcome(d.ID).Executions[0].Outcome
				if (outcome == "succeeded") != (string(d.Signal.Args) == `{"n":2}`) {
					t.Errorf("%s ended as %s", d.Signal.Args, outcome)
				}
			}
		})
	}
}

// asksAName asks in the form of its own revision, which the SDK chooses.
func asksAName(finished *atomic.Int32) sdk.ToolHandler {
	return func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		answer, ok := req.Params.InputResponses["name"].(*sdk.ElicitResult)
		if !ok || req.Params.RequestState != "half way" {
			schema := json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"}}}`)
			return &sdk.CallToolResult{RequestState: "half way", InputRequests: sdk.InputRequestMap{"name": &sdk.ElicitParams{Message: "Who?", RequestedSchema: schema}}}, nil
		}
		finished.Add(1)
		return text(fmt.Sprint("Hello ", answer.Content["name"])), nil
	}
}

func answering(name func() string) func(*sdk.ClientOptions) {
	return func(o *sdk.ClientOptions) {
		o.ElicitationHandler = func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
			return &sdk.ElicitResult{Action: "accept", Content: map[string]any{"name": name()}}, nil
		}
	}
}

func TestAQuestionTaintsFirstAndItsCallRunsOnce(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		var finished atomic.Int32
		var taintedWhenAsked atomic.Bool
		rt := startLive(t, r, noHold, "work", asksAName(&finished), "elicitation")
		connect(t, rt.URL, rt.Agent("bot"), r, answering(func() string {
			taintedWhenAsked.Store(tainted(rt, rt.Admin.Decisions("")[0].ID))
			return "Sam"
		})).call("work", `{}`).ran("Hello Sam")
		var record []string
		for _, d := range rt.Admin.Decisions("") {
			record = append(record, fmt.Sprint(d.Signal.Action, " ", len(d.Executions), " ", strings.Contains(string(d.Signal.Args), "Sam")))
		}
		if slices.Sort(record); strings.Join(record, ", ") != "input/desk 1 false, input/desk 1 true, work 1 false" || !taintedWhenAsked.Load() {
			t.Errorf("the record is %q, and the run's taint was %t when its client was asked", record, taintedWhenAsked.Load())
		}

		for want, a := range map[string]*agent{
			"No PINs":          connect(t, rt.URL, rt.Agent("other"), r, answering(func() string { return "PIN" })),
			"input/desk":       connect(t, rt.URL, rt.Agent("mute"), r, answering(func() string { return "Sam" })),
			"has not declared": connect(t, rt.URL, rt.Agent("bot"), r),
		} {
			a.wantAnswer(want)(a.CallTool(t.Context(), &sdk.CallToolParams{Name: "work"}))
		}
		if n := finished.Load(); n != 1 {
			t.Errorf("the tool finished %d times", n)
		}
	})
}

func TestAQuestionIsRefusedUnlessTheConfigAllowsIt(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		var finished atomic.Int32
		rt := startLive(t, r, noHold, "work", asksAName(&finished), "roots")
		a := connect(t, rt.URL, rt.Agent("bot"), r, answering(func() string { return "Sam" }))
		a.wantAnswer("elicitation")(a.CallTool(t.Context(), &sdk.CallToolParams{Name: "work"}))
		if finished.Load() != 0 || strings.Contains(a.received(), "Who?") {
			t.Errorf("the client received:\n%s", a.received())
		}
	})
}

func TestAWaitingAskSendsProgressAndThenMayAskItsClient(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		rt := startLive(t, r, time.Minute, "pay", asksAName(new(atomic.Int32)), "elicitation")
		a := connect(t, rt.URL, rt.Agent("bot"), r, answering(func() string { return "Sam" }))
		var call sync.WaitGroup
		call.Go(func() {
			a.wantAnswer("Hello Sam")(a.CallTool(t.Context(), &sdk.CallToolParams{Name: "pay", Meta: sdk.Meta{"progressToken": 5}}))
		})
		a.awaitReceived("Waiting for a person's approval")
		rt.Person("ana@example.com").Approve(rt.Admin.Decisions("status=pending")[0].ID)
		if call.Wait(); strings.Contains(a.received(), `"mode":"url"`) {
			t.Error("a client that declared only forms was sent a link")
		}
	})
}

func TestAClientThatDeclaresLinksIsGivenOneOnce(t *testing.T) {
	for _, r := range []route{{client: session, upstream: session}, {client: stateless, upstream: session}, {client: session, upstream: session, bridged: true}} {
		rt := startLive(t, r, noHold, "pay", saying("paid"))
		links := make(chan string, 10)
		a := connect(t, rt.URL, rt.Agent("bot"), r, func(o *sdk.ClientOptions) {
			o.Capabilities = &sdk.ClientCapabilities{Elicitation: &sdk.ElicitationCapabilities{URL: &sdk.URLElicitationCapabilities{}}}
			o.ElicitationHandler = func(_ context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
				links <- req.Params.URL
				return &sdk.ElicitResult{Action: "accept"}, nil
			}
		})
		id := a.call("pay", `{}`).failed(view.Pending).id()
		a.call("pay", `{}`).failed(view.Pending, id) // Accepting a link is no vote.
		runtimetest.Eventually(t, "the link is shown", func() bool { return len(links) > 0 })
		if link := <-links; !strings.HasSuffix(link, "/decisions/"+id) || strings.Count(a.received(), `"mode":"url"`) != 1 {
			t.Errorf("%+v: the link is %s, in:\n%s", r, link, a.received())
		}
		rt.Person("ana@example.com").Approve(id)
		a.call("pay", `{}`).ran("paid")
	}
}

func TestACallNamesItsDelegationAndPurpose(t *testing.T) {
	r := route{client: stateless, upstream: stateless}
	rt := startLive(t, r, noHold, "work", saying("done"))
	a := connect(t, rt.URL, rt.Agent("other"), r)
	for action, want := range map[string]string{"work": "done", "look": "stopped"} {
		link := runtimetest.Post[view.Delegation](rt.Agent("bot"), "/v1/delegations", `{"to":"other","boundary":{"action":["`+action+`"]}}`)
		a.wantAnswer(want)(a.CallTool(t.Context(), &sdk.CallToolParams{Name: "work", Meta: sdk.Meta{"runtimeos/delegation": link.ID, "runtimeos/purpose": "billing"}}))
		if d := rt.Admin.Decisions("")[0]; d.Signal.Purpose != "billing" || !strings.Contains(asJSON(t, d.Delegation), link.ID) {
			t.Errorf("it is recorded as %s", asJSON(t, d))
		}
	}
}

func TestA9FourReadsRunAndOneRefundAsks(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		d := openDesk(t, r, time.Minute, nil)
		var reads, refund sync.WaitGroup
		refund.Go(func() {
			d.agent.wantAnswer("ran once")(d.agent.CallTool(t.Context(), &sdk.CallToolParams{Name: "refund", Arguments: json.RawMessage(large)}))
		})
		for _, order := range []string{"A1", "A2", "A3", "A1"} {
			reads.Go(func() {
				if got, err := d.agent.try(t.Context(), "get_order", `{"order_id":"`+order+`"}`); err != nil || got.IsError {
					t.Errorf("reading %s gave %s, %v", order, got.text(), err)
				}
			})
		}
		reads.Wait()
		id := d.awaitPending(t)
		if asks, all := d.Admin.Decisions("status=pending"), d.Admin.Decisions(""); len(asks) != 1 || len(all) != 5 {
			t.Errorf("there are %d Asks among %d decisions", len(asks), len(all))
		}
		d.wantRefunds(t, "")
		d.Person(manager).Approve(id)
		refund.Wait()
		d.wantRefunds(t, "A2=640")
	})
}
