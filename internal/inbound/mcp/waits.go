package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/runtime-os/runtimeos/internal/wire"
)

var errCancelled = errors.New("the client cancelled its request")

// waits are the calls that clients are waiting on. Cancelling one ends only the
// wait: clients also cancel when they time out, and then call again for the result.
type waits struct{ byKey sync.Map }

// waitKey keeps apart the clients that share a token, whose request ids overlap.
type waitKey struct{ token, run, session, id string }

func keyOf(req *request, id json.RawMessage) waitKey {
	return waitKey{req.who.Token, req.who.Run, req.header.Get(wire.HeaderSession), string(id)}
}

func (ws *waits) add(ctx context.Context, req *request) (_ context.Context, done func()) {
	key := keyOf(req, req.ID)
	if key.session == "" {
		return ctx, func() {} // With no session, a client cancels by closing its request.
	}
	ctx, cancel := context.WithCancelCause(ctx)
	ws.byKey.Store(key, &cancel)
	return ctx, func() {
		ws.byKey.CompareAndDelete(key, &cancel)
		cancel(nil)
	}
}

func (ws *waits) cancel(req *request, id json.RawMessage) {
	if cancel, ok := ws.byKey.Load(keyOf(req, id)); ok {
		(*cancel.(*context.CancelCauseFunc))(errCancelled)
	}
}

func cancelled(ctx context.Context) bool { return errors.Is(context.Cause(ctx), errCancelled) }
