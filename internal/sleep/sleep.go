// Package sleep is how a background loop waits: for a time, a wake-up or its own end.
package sleep

import (
	"context"
	"time"
)

// For waits for d, and reports whether ctx goes on.
func For(ctx context.Context, d time.Duration) bool { return Until(ctx, d, nil) }

// Until waits for a wake-up, for at most d, and reports whether ctx goes on.
func Until(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	case <-wake:
	}
	return ctx.Err() == nil
}

// Wake leaves a wake-up in a channel with room for one, and never blocks.
func Wake(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
