package config

import "github.com/runtime-os/runtimeos/internal/document"

// Credentials are how the gateway proves itself to an upstream, beyond fixed headers.
type Credentials struct{}

var credentialKeys = []string{"oauth", "credential"}

func (folder) readCredentials(_ *Upstream, n *document.Node) {
	n.Get("oauth").Key().Errorf(`this version has no "oauth"; put a token in "headers"`)
	n.Get("credential").Key().Errorf(`this version has no "credential" helpers; put a fixed value in "headers" or "env"`)
}
