package browser_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/identity"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

func TestUsagePage(t *testing.T) {
	t.Parallel()
	browser(t)
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"usage":{"prompt_tokens":184000,"completion_tokens":2310,"prompt_tokens_details":{"cached_tokens":96000}}}`)
	}))
	t.Cleanup(provider.Close)
	rt := runtimetest.Start(t, runtimetest.Options{
		Policy: "actions: {llm: {effect: send}}\nagents: {writer: {boundary: {action: llm}}}",
		OIDC:   &config.OIDC{Admins: []string{"platform-team"}},
		Config: `upstreams: {llm: {type: openai, url: "` + provider.URL + `", prices: {small: {input: 0.25, output: 2}, large: {input: 3, output: 15}}}}`,
	})
	agent := rt.Agent("writer")
	for _, model := range []string{"small", "small", "large", "new"} {
		agent.Do(http.MethodPost, "/models/llm/chat/completions", runtimetest.Object{"model": model}).Want(http.StatusOK)
	}
	b := newInspector(t, identity.BrowserURL(rt.URL), "usage")
	rt.QueueUser(manager, "platform-team")
	b.open("/usage?by=model")
	b.submit("Sign in")
	b.sees("0.6879")
	b.inspect("by-model")
	b.open("/usage?by=run")
	b.inspect("by-run")
}
