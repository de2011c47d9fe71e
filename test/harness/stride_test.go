//go:build !long

package harness_test

// stride is odd, so that the kills fall both before and after requests.
const stride = 5
