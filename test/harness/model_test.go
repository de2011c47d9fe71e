package harness_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

type object = runtimetest.Object

// request is what the scripted model was sent, in either API.
type request struct {
	Messages []struct{ Role string }
	Tools    []struct {
		Name     string
		Function struct{ Name string }
	}
	body string
}

// turns counts the model's own messages in the window.
func (r request) turns() (n int) {
	for _, m := range r.Messages {
		if m.Role == "assistant" {
			n++
		}
	}
	return n
}

func (r request) offers() (names []string) {
	for _, t := range r.Tools {
		names = append(names, t.Name+t.Function.Name)
	}
	return names
}

// reply is an answer, calls written as `name {args}`, or with a status an error.
type reply struct {
	text   string
	calls  []string
	status int
}

func calls(each ...string) reply { return reply{text: "Let me see.", calls: each} }
func says(text string) reply     { return reply{text: text} }

// inTurn replies by how far the conversation has come, and repeats its last reply.
func inTurn(replies ...reply) func(request) reply {
	return func(r request) reply { return replies[min(r.turns(), len(replies)-1)] }
}

// model is a scripted provider of both APIs. Each reply costs 0.002 USD.
type model struct {
	mu       sync.Mutex
	script   func(request) reply
	requests []request
}

func (m *model) play(script func(request) reply) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script, m.requests = script, nil
}

func (m *model) seen() []request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.requests
}

func (m *model) last() string { return m.seen()[len(m.seen())-1].body }

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	req := request{body: string(body)}
	if err := json.Unmarshal(body, &req); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	m.mu.Lock()
	m.requests = append(m.requests, req)
	next := m.script(req)
	m.mu.Unlock()

	blocks, functions := []object{{"type": "text", "text": next.text}}, []object{}
	for i, c := range next.calls {
		name, args, _ := strings.Cut(c, " ")
		id := fmt.Sprint("call_", i) // As some servers do, it uses the same ids in each turn.
		blocks = append(blocks, object{"type": "tool_use", "id": id, "name": name, "input": runtimetest.Raw(args)})
		functions = append(functions, object{"id": id, "type": "function", "function": object{"name": name, "arguments": args}})
	}
	answer := object{
		"choices": []object{{"message": object{"role": "assistant", "content": next.text, "tool_calls": functions}}},
		"usage":   object{"prompt_tokens": 1000, "completion_tokens": 100},
	}
	w.Header().Set("Content-Type", "application/json")
	if next.status != 0 {
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(next.status)
		answer = object{"error": object{"message": next.text}}
	} else if strings.HasSuffix(r.URL.Path, "/messages") {
		answer = object{"type": "message", "role": "assistant", "content": blocks, "usage": object{"input_tokens": 1000, "output_tokens": 100}}
	}
	_ = json.NewEncoder(w).Encode(answer)
}
