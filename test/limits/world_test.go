//go:build linux

package limits_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
)

// world is a folder to run commands in, and for the server's limits, a Runtime with one upstream of each kind.
type world struct {
	t   *testing.T
	dir string
	env []string

	rt         *runtimetest.Process
	agent, app *runtimetest.Client
	serial     int
}

const (
	webhookKey = "a test's secret, of 32 letters.."

	policy = `
actions:
  "*": {effect: read}
  llm: {effect: send}
  remember: {effect: create}
  pay: {effect: update, amount: "1", currency: "{{ args.currency }}"}
  checked: {effect: read, facts: {big: {call: fetch, args: {size: args.size}}}}
rules:
  - {id: fact, action: checked, unless: size(facts.big) > 0, then: stop, reason: No fact.}
agents:
  clerk: &agent {boundary: {action: ["*"], delegate_to: ["*"]}}
`
	configuration = `
events: {webhooks: {billing: {secret: "whsec_%[2]s", types: ["*"]}}}
caps: {bytes_per_minute: 100GiB}
upstreams:
  tools: {url: "%[1]s/mcp", timeout: 3m}
  rest: {type: openapi, spec: rest.json, url: "%[1]s", timeout: 3m}
  vouched: {type: openapi, spec: rest.json, url: "%[1]s", prefix: vouched_, credential: {command: cat, args: [credential.json]}}
  llm: {type: openai, url: "%[1]s/v1", timeout: 3m, prices: {small: {input: 0.01, output: 1}}}
  notes: {type: memory}
`
	restDocument = `{"openapi": "3.1.0", "info": {"title": "Bytes", "version": "1"}, "paths": {"/bytes": {
  "get": {"operationId": "download", "parameters": [{"name": "size", "in": "query", "schema": {"type": "integer"}}]},
  "post": {"operationId": "upload", "requestBody": {"content": {"application/json": {"schema": {"type": "object"}}}}}}}}`
)

func serve(t *testing.T) *world {
	upstream := httptest.NewServer(upstreams())
	t.Cleanup(upstream.Close)
	var delegates strings.Builder
	for i := range 10 {
		fmt.Fprintf(&delegates, "  helper%d: *agent\n", i)
	}
	rt := runtimetest.Serve(t, runtimetest.Options{
		Policy: policy + delegates.String(), Files: map[string]string{"rest.json": restDocument},
		Config: fmt.Sprintf(configuration, upstream.URL, base64.StdEncoding.EncodeToString([]byte(webhookKey))),
	})
	rt.Stop()

	cmd := capped(t, rt.Dir, "serve")
	var log strings.Builder
	cmd.Stderr = &log
	server, err := child.Start(cmd, rt.URL)
	if err != nil {
		t.Fatalf("%v\n%s", err, &log)
	}
	t.Cleanup(func() {
		if err := server.Stop(); err != nil {
			_, fatal, _ := strings.Cut(log.String(), "fatal error")
			t.Errorf("the server ended with %v\n%.4000s", err, fatal)
		}
	})
	hook := rt.Issue(runtimetest.Object{"role": "agent", "name": "clerk", "own_runs": true})
	return &world{
		t: t, dir: rt.Dir, env: []string{"RUNTIMEOS_URL=" + rt.URL, "RUNTIMEOS_TOKEN=" + hook.Token},
		rt: rt, agent: rt.Agent("clerk"), app: rt.Client("app", "portal"),
	}
}

// upstreams serves MCP, a REST API and a model, each of which answers with as many bytes as it is asked for.
func upstreams() http.Handler {
	mux := http.NewServeMux()
	answer := func(w http.ResponseWriter, parts ...io.Reader) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.Copy(w, io.MultiReader(parts...))
	}
	mux.HandleFunc("POST /mcp", func(w http.ResponseWriter, r *http.Request) {
		var m struct {
			ID     json.RawMessage
			Method string
			Params struct {
				Arguments struct {
					Size        int
					Shape, Unit string
				}
			}
		}
		_ = json.NewDecoder(r.Body).Decode(&m)
		head, asked := text(`{"jsonrpc":"2.0","id":%s,`, m.ID), m.Params.Arguments
		switch {
		case m.ID == nil:
			w.WriteHeader(http.StatusAccepted)
		case m.Method == "initialize":
			answer(w, head, text(`"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"bytes","version":"1"}}}`))
		case m.Method == "tools/list":
			answer(w, head, text(`"result":{"tools":[{"name":"fetch","inputSchema":{"type":"object"}},{"name":"give","inputSchema":{"type":"object"}}]}}`))
		case m.Method == "tools/call" && asked.Shape != "":
			answer(w, head, text(`"result":`), padded(asked.Shape, asked.Unit, asked.Size), text(`}`))
		case m.Method == "tools/call":
			answer(w, head, text(`"result":{"content":[],"structuredContent":`), padded(`{"a":"*"}`, "x", max(asked.Size, 16)), text(`}}`))
		default:
			answer(w, head, text(`"error":{"code":-32601,"message":"no such method"}}`))
		}
	})
	mux.HandleFunc("/bytes", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		size, err := strconv.Atoi(r.URL.Query().Get("size"))
		if err != nil {
			size = 16
		}
		answer(w, padded(`{"a":"*"}`, "x", size))
	})
	mux.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		asked := struct{ Seed int }{kib}
		_ = json.NewDecoder(r.Body).Decode(&asked)
		answer(w, padded(`{"choices":[{"message":{"content":"*"}}],"usage":{"prompt_tokens":1,"completion_tokens":1}}`, "x", asked.Seed))
	})
	return mux
}

// send makes a request, and returns whether it succeeded and how its reply begins. headers are pairs.
func (w *world) send(c *runtimetest.Client, route string, body io.Reader, headers ...string) (bool, string) {
	w.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequest(method, w.rt.URL+path, body)
	w.must(err)
	req.Header.Set("Authorization", "Bearer "+c.Token)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Close = true
	resp, err := (&http.Client{Timeout: patience}).Do(req)
	if err != nil {
		return false, err.Error()
	}
	defer resp.Body.Close()
	start, err := io.ReadAll(io.LimitReader(resp.Body, 64*kib))
	if err == nil {
		_, err = io.Copy(io.Discard, resp.Body)
	}
	return err == nil && resp.StatusCode/100 == 2, fmt.Sprint(resp.StatusCode, " ", string(start), err)
}

// propose is send for a signal, which has worked only if it is Act.
func (w *world) propose(body io.Reader, headers ...string) (bool, string) {
	w.t.Helper()
	ok, said := w.send(w.agent, "POST /v1/signals", body, headers...)
	return ok && strings.Contains(said, `"decision":"act"`), said
}

// tool is send for MCP, where an error comes with a 200.
func (w *world) tool(body io.Reader) (bool, string) {
	w.t.Helper()
	ok, said := w.send(w.agent, "POST /mcp", body, "Mcp-Protocol-Version", "2025-03-26")
	return ok && !strings.Contains(said, `"isError":true`) && !strings.Contains(said, `"error":`), said
}

func (w *world) next() string {
	w.serial++
	return strconv.Itoa(w.serial)
}
