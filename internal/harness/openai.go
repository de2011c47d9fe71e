package harness

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
)

// openAI is the Chat Completions API, which most other servers speak too.
type openAI struct{}

func (openAI) path() string { return "/v1/chat/completions" }

func (o openAI) request(p prompt, m Model) object {
	messages := []object{{"role": "system", "content": p.system}, {"role": "user", "content": p.opening}}
	for _, t := range p.turns {
		messages = append(messages, o.messages(t, p.cut)...)
	}
	var tools []object
	for _, t := range p.tools {
		tools = append(tools, object{"type": "function", "function": object{"name": t.Name, "description": t.Description, "parameters": t.Schema}})
	}
	request := object{"model": m.Name, "messages": messages, "tools": tools, "max_completion_tokens": m.MaxOutputTokens}
	if p.mustCall {
		request["tool_choice"] = "required"
	}
	return request
}

// messages puts images in a user's message after the results, since a tool's message holds only text.
func (openAI) messages(t *turn, cut int) []object {
	messages := []object{{"role": "assistant", "content": t.Text}}
	var calls, parts []object
	for _, c := range t.Calls {
		calls = append(calls, object{"id": c.ID, "type": "function", "function": object{"name": fitName(c.Name, false), "arguments": string(c.Args)}})
		messages = append(messages, object{"role": "tool", "tool_call_id": c.ID, "content": c.out.shown(cut)})
		if len(c.out.images) > 0 {
			parts = append(parts, object{"type": "text", "text": "The images in the result of " + c.ID + ":"})
		}
		for _, picture := range c.out.images {
			parts = append(parts, object{"type": "image_url", "image_url": object{"url": "data:" + picture.media + ";base64," + picture.data}})
		}
	}
	if len(calls) > 0 {
		if messages[0]["tool_calls"] = calls; t.Text == "" {
			messages[0]["content"] = nil
		}
	}
	if len(parts) > 0 {
		messages = append(messages, object{"role": "user", "content": parts})
	}
	if t.Feedback != "" {
		messages = append(messages, object{"role": "user", "content": t.Feedback})
	}
	return messages
}

func (openAI) reply(body []byte) (*turn, bool, error) {
	var reply struct {
		Choices []struct {
			Finish  string `json:"finish_reason"`
			Message struct {
				Content json.RawMessage
				Refusal string
				Calls   []struct {
					ID       string
					Function struct {
						Name      string
						Arguments json.RawMessage
					}
				} `json:"tool_calls"`
			}
		}
	}
	if json.Unmarshal(body, &reply) != nil || len(reply.Choices) == 0 {
		return nil, false, errors.New("it is not a chat completion: " + call.Shorten(string(body), 200))
	}
	choice := reply.Choices[0]
	if choice.Message.Refusal != "" || choice.Finish == "content_filter" {
		return nil, false, errors.New(strings.TrimSpace("the model refused " + call.Shorten(choice.Message.Refusal, 200)))
	}
	t := &turn{Text: plain(choice.Message.Content)}
	var parts []struct{ Text string }
	if json.Unmarshal(choice.Message.Content, &parts) == nil {
		t.Text = ""
		for _, part := range parts {
			t.Text += part.Text
		}
	}
	for _, c := range choice.Message.Calls {
		t.Calls = append(t.Calls, &toolCall{ID: c.ID, Name: c.Function.Name, Args: []byte(plain(c.Function.Arguments))})
	}
	// Arguments that are whole JSON were not cut off, whatever came after them.
	whole := len(t.Calls) > 0 && json.Valid(t.Calls[len(t.Calls)-1].Args)
	return t, choice.Finish == "length" && !whole, nil
}
