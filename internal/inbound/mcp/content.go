package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/view"
	"github.com/runtime-os/runtimeos/internal/wire"
)

// asToolResult shows the result of an upstream that does not speak MCP.
func asToolResult(d view.Decision, e view.Execution) wire.Object {
	var content []json.RawMessage
	response := call.HTTPResponse{Status: http.StatusOK, Body: e.Result}
	if e.Format == call.FormatHTTP {
		response = call.HTTPResponse{}
		_ = json.Unmarshal(e.Result, &response) // The Runtime wrote it.
	}
	if response.Status != http.StatusOK || len(response.Body) == 0 {
		status := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", response.Status, http.StatusText(response.Status)))
		for _, name := range []string{"location", "retry-after"} {
			if value := response.Headers[name]; value != "" {
				status += "\n" + name + ": " + value
			}
		}
		content = append(content, textBlock(status))
	}
	if len(response.Body) > 0 {
		content = append(content, bodyBlock(d, response))
	}
	// It is often the only way to the next page.
	if link := response.Headers["link"]; link != "" {
		content = append(content, textBlock("link: "+link))
	}
	result := wire.Object{}.With("content", wire.Array(content))
	switch {
	case e.Outcome != call.Succeeded:
		return result.With("isError", json.RawMessage("true"))
	case wire.IsObject(response.Body):
		return result.With("structuredContent", response.Body)
	}
	return result
}

func bodyBlock(d view.Decision, response call.HTTPResponse) json.RawMessage {
	if response.Encoding != "base64" {
		if response.Body[0] == '"' {
			return wire.Object{}.With("type", wire.Quote("text")).With("text", response.Body).JSON()
		}
		return textBlock(string(response.Body))
	}
	media, _, _ := mime.ParseMediaType(response.Headers["content-type"])
	if kind, _, _ := strings.Cut(media, "/"); kind == "image" || kind == "audio" {
		return wire.Object{}.With("type", wire.Quote(kind)).With("data", response.Body).With("mimeType", wire.Quote(media)).JSON()
	}
	return blobBlock(d, cmp.Or(media, "application/octet-stream"), response.Body)
}

func blobBlock(d view.Decision, media string, data json.RawMessage) json.RawMessage {
	resource := wire.Object{}.With("uri", wire.Quote("urn:runtimeos:"+d.ID)).With("mimeType", wire.Quote(media)).With("blob", data)
	return wire.Object{}.With("type", wire.Quote("resource")).With("resource", resource.JSON()).JSON()
}

// forOlder rewrites the blocks that came after the client's revision, since it
// would refuse the whole result over one.
func (req *request) forOlder(d view.Decision, result wire.Object) wire.Object {
	if req.revision >= wire.FirstWithLinks {
		return result
	}
	rewrite := func(raw json.RawMessage) json.RawMessage {
		switch block := wire.AsObject(raw); {
		case block.Text("type") == "resource_link":
			return textBlock(strings.TrimSpace(fmt.Sprintf("The resource %q is at %s\n%s", block.Text("name"), block.Text("uri"), block.Text("description"))))
		case block.Text("type") == "audio" && req.revision < wire.LastWithBatches && block.Get("data") != nil:
			return blobBlock(d, block.Text("mimeType"), block.Get("data"))
		}
		return raw
	}
	if content := wire.Items(result.Get("content")); len(content) > 0 {
		for i := range content {
			content[i] = rewrite(content[i])
		}
		result = result.With("content", wire.Array(content))
	}
	if messages := wire.Items(result.Get("messages")); len(messages) > 0 && req.Method == wire.GetPrompt {
		for i, raw := range messages {
			if message := wire.AsObject(raw); message.Get("content") != nil {
				messages[i] = message.With("content", rewrite(message.Get("content"))).JSON()
			}
		}
		result = result.With("messages", wire.Array(messages))
	}
	return result
}
