package wire

import (
	"slices"

	"github.com/runtime-os/runtimeos/internal/release"
)

// The revisions of MCP at which something changes for a relay. They sort by date.
const (
	LastWithBatches = "2025-03-26" // also what a request with no version header speaks
	FirstWithLinks  = "2025-06-18"
	LastWithSession = "2025-11-25"
	FirstStateless  = "2026-07-28"
)

// Revisions lists the revisions that are spoken, newest first.
var Revisions = []string{FirstStateless, LastWithSession, FirstWithLinks, LastWithBatches, "2024-11-05"}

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
var Implementation = Object{{"name", Quote("runtimeos")}, {"title", Quote("Runtime OS")}, {"version", Quote(release.Version())}}.JSON()

// The methods of resources, prompts and completion.
const (
	ListResources    = "resources/list"
	ListTemplates    = "resources/templates/list"
	ReadResource     = "resources/read"
	Subscribe        = "resources/subscribe"
	Unsubscribe      = "resources/unsubscribe"
	ResourceUpdated  = "notifications/resources/updated"
	ResourcesChanged = "notifications/resources/list_changed"
	ListPrompts      = "prompts/list"
	GetPrompt        = "prompts/get"
	PromptsChanged   = "notifications/prompts/list_changed"
	Complete         = "completion/complete"
)

// The methods by which a server speaks to the client of a call.
const (
	Progress   = "notifications/progress"
	Log        = "notifications/message"
	SetLevel   = "logging/setLevel"
	Sample     = "sampling/createMessage"
	Elicit     = "elicitation/create"
	ElicitDone = "notifications/elicitation/complete"
	ListRoots  = "roots/list"
)

// MetaLogLevel is where a stateless request asks for log messages.
const MetaLogLevel = "io.modelcontextprotocol/logLevel"

// List describes one of the lists that a server has besides its tools.
type List struct {
	Member  string // of the result, which holds the entries
	Key     string // the member that names an entry
	Kind    string // the server's capability, and the kind of action that grants it
	Changed string // the notification of a change
}

// Lists are those lists, by their method.
var Lists = map[string]List{
	ListResources: {"resources", "uri", KindResources, ResourcesChanged},
	ListTemplates: {"resourceTemplates", "uriTemplate", KindResources, ResourcesChanged},
	ListPrompts:   {"prompts", "name", KindPrompts, PromptsChanged},
}

// NameOf returns the member of a method's params that the Mcp-Name header mirrors, or "".
func NameOf(method string) string {
	switch method {
	case CallTool, GetPrompt:
		return "name"
	case ReadResource:
		return "uri"
	}
	return ""
}

// Interest returns the member by which subscriptions/listen asks for the changes of
// tools, prompts or resources, and the notification that it then gets.
func Interest(list string) (member, method string) {
	return list + "ListChanged", "notifications/" + list + "/list_changed"
}
