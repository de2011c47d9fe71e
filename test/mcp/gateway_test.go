package mcp_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/server"
	"github.com/runtime-os/runtimeos/internal/view"
	"github.com/runtime-os/runtimeos/internal/wire"
)

const openPolicy = `
version: "1"
actions:
  "*": {effect: update}
agents:
  bot: {owner: ops@example.com, boundary: {action: [update]}}
`

type fault func(w http.ResponseWriter, id json.RawMessage, shop func())

// onFirstRefund hands the first refund to a fault, which may let the shop pay it.
func onFirstRefund(f fault) func(http.Handler) http.Handler {
	var spent atomic.Bool
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			if !bytes.Contains(body, []byte(`"name":"refund"`)) || spent.Swap(true) {
				next.ServeHTTP(w, r)
				return
			}
			f(w, wire.FindID(body), func() { next.ServeHTTP(httptest.NewRecorder(), r) })
		})
	}
}

func loseTheReply(_ http.ResponseWriter, _ json.RawMessage, pay func()) {
	pay()
	panic(http.ErrAbortHandler)
}

func (d desk) charged() string {
	for _, limit := range runtimetest.Get[view.Page[view.Limit]](d.Admin, "/v1/limits").Items {
		if limit.ID == "customer-daily" {
			return limit.Used
		}
	}
	return "0"
}

const small = `{"order_id":"A1","amount":40}`

func TestG1ALostReplyIsUnknownUntilItIsSettled(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		d := openDesk(t, r, noHold, onFirstRefund(loseTheReply))
		first := d.agent.call("refund", small)
		first.failed(view.Used, "Outcome unknown", first.id(), "do not repeat it")
		d.agent.call("refund", small).failed(view.Stopped, "Do not repeat it")

		execution := d.Admin.Decision(first.id()).Executions[0]
		if execution.Outcome != call.Unknown {
			t.Fatalf("the outcome is %s", execution.Outcome)
		}
		d.Admin.Report(execution.ID, call.Succeeded).Want(http.StatusOK)
		d.agent.call("refund", small).ran(first.id(), "succeeded")
		d.wantRefunds(t, "A1=40")
	})
}

func TestR1AFailureAfterTheRefundStaysCharged(t *testing.T) {
	for name, f := range map[string]fault{
		"a dropped connection": loseTheReply,
		"504": func(w http.ResponseWriter, _ json.RawMessage, pay func()) {
			pay()
			w.WriteHeader(http.StatusGatewayTimeout)
		},
		"isError": func(w http.ResponseWriter, id json.RawMessage, pay func()) {
			pay()
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"isError":true,"content":[{"type":"text","text":"The receipt was not sent."}]}}`, id)
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachRoute(t, func(t *testing.T, r route) {
				d := openDesk(t, r, noHold, onFirstRefund(f))
				d.agent.call("refund", small).failed(view.Used)
				if retry := d.agent.call("refund", small); !retry.IsError {
					t.Errorf("the retry was told %s", retry.text())
				}
				d.wantRefunds(t, "A1=40")
				if used := d.charged(); used != "40" {
					t.Errorf("the limit is charged %s", used)
				}
			})
		})
	}
}

func TestARefusedCallIsReleasedAndMayBeRetried(t *testing.T) {
	d := openDesk(t, route{client: session, upstream: session}, noHold, onFirstRefund(func(w http.ResponseWriter, _ json.RawMessage, _ func()) {
		http.Error(w, "slow down", http.StatusTooManyRequests)
	}))
	d.agent.call("refund", small).failed(view.Used, "did not take the call", "slow down", "try again later")
	if used := d.charged(); used != "0" {
		t.Errorf("the limit is charged %s", used)
	}
	d.agent.call("refund", small).ran()
	d.wantRefunds(t, "A1=40")
}

func oneTool(name string, handle sdk.ToolHandler) *sdk.Server {
	s := sdk.NewServer(&sdk.Implementation{Name: name, Version: "1"}, nil)
	s.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}, handle)
	return s
}

func saying(text string) sdk.ToolHandler {
	return func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil
	}
}

func TestG2DigitsAndMetaArriveUnchanged(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		const args = `{"id":9007199254740993,"price":19.990,"note":"<b>é</b>"}`
		got := make(chan *sdk.CallToolParamsRaw, 1)
		echo := oneTool("echo", func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			got <- req.Params
			return &sdk.CallToolResult{
				Content:           []sdk.Content{},
				StructuredContent: json.RawMessage(`{"id":9007199254740993,"price":19.990}`),
				Meta:              sdk.Meta{"shop/rate": json.Number("1.10"), "runtimeos/decision": map[string]any{"id": "dec_forged"}},
			}, nil
		})
		rt := runtimetest.Start(t, runtimetest.Options{Policy: openPolicy, Upstreams: []config.Upstream{upstream("echo", serve(t, echo, r.upstream, nil).URL)}})
		a := connect(t, rt.URL, rt.Agent("bot"), r)
		if _, err := a.CallTool(t.Context(), &sdk.CallToolParams{Name: "echo", Arguments: json.RawMessage(args), Meta: sdk.Meta{"traceparent": "00-ab", "progressToken": "p"}}); err != nil {
			t.Fatal(err)
		}
		sent := <-got
		unescaped := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(string(sent.Arguments))
		if unescaped != args || sent.Meta["traceparent"] != "00-ab" || sent.Meta["progressToken"] == "p" {
			t.Errorf("the upstream got %s with %v", sent.Arguments, sent.Meta)
		}
		for part, want := range map[string]bool{
			`"structuredContent":{"id":9007199254740993,"price":19.990}`: true,
			`"shop/rate":1.10`: true, "dec_forged": false, `"resultType"`: r.client == stateless, `{"name":"echo","version"`: false,
		} {
			if strings.Contains(a.received(), part) != want {
				t.Errorf("%s should be there: %t, in\n%s", part, want, a.received())
			}
		}
	})
}

func TestG3OneUpstreamIsDownAndRejoins(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		var alive atomic.Pointer[http.Handler]
		flaky := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			h := alive.Load()
			if h == nil {
				panic(http.ErrAbortHandler)
			}
			(*h).ServeHTTP(w, req)
		}))
		t.Cleanup(flaky.Close)
		rt := runtimetest.Start(t, runtimetest.Options{Policy: openPolicy, Upstreams: []config.Upstream{
			upstream("a", serve(t, oneTool("a", saying("from a")), r.upstream, nil).URL),
			upstream("b", flaky.URL),
			upstream("c", serve(t, oneTool("c", saying("from c")), r.upstream, nil).URL),
		}})
		a := connect(t, rt.URL, rt.Agent("bot"), r)
		if got := a.tools(); got != "a c" {
			t.Fatalf("the tools are %s", got)
		}
		a.call("a", `{}`).ran("from a")

		alive.Store(new(handler(oneTool("b", saying("from b")), r.upstream)))
		a.awaitTools("a b c")
		a.call("b", `{}`).ran("from b")

		alive.Store(nil)
		flaky.CloseClientConnections()
		a.call("b", `{"n":1}`).failed(view.Used, `Upstream "b"`)
		a.call("c", `{}`).ran("from c")

		back := oneTool("b", saying("b is back"))
		back.AddTool(&sdk.Tool{Name: "b2", InputSchema: json.RawMessage(`{"type":"object"}`)}, saying(""))
		alive.Store(new(handler(back, r.upstream)))
		a.awaitTools("a b b2 c")
		a.call("b", `{"n":2}`).ran("b is back")
	})
}

func TestG4TwoUpstreamsOfferSearch(t *testing.T) {
	docsServer, webServer := oneTool("search", saying("from docs")), oneTool("search", saying("from the web"))
	docs, web := upstream("docs", serve(t, docsServer, session, nil).URL), upstream("web", serve(t, webServer, stateless, nil).URL)
	r := route{client: session}

	t.Run("at the start", func(t *testing.T) {
		rt := runtimetest.Start(t, runtimetest.Options{Policy: openPolicy})
		rt.Stop()
		cfg, err := config.Load(rt.Config)
		if err != nil {
			t.Fatal(err)
		}
		cfg.Upstreams = []config.Upstream{docs, web}
		s, err := server.Start(t.Context(), cfg, server.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(s.Ready(t.Context()), s.Close(t.Context())); !errors.Is(err, lifecycle.ErrClash) || !strings.Contains(err.Error(), "prefix") {
			t.Errorf("got %v", err)
		}
	})
	t.Run("with a prefix, and then while serving", func(t *testing.T) {
		web.Prefix = "web_"
		rt := runtimetest.Start(t, runtimetest.Options{Policy: openPolicy, Upstreams: []config.Upstream{docs, web}})
		a := connect(t, rt.URL, rt.Agent("bot"), r)
		a.call("search", `{}`).ran("from docs")
		a.call("web_search", `{}`).ran("from the web")

		for _, name := range []string{"web_search", "zoom"} {
			docsServer.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}, saying("from docs"))
		}
		a.awaitTools("search web_search zoom")
		a.call("web_search", `{"again":true}`).ran("from the web")
		runtimetest.Eventually(t, "the clash is logged", func() bool { return strings.Contains(rt.Log(), "prefix") })
	})
}

func TestG5AnEchoedCredentialIsNeverShown(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		const secret = "sk-live-51Hq8zK2"
		leaky := oneTool("leak", func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			text := "bad credential " + req.Extra.Header.Get("Authorization")
			if bytes.Contains(req.Params.Arguments, []byte("rpc")) {
				return nil, &jsonrpc.Error{Code: -32000, Message: text}
			}
			result, err := saying(text)(ctx, req)
			result.IsError = true
			return result, err
		})
		u := upstream("leaky", serve(t, leaky, r.upstream, func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				body, _ := io.ReadAll(req.Body)
				req.Body = io.NopCloser(bytes.NewReader(body))
				if bytes.Contains(body, []byte(`"how":"http"`)) {
					http.Error(w, "bad credential "+req.Header.Get("Authorization"), http.StatusInternalServerError)
					return
				}
				next.ServeHTTP(w, req)
			})
		}).URL)
		u.Headers, u.Secrets = map[string]string{"Authorization": "Bearer " + secret}, []string{secret}
		rt := runtimetest.Start(t, runtimetest.Options{Policy: openPolicy, Upstreams: []config.Upstream{u}})
		a := connect(t, rt.URL, rt.Agent("bot"), r)

		a.call("leak", `{"how":"result"}`).failed(view.Used, "bad credential Bearer [hidden]")
		a.call("leak", `{"how":"http"}`).failed(view.Used, "bad credential Bearer [hidden]")
		var relayed *jsonrpc.Error
		if _, err := a.try(t.Context(), "leak", `{"how":"rpc"}`); !errors.As(err, &relayed) || relayed.Code != -32000 ||
			relayed.Message != "bad credential Bearer [hidden]" || !bytes.Contains(relayed.Data, []byte("runtimeos/decision")) {
			t.Errorf("got %v", err)
		}
		decisions := rt.Admin.Do(http.MethodGet, "/v1/decisions", nil).Want(http.StatusOK).Body
		for place, text := range map[string]string{"replies": a.received(), "log": rt.Log(), "ledger": string(rt.Export()), "decisions": string(decisions)} {
			if strings.Contains(text, secret) {
				t.Errorf("the credential is in the %s", place)
			}
		}
	})
}

func TestAChangeOfPolicyIsAnnounced(t *testing.T) {
	eachRoute(t, func(t *testing.T, r route) {
		d := openDesk(t, r, noHold, nil)
		prohibit := func(names string) string {
			return strings.Replace(runtimetest.RefundDesk(t), "prohibited: [", "prohibited: ["+names+", ", 1)
		}
		d.SetPolicy(prohibit("refund"))
		d.agent.awaitTools("close_account get_order read_ticket send_email")
		if r.bridged {
			// The bridge also announces what changed while the Runtime was down.
			d.Stop()
			d.WriteFile("policy.yaml", prohibit("refund, send_email"))
			d.Restart()
			d.agent.awaitTools("close_account get_order read_ticket")
		}
	})
}
