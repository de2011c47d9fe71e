package harness

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/harness/documents"
	"github.com/runtime-os/runtimeos/internal/lazy"
)

// manyTools is the most tools of the gateway that the model is offered at once.
const manyTools = 24

// tool is a tool as the model knows it.
type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"inputSchema"`
	Annotations struct {
		ReadOnly bool `json:"readOnlyHint"`
	} `json:"annotations"`

	action string // empty for the harness's own
	effect string // the policy's
}

// toolbox is the tools inside the agent's boundary, and the harness's own.
type toolbox struct {
	all    []*tool
	byName map[string]*tool
	// index is set when there are too many to offer at once.
	index *documents.Index
}

var (
	notInName = lazy.Regexp(`[^A-Za-z0-9_-]`)
	hump      = lazy.Regexp(`([a-z])([A-Z])`)
)

// fitName returns a name that providers accept. One that had to change ends with a digest of the original.
func fitName(name string, taken bool) string {
	fit := notInName().ReplaceAllString(name, "_")
	if fit == name && name != "" && len(name) <= 64 && !taken {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s_%x", fit[:min(len(fit), 55)], sum[:4])
}

func (r *run) listTools(ctx context.Context) (*toolbox, error) {
	header := http.Header{"Accept": {"application/json, text/event-stream"}, "Mcp-Protocol-Version": {"2025-11-25"}}
	reply, err := r.post(ctx, r.client, "/mcp", header, []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"_meta":{"runtimeos/effects":true}}}`))
	if err != nil {
		return nil, fmt.Errorf("listing tools: %w", err)
	}
	var list struct {
		Result *struct {
			Tools []*tool
			Meta  struct {
				Effects map[string]string `json:"runtimeos/effects"`
			} `json:"_meta"`
		}
	}
	if json.Unmarshal(reply.body, &list) != nil || list.Result == nil {
		return nil, fmt.Errorf("listing tools: %s", reply.message())
	}
	box := &toolbox{byName: map[string]*tool{}}
	var entries []documents.Hit
	size := 0
	for _, t := range list.Result.Tools {
		if t.action, t.Name = t.Name, fitName(t.Name, builtIn(t.Name) != nil); len(t.Schema) == 0 {
			t.Schema = json.RawMessage(`{"type":"object","properties":{}}`)
		}
		t.effect = list.Result.Meta.Effects[t.action]
		box.add(t)
		entries = append(entries, documents.Hit{File: t.Name, Heading: hump().ReplaceAllString(t.action, "$1 $2"), Text: t.Description})
		size += len(t.Description) + len(t.Schema)
	}
	if len(entries) > manyTools || len(entries) > foundTools && size/bytesPerToken > r.agent.Model.Window/4 {
		if box.index, err = documents.Of(entries); err != nil {
			return nil, err
		}
	}
	for _, t := range r.ownTools(box.index != nil) {
		box.add(t)
	}
	return box, r.checkNames(box)
}

// checkNames finds the tools that the agent's file names and the agent does not have,
// and the checks that would do more than read.
func (r *run) checkNames(box *toolbox) error {
	var actions []string
	for _, t := range box.all {
		if t.action != "" {
			actions = append(actions, t.action)
		}
	}
	var problems document.Problems
	find := func(n *document.Node) *tool {
		if n == nil {
			return nil
		}
		name := strings.TrimSpace(n.Text())
		t := box.named(name)
		if t == nil {
			problems = append(problems, n.Problem("this names the tool %q, which is not inside the boundary of %s%s", call.Shorten(name, 80), r.agent.Name, document.Hint(name, actions)))
		}
		return t
	}
	root := r.agent.root
	for _, body := range root.Get("documents").OneOrMore() {
		find(body.Get("tool"))
	}
	if choice := r.agent.Model.ToolChoice; choice != "" && choice != "auto" && choice != "required" {
		find(root.Get("model").Get("tool_choice"))
	}
	for _, check := range root.Get("verify").OneOrMore() {
		if check.Kind() != document.Map {
			continue
		}
		if t := find(check.Get("action")); t != nil && t.effect != "read" {
			problems = append(problems, check.Get("action").Problem("%s", NotARead(cmp.Or(t.action, t.Name), t.effect)))
		}
	}
	return problems.Err()
}

// NotARead says why an action with an effect cannot be a check.
func NotARead(action, effect string) string {
	return fmt.Sprintf("a check would really run %q, whose effect in the policy is %s; name an action whose effect is read", action, cmp.Or(effect, "not known"))
}

func (r *run) namedTools() (names []string) {
	for _, body := range r.agent.Documents {
		if body.Tool != "" {
			names = append(names, body.Tool)
		}
	}
	if choice := r.agent.Model.ToolChoice; choice != "" && choice != "auto" && choice != "required" {
		names = append(names, choice)
	}
	return names
}

func (b *toolbox) add(t *tool) { b.all, b.byName[t.Name] = append(b.all, t), t }

func (b *toolbox) has(name string) bool { return b.byName[name] != nil }

// named finds a tool by the name that the policy has for it.
func (b *toolbox) named(action string) *tool {
	if i := slices.IndexFunc(b.all, func(t *tool) bool { return t.action == action }); i >= 0 {
		return b.all[i]
	}
	return b.byName[action]
}

// action returns what to propose. A name that was never offered is proposed as it is, for the Runtime to judge.
func (b *toolbox) action(name string) string {
	if t := b.byName[name]; t != nil {
		return t.action
	}
	return name
}

// reads reports whether a tool says that it has no effect. Nothing that guards an effect rests on it.
func (b *toolbox) reads(name string) bool { return b.has(name) && b.byName[name].Annotations.ReadOnly }

// offered returns the tools to put in a request.
func (r *run) offered() []*tool {
	named := r.namedTools()
	return slices.DeleteFunc(slices.Clone(r.tools.all), func(t *tool) bool {
		return r.tools.index != nil && t.action != "" && !slices.Contains(r.Loaded, t.Name) && !slices.Contains(named, t.action)
	})
}

func (r *run) ownTools(many bool) (tools []*tool) {
	add := func(name, description, properties string, required ...string) {
		t := &tool{Name: name, Description: description}
		t.Schema = fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":%s}`, properties, jsonOf(append([]string{}, required...)))
		t.Annotations.ReadOnly = name != updateState
		tools = append(tools, t)
	}
	const text, list = `{"type":"string"}`, `{"type":"array","items":{"type":"string"}}`
	const searching = "Search the documents by keywords, or by an exact identifier."
	if sources := r.sources(); len(sources) == 1 {
		add(searchDocuments, searching, `"query":`+text, "query")
	} else if len(sources) > 1 {
		add(searchDocuments, searching, fmt.Sprintf(`"query":%s,"source":{"type":"string","enum":%s}`, text, jsonOf(sources)), "query", "source")
	}
	if many {
		add(searchTools, "Find more tools by keywords. Those that it finds can then be called.", `"query":`+text, "query")
	}
	add(readMore, "Read on in the result of an earlier call, from a byte offset.", `"call":`+text+`,"offset":{"type":"integer"}`, "call")
	add(updateState, "Save where the work stands. Each field that you give replaces the saved one.",
		strings.Join([]string{`"done":` + list, `"remaining":` + list, `"verified":` + list, `"unverified":` + list, `"next":` + text}, ","))
	return tools
}

// jsonOf encodes a value that is known to be JSON.
func jsonOf(v any) []byte {
	data, _ := call.Marshal(v)
	return data
}
