//go:build long

package edge_test

const (
	seeds  = 3
	rounds = 30
)
