//go:build long

package harness_test

const stride = 1
