package api_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestBadRequestsNameThePlaceAndTheFix(t *testing.T) {
	rt := payments(t)
	agent := rt.Agent("clerk")
	for _, c := range []struct {
		request, body string
		status        int
		says          string
	}{
		{"POST /v1/signals", ``, 400, `"action" is missing`},
		{"POST /v1/signals", `{"action":null}`, 400, `"action" is missing`},
		{"POST /v1/signals", `{"acton":"pay"}`, 400, `Unknown field "acton"; did you mean "action"?`},
		{"POST /v1/signals", `{"action":"look_up","Action":"pay"}`, 400, `Unknown field "Action"; did you mean "action"?`},
		{"POST /v1/signals", `{"action":"pay","approved":true}`, 400, `Unknown field "approved". This route takes action, args,`},
		{"POST /v1/signals", `{"action":7}`, 400, `"action" is wrong: it must be a string such as "refund", not a number`},
		{"POST /v1/signals", `{"action":"pay","args":"{}"}`, 400, `"args" is wrong: it must be an object`},
		{"POST /v1/signals", `{"action":"pay","execute":"yes"}`, 400, `it must be true or false, not a string`},
		{"POST /v1/signals", `{"action":"pay","paths":["a",null]}`, 400, `"paths" is wrong: item 1 must be a string, not null`},
		{"POST /v1/signals", `{"action":"look_up","action":"pay"}`, 400, `at "/action": this key appears twice`},
		{"POST /v1/signals", `{"action":"pay","args":{"amount":1,"\u0061mount":900}}`, 400, `at "/args/amount": this key appears twice`},
		{"POST /v1/signals", `{"action":"pay","claims":[{"a":1,"a":2}]}`, 400, `at "/claims/0/a": this key appears twice`},
		{"POST /v1/signals", `{"action":"pay","facts":{"a":1,"a":2}}`, 400, `at "/facts/a": this key appears twice`},
		{"POST /v1/signals", `{"action":"pay","args":{"n":` + strings.Repeat("9", 101) + `}}`, 400, `at "/args/n": a number may have at most 100 digits`},
		{"POST /v1/signals", `{"action":"pay","args":{"n":` + nested(63) + `}}`, 400, `nested more than 64 deep`},
		{"POST /v1/signals", `{"action":"pay","claims":` + strings.Repeat("[", 1<<20), 400, `nested more than 64 deep`},
		{"POST /v1/signals", "{\"action\":\"\xff\"}", 400, `invalid UTF-8`},
		{"POST /v1/signals", `{"action":"pay"} {}`, 400, `send one value`},
		{"POST /v1/signals", `{"action":"pay"`, 400, `ends too early`},
		{"POST /v1/signals", `action=pay`, 400, `invalid JSON at byte 0`},
		{"POST /v1/signals", `[]`, 400, `must be a JSON object, such as {"name": "value"}, not an array`},
		{"POST /v1/signals?execute=true", `{"action":"pay"}`, 400, `Send its fields in the JSON body`},
		{"POST /v1/decisions/dec_1/votes", `{"vote":"aprove"}`, 400, `did you mean "approve"?`},
		{"POST /v1/decisions/dec_1/votes", `{}`, 400, `as in {"vote": "approve"}`},
		{"POST /v1/decisions/dec_1/cancel", `{"why":"x"}`, 400, `This route takes none`},
		{"POST /v1/executions/exe_1/outcome", `{"outcome":"running"}`, 400, `not one of succeeded, failed, unknown`},
		{"POST /v1/executions/exe_1/outcome", `{"outcome":"failed","result":{"a":1,"a":2}}`, 400, `at "/result/a": this key appears twice`},
		{"POST /v1/tokens", `{"role":"root","name":"x"}`, 400, `not one of agent, app,`},
		{"POST /v1/tokens", `{"role":"app","name":"x","ttl":3600}`, 400, `a string such as "30d", not a number`},
		{"POST /v1/tokens", `{"role":"app","name":"x","ttl":"0s"}`, 400, `Leave it out`},
		{"POST /v1/tokens", `{"role":"app","name":"x","ttl":""}`, 400, `"" is not a duration`},
		{"GET /v1/decisions?status=", ``, 400, `"" is not one of pending,`},
		{"DELETE /v1/sites/plant?force=yes", ``, 400, `"yes" is not true or false`},
		{"POST /v1/runs/run_1/state", `{}`, 405, `It takes GET, HEAD, PUT`},
		{"GET /v1/events/billing", ``, 405, `It takes POST`},
		{"POST /v1/halts", `{"agnet":"clerk","reason":"x"}`, 400, `did you mean "agent"?`},
		{"GET /v1/decisions?staus=pending", ``, 400, `Unknown query parameter "staus"; did you mean "status"?`},
		{"GET /v1/decisions?status=Pending", ``, 400, `did you mean "pending"?`},
		{"GET /v1/decisions?status=pending&status=used", ``, 400, `more than once`},
		{"GET /v1/decisions?since=yesterday", ``, 400, `write one such as 2026-12-01T09:00:00Z`},
		{"GET /v1/decisions?since=2026-12-02T00:00:00Z&until=2026-12-01T00:00:00Z", ``, 400, `Swap them`},
		{"GET /v1/decisions?limit=0", ``, 400, `"limit" is wrong`},
		{"GET /v1/decisions?agent=%zz", ``, 400, `percent-encode`},
		{"GET /v1/decisions/dec_1?wait=30", ``, 400, `write 30s`},
		{"GET /v1/decisions/dec_1", ``, 404, `dec_1`},
		{"POST /v1/signal", `{}`, 404, `did you mean "/v1/signals"?`},
		{"GET /docs", ``, 404, `/openapi.json lists the routes`},
		{"GET /v1/signals", ``, 405, `It takes POST`},
		{"PUT /v1/tokens", ``, 405, `It takes GET, HEAD, POST`},
		{"GET /v1/decisions/dec_1/votes", ``, 405, `It takes POST`},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		reply := agent.Do(method, path, c.body)
		code := map[int]string{400: "invalid", 404: "not_found", 405: "method_not_allowed"}[c.status]
		if reply.Status != c.status || reply.Code != code || !strings.Contains(reply.Detail, c.says) {
			t.Errorf("%s: want %d %s saying %s\ngot %s", call.Shorten(c.body, 80), c.status, code, c.says, reply)
		}
		if (c.status == 405) != (reply.Header.Get("Allow") != "") {
			t.Errorf("the Allow header is %q on %s", reply.Header.Get("Allow"), reply)
		}
	}
	if decided := rt.Records(ledger.KindDecision); len(decided) > 0 {
		t.Errorf("%d malformed requests were decided", len(decided))
	}
}

func TestWhatIsUnambiguousIsAccepted(t *testing.T) {
	agent := payments(t).Agent("clerk")
	for _, body := range []string{
		`{"action":"look_up"}`,
		`{"action":"look_up","args":null,"purpose":null,"execute":false}`,
		"\ufeff\r\n{ \"args\" :\t{ } ,\r\n \"\\u0061ction\" : \"look_up\" }\r\n",
		`{"action":"look_up","args":{"n":` + nested(62) + `}}`,
		`{"action":"look_up","args":{"n":` + strings.Repeat("9", 100) + `,"nul":"\u0000"}}`,
	} {
		want(t, decision(agent.Do("POST", "/v1/signals", body)), "act", view.Permitted)
	}
}

// exchange writes a whole request before it reads anything, as simple clients do.
func exchange(t *testing.T, rt *runtimetest.Runtime, headers, body string) (int, string) {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(rt.URL, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	if _, err := fmt.Fprintf(conn, "POST /v1/signals HTTP/1.1\r\nHost: runtime\r\n%s\r\n%s", strings.ReplaceAll(headers, "\n", "\r\n"), body); err != nil {
		t.Fatal(err)
	}
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return resp.StatusCode, string(text)
}

func TestAnyContentTypeIsReadAsJSON(t *testing.T) {
	rt := payments(t)
	const body = `{"action":"look_up","args":{"q":"a+b%20c&d"}}`
	headers := fmt.Sprintf("authorization: bearer %s\nContent-Type: application/x-www-form-urlencoded\nContent-Length: %d\n", rt.Agent("clerk").Token, len(body))
	if status, text := exchange(t, rt, headers, body); status != 200 || !strings.Contains(text, `{"q":"a+b%20c&d"}`) {
		t.Errorf("got %d %s", status, text)
	}
}

// padded fills the one * in a body so that it has size bytes.
func padded(body string, size int) string {
	return strings.Replace(body, "*", strings.Repeat("x", size-len(body)+1), 1)
}

func TestARequestMayBe8MiB(t *testing.T) {
	rt := payments(t)
	agent := rt.Agent("clerk")
	const body = `{"action":"look_up","args":{"note":"*"}}`
	want(t, decision(agent.Do("POST", "/v1/signals", padded(body, call.MaxRequest))), "act", view.Permitted)

	over, auth := padded(body, call.MaxRequest+1), "Authorization: Bearer "+agent.Token+"\n"
	length := fmt.Sprintf("Content-Length: %d\n", len(over))
	for name, c := range map[string]struct{ headers, body string }{
		"sent whole":          {length, over},
		"only announced":      {length, ""},
		"awaiting a go-ahead": {length + "Expect: 100-continue\n", ""},
		"in chunks":           {"Transfer-Encoding: chunked\n", fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(over), over)},
	} {
		if status, text := exchange(t, rt, auth+c.headers, c.body); status != 413 || !strings.Contains(text, `"too_large"`) || !strings.Contains(text, "8 MiB") {
			t.Errorf("%s: got %d %s", name, status, call.Shorten(text, 200))
		}
	}
	if status, _ := exchange(t, rt, length, over); status != 401 {
		t.Errorf("with no token: got %d", status)
	}
}

func TestAResultMayBe32MiB(t *testing.T) {
	agent := payments(t).Agent("clerk")
	path := "/v1/executions/" + execution(agent.Redeem(agent.Propose("look_up", `{}`))).ID + "/outcome"
	report := func(size int) runtimetest.Reply {
		return agent.Do("POST", path, `{"outcome":"succeeded","result":`+padded(`"*"`, size)+`}`)
	}
	if reply := report(call.MaxResult+1).WantProblem(413, "too_large"); !strings.Contains(reply.Detail, "32 MiB") {
		t.Errorf("the limit is not named in %s", reply)
	}
	report(call.MaxResult).Want(200)
}

func TestNumbersAndTextArriveUnchanged(t *testing.T) {
	rt := payments(t)
	agent := rt.Agent("clerk")
	const value = `{"to":"<b>&é","amount":19.990,"id":9007199254740993,"tiny":1E-7,"_meta":{"z":1,"a":-0}}`
	d := runtimetest.Post[view.Decision](agent, "/v1/signals", object{"action": "pay", "args": raw(value), "claims": raw(value)})
	e := execution(agent.Redeem(d).Want(201))
	agent.Do("POST", "/v1/executions/"+e.ID+"/outcome", object{"outcome": "succeeded", "result": raw(value)}).Want(200)

	rt.Restart()
	stored := agent.Decision(d.ID)
	for name, got := range map[string][]byte{
		"args": d.Signal.Args, "stored args": stored.Signal.Args, "claims": stored.Signal.Claims, "result": stored.Executions[0].Result,
	} {
		if string(got) != value {
			t.Errorf("%s: got %s, want %s", name, got, value)
		}
	}
	if d.Context.Amount != "19.99" {
		t.Errorf("the amount is %q", d.Context.Amount)
	}
}
