package config

import "github.com/runtime-os/runtimeos/internal/document"

// Model is what only a provider of models has.
type Model struct{}

var modelKeys []string

func readModel(u *Upstream, n *document.Node) {
	n.Get("type").Errorf("this version has no %s upstreams; remove this upstream", u.Type)
}
