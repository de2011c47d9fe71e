//go:build long

package harness_test

import (
	"net"
	"net/http"
	"os/exec"
	"testing"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/harness"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

func startLlama(t *testing.T) (url string) {
	address := must(child.FreeAddress())
	host, port, _ := net.SplitHostPort(address)
	cmd := exec.CommandContext(t.Context(), needs.Tool(t, "long/llama", "conda/llama/bin/llama-server"),
		"--model", needs.Tool(t, "long/llama", "smollm2.gguf"), "--host", host, "--port", port,
		"--jinja", "--chat-template-file", "testdata/tools.jinja",
		"--offline", "--no-webui", "--ctx-size", "2048", "--parallel", "1", "--threads", "1", "--temp", "0")
	cmd.Env = []string{"HOME=" + t.TempDir()}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	runtimetest.Eventually(t, "llama-server has loaded its model", func() bool {
		resp, err := http.Get("http://" + address + "/health")
		if err != nil {
			return false
		}
		defer resp.Body.Close()
		return resp.StatusCode == http.StatusOK
	})
	return "http://" + address
}

func TestARealModelMakesAGovernedCall(t *testing.T) {
	d := deskOn(t, startLlama(t), "")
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
