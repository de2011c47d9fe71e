package mcp

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/wire"
)

func TestEachReplyIsClassedAndNoEffectIsSentTwice(t *testing.T) {
	const old, stateless = wire.LastWithSession, wire.FirstStateless
	status := func(code int) script { return respond(code, "text/plain", "because") }
	stream := func(body string) script { return respond(http.StatusOK, wire.TypeEvents, body) }
	huge := func(w http.ResponseWriter, r *http.Request, m wire.Message) {
		result(`{"content":"`+strings.Repeat("x", call.MaxResult)+`"}`)(w, r, m)
	}
	for _, c := range []struct {
		name, revision string
		script         script
		class, part    string
	}{
		{"a result", old, result(`{"content":[]}`), "succeeded mcp", `{"content":[]}`},
		{"the oldest revision", "2024-11-05", result(`{"content":[]}`), "succeeded mcp", ""},
		{"half an emoji", old, result(`{"content":[{"type":"text","text":"\ud83d"}]}`), "succeeded mcp", `\ud83d`},
		{"a result on a stream", old, stream("data: {\"jsonrpc\":\"2.0\",\"method\":\"notifications/progress\"}\n\ndata: {\"jsonrpc\":\"2.0\",\"id\":$ID,\"result\":{}}\n\n"), "succeeded mcp", ""},
		{"isError", old, result(`{"isError":true}`), "failed mcp", ""},
		{"internal error", old, rpcError(200, -32603), "failed mcp-error", `"extra":1.0`},
		{"invalid params", old, rpcError(200, -32602), "failed mcp-error", ""},
		{"invalid params under 400", stateless, rpcError(400, -32602), "failed mcp-error", ""},
		{"a code that is only new to stateless servers", old, rpcError(200, -32020), "failed mcp-error", ""},
		{"input required", stateless, result(`{"resultType":"input_required"}`), "failed", "more input"},
		{"method not found", old, rpcError(200, -32601), "failed no-effect mcp-error", ""},
		{"method not found under 404", stateless, rpcError(404, -32601), "failed no-effect mcp-error", ""},
		{"header mismatch", stateless, rpcError(400, -32020), "failed no-effect mcp-error", ""},
		{"parse error", old, respond(200, wire.TypeJSON, `{"jsonrpc":"2.0","id":null,"error":{"code":-32700}}`), "failed no-effect mcp-error", ""},
		{"401", old, status(401), "failed no-effect", "401 Unauthorized: because"},
		{"404", old, status(404), "failed no-effect", "404"},
		{"429", stateless, rpcError(429, -32000), "failed no-effect", "429"},
		{"408", old, status(408), "unknown", "408"},
		{"500 with a refusal's code", stateless, rpcError(500, -32601), "unknown", "500"},
		{"504", old, status(504), "unknown", "504"},
		{"303", old, status(303), "unknown", "follows no redirect"},
		{"307", old, status(307), "unknown", "follows no redirect"},
		{"202", old, respond(202, "", ""), "unknown", "cannot be read"},
		{"a warm connection is dropped", old, drop, "unknown", "connection ended"},
		{"a stream with no response", old, stream(": nothing\n\n"), "unknown", "connection ended"},
		{"a page", old, respond(200, "text/html", "<html>"), "unknown", "cannot be read"},
		{"another's response", old, respond(200, wire.TypeJSON, `{"jsonrpc":"2.0","id":"x","result":{}}`), "unknown", "another request"},
		{"two verdicts", old, result(`{"isError":true,"isError":false}`), "unknown", "duplicate"},
		{"a verdict in words", old, result(`{"isError":"true"}`), "unknown", "not the result"},
		{"a result that is no object", old, result(`"done"`), "unknown", "not the result"},
		{"a task", stateless, result(`{"resultType":"task"}`), "unknown", "unknown type"},
		{"too large", old, huge, "unknown", "32 MiB"},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := serveScript(t, c.revision, c.script)
			// This header is all that net/http needs to send a POST again.
			u := start(t, config.Upstream{URL: server.URL, Headers: map[string]string{"Idempotency-Key": "k"}})
			want(t, u.call("pay", `{}`), c.class, c.part)
			if n := server.calls.Load(); n != 1 {
				t.Errorf("the server got %d calls", n)
			}
		})
	}
}

func TestATimeoutIsUnknown(t *testing.T) {
	server := serveScript(t, wire.LastWithSession, func(_ http.ResponseWriter, r *http.Request, _ wire.Message) { <-r.Context().Done() })
	u := start(t, config.Upstream{URL: server.URL, Timeout: 500 * time.Millisecond})
	u.nextOffer()
	want(t, onceSent(t, func() lifecycle.Reply { return u.call("pay", `{}`) }), "unknown", "its timeout is 500ms")
}

func TestWhatIsNeverSentHasNoEffect(t *testing.T) {
	server := serveScript(t, wire.LastWithSession, result(`{}`))
	u := start(t, config.Upstream{URL: server.URL, Prefix: "a_"})
	u.nextOffer()

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	want(t, u.Perform(ended, job(t, "a_pay", `{}`)), "failed no-effect", "canceled")
	want(t, u.call("b_pay", `{}`), "failed no-effect", "nothing called")
	server.Close()
	u.client.Close()
	want(t, u.call("a_pay", `{}`), "failed no-effect", "refused")
	if err := u.Close(); err != nil {
		t.Fatal(err)
	}
	want(t, u.call("a_pay", `{}`), "failed no-effect", "shutting down")
	if n := server.calls.Load(); n != 0 {
		t.Errorf("the server got %d calls", n)
	}
}

func TestOnlyAReadIsSentAgain(t *testing.T) {
	var seen atomic.Bool
	server := serveScript(t, wire.LastWithSession, func(w http.ResponseWriter, r *http.Request, m wire.Message) {
		if !seen.Swap(true) {
			drop(w, r, m)
		}
		result(`{}`)(w, r, m)
	})
	read := job(t, "pay", `{}`)
	read.Read = true
	want(t, start(t, config.Upstream{URL: server.URL}).Perform(t.Context(), read), "succeeded mcp", "")
}

func TestACutStreamIsResumedAndNotSentAgain(t *testing.T) {
	for class, resumed := range map[string]int{"succeeded mcp": http.StatusOK, "unknown": http.StatusNotFound} {
		var id atomic.Value
		server := serveScript(t, wire.LastWithSession, func(w http.ResponseWriter, r *http.Request, m wire.Message) {
			if r.Method == http.MethodPost {
				id.Store(m.ID)
				respond(http.StatusOK, wire.TypeEvents, "id: e1\nretry: 1\ndata:\n\n")(w, r, m)
				return
			}
			respond(resumed, wire.TypeEvents, `data: {"jsonrpc":"2.0","id":$ID,"result":{}}`+"\n\n")(w, r, wire.Message{ID: id.Load().(json.RawMessage)})
		})
		want(t, start(t, config.Upstream{URL: server.URL}).call("pay", `{}`), class, "")
		if n := server.calls.Load(); n != 1 {
			t.Errorf("the server got %d calls", n)
		}
	}
}

func TestG2BytesPassBothWays(t *testing.T) {
	const answer = `{"z":1,"content":[],"structuredContent":{"id":9007199254740993,"price":19.990},"_meta":{"a/b":1E3},"new":"<\u00e9>"}`
	sent := make(chan string, 1)
	server := serveScript(t, wire.LastWithSession, func(w http.ResponseWriter, r *http.Request, m wire.Message) {
		sent <- string(m.Params)
		result(answer)(w, r, m)
	})
	j := job(t, "shop_pay", `{"id":9007199254740993,"amount":19.990,"note":"<&>"}`)
	j.Envelope = json.RawMessage(`{"Name":"delete","arguments":{"amount":1},"_meta":{"trace":1.0},"future":[0.10]}`)
	reply := start(t, config.Upstream{URL: server.URL, Prefix: "shop_", Secrets: []string{"unused-secret"}}).Perform(t.Context(), j)
	if reply.Result == nil || string(reply.Result.Raw) != answer {
		t.Errorf("got %+v", reply)
	}
	if got := receive(t, sent); got != `{"name":"pay","arguments":{"id":9007199254740993,"amount":19.990,"note":"<&>"},"_meta":{"trace":1.0},"future":[0.10]}` {
		t.Errorf("the server got %s", got)
	}
}

func TestG5CredentialsAreHidden(t *testing.T) {
	const secret, pin = `sk/live+"0123456789`, "4815162342"
	quoted := string(wire.Quote(secret))
	for name, s := range map[string]script{
		"an HTTP error":    respond(401, "text/plain", "bad key "+secret),
		"at the cut":       respond(500, "text/plain", strings.Repeat("x", 488)+secret),
		"a JSON-RPC error": respond(200, wire.TypeJSON, `{"jsonrpc":"2.0","id":$ID,"error":{"code":1,"message":`+quoted+`}}`),
		"a key":            result(`{"a":1, ` + quoted + ` : true}`),
		"escapes":          result(`{"text":"\u0073k\/live+\"0123456789"}`),
		"JSON in text":     result(`{"text":` + string(wire.Quote(`{"key":`+quoted+`}`)) + `}`),
		"a URL":            result(`{"text":"?key=` + url.QueryEscape(secret) + `"}`),
		"base64":           result(`{"text":"` + base64.StdEncoding.EncodeToString([]byte(secret)) + `"}`),
		"a number":         result(`{"pins":[1, ` + pin + `]}`),
	} {
		t.Run(name, func(t *testing.T) {
			u := start(t, config.Upstream{URL: serveScript(t, wire.LastWithSession, s).URL, Secrets: []string{secret, pin}})
			reply := u.call("pay", `{}`)
			text := reply.Error
			if reply.Result != nil {
				if text = string(reply.Result.Raw); !json.Valid(reply.Result.Raw) {
					t.Errorf("%s is no longer JSON", text)
				}
			}
			if strings.Contains(text, "live") || strings.Contains(text, pin) || !strings.Contains(text, call.Hidden) && name != "at the cut" {
				t.Errorf("got %s", text)
			}
		})
	}
}

// obliging is a client that answers whatever it is asked.
type obliging struct{ wire.Caller }

func (obliging) Ask(_ context.Context, q wire.Question) (wire.Object, error) { return q.Requests, nil }

func TestAQuestionThatHidingSpoilsIsRefused(t *testing.T) {
	cfg := config.Upstream{Secrets: []string{"first-secret", "second-secret"}}
	cfg.MCP.Allow = []string{"roots"}
	requests := wire.AsObject([]byte(`{"a":{"method":"roots/list","params":{"first-secret":1,"second-secret":2}}}`))
	if got, err := New(cfg, nil, nil).ask(t.Context(), &flight{caller: obliging{}}, requests); err == nil {
		t.Errorf("got the answers %s, and no error", got.JSON())
	}
}
