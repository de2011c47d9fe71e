// Package models_test calls models through a real Runtime. Only the provider is scripted.
package models_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

const providerKey = "sk-provider-0f3a9c51d7e2"

// received is a request that reached the provider.
type received struct {
	*http.Request
	body   string
	fields map[string]any
}

// provider speaks both APIs. Unless a test scripts it, every reply says "Hello" and has
// used 10 tokens of input, 20 from the cache, 30 written to it and 5 of output.
type provider struct {
	*httptest.Server
	mu     sync.Mutex
	script func(http.ResponseWriter, received)
	seen   []received
}

func newProvider(t *testing.T) *provider {
	p := &provider{script: answer}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got := received{Request: r, body: string(body)}
		_ = json.Unmarshal(body, &got.fields)
		p.mu.Lock()
		p.seen = append(p.seen, got)
		script := p.script
		p.mu.Unlock()
		script(w, got)
	}))
	t.Cleanup(p.Close)
	return p
}

func (p *provider) does(script func(http.ResponseWriter, received)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.script = script
}

func (p *provider) calls() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.seen)
}

func (p *provider) last() received {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.seen[len(p.seen)-1]
}

const (
	chatUsage  = `{"prompt_tokens":60,"completion_tokens":5,"total_tokens":65,"prompt_tokens_details":{"cached_tokens":20,"cache_write_tokens":30}}`
	chatReply  = `{"id":"c1", "object":"chat.completion","created":1,"model":"small","choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant","content":"Hello"}}],"usage":` + chatUsage + "}\n"
	chunk      = `data: {"id":"c1","object":"chat.completion.chunk","created":1,"model":"small","choices":[`
	chatFirst  = chunk + `{"index":0,"delta":{"role":"assistant","content":"Hel"}}]}` + "\n\n"
	chatSecond = ": still here\r\n\r\n" + chunk + `{"index":0,"delta":{"content":"lo"},"finish_reason":"stop"}]}` + "\r\n\r\n"
	usageChunk = chunk + `],"usage":` + chatUsage + "}\n\n"
	done       = "data: [DONE]\n\n"

	outputItem = `{"type":"message","id":"m1","role":"assistant","status":"completed","content":[{"type":"output_text","text":"Hello","annotations":[]}]}`
	response   = `{"id":"r1","object":"response","status":"completed","model":"small","output":[` + outputItem + `],` +
		`"usage":{"input_tokens":60,"input_tokens_details":{"cached_tokens":20,"cache_write_tokens":30},"output_tokens":5,"total_tokens":65}}`

	messageStart = `{"id":"m1","type":"message","role":"assistant","model":"small","usage":{"input_tokens":10,"cache_read_input_tokens":20,"cache_creation_input_tokens":30,`
	message      = messageStart + `"output_tokens":5},"stop_reason":"end_turn","content":[{"type":"text","text":"Hello"}]}`
)

var (
	responseEvents = []string{
		event("response.created", `"response":{"id":"r1","object":"response","status":"in_progress","output":[],"usage":null}`),
		event("response.output_text.delta", `"item_id":"m1","output_index":0,"content_index":0,"delta":"Hello"`),
		event("response.completed", `"response":`+response),
	}
	messageEvents = []string{
		event("message_start", `"message":`+messageStart+`"output_tokens":1},"content":[]}`),
		event("content_block_start", `"index":0,"content_block":{"type":"text","text":""}`),
		event("content_block_delta", `"index":0,"delta":{"type":"text_delta","text":"Hello"}`),
		event("content_block_stop", `"index":0`),
		event("message_delta", `"delta":{"stop_reason":"end_turn"},"usage":{"input_tokens":null,"output_tokens":5}`),
		"event: message_stop\ndata: {\"type\":\"message_stop\"}\n\n",
	}
)

func event(kind, fields string) string {
	return fmt.Sprintf("event: %s\ndata: {\"type\":%[1]q,%s}\n\n", kind, fields)
}

func answer(w http.ResponseWriter, r received) {
	w.Header().Set("Request-Id", "req_1")
	w.Header().Set("X-Request-Id", "req_1")
	w.Header().Set("X-Ratelimit-Remaining-Tokens", "99")
	w.Header().Set("Openai-Organization", "org-private")
	w.Header().Set("Set-Cookie", "session=1")
	path, streams := strings.TrimPrefix(r.URL.Path, "/v1"), r.fields["stream"] == true
	switch {
	case path == "/chat/completions" && streams && strings.Contains(r.body, `"include_usage":true`):
		stream(w, chatFirst, chatSecond, usageChunk, done)
	case path == "/chat/completions" && streams:
		stream(w, chatFirst, chatSecond, done)
	case path == "/responses" && streams:
		stream(w, responseEvents...)
	case path == "/messages" && streams:
		stream(w, messageEvents...)
	default:
		reply(w, http.StatusOK, map[string]string{
			"/chat/completions": chatReply, "/responses": response, "/messages": message, "/messages/count_tokens": `{"input_tokens":60}`,
			"/embeddings": `{"object":"list","model":"embed","data":[{"object":"embedding","index":0,"embedding":[0.5,0.25]}],"usage":{"prompt_tokens":8,"total_tokens":8}}`,
			"/models":     `{"object":"list","has_more":false,"data":[{"id":"small","object":"model","type":"model"}]}`,
		}[path])
	}
}

func reply(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

func stream(w http.ResponseWriter, pieces ...string) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, piece := range pieces {
		_, _ = io.WriteString(w, piece)
		_ = http.NewResponseController(w).Flush()
	}
}
