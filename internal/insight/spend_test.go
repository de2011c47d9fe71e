package insight_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

func TestTheOverviewCountsWhatAModelCost(t *testing.T) {
	t.Parallel()
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"model":"small","choices":[],"usage":{"prompt_tokens":2,"completion_tokens":3}}`)
	}))
	t.Cleanup(provider.Close)
	rt := runtimetest.Start(t, runtimetest.Options{
		Policy: "actions: {llm: {effect: send}}\nagents: {clerk: {boundary: {action: llm}}}",
		Config: fmt.Sprintf("upstreams: {llm: {type: openai, url: %q, prices: {small: {input: 1000000, output: 1000000}}}}\n", provider.URL),
	})
	rt.Agent("clerk").Do(http.MethodPost, "/models/llm/chat/completions", `{"model":"small","max_tokens":100,"messages":[{"role":"user","content":"Hi"}]}`).Want(http.StatusOK)
	runtimetest.Eventually(t, "the call counts for its five tokens", func() bool {
		return must(rt.Server().Insight().Overview(t.Context(), auditor, 7)).Spent["USD"].Equal(call.DecimalOf(5))
	})
}
