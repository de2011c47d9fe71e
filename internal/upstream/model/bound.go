package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/runtime-os/runtimeos/internal/call"
)

// No tokenizer makes more than one token of a byte, so a request's size bounds its
// text. These allow for what a provider adds, in tokens.
const (
	templateTokens = 64    // a chat template's preamble
	toolsTokens    = 1024  // the instructions for calling tools
	builtInTokens  = 8192  // the definition of a tool that the request only names
	openAIImage    = 50000 // the dearest image, which goes by its pixels and not its bytes
	anthropicImage = 8000
)

var (
	// storedInput are keys that bring in input which the provider holds.
	storedInput = []string{"previous_response_id", "conversation", "prompt", "thread"}
	// unboundedWork are keys that start work which is billed beyond one reply's tokens.
	unboundedWork = []string{"background", "web_search_options", "audio", "mcp_servers", "container", "compaction", "fallbacks", "models", "plugins"}
	// callersTools begin the types of tools that a provider defines and the caller runs.
	callersTools = []string{"bash_", "text_editor_", "computer", "browser_", "memory_", "wait_", "local_shell", "apply_patch"}
)

// bound is the most that a request can use.
type bound struct {
	input, output int64
	longCache     bool
	// unseen names input whose size the request does not show. The model's context
	// window still bounds it.
	unseen string
	// open names work whose cost nothing bounds.
	open string

	image int64 // the allowance for each
}

func (r *request) bound() bound {
	body, raw := r.args.Fields(), r.args.Raw()
	b := bound{input: int64(len(raw)) + growth(body), output: r.output, image: openAIImage}
	if r.api == embeddings {
		return b
	}
	if r.api == messages {
		b.image = anthropicImage
	}
	b.input += templateTokens
	b.readSettings(body)
	for _, key := range []string{"system", "messages", "input", "instructions"} {
		b.readContent(body[key])
	}
	if len(list(body["tools"]))+len(list(body["functions"])) > 0 {
		b.input += toolsTokens
	}
	b.readTools(body["tools"])
	if prediction := body["prediction"]; prediction != nil {
		b.output += int64(len(call.Canonical(prediction))) // What the model rejects of it is billed as output.
	}
	b.output *= r.choices
	return b
}

// growth returns how many bytes longer a value's text becomes if a tokenizer normalises it.
func growth(value any) (n int64) {
	switch v := value.(type) {
	case string:
		if norm.NFKC.QuickSpanString(v) < len(v) {
			n = int64(max(0, len(norm.NFKC.String(v))-len(v)))
		}
	case []any:
		for _, item := range v {
			n += growth(item)
		}
	case map[string]any:
		for name, item := range v {
			n += growth(name) + growth(item)
		}
	}
	return n
}

func (b *bound) readSettings(body map[string]any) {
	given := func(key string) bool {
		items, isList := body[key].([]any)
		return body[key] != nil && body[key] != false && body[key] != "" && (!isList || len(items) > 0)
	}
	for _, key := range storedInput {
		if given(key) && text(object(body[key])["type"]) != "create" {
			b.unseen = cmp.Or(b.unseen, fmt.Sprintf("%q", key))
		}
	}
	for _, key := range unboundedWork {
		if given(key) {
			b.open = cmp.Or(b.open, fmt.Sprintf("%q", key))
		}
	}
	if slices.ContainsFunc(list(body["modalities"]), func(m any) bool { return text(m) != "text" }) {
		b.open = cmp.Or(b.open, "output that is not text")
	}
	if mode := text(object(body["reasoning"])["mode"]); mode != "" && mode != "standard" {
		b.open = cmp.Or(b.open, "the reasoning mode "+quoted(mode))
	}
	if object(body["multi_agent"])["enabled"] == true {
		b.open = cmp.Or(b.open, `the subagents of "multi_agent"`)
	}
	management := body["context_management"]
	for _, edit := range slices.Concat(list(management), list(object(management)["edits"])) {
		if strings.HasPrefix(text(object(edit)["type"]), "compact") {
			b.open = cmp.Or(b.open, "compaction by the provider")
		}
	}
	b.readCache(body["cache_control"])
	b.readCache(body["prompt_cache_options"])
}

func (b *bound) readCache(control any) {
	if ttl := text(object(control)["ttl"]); ttl != "" && ttl != "5m" && ttl != "30m" {
		b.longCache = true
	}
}

func (b *bound) readTools(tools any) {
	for _, item := range list(tools) {
		tool := object(item)
		b.readCache(tool["cache_control"])
		switch kind := text(tool["type"]); {
		case kind == "", kind == "function", kind == "custom":
		case kind == "namespace":
			b.readTools(tool["tools"])
		case slices.ContainsFunc(callersTools, func(start string) bool { return strings.HasPrefix(kind, start) }),
			kind == "shell" && (tool["environment"] == nil || text(object(tool["environment"])["type"]) == "local"),
			kind == "tool_search" && text(tool["execution"]) == "client":
			b.input += builtInTokens
		default:
			b.open = cmp.Or(b.open, "the hosted tool "+quoted(kind))
		}
	}
}

// readContent follows messages and their parts. It never enters a tool call's own
// arguments, where what looks like an image is text.
func (b *bound) readContent(value any) {
	for _, item := range list(value) {
		b.readContent(item)
	}
	part := object(value)
	if part == nil {
		return
	}
	b.readCache(part["cache_control"])
	b.readPart(text(part["type"]), part)
	b.readTools(part["tools"])
	b.readContent(part["content"])
	b.readContent(part["output"])
}

func (b *bound) readPart(kind string, part map[string]any) {
	source := object(part["source"])
	switch {
	case kind == "image_url", kind == "input_image", kind == "computer_screenshot":
		address := cmp.Or(text(part["image_url"]), text(object(part["image_url"])["url"]))
		b.readImage(address, strings.HasPrefix(address, "data:image/"))
	case kind == "image":
		b.readImage(text(source["data"]), text(source["type"]) == "base64")
	case kind == "document" && (text(source["type"]) == "text" || text(source["type"]) == "content"):
		b.readContent(source["content"])
	case kind == "document", kind == "file", kind == "input_file", kind == "container_upload":
		b.unseen = cmp.Or(b.unseen, "a file") // Even one that is inline may be compressed.
	case strings.Contains(kind, "audio"), strings.Contains(kind, "video"), part["audio"] != nil:
		b.open = cmp.Or(b.open, "audio or video")
	case kind == "reasoning" && part["id"] != nil && text(part["encrypted_content"]) == "" && len(list(part["content"])) == 0:
		b.unseen = cmp.Or(b.unseen, `reasoning without its "encrypted_content"`)
	case strings.HasSuffix(kind, "_reference") && kind != "tool_reference", kind == "" && part["id"] != nil && part["role"] == nil:
		b.unseen = cmp.Or(b.unseen, "an item that the provider holds")
	case part["file_id"] != nil, part["file_url"] != nil, part["image_url"] != nil:
		b.unseen = cmp.Or(b.unseen, "media given by URL or file id")
	}
}

func (b *bound) readImage(data string, inline bool) {
	if !inline {
		b.unseen = cmp.Or(b.unseen, "an image given by URL or file id")
		return
	}
	b.input += b.image - int64(len(data))
}

func quoted(word string) string { return fmt.Sprintf("%q", call.Shorten(word, 60)) }
