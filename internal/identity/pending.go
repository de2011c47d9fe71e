package identity

import (
	"context"
	"time"

	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

// stepWithin is how long a person has for one step of signing in or enrolling.
const stepWithin = 10 * time.Minute

// pending holds values that can each be taken once, for a short while, at any
// replica. Only someone who has proved who they are can cause one to be put.
type pending[T any] struct {
	rt   *lifecycle.Runtime
	kind string
}

func (p pending[T]) slot(key string) lifecycle.Slot {
	return lifecycle.Slot{Kind: p.kind, Name: digest(key)}
}

func (p pending[T]) put(ctx context.Context, key string, value T) error {
	return p.rt.ChangeVault(ctx, func(v lifecycle.Vault) error { return v.Put(p.slot(key), value, v.Now().Add(stepWithin)) })
}

// take returns a value and forgets it, or else returns missing.
func (p pending[T]) take(ctx context.Context, key string, missing error) (value T, err error) {
	var found bool
	// Looking first keeps a stranger's guesses away from the writer.
	err = p.rt.ReadVault(ctx, func(v lifecycle.Vault) error { found = v.Get(p.slot(key), &value); return nil })
	if err == nil && found {
		err = p.rt.ChangeVault(ctx, func(v lifecycle.Vault) error {
			found = v.Get(p.slot(key), &value)
			v.Delete(p.slot(key))
			return nil
		})
	}
	if err == nil && !found {
		err = missing
	}
	return value, err
}
