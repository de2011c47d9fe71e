package mcp_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

const readsPolicy = `
version: "1"
actions:
  "*": {effect: update}
  "resources/*": {effect: read, target: args.uri, mask: [salary]}
  "prompts/*": {effect: read, target: args.name}
  "completions/*": {effect: read}
rules:
  - {id: no-vault, action: "resources/*", when: 'args.uri.contains("vault")', then: stop, reason: The vault is closed.}
agents:
  bot: {owner: ops@example.com, boundary: {action: [read, update]}}
  intern: {owner: ops@example.com, boundary: {action: [resources/wiki]}}
  blind: {owner: ops@example.com, boundary: {action: [update]}}
`

// library is a server whose resources, template and prompt say whose they are.
type library struct {
	*sdk.Server
	name              string
	reads, subscribed atomic.Int32
}

func newLibrary(name string) *library {
	l := &library{name: name}
	l.Server = sdk.NewServer(&sdk.Implementation{Name: name}, &sdk.ServerOptions{
		PageSize: 400,
		SubscribeHandler: func(_ context.Context, req *sdk.SubscribeRequest) error {
			if strings.HasSuffix(req.Params.URI, "/missing") {
				return errors.New("there is no such page")
			}
			l.subscribed.Add(1)
			return nil
		},
		UnsubscribeHandler: func(context.Context, *sdk.UnsubscribeRequest) error { l.subscribed.Add(-1); return nil },
		CompletionHandler: func(_ context.Context, req *sdk.CompleteRequest) (*sdk.CompleteResult, error) {
			return &sdk.CompleteResult{Completion: sdk.CompletionResultDetails{Values: []string{name + " completes " + req.Params.Ref.Name + req.Params.Ref.URI}}}, nil
		},
	})
	l.add("doc://" + name + "/home")
	l.add("doc://shared")
	l.AddResourceTemplate(&sdk.ResourceTemplate{Name: "page", URITemplate: "doc://" + name + "/pages/{id}"}, l.read)
	l.addPrompt("greet")
	return l
}

func (l *library) add(uri string) { l.AddResource(&sdk.Resource{Name: uri, URI: uri}, l.read) }

func (l *library) read(_ context.Context, req *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
	l.reads.Add(1)
	return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{{URI: req.Params.URI, Text: `{"from":"` + l.name + `","salary":51234}`}}}, nil
}

func (l *library) addPrompt(name string) {
	l.AddPrompt(&sdk.Prompt{Name: name}, func(_ context.Context, req *sdk.GetPromptRequest) (*sdk.GetPromptResult, error) {
		return &sdk.GetPromptResult{Messages: []*sdk.PromptMessage{{Role: "user", Content: &sdk.TextContent{Text: l.name + " greets " + req.Params.Arguments["who"]}}}}, nil
	})
}

func twoLibraries(t *testing.T, r route, hrPrefix string) (rt *runtimetest.Runtime, wiki, hr *library) {
	wiki, hr = newLibrary("wiki"), newLibrary("hr")
	second := r.reach(t, "hr", hr.Server)
	second.Prefix = hrPrefix
	return runtimetest.Start(t, runtimetest.Options{Policy: readsPolicy, Upstreams: []config.Upstream{r.reach(t, "wiki", wiki.Server), second}}), wiki, hr
}

// wantAnswer checks that a result's JSON, or else its error, has a part.
func (a *agent) wantAnswer(part string) func(result any, err error) {
	return func(result any, err error) {
		a.t.Helper()
		got := fmt.Sprint(err)
		if err == nil {
			got = asJSON(a.t, result)
		}
		if !strings.Contains(got, part) {
			a.t.Errorf("got %.600s, want %s", got, part)
		}
	}
}

func (a *agent) read(uri, want string) {
	a.t.Helper()
	a.wantAnswer(want)(a.ReadResource(a.t.Context(), &sdk.ReadResourceParams{URI: uri}))
}

func (a *agent) awaitReceived(part string) {
	a.t.Helper()
	runtimetest.Eventually(a.t, "the client receives "+part, func() bool { return strings.Contains(a.received(), part) })
}

func tainted(rt *runtimetest.Runtime, decision string) bool {
	run := rt.Admin.Decision(decision).Context.Run
	return slices.ContainsFunc(runtimetest.Get[view.Page[view.Run]](rt.Admin, "/v1/runs").Items, func(r view.Run) bool { return r.ID == run && r.Tainted })
}

func TestResourcesAndPromptsAreGovernedReads(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		rt, _, _ := twoLibraries(t, r, "hr_")
		a, ctx := connect(t, rt.URL, rt.Agent("bot"), r), t.Context()
		a.read("doc://wiki/pages/vault", "The vault is closed.")
		stopped := rt.Admin.Decisions("status=stopped")[0]
		if stopped.Signal.Action != "resources/wiki" || stopped.Context.Target != "doc://wiki/pages/vault" || tainted(rt, stopped.ID) {
			t.Errorf("the Stop is recorded as %+v", stopped)
		}
		a.read("doc://wiki/home", `\"from\":\"wiki\"`)
		if !tainted(rt, stopped.ID) {
			t.Error("a read left its run clean")
		}
		a.read("doc://hr/pages/7", `\"from\":\"hr\"`)
		a.wantAnswer("hr greets Sam")(a.GetPrompt(ctx, &sdk.GetPromptParams{Name: "hr_greet", Arguments: map[string]string{"who": "Sam"}}))
		a.wantAnswer("wiki greets")(a.GetPrompt(ctx, &sdk.GetPromptParams{Name: "greet"}))
		a.wantAnswer("no prompt")(a.GetPrompt(ctx, &sdk.GetPromptParams{Name: "other"}))
		for want, ref := range map[string]*sdk.CompleteReference{
			"hr completes greet":   {Type: "ref/prompt", Name: "hr_greet"},
			"wiki completes doc:/": {Type: "ref/resource", URI: "doc://wiki/pages/{id}"},
		} {
			a.wantAnswer(want)(a.Complete(ctx, &sdk.CompleteParams{Ref: ref, Argument: sdk.CompleteParamsArgument{Name: "id"}}))
		}
		if a.tools() != "" || strings.Contains(a.received(), "51234") {
			t.Errorf("the tools are %q, or the mask missed:\n%s", a.tools(), a.received())
		}

		blind := connect(t, rt.URL, rt.Agent("blind"), r)
		blind.wantAnswer(`"resources":[]`)(blind.ListResources(ctx, nil))
		blind.wantAnswer(`"resourceTemplates":[]`)(blind.ListResourceTemplates(ctx, nil))
		blind.wantAnswer(`"prompts":[]`)(blind.ListPrompts(ctx, nil))
		blind.read("doc://wiki/home", "this call was stopped")
	})
}

func TestG4NoUpstreamGetsAnothersURIOrPrompt(t *testing.T) {
	r := route{client: stateless, upstream: session}
	rt, wiki, hr := twoLibraries(t, r, "")
	a, intern := connect(t, rt.URL, rt.Agent("bot"), r), connect(t, rt.URL, rt.Agent("intern"), r)
	a.read("doc://shared", "hr and wiki each offer this")
	a.read("doc://nobody", "There is no resource")
	a.wantAnswer("prefix")(a.GetPrompt(t.Context(), &sdk.GetPromptParams{Name: "greet"}))
	intern.read("doc://hr/home", "this call was stopped")
	intern.read("doc://hr/unlisted", "There is no resource")
	if n := wiki.reads.Load() + hr.reads.Load(); n != 0 {
		t.Errorf("%d reads reached a server", n)
	}
	intern.read("doc://shared", `\"from\":\"wiki\"`)
	a.wantAnswer(`\"from\":\"hr\"`)(a.ReadResource(t.Context(), &sdk.ReadResourceParams{URI: "doc://shared", Meta: sdk.Meta{"runtimeos/upstream": "hr"}}))
}

func TestChangedListsAreAnnouncedToThoseWhoMayReadThem(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		rt, wiki, _ := twoLibraries(t, r, "hr_")
		a, blind := connect(t, rt.URL, rt.Agent("bot"), r), connect(t, rt.URL, rt.Agent("blind"), r)
		a.wantAnswer("hr_greet")(a.ListPrompts(t.Context(), nil))
		// A server announces nothing until the gateway's stream to it is open, so the change
		// is repeated. Each one puts the SDK's announcement off by 10 ms, so they are spaced.
		var changed time.Time
		runtimetest.Eventually(t, "the new prompt is announced", func() bool {
			if time.Since(changed) > 100*time.Millisecond {
				wiki.addPrompt("part")
				changed = time.Now()
			}
			return strings.Contains(a.received(), "prompts/list_changed")
		})
		a.wantAnswer(`"part"`)(a.ListPrompts(t.Context(), nil))
		wiki.add("doc://wiki/new")
		a.awaitReceived("resources/list_changed")
		a.wantAnswer("doc://wiki/new")(a.ListResources(t.Context(), nil))
		if strings.Contains(blind.received(), "list_changed") {
			t.Errorf("an agent that may not read them was told:\n%s", blind.received())
		}
	})
}

func TestLongListsArePagedOnBothSides(t *testing.T) {
	r, wiki := route{client: session, upstream: stateless}, newLibrary("wiki")
	for i := range 1100 {
		wiki.add(fmt.Sprint("doc://wiki/", i))
	}
	rt := runtimetest.Start(t, runtimetest.Options{Policy: readsPolicy, Upstreams: []config.Upstream{r.reach(t, "wiki", wiki.Server)}})
	a, uris := connect(t, rt.URL, rt.Agent("bot"), r), map[string]bool{}
	for resource, err := range a.Resources(t.Context(), nil) {
		must(t, err)
		uris[resource.URI] = true
	}
	if pages := strings.Count(a.received(), `"resources":[`); len(uris) != 1102 || pages != 2 {
		t.Errorf("%d resources came in %d pages", len(uris), pages)
	}
}

func TestOnlySubscribersHearOfAChange(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		rt, wiki, _ := twoLibraries(t, r, "hr_")
		const home, page = "doc://wiki/home", "doc://wiki/pages/1"
		first, second, other := connect(t, rt.URL, rt.Agent("bot"), r), connect(t, rt.URL, rt.Agent("intern"), r), connect(t, rt.URL, rt.Agent("bot"), r)
		hears := func(a *agent, uri string) {
			t.Helper()
			seen := len(a.received())
			runtimetest.Eventually(t, "a change is heard of", func() bool {
				must(t, wiki.ResourceUpdated(t.Context(), &sdk.ResourceUpdatedNotificationParams{URI: uri}))
				return strings.Contains(a.received()[seen:], `resources/updated","params":{"uri":"`+uri)
			})
		}
		for a, uri := range map[*agent]string{first: home, second: home, other: page} {
			must(t, a.Subscribe(t.Context(), &sdk.SubscribeParams{URI: uri}))
			hears(a, uri)
		}
		if d := rt.Admin.Decisions("")[0]; d.Signal.Action != "resources/wiki" || tainted(rt, d.ID) {
			t.Errorf("a subscription is recorded as %+v, or has tainted its run", d.Signal)
		}
		// A subscription that the server refuses must not cost the others theirs.
		_ = first.Subscribe(t.Context(), &sdk.SubscribeParams{URI: "doc://wiki/pages/missing"})
		runtimetest.Eventually(t, "the refusal is recorded", func() bool {
			d := rt.Admin.Decisions("")[0]
			return len(d.Executions) > 0 && d.Executions[0].Outcome == "failed"
		})
		must(t, first.Unsubscribe(t.Context(), &sdk.UnsubscribeParams{URI: home}))
		hears(second, home)
		hears(other, page)
		if strings.Contains(other.received(), home) || strings.Contains(second.received(), page) {
			t.Error("a client heard of another's subscription")
		}
		must(t, errors.Join(second.Unsubscribe(t.Context(), &sdk.UnsubscribeParams{URI: home}), other.Unsubscribe(t.Context(), &sdk.UnsubscribeParams{URI: page})))
		if r.upstream == stateless { // This server counts streams; the others count requests.
			runtimetest.Eventually(t, "the server's subscriptions end", func() bool { return wiki.subscribed.Load() == 0 })
		}
	})
}

func TestG3ASubscriptionOutlivesItsServer(t *testing.T) {
	for _, revision := range []string{session, stateless} {
		const home = "doc://wiki/home"
		var current atomic.Pointer[http.Handler]
		first := newLibrary("wiki")
		current.Store(new(handler(first.Server, revision)))
		site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*current.Load()).ServeHTTP(w, r) }))
		t.Cleanup(site.Close)
		rt := runtimetest.Start(t, runtimetest.Options{Policy: readsPolicy, Upstreams: []config.Upstream{upstream("wiki", site.URL)}})
		a := connect(t, rt.URL, rt.Agent("bot"), route{client: session})
		must(t, a.Subscribe(t.Context(), &sdk.SubscribeParams{URI: home}))

		runtimetest.Eventually(t, "the first server's change is heard of", func() bool {
			must(t, first.ResourceUpdated(t.Context(), &sdk.ResourceUpdatedNotificationParams{URI: home}))
			return strings.Contains(a.received(), "resources/updated")
		})

		seen, next := len(a.received()), newLibrary("wiki")
		current.Store(new(handler(next.Server, revision)))
		site.CloseClientConnections()
		runtimetest.Eventually(t, "the new server's change is heard of", func() bool {
			must(t, next.ResourceUpdated(t.Context(), &sdk.ResourceUpdatedNotificationParams{URI: home}))
			return next.subscribed.Load() > 0 && strings.Contains(a.received()[seen:], "resources/updated")
		})
	}
}
