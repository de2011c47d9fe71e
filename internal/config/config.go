// Package config reads runtimeos.yaml, which says where things are: the
// address, the store, the keys, the policy and the upstreams.
package config

import (
	"net"
	"time"
)

// Defaults for what a file leaves out. Paths are relative to the file.
const (
	DefaultListen  = "127.0.0.1:7400"
	DefaultStore   = "data"
	DefaultKeys    = "keys"
	DefaultPolicy  = "policy.yaml"
	DefaultHold    = 3 * time.Second
	DefaultTimeout = 60 * time.Second
)

// The types of upstream.
const (
	TypeMCP       = "mcp" // whatever its transport
	TypeOpenAPI   = "openapi"
	TypeOpenAI    = "openai"
	TypeAnthropic = "anthropic"
	TypeMQTT      = "mqtt"
	TypeA2A       = "a2a"
	TypeMemory    = "memory"
	TypePeer      = "peer" // another organisation's Runtime
)

// Config is a configuration file with its defaults filled and its paths absolute.
type Config struct {
	// Path is the file that was read.
	Path   string
	Listen string
	// URL is how others reach the Runtime, with no trailing slash. It is empty
	// if the file has none and Listen leaves the port to the system.
	URL    string
	Store  string
	Keys   string
	Policy string
	// Hold is the longest that a gateway call waits for a vote.
	Hold time.Duration
	Caps Caps
	// TLS is nil where the Runtime serves plain HTTP.
	TLS       *TLS
	Witnesses []Witness
	Retention Retention
	// Upstreams are in the file's order.
	Upstreams []Upstream
	// OIDC is nil without a provider. Locate says only whether there is one.
	OIDC *OIDC
	// Notify is left out by Locate.
	Notify Notify
	// Edge is nil at a centre. Locate says only whether there is one.
	Edge *Edge
	// Events is left out by Locate.
	Events Events
}

// Upstream is a system that the gateway calls. It has a Command or a URL, never both.
type Upstream struct {
	Name   string
	Type   string
	Prefix string

	Command string
	Args    []string
	Env     map[string]string
	Dir     string

	URL         string
	Headers     map[string]string
	Credentials Credentials

	// Only the part that belongs to its Type is set.
	MCP     MCP
	OpenAPI OpenAPI
	Model   Model
	MQTT    MQTT
	Peer    Peer

	Timeout time.Duration
	// Secrets are values never to be shown, longest first.
	Secrets []string
}

// LocalURL returns where a command on the same machine reaches the Runtime.
func (c *Config) LocalURL() string {
	host, port, err := net.SplitHostPort(c.Listen)
	if err != nil {
		return c.Scheme() + "://" + c.Listen
	}
	if ip := net.ParseIP(host); host == "" || ip.IsUnspecified() {
		host = "127.0.0.1"
	}
	return c.Scheme() + "://" + net.JoinHostPort(host, port)
}
