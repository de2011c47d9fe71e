package identity

import (
	"maps"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

const (
	// stepWithin is how long a person has for one step of signing in or enrolling.
	stepWithin = 10 * time.Minute
	maxPending = 10000
)

// pending holds values that can each be taken once, for a short while. A restart
// loses them, which costs a person one more try.
type pending[T any] struct {
	mu     sync.Mutex
	values map[string]timed[T]
}

type timed[T any] struct {
	value   T
	expires time.Time
}

func (p *pending[T]) put(key string, value T) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(p.values, func(_ string, v timed[T]) bool { return now.After(v.expires) })
	if len(p.values) >= maxPending {
		return refuse(lifecycle.CodeUnavailable, "Too many sign-ins are under way. Try again in a few minutes.")
	}
	if p.values == nil {
		p.values = map[string]timed[T]{}
	}
	p.values[key] = timed[T]{value, now.Add(stepWithin)}
	return nil
}

func (p *pending[T]) take(key string) (T, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	v := p.values[key]
	delete(p.values, key)
	return v.value, time.Now().Before(v.expires)
}
