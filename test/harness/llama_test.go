//go:build long

package harness_test

import (
	"testing"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/harness"
	"github.com/runtime-os/runtimeos/internal/runtimetest/llamatest"
)

func TestARealModelMakesAGovernedCall(t *testing.T) {
	d := deskOn(t, llamatest.Start(t, "--jinja", "--chat-template-file", "testdata/tools.jinja"), "")
	for _, upstream := range []string{"gpt", "claude"} {
		agent := d.load(`agent: support
instructions: You look up orders.
model: {upstream: ` + upstream + `, name: small, window: 4000, max_output_tokens: 80, tool_choice: get_order}
max_steps: 3
`)
		r := must(harness.Run(t.Context(), agent, harness.Options{
			Client: d.client(d.token), Task: `Look up the order whose order_id is "A1", and say its total.`,
			Progress: func(e harness.Event) { t.Log(upstream, e.Kind, e.Text) },
		}))
		t.Logf("%s: %s %s %s %q", upstream, r.Status, r.Layer, r.Reason, r.Answer)
		if r.Status != harness.Done || len(r.Decisions) == 0 || r.Decisions[0].Signal.Action != "get_order" || r.Decisions[0].Executions[0].Outcome != client.Succeeded {
			t.Errorf("%s: got %+v", upstream, r)
		}
		has(t, r.Answer, "120")
	}
}
