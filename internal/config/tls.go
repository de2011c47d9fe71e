package config

import "github.com/runtime-os/runtimeos/internal/document"

// TLS is how the Runtime serves HTTPS.
type TLS struct{}

func (folder) readTLS(n *document.Node) *TLS {
	n.Key().Errorf(`this version has no "tls"; remove the section, and serve HTTPS from a proxy in front`)
	return nil
}
