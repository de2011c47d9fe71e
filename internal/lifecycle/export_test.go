package lifecycle

import (
	"context"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/view"
)

// AwaitExecution gives tests the signal that a call, run after a vote, has ended.
func (rt *Runtime) AwaitExecution(ctx context.Context, who call.Caller, decision, id string) (view.Execution, error) {
	return rt.awaitExecution(ctx, who, decision, id)
}
