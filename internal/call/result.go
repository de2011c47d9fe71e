package call

import (
	"encoding/json"
	"strings"
)

// Outcome is what came of an execution.
type Outcome string

// The outcomes. Unknown lasts until a person or an executor settles it.
const (
	Running   Outcome = "running"
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	Unknown   Outcome = "unknown"
)

// Format says how to find the value inside a result.
type Format string

// The formats.
const (
	FormatJSON Format = ""    // the JSON is the value
	FormatMCP  Format = "mcp" // the JSON is the result of an MCP request, such as tools/call
	// FormatMCPError is the JSON-RPC error that an MCP server sent in place of a result.
	FormatMCPError Format = "mcp-error"
	FormatHTTP     Format = "http" // the JSON is an HTTPResponse
)

// Result is what an execution returned, as it arrived.
type Result struct {
	Format Format          `json:"format,omitempty"`
	Raw    json.RawMessage `json:"raw"`
}

// Value returns what rules see of the result. Over MCP that is its
// structuredContent, else its text read as JSON, else its text. Over HTTP it is the body.
func (r Result) Value() (any, error) {
	if len(r.Raw) == 0 {
		return nil, nil
	}
	v, err := ParseResult(r.Raw)
	fields, _ := v.(map[string]any)
	if err == nil && r.Format == FormatHTTP {
		return httpValue(fields), nil
	}
	if err != nil || r.Format != FormatMCP {
		return v, err
	}
	if structured := fields["structuredContent"]; structured != nil {
		return structured, nil
	}
	var texts []string
	for _, block := range mcpBlocks(fields) {
		if text, ok := block["text"].(string); ok && (block["type"] == "text" || block["uri"] != nil) {
			texts = append(texts, text)
		}
	}
	text := strings.Join(texts, "\n")
	if parsed, err := ParseResult([]byte(text)); err == nil {
		return parsed, nil
	}
	return text, nil
}

// mcpBlocks returns the blocks of a tool's result, the contents of a resource, or
// the blocks of a prompt's messages.
func mcpBlocks(result map[string]any) (blocks []map[string]any) {
	for _, member := range []string{"content", "contents", "messages"} {
		items, _ := result[member].([]any)
		for _, item := range items {
			block, _ := item.(map[string]any)
			if member == "messages" {
				block, _ = block["content"].(map[string]any)
			}
			blocks = append(blocks, block)
		}
	}
	return blocks
}
