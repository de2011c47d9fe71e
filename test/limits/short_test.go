//go:build linux && !long

package limits_test

const long = false
