package mcp

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/wire"
)

// kinds describe the actions that are not tools. All but input are named after
// the capability by which a server offers them.
var kinds = []struct{ kind, description, schema string }{
	{wire.KindResources, "Read a resource of %s, or subscribe to its changes.",
		`{"type":"object","properties":{"uri":{"type":"string","minLength":1},"subscribe":{"type":"boolean"}},"required":["uri"],"additionalProperties":false}`},
	{wire.KindPrompts, "Get a prompt of %s.",
		`{"type":"object","properties":{"name":{"type":"string","minLength":1},"arguments":{"type":"object"}},"required":["name"],"additionalProperties":false}`},
	{wire.KindCompletions, "Complete an argument of a prompt or a resource template of %s.",
		`{"type":"object","properties":{"ref":{"type":"object"},"argument":{"type":"object"},"context":{"type":"object"}},"required":["ref","argument"],"additionalProperties":false}`},
	{wire.KindInput, "Pass on a question that %s asks during a call, or the client's answer.",
		`{"type":"object","properties":{"decision":{"type":"string"},"requests":{"type":"object"},"responses":{"type":"object"}},"required":["decision"],"additionalProperties":false}`},
}

func (s *session) otherActions() []lifecycle.Tool {
	tools := []lifecycle.Tool{}
	for _, k := range kinds {
		offered := s.capabilities.Get(k.kind) != nil
		if k.kind == wire.KindInput {
			offered = len(s.cfg.MCP.Allow) > 0
		}
		if offered {
			tool := lifecycle.Tool{Action: wire.Action(k.kind, s.cfg.Name), Upstream: s.cfg.Name, Kind: k.kind, Schema: json.RawMessage(k.schema)}
			tool.Definition = wire.Object{}.With("name", wire.Quote(tool.Action)).
				With("description", wire.Quote(fmt.Sprintf(k.description, s.cfg.Name))).With("inputSchema", tool.Schema).JSON()
			tools = append(tools, tool)
		}
	}
	return tools
}

// requestFor returns the request that performs a job.
func (u *Upstream) requestFor(job lifecycle.Job) (method string, params wire.Object, err error) {
	args := wire.AsObject(job.Args.Raw())
	own := func(o wire.Object) wire.Object {
		name, ok := strings.CutPrefix(o.Text("name"), u.cfg.Prefix)
		if !ok {
			err = fmt.Errorf("it has nothing called %q", o.Text("name"))
		}
		return o.With("name", wire.Quote(name))
	}
	var judged []string
	switch wire.KindOf(job.Action) {
	case wire.KindResources:
		if method, judged = wire.ReadResource, []string{"uri"}; args.True("subscribe") {
			method = wire.Subscribe
		}
	case wire.KindPrompts:
		method, judged, args = wire.GetPrompt, []string{"name", "arguments"}, own(args)
	case wire.KindCompletions:
		method, judged = wire.Complete, []string{"ref", "argument", "context"}
		if ref := args.Object("ref"); ref.Text("type") == "ref/prompt" {
			args = args.With("ref", own(ref).JSON())
		}
	default:
		method, judged = wire.CallTool, []string{"name", "arguments"}
		args = own(wire.Object{}.With("name", wire.Quote(job.Action)).With("arguments", job.Args.Raw()))
	}
	for _, name := range judged {
		if value := args.Get(name); value != nil {
			params = params.With(name, value)
		}
	}
	// The envelope can replace nothing that was judged, in any letter case.
	return method, append(params, slices.DeleteFunc(wire.AsObject(job.Envelope), func(m wire.Member) bool {
		return slices.ContainsFunc(judged, func(name string) bool { return strings.EqualFold(m.Name, name) })
	})...), err
}
