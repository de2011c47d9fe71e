// Package uplink is a site's side of its link: it reports to the centre, uploads the
// ledger, and brings back the time, the lease and the halts. No decision waits for it.
package uplink

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/edge"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/store"
)

const (
	// pageBytes keeps an upload short, since a halt is heard only between two.
	pageBytes = 512 << 10
	// greetWithin is how long a start waits for the centre.
	greetWithin = 2 * time.Second
)

// Options are what a Link is made from.
type Options struct {
	Config  config.Edge
	Store   *store.Store
	Keys    *keys.Keys
	Machine edge.Machine
	Log     *slog.Logger
}

// Link is one site's link to its centre.
type Link struct {
	// Site and Policy are for lifecycle.Open. Policy is nil where the store has one.
	Site   *lifecycle.Site
	Policy *policy.Policy

	centre  *centre
	clock   *edge.Clock
	keys    *keys.Keys
	log     *slog.Logger
	trouble atomic.Pointer[string]

	from   int64         // the records that the centre last said it holds
	inStep bool          // the last report was accepted, so the next may carry records
	marked time.Duration // the uptime at which the clock's mark was last saved
}

// Open starts the site's clock. A site that has never had a lease gets one, or fails.
func Open(ctx context.Context, o Options) (*Link, error) {
	c, err := newCentre(o.Config)
	if err != nil {
		return nil, err
	}
	mark, err := o.Keys.ClockMark()
	if err != nil {
		return nil, err
	}
	var floor time.Time
	var fresh bool
	// With no time given, a view's time is that of the last record.
	err = o.Store.View(ctx, time.Time{}, func(tx *store.Tx) error {
		floor, fresh = tx.Now(), tx.Snapshot().Policy == nil
		return nil
	})
	if err != nil {
		return nil, err
	}
	l := &Link{centre: c, keys: o.Keys, log: o.Log}
	l.clock = edge.NewClock(edge.ClockOptions{Machine: o.Machine, Mark: mark, Floor: floor, Grace: edge.Grace(c.Every), TrustWall: c.TrustClock})
	l.trouble.Store(new(""))
	l.Site = &lifecycle.Site{Clock: l.clock, Trouble: func() string { return *l.trouble.Load() }}
	if fresh {
		defer c.http.CloseIdleConnections()
		if err := l.join(ctx); err != nil {
			return nil, fmt.Errorf("this site has no lease yet, and needs one to start: %w", err)
		}
	}
	return l, nil
}

func (l *Link) join(ctx context.Context) error {
	r, err := firstReport(l.keys.Current().Ledger)
	if err != nil {
		return err
	}
	sent := l.clock.Uptime()
	a, err := l.centre.ask(ctx, r)
	switch {
	case err != nil:
		return err
	case a.Size > 0:
		return fmt.Errorf("the centre holds %d records of this ledger, and the store has none; put the store back, "+
			"or close the site with --force at the centre and give it new store and keys folders", a.Size)
	case a.Policy == nil:
		return errors.New("the centre has closed the lease of this ledger; give the site new store and keys folders")
	}
	if l.Policy, err = policy.Compile(*a.Policy); err != nil {
		return fmt.Errorf("the centre's policy does not load here; upgrade runtimeos at the site: %w", err)
	}
	l.clock.Hear(a.Now, sent)
	l.clock.Touch()
	l.Site.First = &a
	return l.mark()
}

// Greet tries the centre once, so that a site which can reach it serves nothing before
// it has the time and the halts.
func (l *Link) Greet(ctx context.Context, rt *lifecycle.Runtime) {
	brief, cancel := context.WithTimeoutCause(ctx, greetWithin, errSilent)
	defer cancel()
	// One report learns how many records the centre holds, one agrees on them, and one brings more.
	for range 3 {
		more, err := l.report(brief, rt)
		if l.note(more, err); !more {
			return
		}
	}
}

// Run reports until ctx ends. It must follow Greet.
func (l *Link) Run(ctx context.Context, rt *lifecycle.Runtime) {
	defer l.centre.http.CloseIdleConnections()
	for {
		more, err := l.report(ctx, rt)
		if ctx.Err() != nil {
			l.logMark()
			return
		}
		l.note(more, err)
		if l.marked == 0 || l.clock.Uptime()-l.marked >= edge.Grace(l.centre.Every) {
			l.logMark()
		}
		if !more {
			select {
			case <-time.After(l.centre.Every):
			case <-ctx.Done():
			}
		}
	}
}

// report makes one exchange, and says whether the next should follow at once. After a
// failure it sends no records, so a page that cannot get through keeps no halt out.
func (l *Link) report(ctx context.Context, rt *lifecycle.Runtime) (more bool, err error) {
	room := 0
	if l.inStep {
		room = pageBytes
	}
	l.inStep = false
	r, err := rt.SiteReport(ctx, l.from, room)
	if err != nil {
		return false, err
	}
	sent, wasSure := l.clock.Uptime(), l.clock.Contact().Sure
	a, err := l.centre.ask(ctx, r)
	if err != nil {
		return false, err
	}
	// The time comes first: the new lease is judged by it, and the old one must be too.
	l.clock.Hear(a.Now, sent)
	if !wasSure {
		l.marked = 0
	}
	changed, err := rt.Hear(ctx, a)
	l.from = a.Size
	switch {
	case err != nil:
		return false, err
	case a.Refused != "":
		return false, errors.New(a.Refused)
	case a.Size != r.From+int64(len(r.Records)): // The centre holds more or fewer records than was thought.
		return true, nil
	case a.Lease != nil || a.Close:
		l.clock.Touch()
	}
	l.inStep = true
	return changed || a.Size < r.Size, nil
}

// note logs a change in the link's state. Trouble ends only once the upload has caught up.
func (l *Link) note(more bool, err error) {
	now := ""
	if err != nil {
		now = err.Error()
	} else if more {
		return
	}
	switch was := *l.trouble.Swap(&now); {
	case now != "" && was == "":
		l.log.Warn("a report to the centre failed; the site goes on under its lease", "error", err)
	case now == "" && was != "":
		l.log.Info("the centre answers again")
	}
}

func (l *Link) mark() error {
	l.marked = l.clock.Uptime()
	return l.keys.SaveClockMark(l.clock.Mark())
}

// logMark saves the mark. An older one only makes the site seem cut off for longer.
func (l *Link) logMark() {
	if err := l.mark(); err != nil {
		l.log.Error("the site's time could not be saved in the keys folder", "error", err)
	}
}
