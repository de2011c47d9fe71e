package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/wire"
)

const instructions = "Calls to these tools are checked against a policy. A call may be stopped, or may wait for a person to approve it. " +
	"If a result says that a call waits, repeat that exact call later: it will not run twice."

// about is what both handshakes say of the gateway.
var about = wire.Object{}.
	With("capabilities", json.RawMessage(`{"tools":{"listChanged":true},"resources":{"subscribe":true,"listChanged":true},"prompts":{"listChanged":true},"completions":{},"logging":{}}`)).
	With("instructions", wire.Quote(instructions))

// The keys of _meta in which a client speaks to the Runtime.
const (
	metaDelegation = "runtimeos/delegation"
	metaPurpose    = "runtimeos/purpose"
	metaUpstream   = "runtimeos/upstream"
)

// hopMembers are the members of a request that are the gateway's own business.
// Passed on, they would be input that no rule has seen.
var hopMembers = []string{"task", "inputResponses", "requestState", "_meta"}

func (h *handler) serve(ctx context.Context, req *request) reply {
	if !req.IsRequest() {
		h.hear(req)
		return reply{status: http.StatusAccepted}
	}
	switch req.Method {
	case wire.CallTool:
		return h.callTool(ctx, req)
	case wire.ListTools:
		return h.listTools(ctx, req)
	case wire.ListResources, wire.ListTemplates, wire.ListPrompts:
		return h.list(ctx, req)
	case wire.ReadResource:
		return h.readResource(ctx, req)
	case wire.GetPrompt:
		return h.getPrompt(ctx, req)
	case wire.Complete:
		return h.complete(ctx, req)
	}
	switch {
	case req.Method == wire.Discover && req.stateless:
		return req.answer(uncached(about.With("supportedVersions", revisions())))
	case req.stateless:
	case req.Method == wire.Initialize:
		return h.initialize(ctx, req)
	case req.Method == wire.Ping:
		return req.answer(nil)
	case req.Method == wire.SetLevel, req.Method == wire.Subscribe, req.Method == wire.Unsubscribe:
		return h.inSession(ctx, req)
	}
	return req.refuse(jsonrpc.CodeMethodNotFound, "The gateway has no method %q in this revision of MCP. It serves tools, resources, prompts and completion.", call.Shorten(req.Method, 60))
}

// uncached marks a result as one agent's own, and good only for now.
func uncached(result wire.Object) wire.Object {
	return result.With("ttlMs", json.RawMessage("0")).With("cacheScope", wire.Quote("private"))
}

func (h *handler) initialize(ctx context.Context, req *request) reply {
	revision := req.params.Text("protocolVersion")
	if !wire.HasSession(revision) {
		revision = wire.LastWithSession
	}
	tools, err := h.rt.Tools(ctx, req.who)
	if err != nil {
		return h.failed(req.ID, err, cannotList)
	}
	r := req.answer(about.With("protocolVersion", wire.Quote(revision)).With("serverInfo", wire.Implementation))
	r.session = newSessionID(digest(tools), revision, req.params.Object("capabilities"))
	return r
}

// metaEffects asks tools/list for the effect that the policy gives each tool.
const metaEffects = "runtimeos/effects"

const cannotList = "The Runtime could not list its tools. Try again shortly."

func (h *handler) listTools(ctx context.Context, req *request) reply {
	if req.params.Text("cursor") != "" {
		return req.refuse(jsonrpc.CodeInvalidParams, "The gateway lists every tool at once, and gave no cursor. Send none.")
	}
	tools, err := h.rt.Tools(ctx, req.who)
	if err != nil {
		return h.failed(req.ID, err, cannotList)
	}
	definitions := make([]json.RawMessage, len(tools))
	for i, tool := range tools {
		definitions[i] = tool.Definition
		// Older revisions know only objects as output, and refuse a whole list over anything else.
		if o := wire.AsObject(tool.Definition); !req.stateless && o.Get("outputSchema") != nil && o.Object("outputSchema").Text("type") != "object" {
			definitions[i] = o.Without("outputSchema").JSON()
		}
	}
	result := wire.Object{}.With("tools", wire.Array(definitions))
	if string(req.meta.Get(metaEffects)) == "true" {
		effects := map[string]any{}
		for _, tool := range tools {
			effects[tool.Action] = tool.Effect
		}
		result = result.With("_meta", wire.Object{}.With(metaEffects, call.Canonical(effects)).JSON())
	}
	if req.stateless {
		result = uncached(result)
	}
	return req.answer(result)
}

func (h *handler) callTool(ctx context.Context, req *request) reply {
	name := req.params.Text("name")
	signal, refusal := req.signal(name, req.params.Get("arguments"), "name", "arguments")
	if refusal == nil && (name == "" || wire.KindOf(name) != "") {
		return req.lacks("name", "the name of a tool, as tools/list gives it")
	}
	if refusal == nil {
		refusal = h.checkParamHeaders(ctx, req, signal)
	}
	if refusal != nil {
		return *refusal
	}
	return h.govern(ctx, req, signal)
}

// signal makes a request's signal. judged names the members of its params that the
// action and the arguments were made from, and the others go along unread.
func (req *request) signal(action string, rawArgs json.RawMessage, judged ...string) (lifecycle.Signal, *reply) {
	invalid := func(problem any) (lifecycle.Signal, *reply) {
		return lifecycle.Signal{}, new(req.refuse(jsonrpc.CodeInvalidParams, "Not run: %v.", problem))
	}
	judged = slices.Concat(judged, hopMembers)
	if err := exactCase(req.params, judged...); err != nil {
		return invalid(err)
	}
	args, err := call.ParseArgs(rawArgs)
	if err != nil {
		return invalid(err)
	}
	if meta := req.params.Get("_meta"); meta != nil && !wire.IsObject(meta) {
		return invalid(`"_meta" must be a JSON object`)
	}
	for _, key := range []string{metaDelegation, metaPurpose, metaUpstream} {
		if value := req.meta.Get(key); value != nil && value[0] != '"' {
			return invalid(fmt.Sprintf("%q in _meta must be a string", key))
		}
	}
	envelope := req.params.Without(judged...)
	if meta := withoutHop(req.meta); len(meta) > 0 {
		envelope = envelope.With("_meta", meta.JSON())
	}
	signal := lifecycle.Signal{Action: action, Args: args, Delegation: req.meta.Text(metaDelegation), Purpose: req.meta.Text(metaPurpose), Execute: true}
	if len(envelope) > 0 {
		signal.Envelope = envelope.JSON()
	}
	return signal, nil
}
