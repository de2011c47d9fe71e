package config

import (
	"net"
	"strings"

	"github.com/runtime-os/runtimeos/internal/document"
)

// TLS names the PEM files with which the Runtime serves HTTPS.
type TLS struct {
	Cert string // the certificate, and then any intermediates
	Key  string
	// ClientCA, if set, holds the authorities of which clients must show a certificate.
	ClientCA string
}

var tlsKeys = []string{"cert", "key", "client_ca"}

func (f folder) readTLS(n *document.Node) *TLS {
	if n == nil {
		return nil
	}
	n.Keys(tlsKeys...)
	t := &TLS{Cert: f.path(n.Require("cert"), ""), Key: f.path(n.Require("key"), "")}
	if ca := n.Get("client_ca"); ca != nil {
		t.ClientCA = f.path(ca, "")
	}
	return t
}

// Scheme returns the protocol that the Runtime speaks: http or https.
func (c *Config) Scheme() string {
	if c.TLS != nil {
		return "https"
	}
	return "http"
}

// Exposed reports whether the Runtime listens on more than loopback.
func (c *Config) Exposed() bool {
	host, _, _ := net.SplitHostPort(c.Listen)
	return !Loopback(host)
}

// Loopback reports whether a host is this machine, by a name that no other can use.
func Loopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
