package lifecycle

import (
	"context"

	"github.com/runtime-os/runtimeos/internal/store"
)

// ChangeOutbox saves the state of notices' delivery. It appends no record, and
// shares the next commit, so it costs a decision no sync of its own.
func (rt *Runtime) ChangeOutbox(ctx context.Context, c store.OutboxChange) error {
	return rt.writer.Write(ctx, func(tx *store.Tx) error {
		tx.ChangeOutbox(c)
		return nil
	})
}
