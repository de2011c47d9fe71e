//go:build !long

package edge_test

const (
	seeds  = 1
	rounds = 5
)
