package rest_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/view"
)

const refunds = "/orders/A1/refunds"

func TestG2DigitsAndUnknownFieldsArriveUnchanged(t *testing.T) {
	b := start(t)
	body := `{"ref":9007199254740993,"amount":19.990,"_meta":{"a":"<b>"},"unknown":[1.0]}`
	r := b.do(201, "POST", refunds, body, "Cookie", "a=b", "X-Forwarded-Host", "other", "Idempotency-Key", "mine", "X-Key", "mine")
	sent := b.sent("POST")[0]
	if r.body != body || sent.body != body || sent.line != "POST /v2"+refunds {
		t.Errorf("%s %s was answered with %s", sent.line, sent.body, r.body)
	}
	for name, want := range map[string]string{"Authorization": "", "Cookie": "", "X-Forwarded-Host": "", "X-Key": secret, "Idempotency-Key": r.decision} {
		if got := sent.header.Get(name); got != want {
			t.Errorf("%s is %q; want %q", name, got, want)
		}
	}
	if permit := sent.header.Get("Runtimeos-Permit"); strings.Count(permit, ".") != 2 {
		t.Errorf("the permit is %q", permit)
	}
	b.do(201, "GET", "/orders?page=9007199254740993", "")
	contains(t, b.sent("GET")[1].line, "/v2/orders?page=9007199254740993")
}

func TestG1AndR1ARefundWhoseAnswerIsLostRunsOnce(t *testing.T) {
	for name, c := range map[string]struct {
		answer http.HandlerFunc
		status int
	}{
		"504":                       {func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(504) }, 504},
		"a warm connection dropped": {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, 502},
		"a body cut short":          {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") }, 502},
		"a redirect":                {func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/v2/orders", http.StatusFound) }, 302},
	} {
		t.Run(name, func(t *testing.T) {
			b := start(t)
			b.answers(c.answer)
			first := b.do(c.status, "POST", refunds, `{"amount":40}`, "Idempotency-Key", "1")
			contains(t, b.do(403, "POST", refunds, `{"amount":40.0}`, "Idempotency-Key", "2").body, `"duplicate"`)
			e := b.agent.Decision(first.decision).Executions[0]
			if e.Outcome != call.Unknown || e.Cost != "40" || len(b.sent("POST")) != 1 || len(b.sent("")) != 2 {
				t.Fatalf("%+v after %v", e, b.sent(""))
			}
			b.Person("lead@example.com").Report(e.ID, call.Failed).Want(200)
			b.answers(nil)
			b.do(201, "POST", refunds, `{"amount":40}`)
		})
	}
}

func TestAnEmptyAnswerThatNamesACompressionIsStillAnAnswer(t *testing.T) {
	b := start(t)
	b.answers(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		w.WriteHeader(http.StatusNoContent)
	})
	b.do(204, "POST", refunds, `{"amount":5}`)
}

func TestOnlyAnOutrightRefusalReleases(t *testing.T) {
	b := start(t)
	for status, cost := range map[int]string{422: "0", 429: "0", 307: "0", 409: "40"} {
		b.answers(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "7")
			http.Error(w, "no", status)
		})
		r := b.do(status, "POST", refunds, `{"amount":40}`)
		if e := b.agent.Decision(r.decision).Executions[0]; e.Outcome != call.Failed || e.Cost != cost || r.body != "no\n" || r.header.Get("Retry-After") != "7" {
			t.Errorf("%d: %+v, %+v", status, e, r)
		}
	}
}

func TestG5AnEchoedCredentialIsNeverShown(t *testing.T) {
	b := start(t)
	b.answers(func(w http.ResponseWriter, r *http.Request) {
		key := r.Header.Get("X-Key")
		w.Header().Set("X-Debug", key)
		w.WriteHeader(401)
		fmt.Fprintf(w, `{"error":"bad key %s","escaped":"%s","permit":%q}`, key, strings.ReplaceAll(key, "/", `\/`), r.Header.Get("Runtimeos-Permit"))
	})
	r := b.do(401, "POST", refunds, `{"amount":40}`)
	contains(t, r.body, "bad key")
	permit := b.sent("POST")[0].header.Get("Runtimeos-Permit")
	for place, text := range map[string]string{"reply": fmt.Sprint(r), "ledger": string(b.Export()), "log": b.Log()} {
		if strings.Contains(text, secret[:15]) || strings.Contains(text, permit) {
			t.Errorf("the %s holds the key or the permit", place)
		}
	}
}

func TestAnAskIs409UntilItHasRunOnce(t *testing.T) {
	b := start(t)
	first := b.do(409, "POST", refunds, `{"amount":640}`)
	contains(t, first.body, "Large refunds need a manager.", `"code":"pending"`)
	if again := b.do(409, "POST", refunds, `{"amount":640}`); again.decision != first.decision || len(b.sent("POST")) != 0 {
		t.Fatalf("the repeat is %+v", again)
	}
	b.Person("lead@example.com").Approve(first.decision)
	if r := b.do(201, "POST", refunds, `{"amount":640}`); r.decision != first.decision || r.body != `{"amount":640}` || len(b.sent("POST")) != 1 {
		t.Errorf("the result is %+v after %v", r, b.sent("POST"))
	}
	b.Person("lead@example.com").Reject(b.do(409, "POST", refunds, `{"amount":700}`).decision)
	contains(t, b.do(403, "POST", refunds, `{"amount":700}`).body, `"code":"rejected"`)
	contains(t, b.do(403, "POST", refunds, `{"amount":901}`).body, "more than was paid")
}

func TestWhatIsNoOperationIsStoppedOnRecord(t *testing.T) {
	b := start(t)
	for target, code := range map[string]string{
		"GET /admin": "unknown_action", "DELETE /orders/A1": "unknown_action", "GET /orders/": "unknown_action", "GET /orders/export": "unknown_action",
		"GET /orders/%2e%2e": "args", "GET /orders/A1%2Frefunds": "args", "GET /orders/EXPORT": "args",
		"GET /orders?page=1&page=2": "args", "GET /orders?_method=DELETE": "args", "PUT /orders/A1/receipt?x=1": "args",
	} {
		method, path, _ := strings.Cut(target, " ")
		if d := b.agent.Decision(b.do(403, method, path, "").decision); d.Status != view.Stopped || d.Reasons[0].Code != code {
			t.Errorf("%s: %+v", target, d.Reasons)
		}
	}
	// The policy's own schema for this action accepts anything.
	if d := b.agent.Execute("putReceipt", `{"id":"../admin"}`); d.Status != view.Stopped {
		t.Errorf("%+v", d)
	}
	b.do(400, "POST", refunds, `{"amount":1,"amount":900}`)
	b.do(400, "POST", refunds, `{"amount":1}`, "X-HTTP-Method-Override", "DELETE")
	send(t, "wrong", 401, "GET", b.URL+"/http/billing/orders", "")
	send(t, b.Person("lead@example.com").Token, 403, "GET", b.URL+"/http/billing/orders", "")
	send(t, b.agent.Token, 404, "GET", b.URL+"/http/other/orders", "")
	if sent := b.sent(""); len(sent) > 0 {
		t.Errorf("the server was sent %v", sent)
	}
}

func TestLinksKeepAClientBehindTheGateway(t *testing.T) {
	b := start(t)
	b.answers(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Link", "<"+b.base+`/orders?page=2>; rel="next", <?page=9>; rel="last", <https://example.com/docs>; rel="help"`)
		w.Header().Set("Location", "/v2/orders/A1")
		w.Header().Set("Set-Cookie", "session=1")
		w.Header().Set("Runtimeos-Decision", "forged")
		w.Header().Set("ETag", `"v1"`)
	})
	r, through := b.do(200, "GET", "/orders", ""), b.URL+"/http/billing"
	for name, want := range map[string]string{
		"Link":     "<" + through + `/orders?page=2>; rel="next", <` + through + `/orders?page=9>; rel="last", <https://example.com/docs>; rel="help"`,
		"Location": through + "/orders/A1", "Set-Cookie": "", "ETag": `"v1"`, "Runtimeos-Decision": b.agent.Decisions("")[0].ID,
	} {
		if got := r.header.Get(name); got != want {
			t.Errorf("%s is %q; want %q", name, got, want)
		}
	}
}

func TestBytesPassBothWays(t *testing.T) {
	b := start(t)
	const image = "\x89PNG\x00\xff\r\n"
	r := b.do(201, "PUT", "/orders/A1/receipt", image, "Content-Type", "image/png", "If-Match", `"v1"`)
	if sent := b.sent("PUT")[0]; r.body != image || sent.body != image || sent.header.Get("Content-Type") != "image/png" || sent.header.Get("If-Match") != `"v1"` {
		t.Errorf("%+v was answered with %q", sent, r.body)
	}
}

func TestAMaskHoldsWhateverTheBodyIs(t *testing.T) {
	b := start(t)
	for body, want := range map[string]string{
		`{"card":"4242424242","note":"paid by 4242424242","n":1.50}`: `{"card":"[hidden]","n":1.50,"note":"paid by [hidden]"}`,
		"card,n\n4242424242,1\n":                                     "[hidden]",
	} {
		b.answers(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/plain")
			fmt.Fprint(w, body)
		})
		if got := b.do(200, "GET", "/orders/A2", "").body; got != want {
			t.Errorf("got %s; want %s", got, want)
		}
	}
}

type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

func connect(t *testing.T, url, token string) *mcp.ClientSession {
	t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(),
		&mcp.StreamableClientTransport{Endpoint: url + "/mcp", HTTPClient: &http.Client{Transport: bearer(token)}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return session
}

func callTool(t *testing.T, session *mcp.ClientSession, name string, args map[string]any) (text string, failed bool) {
	t.Helper()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: args})
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range result.Content {
		text += block.(*mcp.TextContent).Text
	}
	return text, result.IsError
}

func TestOperationsAreMCPTools(t *testing.T) {
	b := start(t)
	session := connect(t, b.URL, b.agent.Token)
	list, err := session.ListTools(t.Context(), nil)
	if err != nil || len(list.Tools) != 4 || list.Tools[0].Description != "Read one order\nGET /orders/{id}" {
		t.Fatalf("%+v, %v", list, err)
	}
	text, failed := callTool(t, session, "getOrder", map[string]any{"id": "A1"})
	if contains(t, text, "9007199254740993", "19.990"); failed {
		t.Error("a 200 is an error")
	}
	b.answers(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(404) })
	text, failed = callTool(t, session, "getOrder", map[string]any{"id": "A2"})
	if contains(t, text, "404"); !failed {
		t.Error("a 404 is no error")
	}
}

func TestARetryWithItsOwnKeyRunsOnce(t *testing.T) {
	b := start(t)
	first := b.do(201, "POST", refunds, `{"amount":5}`, "Idempotency-Key", "k1")
	if again := b.do(201, "POST", refunds, `{"amount":5}`, "Idempotency-Key", "k1"); again.decision != first.decision || len(b.sent("POST")) != 1 {
		t.Errorf("the retry is %+v after %v", again, b.sent("POST"))
	}
	b.do(422, "POST", refunds, `{"amount":6}`, "Idempotency-Key", "k1")
}
