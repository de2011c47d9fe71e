package wire

import (
	"encoding/json"
	"runtime/debug"
	"slices"
)

// The revisions of MCP at which something changes for a relay. They sort by date.
const (
	LastWithBatches = "2025-03-26" // also what a request with no version header speaks
	LastWithSession = "2025-11-25"
	FirstStateless  = "2026-07-28"
)

// Revisions lists the revisions that are spoken, newest first.
var Revisions = []string{FirstStateless, LastWithSession, "2025-06-18", LastWithBatches, "2024-11-05"}

// Stateless reports whether a revision has no handshake, so that each request
// says in its _meta who sends it.
func Stateless(revision string) bool { return revision >= FirstStateless }

// HasSession reports whether a revision is one that initialize can agree on.
func HasSession(revision string) bool {
	return slices.Contains(Revisions, revision) && !Stateless(revision)
}

// The methods.
const (
	Initialize   = "initialize"
	Initialized  = "notifications/initialized"
	Discover     = "server/discover"
	Ping         = "ping"
	ListTools    = "tools/list"
	CallTool     = "tools/call"
	Cancelled    = "notifications/cancelled"
	ToolsChanged = "notifications/tools/list_changed"
	Listen       = "subscriptions/listen"
	Listening    = "notifications/subscriptions/acknowledged"
)

// Implementation is how the Runtime names itself to clients and servers.
var Implementation = implementation()

func implementation() json.RawMessage {
	version := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		version = info.Main.Version
	}
	return Object{{"name", Quote("runtimeos")}, {"title", Quote("Runtime OS")}, {"version", Quote(version)}}.JSON()
}
