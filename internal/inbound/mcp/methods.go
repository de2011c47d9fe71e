package mcp

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/wire"
)

const instructions = "Calls to these tools are checked against a policy. A call may be stopped, or may wait for a person to approve it. " +
	"If a result says that a call waits, repeat that exact call later: it will not run twice."

// about is what both handshakes say of the gateway.
var about = wire.Object{}.
	With("capabilities", json.RawMessage(`{"tools":{"listChanged":true}}`)).
	With("instructions", wire.Quote(instructions))

// hopMembers are the members of a call that ask for what the gateway does not
// offer. Passed on, they would be input that no rule has seen.
var hopMembers = []string{"task", "inputResponses", "requestState"}

func (h *handler) serve(ctx context.Context, req *request) reply {
	switch {
	case !req.IsRequest():
		if req.Method == wire.Cancelled {
			h.waits.cancel(req, req.params.Get("requestId"))
		}
		return reply{status: http.StatusAccepted}
	case req.Method == wire.CallTool:
		return h.callTool(ctx, req)
	case req.Method == wire.ListTools:
		return h.listTools(ctx, req)
	case req.Method == wire.Discover && req.stateless:
		return req.answer(uncached(about.With("supportedVersions", revisions())))
	case req.Method == wire.Initialize && !req.stateless:
		return h.initialize(ctx, req)
	case req.Method == wire.Ping && !req.stateless:
		return req.answer(nil)
	}
	return req.refuse(jsonrpc.CodeMethodNotFound, "The gateway has no method %q in this revision of MCP. It serves tools/list and tools/call.", call.Shorten(req.Method, 60))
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
	r.session = newMark(digest(tools))
	return r
}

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
	if req.stateless {
		result = uncached(result)
	}
	return req.answer(result)
}

func (h *handler) callTool(ctx context.Context, req *request) reply {
	signal, refusal := req.signal()
	if refusal == nil {
		refusal = h.checkParamHeaders(ctx, req, signal)
	}
	if refusal != nil {
		return *refusal
	}
	ctx, done := h.waits.add(ctx, req)
	defer done()
	d, err := h.rt.Propose(ctx, req.who, signal)
	switch {
	case cancelled(ctx):
		return reply{status: http.StatusOK}
	case err != nil:
		return h.failed(req.ID, err, "The Runtime failed while it handled this call, which may or may not have run. Tell the user, and check before you repeat it.")
	}
	r := req.tell(d)
	r.decision = d.ID
	return r
}

// signal reads a tools/call.
func (req *request) signal() (lifecycle.Signal, *reply) {
	invalid := func(problem any) (lifecycle.Signal, *reply) {
		return lifecycle.Signal{}, new(req.refuse(jsonrpc.CodeInvalidParams, "Not run: %v.", problem))
	}
	if err := exactCase(req.params, append([]string{"name", "arguments", "_meta"}, hopMembers...)...); err != nil {
		return invalid(err)
	}
	name := req.params.Text("name")
	if name == "" {
		return invalid(`"name" must be the name of a tool, as tools/list gives it`)
	}
	args, err := call.ParseArgs(req.params.Get("arguments"))
	if err != nil {
		return invalid(err)
	}
	if meta := req.params.Get("_meta"); meta != nil && !wire.IsObject(meta) {
		return invalid(`"_meta" must be a JSON object`)
	}
	envelope := req.params.Without("name", "arguments", "_meta").Without(hopMembers...)
	if meta := withoutHop(req.params.Object("_meta")); len(meta) > 0 {
		envelope = envelope.With("_meta", meta.JSON())
	}
	signal := lifecycle.Signal{Action: name, Args: args, Execute: true}
	if len(envelope) > 0 {
		signal.Envelope = envelope.JSON()
	}
	return signal, nil
}

// checkParamHeaders refuses a header that misstates an argument, since a proxy in
// front may have acted on it. The upstream's are made afresh from the arguments.
func (h *handler) checkParamHeaders(ctx context.Context, req *request, signal lifecycle.Signal) *reply {
	var sent []string
	for name := range req.header {
		if req.stateless && strings.HasPrefix(name, wire.HeaderParam) {
			sent = append(sent, name)
		}
	}
	if len(sent) == 0 {
		return nil
	}
	tools, err := h.rt.Tools(ctx, req.who)
	if err != nil {
		return new(h.failed(req.ID, err, cannotList))
	}
	i := slices.IndexFunc(tools, func(t lifecycle.Tool) bool { return t.Action == signal.Action })
	if i < 0 {
		return nil
	}
	want := wire.ParamHeaders(tools[i].Schema, signal.Args)
	for _, name := range sent {
		got, ok := wire.HeaderText(req.header, name)
		if text, mirrored := wire.HeaderText(want, name); mirrored && (!ok || got != text) {
			return new(req.mismatch(name, "its argument"))
		}
	}
	return nil
}
