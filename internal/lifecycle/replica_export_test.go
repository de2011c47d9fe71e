package lifecycle

import "context"

// RetireTools does now what a replica does every half minute.
func (rt *Runtime) RetireTools(ctx context.Context) error { return rt.retireTools(ctx) }
