package models_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestRepliesPassByteForByteAndSettleToTheirUsage(t *testing.T) {
	t.Parallel()
	g := newGateway(t, capOfOne, "")
	for name, c := range map[string]struct{ path, more, want string }{
		"chat":              {chatPath, hello, chatReply},
		"chat under /v1":    {"/models/llm/v1/chat/completions", hello, chatReply},
		"chat stream":       {chatPath, hello + `,"stream":true`, chatFirst + chatSecond + done},
		"chat, with usage":  {chatPath, hello + `,"stream":true,"stream_options":{"include_usage":true}`, chatFirst + chatSecond + usageChunk + done},
		"chat, usage off":   {chatPath, hello + `,"stream":true,"stream_options":{"include_usage":false}`, chatFirst + chatSecond + done},
		"response":          {"/models/llm/responses", `"input":"the secret plan"`, response},
		"response's stream": {"/models/llm/responses", `"input":"the secret plan","stream":true`, strings.Join(responseEvents, "")},
		"message":           {messagesPath, hello, message},
		"message's stream":  {messagesPath, hello + `,"stream":true`, strings.Join(messageEvents, "")},
	} {
		r := g.post(c.path, `{"model":"small-2026-01-01",`+c.more+`}`).Want(http.StatusOK)
		equal(t, name, string(r.Body), c.want)
		d := g.decisionOf(r.Header)
		e := d.Executions[0]
		equal(t, name, fmt.Sprint(d.Context.Target, " ", e.Outcome, " ", e.Cost), "small-2026-01-01 succeeded "+usualCost)
		contains(t, string(e.Result), fmt.Sprintf("%x", sha256.Sum256(r.Body)), "req_1")
		contains(t, g.provider.last().body, `_tokens":4096`)
	}
	equal(t, "the total", g.spent(), "0.005148")
	if ledger := string(g.Export()); strings.Contains(ledger, "secret plan") || strings.Contains(ledger, "Hello") {
		t.Error("a prompt or a reply is in the ledger")
	}
}

func TestOnlyTheNeededHeadersCross(t *testing.T) {
	t.Parallel()
	g := newGateway(t, capOfOne, "")
	body := `{"model":"small","max_tokens":7,"temperature":0.10,` + hello + `}`
	resp, err := g.open(t.Context(), messagesPath+"?beta=true&key=other", body, "Authorization", "Bearer left-over",
		"Anthropic-Beta", "a,b", "Anthropic-Version", "2024-01-01", "Cookie", "a=b", "Openai-Project", "another")
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	sent := g.provider.last()
	equal(t, "the address", sent.URL.String(), "/v1/messages?beta=true")
	equal(t, "the body", sent.body, body)
	for name, want := range map[string]string{
		"X-Api-Key": providerKey, "Anthropic-Beta": "a,b", "Anthropic-Version": "2024-01-01", "Authorization": "", "Cookie": "", "Openai-Project": "",
	} {
		equal(t, name, sent.Header.Get(name), want)
	}
	for name, want := range map[string]string{"Request-Id": "req_1", "X-Ratelimit-Remaining-Tokens": "99", "Set-Cookie": "", "Openai-Organization": ""} {
		equal(t, name, resp.Header.Get(name), want)
	}
}

func TestAStreamIsNotBuffered(t *testing.T) {
	t.Parallel()
	g, heard := newGateway(t, capOfOne, ""), make(chan struct{})
	g.provider.does(func(w http.ResponseWriter, r received) {
		stream(w, strings.Split(chatFirst, "")...)
		select {
		case <-heard:
			stream(w, usageChunk, done)
		case <-r.Context().Done():
		}
		<-r.Context().Done() // It never closes the stream.
	})
	resp, err := g.open(t.Context(), chatPath, flatStream)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	readExactly(t, resp.Body, chatFirst)
	equal(t, "reserved", g.spent(), "0.1")
	close(heard)
	readExactly(t, resp.Body, done)
	equal(t, "settled before the last event", g.spent(), "0.005")
	equal(t, "the rest", string(must(io.ReadAll(resp.Body))), "")
}

func TestAnAskIs409UntilItIsApprovedAndRepeated(t *testing.T) {
	t.Parallel()
	g := newGateway(t, `rules: [{id: dear, action: llm, when: amount > 0.05, then: ask, reason: That is dear.}]`, "")
	asked := g.post(chatPath, flatStream).Want(http.StatusConflict)
	id := asked.Header.Get("Runtimeos-Decision")
	contains(t, problem(t, asked).Error.Message, id, "That is dear.")
	equal(t, "X-Should-Retry", asked.Header.Get("X-Should-Retry"), "false")
	g.Person("max").Approve(id)
	equal(t, "calls before the repeat", g.provider.calls(), 0)

	repeated := g.post(chatPath, flatStream).Want(http.StatusOK)
	equal(t, "the decision", repeated.Header.Get("Runtimeos-Decision"), id)
	equal(t, "the reply", string(repeated.Body), chatFirst+chatSecond+done)

	again := g.post(chatPath, flatStream).Want(http.StatusConflict)
	g.Person("max").Reject(again.Header.Get("Runtimeos-Decision"))
	contains(t, problem(t, g.post(chatPath, flatStream).Want(http.StatusForbidden)).Error.Message, "rejected")
	equal(t, "calls", g.provider.calls(), 1)
}

func TestOtherPathsAreStopped(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	g := startGateway(t, p.URL, "actions: {'*': {effect: send}}\nagents: {writer: {boundary: {action: '*'}}}", prices)
	for _, request := range []string{
		"POST /llm/files", "POST /llm/batches", "GET /llm/responses/r1", "DELETE /llm/models/small", "GET /llm/chat/completions", "POST /llm/messages",
		"POST /claude/v1/messages/batches", "GET /llm/models/%2e%2e/files", "GET /llm/models/a%3Fb", "POST /llm/", "POST /llm/chat/completions%0A",
	} {
		method, path, _ := strings.Cut(request, " ")
		r := g.agent.Do(method, "/models"+path, chatBody).Want(http.StatusForbidden)
		equal(t, request, g.decisionOf(r.Header).Status, view.Stopped)
	}
	equal(t, "calls", p.calls(), 0)
}

func TestBadRequestsNameTheFixAndCostNothing(t *testing.T) {
	t.Parallel()
	g := newGateway(t, capOfOne, "")
	for body, want := range map[string]string{
		``:                                   `"model" must be`,
		`[]`:                                 "must be a JSON object",
		`{"model":"small"`:                   "ends too early",
		`{"model":"small","model":"flat"}`:   "appears twice",
		`{"model":"small","MODEL":"flat"}`:   "only in letter case",
		`{"model":"small","max_tokens":-1}`:  `"max_tokens" must be a whole number`,
		`{"model":"small","max_tokens":"9"}`: `"max_tokens" must be a whole number`,
		`{"model":"small","n":1e30}`:         `"n" must be a whole number`,
		`{"model":"small","stream":"yes"}`:   "true or false",
	} {
		contains(t, problem(t, g.post(chatPath, body).Want(http.StatusBadRequest)).Error.Message, want)
	}
	contains(t, problem(t, g.post("/models/lmm/chat/completions", chatBody).Want(http.StatusNotFound)).Error.Message, `"lmm"`)
	unknown := problem(t, g.As("sk-wrong").Do(http.MethodPost, messagesPath, chatBody).Want(http.StatusUnauthorized))
	equal(t, "Anthropic's shape", unknown.Type+" "+unknown.Error.Type, "error authentication_error")
	g.Admin.Do(http.MethodPost, chatPath, chatBody).Want(http.StatusForbidden)
	equal(t, "calls", g.provider.calls(), 0)
}

func TestARequestMayBe32MiB(t *testing.T) {
	t.Parallel()
	g := newGateway(t, capOfOne, "")
	image := func(size int) string {
		return `{"model":"small","max_tokens":9,"messages":[{"role":"user","content":[{"type":"image","source":{"type":"base64","data":"` + strings.Repeat("A", size) + `"}}]}]}`
	}
	large := image(call.MaxRequest + 1)
	g.post(messagesPath, large).Want(http.StatusOK)
	equal(t, "bytes sent", len(g.provider.last().body), len(large))

	resp, err := g.open(t.Context(), messagesPath, image(call.MaxModelRequest))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	equal(t, "status", resp.StatusCode, http.StatusRequestEntityTooLarge)
}

func TestG5TheProvidersKeyNeverShows(t *testing.T) {
	t.Parallel()
	g := newGateway(t, capOfOne, "\n    record: content")
	var shown []string
	for _, script := range []func(http.ResponseWriter, received){
		func(w http.ResponseWriter, r received) {
			w.Header().Set("X-Request-Id", providerKey)
			reply(w, http.StatusUnauthorized, fmt.Sprintf(`{"error":{"message":"Incorrect key: %s"}}`, r.Header.Get("Authorization")))
		},
		func(w http.ResponseWriter, _ received) {
			reply(w, http.StatusBadGateway, "<p>Incorrect key: "+providerKey)
		},
		func(w http.ResponseWriter, _ received) {
			stream(w, `data: {"error":{"message":"Incorrect key: `+providerKey[:9], providerKey[9:]+"\"}}\n\n")
		},
	} {
		g.provider.does(script)
		r := g.post(chatPath, flatStream)
		contains(t, string(r.Body), "Incorrect key")
		equal(t, "the outcome", g.decisionOf(r.Header).Executions[0].Outcome, call.Failed)
		shown = append(shown, string(r.Body), fmt.Sprint(r.Header))
	}
	ledger := string(g.Export())
	contains(t, ledger, "Incorrect key", "the secret plan")
	for _, text := range append(shown, ledger, g.Log()) {
		if strings.Contains(text, providerKey[9:]) {
			t.Errorf("the key shows in %s", text)
		}
	}
}

func TestAModelCanBeCalledByASignalOrForAFact(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	g := startGateway(t, p.URL, `
actions:
  llm: {effect: read}
  post:
    effect: create
    facts: {opinion: {call: llm, args: {model: "'small'", messages: "[{'role': 'user', 'content': args.text}]"}}}
agents: {writer: {boundary: {action: [llm, post]}}}
rules: [{id: judged, action: post, unless: "facts.opinion.choices[0].message.content == 'Hello'", then: stop}]
limits: [{id: budget, action: llm, window: 24h, amount: 1}]`, prices)

	d := g.agent.Execute("llm", chatBody)
	var result struct{ Choices []json.RawMessage }
	if err := json.Unmarshal(d.Executions[0].Result, &result); err != nil || len(result.Choices) != 1 {
		t.Fatalf("got %s", d.Executions[0].Result)
	}
	equal(t, "spent", g.spent(), usualCost)
	if strings.Contains(string(g.Export()), "finish_reason") {
		t.Error("the reply is in the ledger")
	}
	streamed := g.agent.Do(http.MethodPost, "/v1/signals", runtimetest.Object{"action": "llm", "args": runtimetest.Raw(flatStream), "execute": true})
	contains(t, string(streamed.Body), "only /models/llm can stream")

	equal(t, "the verdict", g.agent.Propose("post", `{"text":"Hi"}`).Decision, "act")
	contains(t, p.last().body, `"max_completion_tokens":4096`)
}
