package mcp

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
)

func TestAPanicInABatchEndsOnlyItsOwnMessage(t *testing.T) {
	h := &handler{log: slog.New(slog.DiscardHandler)} // With no Runtime, listing tools panics.
	got := string(h.dispatch(t.Context(), sender{who: call.Caller{Role: call.RoleAgent}}, []byte(`[{"jsonrpc":"2.0","id":1,"method":"tools/list"},{"jsonrpc":"2.0","id":2,"method":"ping"}]`)).body())
	if !strings.Contains(got, `"id":1,"error":{"code":-32603`) || !strings.Contains(got, `"id":2,"result":{}`) || strings.Contains(got, "goroutine") {
		t.Errorf("got %s", got)
	}
}
