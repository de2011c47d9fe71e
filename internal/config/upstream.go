package config

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/runtime-os/runtimeos/internal/document"
)

var (
	commandKeys  = []string{"command", "args", "env", "cwd"}
	urlKeys      = []string{"url", "headers"}
	upstreamKeys = slices.Concat([]string{"type"}, commandKeys, urlKeys, []string{"timeout", "prefix"})

	// upstreamTypes are the spellings of TypeMCP. All but the first also name a transport.
	upstreamTypes = []string{TypeMCP, "stdio", "http", "streamable-http"}
	absentTypes   = []string{"openapi", "openai", "anthropic", "a2a", "mqtt", "peer"}

	absentUpstreamKeys = map[string]string{
		"oauth":      `this version has no "oauth"; put a token in "headers"`,
		"credential": `this version has no "credential" helpers; put a fixed value in "headers" or "env"`,
	}

	// Names and prefixes end up in the names of tools and in paths.
	plainName = regexp.MustCompile(`^[\w.-]{1,64}$`)
)

func (f folder) upstream(e document.Entry) Upstream {
	u := Upstream{Name: e.Name, Type: TypeMCP, Timeout: DefaultTimeout}
	if !plainName.MatchString(e.Name) {
		e.Key.Errorf("an upstream's name is up to 64 letters, digits, _, . and -; rename it")
	}
	n := e.Value.Label("upstream %q", e.Name)
	if spelt := upstreamType(n.Get("type")); spelt != "" {
		checkKeys(n, upstreamKeys, absentUpstreamKeys)
		f.transport(&u, n, spelt)
	}
	if timeout := n.Get("timeout"); timeout != nil {
		if u.Timeout = duration(timeout); u.Timeout == 0 && !timeout.Failed() {
			timeout.Errorf(`"timeout" must be more than 0, such as 60s`)
		}
	}
	var ok bool
	if u.Prefix, ok = expand(n.Get("prefix"), nil); ok && u.Prefix != "" && !plainName.MatchString(u.Prefix) {
		n.Get("prefix").Errorf(`"prefix" starts the names of tools, so it is up to 64 letters, digits, _, . and -`)
	}
	u.Secrets = secretsOf(u)
	return u
}

// upstreamType returns one of upstreamTypes, or "" after reporting any other.
func upstreamType(n *document.Node) string {
	if n == nil {
		return TypeMCP
	}
	switch text := strings.ToLower(n.Text()); {
	case n.Failed():
	case slices.Contains(absentTypes, text):
		n.Errorf("this version has no %s upstreams, only mcp; remove this upstream", text)
	case text == "sse":
		n.Errorf(`this version has no sse transport; give the server's streamable HTTP address as "url", and remove "type"`)
	default:
		return n.Choice(upstreamTypes...)
	}
	return ""
}

func (f folder) transport(u *Upstream, n *document.Node, spelt string) {
	command, address := n.Get("command"), n.Get("url")
	switch {
	case command != nil && address != nil:
		address.Key().Errorf(`it has both "command" and "url"; keep the one that reaches the server`)
	case command != nil && (spelt == TypeMCP || spelt == "stdio"):
		refuse(n, urlKeys, "url", "command")
		f.command(u, n)
	case address != nil && spelt != "stdio":
		refuse(n, commandKeys, "command", "url")
		readEndpoint(u, n)
	case command != nil:
		n.Get("type").Errorf(`type %s needs a "url", not a "command"; remove "type", or give the address`, spelt)
	case address != nil:
		n.Get("type").Errorf(`type stdio needs a "command", not a "url"; remove "type", or give the command`)
	case !n.Failed():
		n.Key().Errorf(`add a "command" that starts the MCP server, or the "url" where it listens`)
	}
}

func refuse(n *document.Node, keys []string, owner, has string) {
	for _, key := range keys {
		n.Get(key).Key().Errorf("%q goes with %q, and this upstream has a %q; remove it", key, owner, has)
	}
}

func (f folder) command(u *Upstream, n *document.Node) {
	command := n.Get("command")
	u.Command, _ = filled(command, nil)
	switch words := strings.Fields(u.Command); {
	case len(words) == 0:
	case strings.Contains(filepath.ToSlash(words[0]), "/"):
		u.Command = f.absolute(command, u.Command)
	case len(words) > 1:
		command.Errorf(`"command" is the program alone, and no shell reads it; put the rest in "args", as a list`)
	}
	u.Dir = f.path(n.Get("cwd"), ".")

	for _, item := range n.Get("args").Items() {
		arg, _ := expand(item, &u.Secrets)
		u.Args = append(u.Args, arg)
	}
	for _, e := range n.Get("env").Entries() {
		if e.Name == "" || strings.ContainsAny(e.Name, "=\x00") {
			e.Key.Errorf(`a variable's name cannot be empty or hold "="; write NAME: value`)
		}
		if u.Env == nil {
			u.Env = map[string]string{}
		}
		u.Env[e.Name], _ = expand(e.Value, &u.Secrets)
	}
}

func readEndpoint(u *Upstream, n *document.Node) {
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
