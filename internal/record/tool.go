package record

import "encoding/json"

// Tool is the terms of an offered action.
type Tool struct {
	// Kind is empty for what MCP clients are offered as a tool.
	Kind string `json:"kind,omitempty"`
	// Held says that it differs from the last accepted definition. An admin's
	// acceptance records it again, without this.
	Held bool `json:"held,omitempty"`
}

// ToolBody is a tool's definition. A tool record with no body withdraws the tool.
type ToolBody struct {
	Schema     json.RawMessage `json:"schema,omitempty"`
	Definition json.RawMessage `json:"definition"`
}
