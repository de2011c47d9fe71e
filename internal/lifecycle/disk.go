package lifecycle

import "context"

// Room tells whether the store's disk has more free than its reserve. It must be quick.
type Room interface{ Enough() bool }

type urgentKey struct{}

// urgent marks a write that may use the disk's reserve, as an outcome may. People and
// admins need no mark: but for votes, what they write is little, and halts and erases.
func urgent(ctx context.Context) context.Context { return context.WithValue(ctx, urgentKey{}, true) }

func (rt *Runtime) checkRoom() error {
	if rt.room == nil || rt.room.Enough() {
		return nil
	}
	return refuse(CodeUnavailable, "The store's disk is nearly full, so only outcomes, halts and erasures are accepted. Repeat the request when an admin has freed space.")
}
