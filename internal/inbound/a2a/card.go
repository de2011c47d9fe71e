package a2a

import (
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/runtime-os/runtimeos/internal/inbound/door"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	remote "github.com/runtime-os/runtimeos/internal/upstream/a2a"
	"github.com/runtime-os/runtimeos/internal/wire"
)

var plainCard = wire.AsObject([]byte(`{
"description": "An agent behind Runtime OS. Its extended card says what it can do.",
"defaultInputModes": ["text/plain"], "defaultOutputModes": ["text/plain"], "skills": [],
"securitySchemes": {"runtimeos": {"httpAuthSecurityScheme": {"scheme": "Bearer", "description": "An agent's or a run's token for this Runtime."}}},
"securityRequirements": [{"schemes": {"runtimeos": {"list": []}}}]}`))

// serveCard tells a caller with no token only how to connect, since the upstream's
// card was read with the Runtime's credentials.
func (req *request) serveCard() (err error) {
	card := req.connectable(plainCard.With("name", wire.Quote(req.upstream)))
	if req.http.Header.Get("Authorization") != "" {
		if req.who, err = door.Admit(req.Runtime, req.http); err != nil {
			return err
		}
		if card, err = req.fullCard(); err != nil {
			return err
		}
	}
	req.document(http.StatusOK, card.JSON())
	return nil
}

// fullCard is the card that is on record, and not one that an admin has yet to accept.
func (req *request) fullCard() (wire.Object, error) {
	actions, err := req.Runtime.Actions(req.who, req.upstream)
	if err != nil {
		return nil, err
	}
	if len(actions) == 0 {
		return nil, door.Refuse(lifecycle.CodeForbidden,
			"%s may not use %s now: the policy does not grant it, its card has not been read, or a change to its card waits for an admin.", req.who.Name, req.agent.Action())
	}
	definition := wire.AsObject(actions[0].Definition)
	card := plainCard.With("description", wire.Quote(definition.Text("description")))
	for _, m := range definition.Object("card") {
		card = card.With(m.Name, m.Value)
	}
	return req.connectable(card), nil
}

func (req *request) connectable(card wire.Object) wire.Object {
	version, streams := req.agent.Summary()
	way := wire.Object{}.With("url", wire.Quote(req.URL+Mount+req.upstream)).
		With("protocolBinding", wire.Quote("JSONRPC")).With("protocolVersion", wire.Quote(remote.Version))
	flag := func(set bool) json.RawMessage { return json.RawMessage(strconv.FormatBool(set)) }
	capabilities := card.Object("capabilities").With("streaming", flag(streams)).With("pushNotifications", flag(false)).With("extendedAgentCard", flag(true))
	return card.With("version", wire.Quote(version)).With("supportedInterfaces", list(way)).With("capabilities", capabilities.JSON())
}

func list(items ...wire.Object) json.RawMessage {
	raw := make([]json.RawMessage, len(items))
	for i, item := range items {
		raw[i] = item.JSON()
	}
	return wire.Array(raw)
}
