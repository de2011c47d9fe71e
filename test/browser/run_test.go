package browser_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/harness"
	"github.com/runtime-os/runtimeos/internal/identity"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/shop"
)

// stubborn is a scripted model that is stopped once, and then insists that it is done.
func stubborn(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	content := `{"type":"text","text":"The refund is <b>paid</b>."}`
	if !strings.Contains(string(body), "tool_result") {
		content = `{"type":"tool_use","id":"a","name":"get_order","input":{"order_id":"A2"}},
			{"type":"tool_use","id":"b","name":"refund","input":{"order_id":"A2","amount":640}},
			{"type":"tool_use","id":"c","name":"update_state","input":{"done":["Read the order."],"unverified":["The refund."],"next":"Answer."}}`
	}
	fmt.Fprintf(w, `{"role":"assistant","content":[%s],"usage":{"input_tokens":1800,"output_tokens":60}}`, content)
}

func TestRunPage(t *testing.T) {
	t.Parallel()
	browser(t)
	provider, store := httptest.NewServer(http.HandlerFunc(stubborn)), httptest.NewServer(shop.New().Handler())
	t.Cleanup(provider.Close)
	t.Cleanup(store.Close)
	rt := runtimetest.Start(t, runtimetest.Options{
		Policy: "actions: {llm: {effect: send}, get_order: {effect: read}, refund: {effect: update}}\nagents: {support: {boundary: {action: [llm, read]}}}",
		OIDC:   &config.OIDC{Admins: []string{"platform-team"}},
		Config: fmt.Sprintf("upstreams: {shop: {url: %q}, llm: {type: anthropic, url: %q, record: content, prices: {small: {input: 1, output: 5}}}}", store.URL, provider.URL),
		Files: map[string]string{"agent.yaml": "{agent: support, model: llm/small, instructions: You work the refund desk., max_steps: 2, " +
			"verify: {action: get_order, args: {order_id: A2}, expect: {refunded: 640}}}"},
	})
	agent, err := harness.Load(filepath.Join(rt.Dir, "agent.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	c, err := client.New(client.Options{URL: rt.URL, Token: rt.Client(call.RoleApp, "desk").Token})
	if err != nil {
		t.Fatal(err)
	}
	result, err := harness.Run(t.Context(), agent, harness.Options{Client: c, Task: "Refund order A2."})
	if err != nil {
		t.Fatal(err)
	}
	b := newInspector(t, identity.BrowserURL(rt.URL), "run")
	rt.QueueUser(manager, "platform-team")
	b.open("/runs/" + result.Run)
	b.submit("Sign in")
	for _, text := range []string{"failed in the verification layer", "result.refunded is 0, not 640", "policy layer", "0.0042", "The refund is <b>paid</b>."} {
		b.sees(text)
	}
	b.inspect("failed")
}
