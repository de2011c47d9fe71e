package operations

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
)

func TestAModelsStreamOutlastsAStopAndIsTraced(t *testing.T) {
	t.Parallel()
	held := make(chan struct{})
	release := sync.OnceFunc(func() { close(held) })
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"choices":[{"index":0,"delta":{"content":"first words"}}]}`+"\n\n")
		w.(http.Flusher).Flush()
		<-held
		fmt.Fprint(w, `data: {"choices":[{"index":0,"delta":{"content":"last words"},"finish_reason":"stop"}]}`+"\n\n",
			`data: {"choices":[],"usage":{"prompt_tokens":11,"completion_tokens":4321}}`+"\n\n", "data: [DONE]\n\n")
	}))
	t.Cleanup(provider.Close)
	t.Cleanup(release)
	var collector receiver
	s := newSite(t, "upstreams: {llm: {type: openai, url: "+provider.URL+", prices: {small: {input: 1, output: 2}}}}")
	must(t, os.WriteFile(s.path("policy.yaml"), []byte("actions: {llm: {effect: send}}\nagents: {writer: {owner: lead@example.com, boundary: {action: [llm]}}}"), 0o600))
	s.start("OTEL_EXPORTER_OTLP_ENDPOINT="+collector.listen(t, "http/protobuf"), "serve")

	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+s.address+"/models/llm/chat/completions",
		strings.NewReader(`{"model":"small","stream":true,"max_tokens":5000,"messages":[{"role":"user","content":"a private prompt"}]}`))
	must(t, err)
	req.Header = http.Header{"Authorization": {"Bearer " + s.token("agent", "writer")}, "Content-Type": {"application/json"}, "Traceparent": {traceparent(httpTrace)}}
	resp, err := plain.Do(req)
	must(t, err)
	defer resp.Body.Close()
	stream := bufio.NewReader(resp.Body)
	first, _ := stream.ReadString('\n')
	contains(t, first, "first words")

	s.terminate()
	awaitStatus(t, "http://"+s.address+"/healthz", 0)
	release()
	rest, err := io.ReadAll(stream)
	must(t, err)
	contains(t, string(rest), "last words", "[DONE]")
	must(t, s.server.Wait())

	id, spans := resp.Header.Get("Runtimeos-Decision"), prototext.Format(&collector.all)
	contains(t, strings.Join(collector.tree(httpTrace), "\n"), "caller > chat small "+id, "chat small > call llm "+id)
	contains(t, spans, "gen_ai.usage.output_tokens", "4321")
	lacks(t, spans+s.read("log"), "a private prompt", "first words")
}
