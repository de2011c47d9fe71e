package config

import "github.com/runtime-os/runtimeos/internal/document"

// Retention says when the bodies of records may be erased, and when they must be.
type Retention struct{}

func readRetention(n *document.Node) Retention {
	n.Key().Errorf(`this version has no "retention"; remove the section`)
	return Retention{}
}
