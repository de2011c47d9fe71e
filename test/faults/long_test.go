//go:build long

package faults_test

const (
	kills  = 1000
	rounds = 12
)
