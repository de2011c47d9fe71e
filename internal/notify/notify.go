// Package notify tells people and programs what needs them. It follows the ledger
// from durable state into an outbox, outside every decision, and delivers each
// notice at least once. The channels are its subpackages.
package notify

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/sleep"
	"github.com/runtime-os/runtimeos/internal/store"
)

// Options are what a Notifier is made from.
type Options struct {
	Runtime  *lifecycle.Runtime
	Store    *store.Store // only read
	Keys     *keys.Keys
	Channels []Channel
	// Admins are the addresses that hear of every halt, unknown outcome and limit.
	Admins []string
	URL    string          // where the console is
	Clock  lifecycle.Clock // the Runtime's; nil is the machine's
	Log    *slog.Logger
	Timing Timing
}

// Timing paces delivery. A zero field takes its default.
type Timing struct {
	Gather time.Duration // between two readings of the ledger: 100 ms
	// Retry is the wait after a failure, 1 s, which doubles up to MaxRetry, 5 min.
	Retry, MaxRetry time.Duration
	// A receiver gets Burst messages, 10, in a Window, 1 min. The rest make a digest.
	Burst  int
	Window time.Duration
}

// Notifier follows one Runtime's ledger.
type Notifier struct {
	Options
	channels map[string]Channel // by the keyed hash of their destination
	// next is the first record that has not been read, and saved its durable value.
	next, saved int64
	receivers   map[string]*receiver
	working     sync.WaitGroup
}

const (
	cursorMark   = "cursor"
	channelsMark = "channels"
)

// New fixes where in the ledger notices begin, so call it before serving. A
// channel that is new hears of no history, except the Asks that still wait.
func New(ctx context.Context, o Options) (*Notifier, error) {
	t := o.Timing
	o.Timing = Timing{
		Gather: cmp.Or(t.Gather, 100*time.Millisecond), Retry: cmp.Or(t.Retry, time.Second), MaxRetry: cmp.Or(t.MaxRetry, 5*time.Minute),
		Burst: min(cmp.Or(t.Burst, 10), Listed), Window: cmp.Or(t.Window, time.Minute),
	}
	n := &Notifier{Options: o, channels: map[string]Channel{}, receivers: map[string]*receiver{}}
	for _, c := range o.Channels {
		n.channels[o.Keys.Hash("channel", c.Destination())] = c
	}
	if err := n.begin(ctx); err != nil {
		return nil, fmt.Errorf("starting notices: %w", err)
	}
	return n, nil
}

func (n *Notifier) view(ctx context.Context, fn func(*store.Tx)) error {
	now := time.Now()
	if n.Clock != nil {
		now = n.Clock.Now()
	}
	return n.Store.View(ctx, now, func(tx *store.Tx) error {
		fn(tx)
		return nil
	})
}

// channelIDs returns the channels' ids, sorted.
func (n *Notifier) channelIDs() []string { return slices.Sorted(maps.Keys(n.channels)) }

// Run delivers notices until ctx ends. What is then unsent waits in the outbox.
// Of several replicas, one delivers at a time.
func (n *Notifier) Run(ctx context.Context) {
	if len(n.channels) > 0 {
		n.Runtime.Lead(ctx, "notices", n.lead)
	}
}

func (n *Notifier) lead(ctx context.Context) {
	clear(n.receivers)
	defer n.working.Wait()
	trouble := complaint{log: n.Log}
	for resumed := false; ctx.Err() == nil; {
		committed := n.Runtime.Committed()
		var err error
		if !resumed {
			err = n.resume(ctx)
			resumed = err == nil
		}
		if err == nil {
			err = n.follow(ctx)
		}
		if err != nil {
			trouble.report(ctx, "notices cannot follow the ledger, and will try again", err)
			sleep.For(ctx, n.Timing.Retry)
			continue
		}
		trouble.clear("notices follow the ledger again")
		sleep.For(ctx, n.Timing.Gather)
		select {
		case <-committed:
		case <-ctx.Done():
		}
	}
}

// resume wakes the receivers whose notices were left by an earlier process.
func (n *Notifier) resume(ctx context.Context) error {
	if n.Store.Shared() { // Another replica may have moved the cursor since New.
		if err := n.begin(ctx); err != nil {
			return err
		}
	}
	var waiting []string
	err := n.view(ctx, func(tx *store.Tx) { waiting = tx.Receivers() })
	for _, id := range waiting {
		n.wake(ctx, id)
	}
	return err
}

// wake has a receiver look at its outbox. Each has its own goroutine, so that one
// that is down holds up no other.
func (n *Notifier) wake(ctx context.Context, id string) {
	r := n.receivers[id]
	if r == nil {
		channel, _, _ := strings.Cut(id, "/")
		r = &receiver{Notifier: n, id: id, channel: n.channels[channel], woken: make(chan struct{}, 1)}
		name := "no longer configured"
		if r.channel != nil {
			name = r.channel.Name()
		}
		r.trouble.log = n.Log.With("channel", name)
		n.receivers[id] = r
		n.working.Go(func() { r.run(ctx) })
	}
	sleep.Wake(r.woken)
}

// complaint logs each kind of failure once, however often it repeats, until it clears.
type complaint struct {
	log  *slog.Logger
	made map[string]bool
}

func (c *complaint) report(ctx context.Context, message string, err error) {
	if ctx.Err() != nil || c.made[message] {
		return
	}
	if c.made == nil {
		c.made = map[string]bool{}
	}
	c.made[message] = true
	c.log.Warn(message, "error", err)
}

func (c *complaint) clear(message string) {
	if c.made != nil {
		c.log.Info(message)
	}
	c.made = nil
}
