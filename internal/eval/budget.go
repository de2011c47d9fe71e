package eval

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/runtime-os/runtimeos/internal/call"
)

var errUnpriced = errors.New("a model call has no price, so the spending cap cannot hold; add the model to its upstream's prices")

// budget holds all runs to one cap. A run starts beside others only if the cap has room
// for each to cost as much as the dearest so far, so the first runs alone, as do the last.
type budget struct {
	most *call.Decimal // nil sets no cap
	// stop ends the eval.
	stop context.CancelCauseFunc

	mu      sync.Mutex
	spent   call.Decimal
	running map[*trial]call.Decimal
	// dearest is nil until a run has ended.
	dearest *call.Decimal
	left    chan struct{} // closed and replaced when a run ends
}

// admit waits until t may start. The caller then calls leave.
func (b *budget) admit(ctx context.Context, t *trial) error {
	for ctx.Err() == nil {
		b.mu.Lock()
		left := b.left
		switch {
		case b.most != nil && b.spent.Cmp(*b.most) >= 0:
			b.stop(b.reached())
		case b.most == nil || len(b.running) == 0 || b.hasRoom():
			b.running[t] = call.Decimal{}
			b.mu.Unlock()
			return nil
		}
		b.mu.Unlock()
		select {
		case <-left:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

func (b *budget) hasRoom() bool {
	if b.dearest == nil {
		return false
	}
	expected := b.spent.Add(*b.dearest)
	for _, cost := range b.running {
		if rest := b.dearest.Sub(cost); rest.Sign() > 0 {
			expected = expected.Add(rest)
		}
	}
	return expected.Cmp(*b.most) <= 0
}

// charge sets what a run has cost so far, and stops every run once the cap is passed.
func (b *budget) charge(t *trial, cost call.Decimal, unpriced bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent, b.running[t] = b.spent.Add(cost).Sub(b.running[t]), cost
	switch {
	case b.most == nil:
	case unpriced:
		b.stop(errUnpriced)
	case b.spent.Cmp(*b.most) > 0:
		b.stop(b.reached())
	}
}

func (b *budget) leave(t *trial) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if cost := b.running[t]; b.dearest == nil || cost.Cmp(*b.dearest) > 0 {
		b.dearest = &cost
	}
	delete(b.running, t)
	close(b.left)
	b.left = make(chan struct{})
}

func (b *budget) reached() error {
	return fmt.Errorf("the spending cap of %s USD was reached", b.most)
}
