//go:build !long

package crash_test

const rounds = 5
