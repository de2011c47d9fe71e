package frameworks_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

type object = runtimetest.Object

// model speaks Chat Completions. It hands each request to the test, which answers it.
type model struct {
	turns chan *turn
	calls atomic.Int64
}

// turn is a request that waits for its answer.
type turn struct {
	Stream   bool
	Messages []struct {
		Role       string
		Content    json.RawMessage
		ToolCallID string `json:"tool_call_id"`
	}
	Tools      []struct{ Function struct{ Name string } }
	ToolChoice any `json:"tool_choice"`

	id     string
	answer chan object
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	t := &turn{id: fmt.Sprint("call_", m.calls.Add(1)), answer: make(chan object, 1)}
	if err := json.NewDecoder(r.Body).Decode(t); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	select {
	case m.turns <- t:
	case <-r.Context().Done():
		return
	}
	select {
	case message := <-t.answer:
		t.write(w, message)
	case <-r.Context().Done():
	}
}

func (t *turn) write(w http.ResponseWriter, message object) {
	finish := "stop"
	if message["tool_calls"] != nil {
		finish = "tool_calls"
	}
	usage := object{"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
	body := func(kind string, usage object, choices ...object) []byte {
		data, _ := json.Marshal(object{ // Plain values always encode.
			"id": "chatcmpl-" + t.id, "object": kind, "created": 1, "model": "gpt-4.1-mini",
			"choices": append([]object{}, choices...), "usage": usage,
		})
		return data
	}
	if !t.Stream {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body("chat.completion", usage, object{"index": 0, "message": message, "finish_reason": finish}))
		return
	}
	const chunk = "chat.completion.chunk"
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = fmt.Fprintf(w, "data: %s\n\ndata: %s\n\ndata: %s\n\ndata: [DONE]\n\n",
		body(chunk, nil, object{"index": 0, "delta": message}),
		body(chunk, nil, object{"index": 0, "delta": object{}, "finish_reason": finish}),
		body(chunk, usage))
}

func (t *turn) say(text string) { t.answer <- object{"role": "assistant", "content": text} }

func (t *turn) call(name, args string) {
	t.answer <- object{"role": "assistant", "tool_calls": []object{
		{"index": 0, "id": t.id, "type": "function", "function": object{"name": name, "arguments": args}},
	}}
}

// offered lists the tools that the model may call in this turn.
func (t *turn) offered() string {
	if t.ToolChoice == "none" {
		return ""
	}
	var names []string
	for _, tool := range t.Tools {
		names = append(names, tool.Function.Name)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

// result returns what the model reads in answer to a call: a text, or the JSON of its parts.
func (t *turn) result(id string) (text string) {
	for _, m := range t.Messages {
		if m.Role == "tool" && m.ToolCallID == id && json.Unmarshal(m.Content, &text) != nil {
			text = string(m.Content)
		}
	}
	return text
}
