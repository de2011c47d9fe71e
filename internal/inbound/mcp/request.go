package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/wire"
)

// sender is an authenticated client, and the way back to it.
type sender struct {
	who call.Caller
	client
	handshake string // the session id that initialize made
	header    http.Header
	// send sends a message ahead of the response. It is nil if the client takes none.
	send func(wire.Message)
}

// request is one message from a client.
type request struct {
	wire.Message
	sender
	params, meta wire.Object
	revision     string
	stateless    bool
	capabilities wire.Object
}

func parseRequest(from sender, body []byte) (*request, *reply) {
	members, err := wire.ParseObject(body)
	if err == nil {
		err = exactCase(members, "jsonrpc", "id", "method", "params")
	}
	var m wire.Message
	if err == nil {
		m, err = wire.MessageOf(members)
	}
	if err != nil {
		return nil, new(refuse(http.StatusBadRequest, wire.FindID(body), jsonrpc.CodeInvalidRequest, "Not run: this is not a JSON-RPC message: %v.", err))
	}
	req := &request{Message: m, sender: from, params: wire.AsObject(m.Params)}
	req.meta = req.params.Object("_meta")
	if m.Params != nil && !wire.IsObject(m.Params) {
		return nil, new(refuse(http.StatusBadRequest, m.ID, jsonrpc.CodeInvalidParams, `Not run: "params" must be a JSON object.`))
	}
	if m.ID == nil && !strings.HasPrefix(m.Method, "notifications/") && m.Method != "" {
		return nil, new(refuse(http.StatusBadRequest, nil, jsonrpc.CodeInvalidRequest, `Not run: %s needs an "id".`, call.Shorten(m.Method, 60)))
	}
	return req, req.checkRevision()
}

// exactCase refuses a member that a reader who ignores case would take for one of names.
func exactCase(o wire.Object, names ...string) error {
	for _, m := range o {
		for _, name := range names {
			if m.Name != name && strings.EqualFold(m.Name, name) {
				return fmt.Errorf("the key %q differs from %q only in letter case; send only %q", m.Name, name, name)
			}
		}
	}
	return nil
}

// checkRevision learns the request's revision, and holds it to that revision's rules.
func (req *request) checkRevision() *reply {
	meta := req.meta
	inHeader, inBody := req.header.Get(wire.HeaderRevision), meta.Text(sdk.MetaKeyProtocolVersion)
	if req.Method == wire.Initialize && inBody == "" {
		return nil // The handshake is what settles the revision.
	}
	if inBody != "" && inBody != inHeader {
		return new(req.mismatch(wire.HeaderRevision, "the revision in _meta"))
	}
	agreed, capabilities := readSessionID(req.handshake)
	revision := cmp.Or(inHeader, agreed, wire.LastWithBatches)
	req.revision, req.capabilities = revision, capabilities
	if !slices.Contains(wire.Revisions, revision) {
		return new(unsupported(req.ID, revision))
	}
	if req.stateless = wire.Stateless(revision); !req.stateless || !req.IsRequest() {
		return nil
	}
	if method, ok := wire.HeaderText(req.header, wire.HeaderMethod); !ok || method != req.Method {
		return new(req.mismatch(wire.HeaderMethod, "the method"))
	}
	if inBody == "" || !wire.IsObject(meta.Get(sdk.MetaKeyClientCapabilities)) {
		return new(req.refuse(jsonrpc.CodeInvalidParams, "Not run: in revision %s, _meta must hold %q and %q.",
			revision, sdk.MetaKeyProtocolVersion, sdk.MetaKeyClientCapabilities))
	}
	req.capabilities = meta.Object(sdk.MetaKeyClientCapabilities)
	if member := wire.NameOf(req.Method); member != "" {
		if name, ok := wire.HeaderText(req.header, wire.HeaderName); !ok || name != req.params.Text(member) {
			return new(req.mismatch(wire.HeaderName, "the request's "+member))
		}
	}
	return nil
}

func unsupported(id json.RawMessage, revision string) reply {
	revision = call.Shorten(revision, 40)
	r := refuse(http.StatusBadRequest, id, sdk.CodeUnsupportedProtocolVersion,
		"The gateway does not speak MCP revision %q. Use one of %s.", revision, strings.Join(wire.Revisions, ", "))
	data := wire.Object{}.With("supported", revisions()).With("requested", wire.Quote(revision))
	r.message.Error = wire.AsObject(r.message.Error).With("data", data.JSON()).JSON()
	return r
}

func revisions() json.RawMessage {
	var items []json.RawMessage
	for _, revision := range wire.Revisions {
		items = append(items, wire.Quote(revision))
	}
	return wire.Array(items)
}

func (req *request) mismatch(header, what string) reply {
	return refuse(http.StatusBadRequest, req.ID, sdk.CodeHeaderMismatch, "Not run: the header %s must be sent once, and match %s.", header, what)
}

// refuse answers with an error.
func (req *request) refuse(code int, format string, args ...any) reply {
	return refuse(req.status(code), req.ID, code, format, args...)
}

// status is the HTTP status that the request's revision gives an error.
func (req *request) status(code int) int {
	switch {
	case req.stateless && code == jsonrpc.CodeMethodNotFound:
		return http.StatusNotFound
	case req.stateless && (code == jsonrpc.CodeInvalidParams || code == sdk.CodeMissingRequiredClientCapabilities):
		return http.StatusBadRequest
	}
	return http.StatusOK
}

// answer answers with a result, in the request's revision.
func (req *request) answer(result wire.Object) reply { return req.answerAs("complete", result) }

func (req *request) answerAs(resultType string, result wire.Object) reply {
	if req.stateless {
		meta := result.Object("_meta").With(sdk.MetaKeyServerInfo, wire.Implementation)
		result = result.With("resultType", wire.Quote(resultType)).With("_meta", meta.JSON())
	}
	return reply{status: http.StatusOK, message: &wire.Message{ID: req.ID, Result: result.JSON()}}
}

// withoutHop drops the keys of _meta that belong to one connection, and those in
// the Runtime's own name, which neither an agent nor an upstream may speak in.
func withoutHop(meta wire.Object) wire.Object {
	return slices.DeleteFunc(slices.Clone(meta), func(m wire.Member) bool {
		prefix, _, found := strings.Cut(m.Name, "/")
		return found && strings.EqualFold(prefix, "runtimeos") || slices.ContainsFunc(hopKeys, func(key string) bool { return strings.EqualFold(key, m.Name) })
	})
}

var hopKeys = []string{
	"progressToken", sdk.MetaKeyProtocolVersion, sdk.MetaKeyClientInfo, sdk.MetaKeyClientCapabilities,
	sdk.MetaKeyServerInfo, sdk.MetaKeySubscriptionID,
	wire.MetaLogLevel,
}
