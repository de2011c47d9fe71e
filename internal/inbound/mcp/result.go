package mcp

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/view"
	"github.com/runtime-os/runtimeos/internal/wire"
)

const metaDecision = "runtimeos/decision"

// codeNoResult is the error of a read that has no result. Only a tool's result can carry words.
const codeNoResult = -32003

// hopCodes are errors about the Runtime's own connection to an upstream, which a
// client would take to be about its connection to the Runtime.
var hopCodes = []int{
	jsonrpc.CodeParseError, jsonrpc.CodeInvalidRequest, jsonrpc.CodeMethodNotFound, sdk.CodeHeaderMismatch,
	sdk.CodeMissingRequiredClientCapabilities, sdk.CodeUnsupportedProtocolVersion, sdk.CodeURLElicitationRequired,
}

// tell answers a request with its decision: the upstream's own answer if there
// is one, and otherwise words for the model.
func (req *request) tell(d view.Decision) reply {
	if len(d.Executions) == 0 {
		return req.say(d, notRun(d), true)
	}
	e := d.Executions[len(d.Executions)-1]
	answer := wire.AsObject(e.Result)
	switch {
	case e.Outcome == call.Running, e.Outcome == call.Unknown, e.SettledBy != "", len(e.Result) == 0:
		return req.say(d, noAnswer(d, e), e.Outcome != call.Succeeded)
	case e.Format == call.FormatMCPError:
		return req.relayError(d, e, answer)
	case e.Format != call.FormatMCP:
		answer = asToolResult(d, e)
	}
	// The upstream's revision may not be the client's, and what it lets others cache is now one agent's own.
	answer = req.forOlder(d, answer.Without("resultType"))
	if req.Method == wire.ReadResource && req.stateless {
		answer = uncached(answer)
	}
	if req.Method != wire.CallTool {
		return req.answer(stamp(answer, d))
	}
	var added []json.RawMessage
	if structured := answer.Get("structuredContent"); structured != nil && !wire.IsObject(structured) && !req.stateless {
		answer = answer.Without("structuredContent")
		if len(wire.Items(answer.Get("content"))) == 0 {
			added = append(added, textBlock(string(structured)))
		}
	}
	if note := whenItRan(d, e); note != "" {
		added = append(added, textBlock(note))
	}
	if len(added) > 0 {
		answer = answer.With("content", wire.Array(append(wire.Items(answer.Get("content")), added...)))
	}
	return req.answer(stamp(answer, d))
}

func (req *request) relayError(d view.Decision, e view.Execution, problem wire.Object) reply {
	code, message := wire.Message{Error: e.Result}.Problem()
	switch {
	case req.stateless && code == sdk.CodeMissingRequiredClientCapabilities: // The upstream was told this client's own.
	case req.stateless && code == codeNoResource && req.Method == wire.ReadResource:
		code = jsonrpc.CodeInvalidParams
		problem = problem.With("code", strconv.AppendInt(nil, int64(code), 10))
	case code == 0 || slices.Contains(hopCodes, code):
		return req.say(d, refusedUpstream(d, message), true)
	}
	if note := whenItRan(d, e); note != "" {
		problem = problem.With("message", wire.Quote(message+"\n"+note))
	}
	if data := problem.Get("data"); data == nil || wire.IsObject(data) {
		problem = problem.With("data", stamp(wire.AsObject(data), d).JSON())
	}
	return reply{status: req.status(code), message: &wire.Message{ID: req.ID, Error: problem.JSON()}}
}

func (req *request) say(d view.Decision, text string, isError bool) reply {
	if req.Method != wire.CallTool {
		r := req.refuse(codeNoResult, "%s", text)
		r.message.Error = wire.AsObject(r.message.Error).With("data", stamp(nil, d).JSON()).JSON()
		return r
	}
	result := wire.Object{}.With("content", wire.Array([]json.RawMessage{textBlock(text)}))
	if isError {
		result = result.With("isError", json.RawMessage("true"))
	}
	return req.answer(stamp(result, d))
}

func textBlock(text string) json.RawMessage {
	return wire.Object{}.With("type", wire.Quote("text")).With("text", wire.Quote(text)).JSON()
}

// stamp puts the decision into _meta, in place of whatever an upstream put there
// in the Runtime's name, or under a key that a careless client would take for _meta.
func stamp(o wire.Object, d view.Decision) wire.Object {
	decision := wire.Object{}.With("id", wire.Quote(d.ID)).With("decision", wire.Quote(d.Decision)).With("status", wire.Quote(string(d.Status)))
	o = o.With("_meta", withoutHop(o.Object("_meta")).With(metaDecision, decision.JSON()).JSON())
	return slices.DeleteFunc(o, func(m wire.Member) bool { return m.Name != "_meta" && strings.EqualFold(m.Name, "_meta") })
}
