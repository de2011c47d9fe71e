package hooks

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// step is one tool call that the scripted model makes.
type step struct {
	tool  string
	input object
}

// model makes the calls of its script, one a turn, in the streaming dialect of whichever
// agent asks. Requests that do not offer the tool, such as for a title, get plain text.
type model struct {
	*httptest.Server
	mu     sync.Mutex
	script []step
	turn   int
	last   string // the latest request of the main conversation
}

func newModel(t *testing.T) *model {
	m := &model{}
	m.Server = httptest.NewServer(m)
	t.Cleanup(m.Close)
	return m
}

func (m *model) play(script ...step) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script = script
}

func (m *model) heard() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.last
}

func (m *model) next(request string) (next *step, id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !strings.Contains(request, `"Bash"`) && !strings.Contains(request, `"exec_command"`) && !strings.Contains(request, `"run_shell_command"`) {
		return nil, "aside"
	}
	if m.last, m.turn = request, m.turn+1; len(m.script) > 0 {
		next, m.script = &m.script[0], m.script[1:]
	}
	return next, fmt.Sprint("call_", m.turn)
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	send := func(kind string, event object) {
		w.Header().Set("Content-Type", "text/event-stream")
		if kind != "" {
			event["type"] = kind
			fmt.Fprintf(w, "event: %s\n", kind)
		}
		fmt.Fprintf(w, "data: %s\n\n", encode(event))
	}
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/messages"):
		next, id := m.next(string(body))
		block, delta, reason := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "Done."}, "end_turn"
		if next != nil {
			block, reason = object{"type": "tool_use", "id": id, "name": next.tool, "input": object{}}, "tool_use"
			delta = object{"type": "input_json_delta", "partial_json": encode(next.input)}
		}
		usage := object{"input_tokens": 1, "output_tokens": 1}
		send("message_start", object{"message": object{"id": "msg_" + id, "type": "message", "role": "assistant", "model": "scripted", "content": []any{}, "usage": usage}})
		send("content_block_start", object{"index": 0, "content_block": block})
		send("content_block_delta", object{"index": 0, "delta": delta})
		send("content_block_stop", object{"index": 0})
		send("message_delta", object{"delta": object{"stop_reason": reason}, "usage": usage})
		send("message_stop", object{})
	case strings.HasSuffix(path, "/responses"):
		next, id := m.next(string(body))
		item := object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": "Done."}}}
		if next != nil {
			item = object{"type": "function_call", "call_id": id, "name": next.tool, "arguments": encode(next.input)}
		}
		send("response.created", object{"response": object{"id": id}})
		send("response.output_item.done", object{"item": item})
		send("response.completed", object{"response": object{"id": id}})
	case strings.HasSuffix(path, ":streamGenerateContent"):
		part := object{"text": "Done."}
		if next, _ := m.next(string(body)); next != nil {
			part = object{"functionCall": object{"name": next.tool, "args": next.input}}
		}
		send("", object{"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}}})
	default:
		http.NotFound(w, r)
	}
}
