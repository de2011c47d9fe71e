// Standin is a SCRIPT that stands in for a language model, so that the example needs no
// key. It speaks OpenAI's Chat Completions, and its results say nothing about any real model.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"time"
)

// bytesPerToken and imageTokens make up a usage, so that the example has a cost.
const bytesPerToken, imageTokens = 4, 300

type function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

type toolCall struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type message struct {
	Role       string     `json:"role"`
	Content    any        `json:"content"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

func main() {
	listen := flag.String("listen", "127.0.0.1:7502", "the address to serve")
	flag.Parse()
	http.HandleFunc("POST /v1/chat/completions", complete)
	log.Fatal((&http.Server{Addr: *listen, ReadHeaderTimeout: 10 * time.Second}).ListenAndServe())
}

func complete(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Model    string
		Messages []message
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	c := readChat(request.Messages)
	next := c.review()
	reply, reason := message{Role: "assistant", Content: next.answer}, "stop"
	if next.call.Name != "" {
		reply.Content, reason = nil, "tool_calls"
		reply.ToolCalls = []toolCall{{fmt.Sprintf("call_%d", len(request.Messages)), "function", next.call}}
	}
	read, wrote := c.size/bytesPerToken+imageTokens*len(c.images), len(next.answer+next.call.Arguments)/bytesPerToken+1
	w.Header().Set("Content-Type", "application/json")
	if err := json.NewEncoder(w).Encode(map[string]any{
		"id": "scripted", "object": "chat.completion", "model": request.Model,
		"choices": []any{map[string]any{"index": 0, "message": reply, "finish_reason": reason}},
		"usage":   map[string]int{"prompt_tokens": read, "completion_tokens": wrote, "total_tokens": read + wrote},
	}); err != nil {
		log.Print(err)
	}
}

// chat is what a request's messages hold.
type chat struct {
	instructions, goal string
	// results are the tools' replies, by the call that asked for each.
	results map[function]string
	images  []string // data URLs
	size    int
}

func readChat(messages []message) *chat {
	c := &chat{results: map[function]string{}}
	calls := map[string]function{}
	for _, m := range messages {
		text, _ := m.Content.(string)
		parts, _ := m.Content.([]any)
		for _, part := range parts {
			fields, _ := part.(map[string]any)
			if more, ok := fields["text"].(string); ok {
				text += more
			}
			if image, ok := fields["image_url"].(map[string]any); ok {
				c.images = append(c.images, fmt.Sprint(image["url"]))
			}
		}
		for _, call := range m.ToolCalls {
			calls[call.ID] = call.Function
		}
		switch c.size += len(text); {
		case m.Role == "system", m.Role == "developer":
			c.instructions += text
		case m.Role == "tool":
			c.results[calls[m.ToolCallID]] = text
		case m.Role == "user" && c.goal == "":
			c.goal = text
		}
	}
	return c
}
