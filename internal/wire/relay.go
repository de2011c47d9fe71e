package wire

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
)

// The kinds of action that stand for all that a server has besides tools.
const (
	KindResources   = "resources"
	KindPrompts     = "prompts"
	KindCompletions = "completions"
	// KindInput is a server's question to a client, and the client's answer.
	KindInput = "input"
)

// Action names an upstream's action of one kind, such as "resources/files".
func Action(kind, upstream string) string { return kind + "/" + upstream }

// KindOf returns the kind that an action's name is reserved for, or "" for a tool's.
func KindOf(action string) string {
	kind, _, found := strings.Cut(action, "/")
	if found && slices.Contains([]string{KindResources, KindPrompts, KindCompletions, KindInput}, kind) {
		return kind
	}
	return ""
}

// Caller is the client of one call, as its upstream may reach it while the call runs.
type Caller interface {
	Wishes() Wishes
	// Notify passes on progress or a log message. It never blocks.
	Notify(method string, params Object)
	// Ask returns the client's results, under the keys of the question's requests.
	Ask(ctx context.Context, q Question) (Object, error)
	// Cancelled is closed when the client cancels the call, and not when it only goes away.
	Cancelled() <-chan struct{}
}

// Wishes say what a client wants to hear of a call, and what it can be asked.
type Wishes struct {
	Progress     bool
	LogLevel     string
	Capabilities Object
}

// Question is what a server asks the client of a call.
type Question struct {
	Upstream, Decision string
	// Read says that the call has no effect.
	Read bool
	// Requests holds a {method, params} under each key, as inputRequests does.
	Requests Object
}

// Needs returns the capability of a client that a server's request needs, and the
// part of it, if any. The capability is "" for a request that no client is sent.
func Needs(request Object) (capability, part string) {
	switch params := request.Object("params"); request.Text("method") {
	case Sample:
		if params.Get("tools") != nil {
			return "sampling", "tools"
		}
		return "sampling", ""
	case Elicit:
		if params.Text("mode") == "url" {
			return "elicitation", "url"
		}
		return "elicitation", "form"
	case ListRoots:
		return "roots", ""
	}
	return "", ""
}

// Can reports whether a client's capabilities hold one, with the part if one is named.
func Can(capabilities Object, capability, part string) bool {
	if !IsObject(capabilities.Get(capability)) {
		return false
	}
	parts := capabilities.Object(capability)
	// Forms were the only mode before the modes had names.
	return part == "" || parts.Get(part) != nil || part == "form" && parts.Get("url") == nil
}

// Notice is a server's news that belongs to no call: a changed list or resource.
type Notice struct {
	Upstream, Method string
	// Person is set if the news came on one person's own connection.
	Person string
	URI    string
}

// Split returns the messages of a batch, or data alone if it is not one.
func Split(data []byte) []json.RawMessage {
	var items []json.RawMessage
	if len(data) > 0 && data[0] == '[' && json.Unmarshal(data, &items) == nil && len(items) > 0 && IsObject(items[0]) {
		return items
	}
	return []json.RawMessage{data}
}
