package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/wire"
)

const policy = `
version: "1"
actions:
  echo: {effect: read}
  slow: {effect: update, risk: medium}
agents:
  bot: {owner: ops@example.com, boundary: {action: [read, update]}}
gates:
  review: {risk: medium, approvers: [ana@example.com]}
people:
  ana@example.com: {roles: [reviewer]}
`

// gateway is a real Runtime before an upstream that answers with its "reply" argument.
type gateway struct {
	*runtimetest.Runtime
	t     *testing.T
	agent *runtimetest.Client

	mu    sync.Mutex
	calls []string // the params that reached the upstream
}

func open(t *testing.T) *gateway {
	g := &gateway{t: t}
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		m, _ := wire.Decode(body)
		answer := `"result":{"protocolVersion":"2025-11-25"}`
		switch m.Method {
		case wire.ListTools:
			answer = `"result":{"tools":[{"name":"slow","outputSchema":{"type":"array"}},
				{"name":"echo","inputSchema":{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}},"future":1.0}]}`
		case wire.CallTool:
			g.mu.Lock()
			g.calls = append(g.calls, string(m.Params))
			g.mu.Unlock()
			if reply := wire.AsObject(m.Params).Object("arguments").Get("reply"); reply != nil {
				answer = string(reply[1 : len(reply)-1])
			}
		}
		w.Header().Set("Content-Type", wire.TypeJSON)
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, m.ID, answer)
	}))
	t.Cleanup(upstream.Close)
	g.Runtime = runtimetest.Start(t, runtimetest.Options{
		Policy: policy, Hold: time.Minute, Config: "caps: {waiting: 2}",
		Upstreams: []config.Upstream{{Name: "echo", Type: config.TypeMCP, URL: upstream.URL}},
	})
	g.agent = g.Agent("bot")
	return g
}

func (g *gateway) received() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return strings.Join(g.calls, "\n")
}

// request sends a body with headers given as "Name: value". An empty value removes one.
func (g *gateway) request(method, body string, headers ...string) *http.Response {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	g.t.Cleanup(cancel)
	req, err := http.NewRequestWithContext(ctx, method, g.URL+"/mcp", strings.NewReader(body))
	if err != nil {
		panic(err)
	}
	req.Close = true
	for _, header := range append([]string{"Authorization: Bearer " + g.agent.Token, "Content-Type: application/json", "Accept: application/json, text/event-stream"}, headers...) {
		name, value, _ := strings.Cut(header, ":")
		if req.Header.Set(name, strings.TrimSpace(value)); value == "" {
			req.Header.Del(name)
		}
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		g.t.Error(err)
		return &http.Response{Body: http.NoBody}
	}
	return resp
}

func (g *gateway) post(body string, headers ...string) (status int, h http.Header, text string) {
	resp := g.request(http.MethodPost, body, headers...)
	defer resp.Body.Close()
	data, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, resp.Header, string(data)
}

func rpc(method, params string) string {
	return `{"jsonrpc":"2.0","id":7,"method":"` + method + `","params":` + params + `}`
}

func echo(args string) string { return rpc(wire.CallTool, `{"name":"echo","arguments":`+args+`}`) }

const newMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`

func newHeaders(method string, more ...string) []string {
	return append([]string{"Mcp-Protocol-Version: 2026-07-28", "Mcp-Method: " + method, "Mcp-Name: echo"}, more...)
}

func TestBadRequestsAreExplainedAndReachNoUpstream(t *testing.T) {
	g := open(t)
	newCall := rpc(wire.CallTool, `{"name":"echo","arguments":{"region":"eu"},`+newMeta+`}`)
	for name, c := range map[string]struct {
		body    string
		headers []string
		status  int
		part    string
	}{
		"no token":             {echo(`{}`), []string{"Authorization:"}, 401, "Authorization: Bearer TOKEN"},
		"a wrong token":        {echo(`{}`), []string{"Authorization: Bearer wrong"}, 401, "token"},
		"an admin":             {echo(`{}`), []string{"Authorization: Bearer " + g.Admin.Token}, 403, `role is \"admin\"`},
		"another site":         {echo(`{}`), []string{"Origin: https://other.example"}, 403, "other.example"},
		"an opaque origin":     {echo(`{}`), []string{"Origin: null"}, 403, "may not use"},
		"a form":               {echo(`{}`), []string{"Content-Type: text/plain"}, 415, "application/json"},
		"an unknown revision":  {echo(`{}`), []string{"Mcp-Protocol-Version: 2020-01-01"}, 400, `"supported":["2026-07-28"`},
		"nothing":              {"", nil, 400, "empty"},
		"half a message":       {echo(`{}`)[:50], nil, 400, "ends too early"},
		"too large":            {echo(`{"a":"` + strings.Repeat("x", call.MaxRequest) + `"}`), nil, 413, "8 MiB"},
		"too deep":             {echo(`{"a":` + strings.Repeat("[", 70) + strings.Repeat("]", 70) + `}`), nil, 400, "64 deep"},
		"a long number":        {echo(`{"amount":1e400}`), nil, 400, `/params/arguments/amount\": a number may have at most 100 digits`},
		"a duplicate key":      {echo(`{"a":1,"a":2}`), nil, 400, `"id":7,"error":{"code":-32700,"message":"Not run: at \"/params/arguments/a\": this key appears twice`},
		"Name":                 {rpc(wire.CallTool, `{"name":"echo","Name":"slow"}`), nil, 200, "only in letter case"},
		"a long s":             {rpc(wire.CallTool, `{"name":"echo","argumentſ":{}}`), nil, 200, "only in letter case"},
		"Params":               {`{"jsonrpc":"2.0","id":1,"method":"ping","Params":{}}`, nil, 400, "only in letter case"},
		"no name":              {rpc(wire.CallTool, `{"name":5}`), nil, 200, "name of a tool"},
		"arguments in a list":  {echo(`[1]`), nil, 200, "must be a JSON object"},
		"a call with no id":    {`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"echo"}}`, nil, 400, `needs an \"id\"`},
		"not JSON-RPC":         {`"hello"`, nil, 400, "not a JSON-RPC message"},
		"tasks":                {rpc("tasks/list", `{}`), nil, 200, "-32601"},
		"a read as a tool":     {rpc(wire.CallTool, `{"name":"resources/echo"}`), nil, 200, "name of a tool"},
		"no URI":               {rpc(wire.ReadResource, `{}`), nil, 200, "URI of a resource"},
		"nobody's URI":         {rpc(wire.ReadResource, `{"uri":"x:y"}`), nil, 200, `-32002`},
		"a made-up page":       {rpc(wire.ListPrompts, `{"cursor":"-1000"}`), nil, 200, "no such cursor"},
		"a made-up level":      {rpc(wire.SetLevel, `{"level":"loud"}`), []string{"Mcp-Session-Id: s"}, 200, "debug to emergency"},
		"a purpose of 5":       {rpc(wire.CallTool, `{"name":"echo","_meta":{"runtimeos/purpose":5}}`), nil, 200, "must be a string"},
		"another's delegation": {rpc(wire.CallTool, `{"name":"echo","_meta":{"runtimeos/delegation":"dlg_x"}}`), nil, 403, "no delegation"},
		"new, a made-up state": {rpc(wire.CallTool, `{"name":"echo","requestState":"x",`+newMeta+`}`), newHeaders(wire.CallTool), 400, "no open call"},
		"a cursor":             {rpc(wire.ListTools, `{"cursor":"x"}`), nil, 200, "-32602"},
		"a batch, too late":    {"[" + echo(`{}`) + "]", []string{"Mcp-Protocol-Version: 2025-06-18"}, 400, "one message in each request"},
		"new, with no headers": {newCall, nil, 400, "-32020"},
		"new, with no _meta":   {echo(`{}`), newHeaders(wire.CallTool), 400, "-32602"},
		"new, another method":  {newCall, newHeaders(wire.ListTools), 400, "Mcp-Method"},
		"new, another name":    {newCall, newHeaders(wire.CallTool, "Mcp-Name: slow"), 400, "Mcp-Name"},
		"new, another region":  {newCall, newHeaders(wire.CallTool, "Mcp-Param-Region: us"), 400, "Mcp-Param-Region"},
		"new, no region":       {newCall, newHeaders(wire.CallTool), 400, "Mcp-Param-Region"},
		"new, ping":            {rpc(wire.Ping, `{`+newMeta+`}`), newHeaders(wire.Ping), 404, "-32601"},
	} {
		status, h, text := g.post(c.body, c.headers...)
		if status != c.status || !strings.Contains(text, c.part) || !json.Valid([]byte(text)) || (status == 401) != (h.Get("WWW-Authenticate") == `Bearer resource_metadata="`+g.URL+`/.well-known/oauth-protected-resource/mcp"`) {
			t.Errorf("%s: got %d %s\nwant %d with %s", name, status, text, c.status, c.part)
		}
	}
	if got := g.received(); got != "" {
		t.Errorf("the upstream got %s", got)
	}
}

func TestAnswersSuitTheClientsRevision(t *testing.T) {
	g := open(t)
	const list = `{"reply":{"result":{"content":[],"structuredContent":[1.0]}}}`
	for name, c := range map[string]struct {
		body    string
		headers []string
		part    string
	}{
		"the oldest handshake": {rpc(wire.Initialize, `{"protocolVersion":"2024-11-05"}`), nil, `"protocolVersion":"2024-11-05"`},
		"a later handshake":    {rpc(wire.Initialize, `{"protocolVersion":"2031-01-01"}`), nil, `"protocolVersion":"2025-11-25"`},
		"a forgotten session":  {rpc(wire.Ping, `{}`), []string{"Mcp-Session-Id: from-before", "Origin: http://localhost:6274"}, `"id":7,"result":{}`},
		"a batch":              {`[{"jsonrpc":"2.0","method":"notifications/initialized"},` + rpc(wire.Ping, `{}`) + `,5]`, nil, `[{"jsonrpc":"2.0","id":7,"result":{}},{"jsonrpc":"2.0","id":null,"error"`},
		"tools, old":           {rpc(wire.ListTools, `{}`), nil, `"future":1.0},{"name":"slow","inputSchema":{"type":"object"}}]}`},
		"tools, new":           {rpc(wire.ListTools, `{`+newMeta+`}`), newHeaders(wire.ListTools), `"outputSchema":{"type":"array"},"inputSchema":{"type":"object"}}],"ttlMs":0,"cacheScope":"private","resultType":"complete"`},
		"a list, old":          {echo(list), nil, `{"content":[{"type":"text","text":"[1.0]"}],"_meta"`},
		"a list, new":          {rpc(wire.CallTool, `{"name":"echo","arguments":`+list+`,`+newMeta+`}`), newHeaders(wire.CallTool), `"structuredContent":[1.0]`},
		"a link, old":          {echo(`{"reply":{"result":{"content":[{"type":"resource_link","name":"a","uri":"x:a"}]}}}`), nil, `{"type":"text","text":"The resource \"a\" is at x:a"}`},
		"a sound, oldest":      {echo(`{"reply":{"result":{"content":[{"type":"audio","mimeType":"audio/wav","data":"AA=="}]}}}`), []string{"Mcp-Protocol-Version: 2024-11-05"}, `"mimeType":"audio/wav","blob":"AA=="`},
		"a tool's error":       {echo(`{"reply":{"error":{"code":-32602,"message":"no","data":{"n":1.0}}}}`), nil, `"error":{"code":-32602,"message":"no","data":{"n":1.0,"_meta":{"runtimeos/decision"`},
		"the upstream's hop":   {echo(`{"reply":{"error":{"code":-32042,"message":"Open this link"}}}`), nil, `Open this link. Tell the user."}],"isError":true`},
		"nothing to hear":      {rpc(wire.Listen, `{"notifications":{"resourceSubscriptions":["x:y"]},`+newMeta+`}`), newHeaders(wire.Listen), `"notifications":{}}}` + "\n\nevent: message\n" + `data: {"jsonrpc":"2.0","id":7,"result"`},
	} {
		if status, _, text := g.post(c.body, c.headers...); status != http.StatusOK || !strings.Contains(text, c.part) {
			t.Errorf("%s: got %d %s\nwant %s", name, status, text, c.part)
		}
	}
}

func TestG2UnknownFieldsPassAndTheDecisionCannotBeForged(t *testing.T) {
	g := open(t)
	const kept = `"z":[19.990],"content":[{"type":"text","text":"<é>","new":9007199254740993}]`
	const args = `{"reply":{"result":{` + kept + `,"_meta":{"a/b":1.0,"RuntimeOS/Decision":"forged","runtimeos/decision":"forged"},"_META":"forged"}}}`
	_, h, text := g.post(rpc(wire.CallTool, `{"future":0.10,"name":"echo","task":{},"requestState":"x","arguments":`+args+
		`,"_meta":{"io.modelcontextprotocol/logLevel":"info","runtimeos/permit":"x","trace":1E3}}`))

	want := `{"jsonrpc":"2.0","id":7,"result":{` + kept + `,"_meta":{"a/b":1.0,"runtimeos/decision":{"id":"` + h.Get("Runtimeos-Decision") + `","decision":"act","status":"used"}}}}`
	if text != want {
		t.Errorf("the client got\n%s, want\n%s", text, want)
	}
	if got := g.received(); got != `{"name":"echo","arguments":`+args+`,"future":0.10,"_meta":{"trace":1E3}}` {
		t.Errorf("the upstream got %s", got)
	}
}

func TestCancellingEndsOnlyThatClientsWait(t *testing.T) {
	g := open(t)
	answers := map[string]chan string{"one": make(chan string, 1), "two": make(chan string, 1)}
	for session, answer := range answers {
		go func() {
			_, _, text := g.post(rpc(wire.CallTool, `{"name":"slow","arguments":{"from":"`+session+`"}}`), "Mcp-Session-Id: "+session)
			answer <- text
		}()
	}
	runtimetest.Eventually(t, "both calls wait", func() bool { return len(g.Admin.Decisions("status=pending")) == 2 })
	if status, _, text := g.post(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}`, "Mcp-Session-Id: one"); status != http.StatusAccepted {
		t.Fatal(status, text)
	}
	if text := <-answers["one"]; strings.Contains(text, "jsonrpc") {
		t.Errorf("the cancelled request was answered with %s", text)
	}
	pending := g.Admin.Decisions("status=pending")
	for _, d := range pending {
		g.Person("ana@example.com").Approve(d.ID)
	}
	if text := <-answers["two"]; !strings.Contains(text, "ran once") || len(pending) != 2 {
		t.Errorf("%d calls still waited, and the other was answered with %s", len(pending), text)
	}
}

func TestAStreamAnnouncesWhatWasMissedAndEndsWithItsToken(t *testing.T) {
	g := open(t)
	_, h, _ := g.post(rpc(wire.Initialize, `{}`))
	g.SetPolicy(strings.Replace(policy, "[read, update]", "[read]", 1))
	g.Restart()

	resp := g.request(http.MethodGet, "", "Mcp-Session-Id: "+h.Get(wire.HeaderSession))
	defer resp.Body.Close()
	events := wire.NewEvents(resp.Body)
	if data, err := events.Next(); !strings.Contains(string(data), wire.ToolsChanged) {
		t.Fatalf("got %s, %v", data, err)
	}
	if reply := g.Admin.Do(http.MethodDelete, "/v1/tokens/"+g.agent.ID, nil); reply.Status/100 != 2 {
		t.Fatal(reply)
	}
	g.SetPolicy(policy)
	if data, err := events.Next(); err != io.EOF { //nolint:errorlint // Only a clean end will do.
		t.Errorf("a revoked token got %s, %v", data, err)
	}
}

func TestAnAgentPastItsCapsIsToldToComeBack(t *testing.T) {
	g := open(t)
	g.agent.Propose("slow", `{"n":1}`)
	g.agent.Propose("slow", `{"n":2}`)
	if status, h, text := g.post(rpc(wire.CallTool, `{"name":"slow"}`)); status != http.StatusTooManyRequests || h.Get("Retry-After") == "" || !strings.Contains(text, `"id":7`) {
		t.Errorf("got %d %v %s", status, h, text)
	}
}

func TestADeletedSessionIsRefusedToItsOwnClient(t *testing.T) {
	g := open(t)
	g.request(http.MethodDelete, "", "Mcp-Session-Id: one").Body.Close()
	for session, want := range map[string]int{"one": http.StatusNotFound, "two": http.StatusOK} {
		if status, _, text := g.post(rpc(wire.Ping, `{}`), "Mcp-Session-Id: "+session); status != want {
			t.Errorf("session %s got %d %s", session, status, text)
		}
	}
}
