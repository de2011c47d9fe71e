package config

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/document"
)

// MCP is what only an MCP server has.
type MCP struct {
	// SSE says that its URL speaks the HTTP+SSE transport of 2024-11-05.
	SSE bool
	// Allow lists what it may ask of a client: sampling, elicitation, roots.
	Allow []string
	// Sandbox is nil unless its command runs in one.
	Sandbox *Sandbox
}

var (
	commandKeys = []string{"command", "args", "env", "cwd", "sandbox"}
	mcpKeys     = slices.Concat(commandKeys, urlKeys, []string{"allow"})
)

func (f folder) readMCP(u *Upstream, n *document.Node, spelt string) {
	u.MCP.SSE = spelt == "sse"
	if allow := n.Get("allow"); allow != nil {
		for _, item := range allow.OneOrMore() {
			u.MCP.Allow = append(u.MCP.Allow, item.Choice("sampling", "elicitation", "roots"))
		}
	}
	command, address := n.Get("command"), n.Get("url")
	switch {
	case command != nil && address != nil:
		address.Key().Errorf(`it has both "command" and "url"; keep the one that reaches the server`)
	case command != nil && (spelt == TypeMCP || spelt == "stdio"):
		refuse(n, urlKeys, "url", "command")
		f.command(u, n)
		u.MCP.Sandbox = f.readSandbox(n.Get("sandbox"))
	case address != nil && spelt != "stdio":
		refuse(n, commandKeys, "command", "url")
		f.readEndpoint(u, n)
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
