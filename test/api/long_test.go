//go:build long

package api_test

import (
	"strings"
	"testing"
)

func TestSchemathesisFindsNoFaultUnderAnyRole(t *testing.T) {
	for _, caller := range strings.Fields(everyone) {
		t.Run(caller, func(t *testing.T) {
			t.Parallel()
			schemathesis(t, []string{caller}, "--phases=examples,coverage,fuzzing,stateful", "--max-examples=15")
		})
	}
}
