package harness

import (
	"encoding/json"
	"errors"

	"github.com/runtime-os/runtimeos/internal/call"
)

// anthropic is the Messages API.
type anthropic struct{}

func (anthropic) path() string { return "/v1/messages" }

func textBlock(text string) object { return object{"type": "text", "text": text} }

func (a anthropic) request(p prompt, m Model) object {
	messages := []object{{"role": "user", "content": p.opening}}
	for _, t := range p.turns {
		messages = append(messages, a.messages(t, p.cut)...)
	}
	var tools []object
	for _, t := range p.tools {
		tools = append(tools, object{"name": t.Name, "description": t.Description, "input_schema": t.Schema})
	}
	request := object{"model": m.Name, "system": p.system, "messages": messages, "tools": tools, "max_tokens": m.MaxOutputTokens}
	if p.mustCall {
		request["tool_choice"] = object{"type": "any"}
	}
	return request
}

func (anthropic) messages(t *turn, cut int) []object {
	var said, told []any
	for _, block := range t.Thinking {
		said = append(said, block)
	}
	if t.Text != "" {
		said = append(said, textBlock(t.Text))
	}
	for _, c := range t.Calls {
		said = append(said, object{"type": "tool_use", "id": c.ID, "name": fitName(c.Name, false), "input": c.Args})
		content := []object{textBlock(c.out.shown(cut))}
		for _, picture := range c.out.images {
			if c.out.failed == "" { // An error may hold only text.
				content = append(content, object{"type": "image", "source": object{"type": "base64", "media_type": picture.media, "data": picture.data}})
			}
		}
		told = append(told, object{"type": "tool_result", "tool_use_id": c.ID, "content": content, "is_error": c.out.failed != ""})
	}
	if t.Feedback != "" {
		told = append(told, textBlock(t.Feedback))
	}
	return []object{{"role": "assistant", "content": said}, {"role": "user", "content": told}}
}

func (anthropic) reply(body []byte) (*turn, bool, error) {
	var reply struct {
		Content []json.RawMessage
		Stop    string `json:"stop_reason"`
	}
	if json.Unmarshal(body, &reply) != nil || reply.Content == nil {
		return nil, false, errors.New("it is not a message: " + call.Shorten(string(body), 200))
	}
	if reply.Stop == "refusal" {
		return nil, false, errors.New("the model refused")
	}
	t := &turn{}
	for _, raw := range reply.Content {
		var block struct {
			Type, Text, ID, Name string
			Input                json.RawMessage
		}
		if err := json.Unmarshal(raw, &block); err != nil {
			return nil, false, err
		}
		switch block.Type {
		case "text":
			t.Text += block.Text
		case "tool_use":
			t.Calls = append(t.Calls, &toolCall{ID: block.ID, Name: block.Name, Args: block.Input})
		case "thinking", "redacted_thinking":
			t.Thinking = append(t.Thinking, raw)
		}
	}
	return t, reply.Stop == "max_tokens" || reply.Stop == "model_context_window_exceeded", nil
}
