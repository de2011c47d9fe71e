package config

import "github.com/runtime-os/runtimeos/internal/document"

// OpenAPI is what only a REST API has.
type OpenAPI struct {
	// Spec is the path of its OpenAPI document.
	Spec string
}

var openAPIKeys = []string{"spec"}

func (f folder) readOpenAPI(u *Upstream, n *document.Node) {
	u.OpenAPI.Spec = f.path(n.Require("spec"), ".")
}
