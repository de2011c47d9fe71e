// Package a2a sends redeemed messages to an agent that speaks A2A 1.0 over JSON-RPC,
// and follows the tasks that they start. It relays JSON as it is, so numbers keep
// their digits.
package a2a

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/sleep"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
	"github.com/runtime-os/runtimeos/internal/view"
)

// cardLife is how often an agent's card is read again, and the longest pause between tries.
const cardLife = time.Minute

// Earlier finds the answer to an earlier call, as lifecycle.Runtime.Earlier does.
type Earlier func(ctx context.Context, job lifecycle.Job, id string) (*call.Result, error)

// Upstream is one remote agent. It implements lifecycle.Checked and lifecycle.Lasting.
type Upstream struct {
	cfg     config.Upstream
	client  *outbound.Client
	earlier Earlier
	log     *slog.Logger

	card    atomic.Pointer[card]
	trouble atomic.Pointer[view.Health] // set while the card cannot be used
	stop    context.CancelFunc
	reading sync.WaitGroup
}

// New returns an upstream that has sent nothing yet.
func New(cfg config.Upstream, client *outbound.Client, earlier Earlier, log *slog.Logger) *Upstream {
	return &Upstream{cfg: cfg, client: client, earlier: earlier, log: log.With("upstream", cfg.Name), stop: func() {}}
}

// Action returns the name of its one action.
func (u *Upstream) Action() string { return u.cfg.Prefix + u.cfg.Name }

// Timeout implements lifecycle.Upstream.
func (u *Upstream) Timeout() time.Duration { return u.cfg.Timeout }

// Start keeps the agent's card on offer, and yields the first attempt's result.
func (u *Upstream) Start(offer func(context.Context, []lifecycle.Tool) error) <-chan error {
	ctx, stop := context.WithCancel(context.Background())
	u.stop = stop
	first := make(chan error, 1)
	u.reading.Go(func() {
		report := first
		for retry := 100 * time.Millisecond; ; retry = min(2*retry, cardLife/4) {
			c, err := u.readCard(ctx, outbound.Options{Own: true})
			if err == nil {
				err = offer(ctx, []lifecycle.Tool{u.tool(c)})
			}
			pause := cardLife
			if err == nil {
				u.trouble.Store(nil)
			} else if pause = retry; u.trouble.Swap(&view.Health{Error: err.Error(), ErrorAt: time.Now()}) == nil && !errors.Is(err, context.Canceled) {
				u.log.Warn("an agent's card cannot be used; trying again", "error", err)
			}
			if report != nil {
				report <- err
				report = nil
			}
			if !sleep.For(ctx, pause) {
				return
			}
		}
	})
	return first
}

// Health says how the last request went, and whether the card can be used.
func (u *Upstream) Health() view.Health {
	h := u.client.Health()
	h.Revision = Version
	if t := u.trouble.Load(); t != nil {
		h.Connected, h.Troubled, h.Error, h.ErrorAt = h.Connected && u.card.Load() != nil, true, t.Error, t.ErrorAt
	}
	return h
}

// Close stops reading the card, and ends idle connections.
func (u *Upstream) Close() error {
	u.stop()
	u.reading.Wait()
	u.client.Close()
	return nil
}
