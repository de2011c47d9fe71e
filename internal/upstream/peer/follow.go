package peer

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/sleep"
)

const (
	// listGap keeps a busy ledger from being searched at every commit.
	listGap = 100 * time.Millisecond
	// longestPause is between tries at a peer that does not answer.
	longestPause = 15 * time.Second
)

// follower follows one call.
type follower struct {
	// wake ends its present wait, since the call has changed here.
	wake chan struct{}
	done chan struct{}
	last lifecycle.Errand
}

// Follow follows every call that waits at the peer or whose outcome is unknown, until ctx ends.
// All that it needs is in the ledger, so any replica can take over.
func (u *Upstream) Follow(ctx context.Context) {
	var working sync.WaitGroup
	defer working.Wait()
	followers := map[string]*follower{}
	for {
		changed := u.Runtime.Committed()
		open, err := u.Runtime.Errands(ctx, u.cfg.Name)
		for id, f := range followers {
			select {
			case <-f.done:
				delete(followers, id)
			default:
				if now := open[id]; err == nil && (now.Open != f.last.Open || now.GiveUp != f.last.GiveUp) {
					f.last = now
					sleep.Wake(f.wake)
				}
			}
		}
		for id, e := range open {
			if followers[id] == nil {
				f := &follower{wake: make(chan struct{}, 1), done: make(chan struct{}), last: e}
				followers[id] = f
				working.Go(func() { defer close(f.done); u.follow(ctx, id, f.wake) })
			}
		}
		if !sleep.For(ctx, listGap) || !sleep.Until(ctx, time.Second, changed) {
			return
		}
	}
}

func (u *Upstream) follow(ctx context.Context, execution string, wake chan struct{}) {
	var after int64
	for pause := time.Duration(0); sleep.Until(ctx, pause, wake); {
		e, err := u.Runtime.Errand(ctx, execution)
		if r, ok := errors.AsType[*lifecycle.Refusal](err); err == nil && !e.Open || ok && r.Code == lifecycle.CodeNotFound {
			return
		}
		var reply lifecycle.Reply
		if err == nil {
			reply, err = u.lookUntilWoken(ctx, e, after, wake)
		}
		refused, _ := errors.AsType[*refusal](err)
		switch {
		case errors.Is(err, context.Canceled):
			pause = 0
			continue
		case err == nil:
			if err = u.Runtime.Conclude(ctx, e, reply); err == nil && reply.Proof.Cites.Index > after {
				after, pause = reply.Proof.Cites.Index, listGap
				sleep.Wake(u.nudge)
				continue
			}
		case refused != nil && (refused.status == http.StatusUnauthorized || refused.status == http.StatusConflict):
			// It will not say, so a person must be able to settle the call.
			_ = u.Runtime.Conclude(ctx, e, lifecycle.Reply{Outcome: call.Unknown, Error: fmt.Sprintf("%s will not say what became of it: %v.", u.cfg.Name, err)})
		}
		if pause = min(max(2*pause, listGap), longestPause); err == nil {
			pause = min(pause, time.Second)
		}
	}
}

func (u *Upstream) lookUntilWoken(ctx context.Context, e lifecycle.Errand, after int64, wake chan struct{}) (lifecycle.Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, longestLook+u.cfg.Timeout)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel()
	watching.Go(func() {
		select {
		case <-wake:
			cancel()
		case <-ctx.Done():
		}
	})
	reply, err := u.look(ctx, e, after, longestLook)
	if err != nil && errors.Is(ctx.Err(), context.Canceled) {
		err = context.Canceled
	}
	return reply, err
}
