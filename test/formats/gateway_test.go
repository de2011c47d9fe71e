package formats_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

const connected = `
actions:
  llm: {effect: send}
  remember: {effect: create}
  file: {effect: create}
  get_order: {effect: read, mask: [email]}
  vent:
    effect: update
    facts: {oven: {event: oven.temp, subject: "'oven'", max_age: 1h}}
agents:
  clerk: {boundary: {action: [read, write, send]}}
triggers:
  - {id: hot, event: oven.temp, agent: clerk, principal: bo@example.com, propose: {action: get_order, args: {order_id: "'A1'"}}}
  - {id: notice, event: notice, agent: clerk, run: {task: "Read notice {{ event.id }}."}}
`

const filesAPI = `
openapi: 3.0.3
info: {title: Files, version: "1"}
paths:
  /files/{name}:
    put:
      operationId: file
      parameters: [{name: name, in: path, required: true, schema: {type: string}}]
      responses: {"200": {description: It is filed.}}
`

// callsReachEveryKindOfUpstream leaves prices, notes, envelopes and events in the ledger.
func callsReachEveryKindOfUpstream(t *testing.T, rt *runtimetest.Runtime) {
	waiting, leave := context.WithCancel(t.Context())
	defer leave()
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/files/late" {
			leave()
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"type":"message","model":"small","role":"assistant","content":[],
			"usage":{"input_tokens":2,"output_tokens":3,"cache_read_input_tokens":4,"cache_creation_input_tokens":5}}`)
	}))
	defer provider.Close()
	rt.SetPolicy(connected)
	rt.WriteFile("files.yaml", filesAPI)
	defer reconfigure(rt, fmt.Sprintf(`
  notes: {type: memory}
  llm: {type: anthropic, url: %q, prices: {small: {input: 1, output: 2}}}
  files: {type: openapi, url: %[1]q, spec: files.yaml}
`, provider.URL))()

	clerk := rt.Agent("clerk")
	for _, model := range []string{"small", "unpriced"} {
		clerk.Do(http.MethodPost, "/models/llm/v1/messages", `{"model":"`+model+`","max_tokens":9,"messages":[{"role":"user","content":"Hello."}]}`).Want(http.StatusOK)
	}
	read := clerk.Execute("get_order", `{"order_id":"A1"}`)
	clerk.Execute("remember", `{"text":"A1 is paid."}`)
	clerk.Execute("file", `{"name":".."}`)
	core, late := rt.Server().Runtime(), lifecycle.Signal{Action: "file", Args: must(call.ParseArgs([]byte(`{"name":"late"}`))), Execute: true}
	_, _ = core.Propose(waiting, must(core.Authenticate(t.Context(), clerk.Token)), late) // Its caller leaves before the answer.
	rt.Admin.AwaitOutcome(rt.Admin.Decisions("action=file")[0].ID)
	check(t, core.Offer(t.Context(), "notes", []lifecycle.Tool{{Action: "remember", Definition: json.RawMessage(`{"name":"remember","description":"It has changed."}`)}}))
	clerk.Execute("remember", `{"text":"A2 is paid."}`)

	sensor := rt.Issue(object{"role": "app", "name": "oven", "events": []string{"oven.*", "notice"}})
	send := func(id, kind, cause string) {
		sensor.Do(http.MethodPost, "/v1/events", object{"specversion": "1.0", "id": id, "source": "/cell", "type": kind, "subject": "oven", "causationid": cause, "data": 310}).Want(http.StatusAccepted)
		runtimetest.Eventually(t, "the trigger has fired", func() bool { return must(rt.Server().Runtime().Vitals(t.Context())).Firings == 0 })
	}
	send("1", "oven.temp", read.ID)
	send("2", "notice", rt.Admin.Decisions("action=get_order")[0].ID)
	clerk.Propose("vent", `{}`)
}
