package config

import "github.com/runtime-os/runtimeos/internal/document"

// Witness cosigns checkpoints.
type Witness struct{}

func readWitnesses(n *document.Node) []Witness {
	n.Key().Errorf(`this version has no "witnesses"; remove the section, and keep checkpoints elsewhere yourself`)
	return nil
}
