//go:build !long

package faults_test

const (
	kills  = 24
	rounds = 1
)
