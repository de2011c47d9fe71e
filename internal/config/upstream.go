package config

import (
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/lazy"
)

var (
	commonKeys = []string{"type", "timeout", "prefix"}
	urlKeys    = slices.Concat([]string{"url", "headers"}, credentialKeys)

	// mcpTypes are the spellings of TypeMCP. All but the first also name a transport.
	mcpTypes      = []string{TypeMCP, "stdio", "http", "streamable-http", "sse"}
	upstreamTypes = slices.Concat(mcpTypes, []string{TypeOpenAPI, TypeOpenAI, TypeAnthropic, TypeA2A, TypeMQTT, TypeMemory, TypePeer})

	// Names and prefixes end up in the names of tools and in paths.
	plainName = lazy.Regexp(`^[\w.-]{1,64}$`)
)

func (f folder) upstream(e document.Entry) Upstream {
	u := Upstream{Name: e.Name, Type: TypeMCP, Timeout: DefaultTimeout}
	if !plainName().MatchString(e.Name) {
		e.Key.Errorf("an upstream's name is up to 64 letters, digits, _, . and -; rename it")
	}
	n := e.Value.Label("upstream %q", e.Name)
	switch spelt := upstreamType(n.Get("type")); {
	case spelt == "":
	case n.Get("type") == nil && namesBroker(n.Get("url")):
		n.Get("url").Errorf(`this is a broker's address; add "type: mqtt"`)
	case spelt == TypeMemory:
		u.Type = spelt
		n.Keys(commonKeys...)
	case slices.Contains(mcpTypes, spelt):
		n.Keys(slices.Concat(commonKeys, mcpKeys)...)
		f.readMCP(&u, n, spelt)
	case spelt == TypeMQTT:
		f.readMQTT(&u, n)
	default:
		u.Type = spelt
		f.readService(&u, n)
	}
	if timeout := n.Get("timeout"); timeout != nil {
		if u.Timeout = duration(timeout); u.Timeout == 0 && !timeout.Failed() {
			timeout.Errorf(`"timeout" must be more than 0, such as 60s`)
		}
	}
	var ok bool
	if u.Prefix, ok = expand(n.Get("prefix"), nil); ok && u.Prefix != "" && !plainName().MatchString(u.Prefix) {
		n.Get("prefix").Errorf(`"prefix" starts the names of tools, so it is up to 64 letters, digits, _, . and -`)
	}
	u.Secrets = secretsOf(u)
	return u
}

// readService reads an upstream that is reached over HTTP, and is not an MCP server.
func (f folder) readService(u *Upstream, n *document.Node) {
	keys := func(own []string) { n.Keys(slices.Concat(commonKeys, urlKeys, own)...) }
	if n.Get("url") == nil {
		n.Key().Errorf(`add the "url" where it listens`)
	}
	f.readEndpoint(u, n)
	switch u.Type {
	case TypeOpenAPI:
		keys(openAPIKeys)
		f.readOpenAPI(u, n)
	case TypeOpenAI, TypeAnthropic:
		keys(modelKeys)
		readModel(u, n)
	case TypePeer:
		keys(peerKeys)
		readPeer(u, n)
	default:
		keys(nil)
	}
}

// upstreamType returns one of upstreamTypes, or "" after reporting any other.
func upstreamType(n *document.Node) string {
	if n == nil {
		return TypeMCP
	}
	return n.Choice(upstreamTypes...)
}

// readEndpoint reads urlKeys.
func (f folder) readEndpoint(u *Upstream, n *document.Node) {
	f.readCredentials(u, n)
	var ok bool
	if u.URL, ok = filled(n.Get("url"), &u.Secrets); ok {
		httpURL(n.Get("url"), u.URL)
	}
	seen := map[string]bool{}
	for _, e := range n.Get("headers").Entries() {
		value, ok := expand(e.Value, &u.Secrets)
		value = strings.TrimSpace(value)
		switch folded := strings.ToLower(e.Name); {
		case !httpguts.ValidHeaderFieldName(e.Name):
			e.Key.Errorf("this is not a header's name; write Name: value")
		case seen[folded]:
			e.Key.Errorf("the header %s is set twice, since letter case does not count; keep one", e.Name)
		case ok && !httpguts.ValidHeaderFieldValue(value):
			e.Value.Errorf("the value of %s holds a line break or a control character; remove it", e.Name)
		default:
			seen[folded] = true
		}
		if u.Headers == nil {
			u.Headers = map[string]string{}
		}
		u.Headers[e.Name] = value
	}
}
