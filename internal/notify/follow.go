package notify

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	leavesAtOnce = 256
	// unsavedLeaves is how many records that cause no notice are read before the
	// cursor is saved. A restart reads them again.
	unsavedLeaves = 4096
	// remembered is how long a mark with no natural end is kept.
	remembered = 30 * 24 * time.Hour
)

// begin loads the cursor, and queues the waiting Asks for each new channel.
func (n *Notifier) begin(ctx context.Context) error {
	var change store.OutboxChange
	var known string
	present := strings.Join(n.channelIDs(), " ")
	err := n.view(ctx, func(tx *store.Tx) {
		known = tx.Mark(channelsMark)
		var err error
		if n.next, err = strconv.ParseInt(tx.Mark(cursorMark), 10, 64); err != nil {
			n.next = tx.Size()
		}
		added := slices.DeleteFunc(n.channelIDs(), func(id string) bool { return strings.Contains(known, id) })
		if len(added) == 0 {
			return
		}
		for d := range tx.Decisions(store.Filter{Status: view.Pending}) {
			change.Add = append(change.Add, n.address(tx, added, store.Notice{Event: string(Waiting), Subject: d.ID, Index: d.Index, At: d.At})...)
		}
		for _, id := range added {
			change.Marks = append(change.Marks, store.Mark{Key: sinceMark(id), Value: strconv.FormatInt(tx.Size(), 10)})
		}
	})
	if n.saved = n.next; err != nil || known == present {
		return err
	}
	if present == "" && n.Store.Shared() {
		return nil // The outbox may be another replica's.
	}
	// With no channel left the cursor is forgotten, so that the next one starts afresh.
	if change.Reset = present == ""; !change.Reset {
		change.Marks = append(change.Marks, cursorAt(n.next), store.Mark{Key: channelsMark, Value: present})
	}
	return n.Runtime.ChangeOutbox(ctx, change)
}

// sinceMark holds the index of the first record that a channel is told of.
func sinceMark(channel string) string { return "since/" + channel }

func cursorAt(index int64) store.Mark {
	return store.Mark{Key: cursorMark, Value: strconv.FormatInt(index, 10)}
}

// follow reads the ledger to its end. The cursor is saved in one commit with the
// notices that it has passed, so a crash can neither lose nor double them.
func (n *Notifier) follow(ctx context.Context) error {
	for {
		var change store.OutboxChange
		var leaves []ledger.Leaf
		err := n.view(ctx, func(tx *store.Tx) {
			leaves = tx.Leaves(n.next, leavesAtOnce)
			for _, leaf := range leaves {
				for _, notice := range n.noticesOf(tx, leaf, &change) {
					notice.Index, notice.At = leaf.Index, leaf.Time
					change.Add = append(change.Add, n.address(tx, n.listening(tx, leaf.Index), notice)...)
				}
			}
		})
		if err != nil {
			return err
		}
		next := n.next + int64(len(leaves))
		if len(change.Add)+len(change.Marks) > 0 || next-n.saved >= unsavedLeaves {
			change.Marks = append(change.Marks, cursorAt(next))
			if err := n.Runtime.ChangeOutbox(ctx, change); err != nil {
				return err
			}
			n.saved = next
		}
		n.next = next
		for _, notice := range change.Add {
			n.wake(ctx, notice.Receiver)
		}
		if len(leaves) < leavesAtOnce {
			return nil
		}
	}
}

// listening returns the channels that were configured before a record was written.
func (n *Notifier) listening(tx *store.Tx, index int64) []string {
	return slices.DeleteFunc(n.channelIDs(), func(id string) bool {
		since, _ := strconv.ParseInt(tx.Mark(sinceMark(id)), 10, 64)
		return index < since
	})
}

// noticesOf returns what a record gives cause to tell. In the outbox, Waiting stands
// for every event that asks, and Decided for every end, so the latest replaces the rest.
func (n *Notifier) noticesOf(tx *store.Tx, leaf ledger.Leaf, change *store.OutboxChange) []store.Notice {
	about := func(e Event) []store.Notice {
		return []store.Notice{{Event: string(e), Subject: leaf.ID, Detail: leaf.Execution}}
	}
	status := view.Status(leaf.Status)
	var notices []store.Notice
	switch leaf.Kind {
	case ledger.KindHalt:
		return about(Halted)
	case ledger.KindEscalation:
		return about(Waiting)
	case ledger.KindOutcome:
		if call.Outcome(leaf.Outcome) == call.Unknown {
			return about(Unknown)
		}
	case ledger.KindDecision, ledger.KindRecheck, ledger.KindVote, ledger.KindClose:
		switch {
		case status == view.Pending && leaf.Kind == ledger.KindVote:
			return about(Voted)
		case status == view.Pending:
			return about(Waiting)
		case leaf.Kind != ledger.KindDecision && status != "":
			// What becomes of a permit afterwards is no longer the Ask's story.
			if d := tx.Decision(leaf.ID); d != nil && (d.Granted.IsZero() || d.GrantIndex == leaf.Index) {
				notices = about(Decided)
			}
		}
		if status == view.Permitted {
			notices = append(notices, n.limitsNeared(tx, leaf.ID, change)...)
		}
	default:
	}
	return notices
}

// limitsNeared returns a notice for each of a decision's totals that is at 80% for
// the first time in its window, and marks it.
func (n *Notifier) limitsNeared(tx *store.Tx, decision string, change *store.OutboxChange) []store.Notice {
	if len(tx.Snapshot().Policy.Limits) == 0 {
		return nil
	}
	d := tx.Decision(decision)
	if d == nil {
		return nil
	}
	var notices []store.Notice
	for _, g := range tx.Gauges(d) {
		if g.Used.Sign() <= 0 || g.Used.Mul(call.DecimalOf(5)).Cmp(g.Max.Mul(call.DecimalOf(4))) < 0 {
			continue
		}
		mark := store.Mark{Key: "limit/" + n.Keys.Hash("notice", g.Limit.ID, g.Account), Value: decision, Expires: g.Until}
		if tx.Mark(mark.Key) != "" || slices.ContainsFunc(change.Marks, func(m store.Mark) bool { return m.Key == mark.Key }) {
			continue
		}
		if mark.Expires.IsZero() {
			mark.Expires = tx.Now().Add(remembered)
		}
		change.Marks = append(change.Marks, mark)
		notices = append(notices, store.Notice{Event: string(NearLimit), Subject: decision, Detail: g.Limit.ID})
	}
	return notices
}
