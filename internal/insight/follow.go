package insight

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	// kept is how far back figures go. With the caps on a slot, it bounds their memory.
	kept = 31 * 24 * time.Hour
	// slotWidth divides the hours and days of every time zone.
	slotWidth = 15 * time.Minute
	// A step reads this many records in one transaction, or skims this many older ones.
	stepSize, skimSize = 512, 16384

	followEvery = time.Minute
	// patience is how long a reader helps the follower before it takes the figures so far.
	patience = 2 * time.Second
)

// follower holds what has been gathered from the records before next.
type follower struct {
	mu       sync.Mutex
	next     int64
	recent   int64           // the first record that was within kept at the start
	slots    map[int64]*slot // by their start, in Unix seconds
	versions []Version       // oldest first
}

// Follow keeps the figures up to date, outside every commit, until ctx ends.
func (in *Insight) Follow(ctx context.Context) {
	for {
		if _, err := in.catchUp(ctx, time.Time{}); err != nil && ctx.Err() == nil {
			in.log.Warn("the overview's figures are behind; trying again", "error", err)
		}
		select {
		case <-time.After(followEvery):
		case <-ctx.Done():
			return
		}
	}
}

// catchUp takes in the records written so far, and returns how many were left at
// the deadline. A zero deadline is none.
func (in *Insight) catchUp(ctx context.Context, deadline time.Time) (behind int64, err error) {
	size, err := in.size(ctx)
	for err == nil {
		var next int64
		if next, err = in.step(ctx, size); next >= size || !deadline.IsZero() && time.Now().After(deadline) {
			return max(0, size-next), err
		}
		if err == nil {
			err = ctx.Err()
		}
	}
	return 0, err
}

// step takes in some records below size. They count only if all of them could be
// read, so that trying again counts none twice.
func (in *Insight) step(ctx context.Context, size int64) (next int64, err error) {
	f := &in.follower
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.next >= size {
		return f.next, nil
	}
	oldest := in.now().Add(-kept)
	b := batch{slots: map[int64]*slot{}}
	err = in.read(ctx, func(tx *store.Tx) error {
		if b.tx = tx; f.next == 0 {
			f.recent = int64(sort.Search(int(size), func(i int) bool { return !tx.Record(int64(i)).Time.Before(oldest) }))
		}
		var leaves []ledger.Leaf
		if f.next < f.recent {
			next = min(f.recent, f.next+skimSize)
			leaves = tx.LeavesOf(ledger.KindPolicy, f.next, next)
		} else {
			next = min(size, f.next+stepSize)
			leaves = tx.LeavesIn(f.next, next)
		}
		for _, leaf := range leaves {
			if err := b.take(leaf); err != nil {
				return fmt.Errorf("reading record %d: %w", leaf.Index, err)
			}
		}
		return nil
	})
	if err != nil {
		return f.next, err
	}
	f.next, f.versions = next, append(f.versions, b.versions...)
	for start, s := range b.slots {
		entry(f.slots, start).merge(s)
	}
	maps.DeleteFunc(f.slots, func(start int64, _ *slot) bool { return start < oldest.Unix() })
	return next, nil
}

// batch is what one step gathers.
type batch struct {
	tx       *store.Tx
	slots    map[int64]*slot
	versions []Version
}

func (b *batch) at(t time.Time) *slot { return entry(b.slots, t.Truncate(slotWidth).Unix()) }

func (b *batch) take(leaf ledger.Leaf) error {
	switch leaf.Kind {
	case ledger.KindPolicy:
		label := store.Body[record.PolicyBody](b.tx, leaf.Index).Version
		b.versions = append(b.versions, Version{Index: leaf.Index, Label: label, Digest: leaf.Policy, Since: leaf.Time})
	case ledger.KindDecision:
		if b.at(leaf.Time).count(leaf.Verdict); leaf.Verdict == decision.Ask.String() {
			b.tally(b.tx.Decision(leaf.ID), func(a *asks) { a.Asked++ })
		}
	case ledger.KindVote, ledger.KindRecheck, ledger.KindClose:
		if leaf.Status != "" && view.Status(leaf.Status) != view.Pending {
			b.answer(leaf)
		}
	case ledger.KindExecution:
		b.spend(leaf, nil)
	case ledger.KindOutcome:
		var terms record.Outcome
		if err := json.Unmarshal(leaf.Terms, &terms); err != nil {
			return err
		}
		if terms.Release || terms.Cost != nil {
			b.spend(leaf, &terms)
		}
	default:
	}
	return nil
}

// answer counts a record that ended an Ask's wait.
func (b *batch) answer(leaf ledger.Leaf) {
	d := b.tx.Decision(leaf.ID)
	if d == nil || d.GrantIndex != 0 && d.GrantIndex != leaf.Index {
		return
	}
	waited := leaf.Time.Sub(d.At)
	// Standing approvals vote at once or not at all, so theirs would be the first record to follow.
	standing := len(d.Votes) > 0 && record.As[record.Vote](b.tx.Record(d.Later[0]).Terms).Standing != ""
	b.tally(d, func(a *asks) {
		switch status := view.Status(leaf.Status); {
		case standing:
			a.Standing++
			return
		case status == view.Permitted:
			a.Approved++
			a.approvals.add(waited)
		case status == view.Rejected:
			a.Rejected++
		case d.ReplacedBy != "":
			a.Edited++
		case status == view.Expired:
			a.Expired++
			return
		default:
			return
		}
		a.waits.add(waited)
	})
}

// tally changes the figures of all Asks, and of each cause of this one, in the slot
// where it was asked. A voter's edit is an answer, and not a second Ask.
func (b *batch) tally(d *store.Decision, change func(*asks)) {
	if d == nil || d.Verdict != decision.Ask.String() || d.Terms.Replaces != "" {
		return
	}
	s := b.at(d.At)
	change(&s.asks)
	seen := map[Cause]bool{}
	for _, r := range store.Body[record.RulingBody](b.tx, d.Index).Result.Reasons {
		cause := Cause{Code: string(r.Code), ID: r.ID}
		if r.ID == "" {
			cause.Action = d.Action
		}
		if r.Verdict == decision.Ask && !seen[cause] {
			seen[cause] = true
			change(s.cause(cause))
		}
	}
}

// spend adds an execution's amount in the slot where it started. An outcome there
// corrects what was last counted to the real cost, or to nothing.
func (b *batch) spend(leaf ledger.Leaf, outcome *record.Outcome) {
	d := b.tx.Decision(leaf.ID)
	if d == nil || d.Execution(leaf.Execution) == nil || d.Terms.Amount == nil {
		return
	}
	e, change := d.Execution(leaf.Execution), *d.Terms.Amount
	if outcome != nil {
		counted := d.Terms.Amount
		for _, index := range e.Reports[:max(slices.Index(e.Reports, leaf.Index), 0)] {
			counted = cmp.Or(record.As[record.Outcome](b.tx.Record(index).Terms).Cost, counted)
		}
		if change = (call.Decimal{}).Sub(*counted); !outcome.Release {
			change = change.Add(*outcome.Cost)
		}
	}
	b.at(e.Started).spend(d.Terms.Currency, change)
}

// entry returns a map's value for a key, which it makes if there is none.
func entry[K comparable, V any](m map[K]*V, key K) *V {
	if m[key] == nil {
		m[key] = new(V)
	}
	return m[key]
}
