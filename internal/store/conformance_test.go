package store

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/view"
)

func (f *fixture) write(fn func(*Tx)) {
	f.Helper()
	f.must(f.Write(ctx, func(tx *Tx) error { fn(tx); tx.tidied = true; return nil }))
}

func (f *fixture) view(fn func(*Tx)) {
	f.Helper()
	f.must(f.store.View(ctx, f.now, func(tx *Tx) error { fn(tx); return nil }))
}

func (f *fixture) same(what string, got []string, want ...string) {
	f.Helper()
	if !slices.Equal(got, want) {
		f.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func TestKeysSortByTheirBytes(t *testing.T) {
	keys := []string{"A", "B", "a", "a\tb", "a b", "a-b", "ab", "z", "é", "\U0001F600"}
	onBoth(t, func(f *fixture) {
		f.write(func(tx *Tx) {
			for _, key := range keys {
				aliases.put(tx, key, &key, time.Time{})
			}
		})
		f.view(func(tx *Tx) {
			var found []string
			for key := range aliases.between(tx, "", lastKey) {
				found = append(found, key)
			}
			f.same("the keys", found, keys...)
		})
	})
}

func TestAKeyMayHoldAnyBytes(t *testing.T) {
	keys := []string{"a", "a\x00", "a\x00b", "a\xff", "a\uFFFD", "a" + escape, "a" + escape + "00", "a'; --"}
	onBoth(t, func(f *fixture) {
		for _, key := range keys {
			f.write(func(tx *Tx) {
				if aliases.get(tx, key) != nil {
					f.Errorf("%q finds another key's row", key)
				}
				aliases.put(tx, key, new(fmt.Sprintf("%q", key)), time.Time{})
			})
		}
		f.view(func(tx *Tx) {
			found := 0
			for key, value := range aliases.between(tx, "", lastKey) {
				found++
				f.same("a row", []string{*value}, fmt.Sprintf("%q", key))
			}
			if found != len(keys) {
				f.Errorf("%d rows, want %d", found, len(keys))
			}
		})
	})
}

func TestEveryQueryOfDecisions(t *testing.T) {
	onBoth(t, func(f *fixture) {
		var ids []string
		for i := range 3 {
			ids = append(ids, record.DecisionID.New(epoch.Add(time.Duration(i)*time.Second), int64(i)))
		}
		asked, running, unsure := ids[0], ids[1], ids[2]
		f.write(func(tx *Tx) {
			for _, d := range []*Decision{
				{ID: asked, Agent: "ann", Status: view.Pending, Voters: []string{"v1", "v2"}, Terms: record.Ruling{Due: epoch.Add(time.Hour)}},
				{ID: running, Agent: "bob", GrantIndex: 7, Granted: epoch.Add(time.Minute), Executions: []Execution{{Outcome: call.Running, Execution: record.Execution{Deadline: epoch.Add(time.Minute)}}}},
				{ID: unsure, Agent: "ann", Executions: []Execution{{Outcome: call.Unknown}}},
			} {
				decisions.put(tx, d.ID, d, time.Time{})
			}
			_ = remember("a")(tx)
		})
		f.view(func(tx *Tx) {
			for filter, want := range map[Filter][]string{
				{}: {unsure, running, asked}, {Agent: "ann"}: {unsure, asked}, {Status: view.Pending}: {asked}, {Outcome: call.Unknown, Agent: "ann"}: {unsure},
				{Voter: "v2"}: {asked}, {Voter: "%"}: nil, {Before: unsure}: {running, asked}, {Agent: "a\x00"}: nil, {Before: "\x00"}: nil,
			} {
				var found []string
				for d := range tx.Decisions(filter) {
					found = append(found, d.ID)
				}
				f.same(fmt.Sprintf("%+v", filter), found, want...)
			}
			f.same("due", tx.Due(epoch.Add(time.Minute), 10), running)
			f.same("unfinished", tx.Unfinished(), running, asked)
			f.same("running", tx.Running(), running)
			f.same("unsettled", tx.Queued(Unsettled, "", 10), unsure)
			f.same("queues", strings.Fields(fmt.Sprint(tx.Queues())), "[ask", "settle]")
			if granted := slices.Collect(tx.grantedSince(epoch.Add(time.Minute))); len(granted) != 1 || granted[0].ID != running {
				f.Errorf("granted: %v", granted)
			}
			if at := tx.Reach("", 1); !at.Equal(epoch.Add(time.Second)) {
				f.Errorf("the reach is %s", at)
			}
			if len(tx.LeavesOf(ledger.KindRequest, 0, 9)) != 1 || len(tx.LeavesOf(ledger.KindHalt, 0, 9)) != 0 {
				f.Error("leaves are not found by their kind")
			}
		})
	})
}

func TestTheOutboxKeepsItsOrder(t *testing.T) {
	onBoth(t, func(f *fixture) {
		notice := func(event string, index int64) Notice {
			return Notice{Receiver: "r", Event: event, Subject: fmt.Sprint(index), Index: index, At: epoch}
		}
		failing, done := notice("ask", 1), notice("ask", 2)
		f.write(func(tx *Tx) {
			tx.ChangeOutbox(OutboxChange{
				Add: []Notice{failing, done, notice("ask", 3), notice("halt", 4)}, Done: []Notice{done}, Failed: []Notice{failing, failing, failing},
				Marks: []Mark{{Key: "kept", Value: "v"}, {Key: "gone", Value: "v", Expires: epoch}},
			})
		})
		f.view(func(tx *Tx) {
			var order []string
			for _, n := range tx.Notices("r", "halt", 10) {
				order = append(order, n.Subject)
			}
			f.same("notices", order, "4", "3", "1")
			f.same("receivers and marks", append(tx.Receivers(), tx.Mark("kept"), tx.Mark("gone")), "r", "v", "")
		})
	})
}

func TestAViewSeesOneState(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.view(func(tx *Tx) {
			if f.must(f.Write(ctx, remember("later"))); tx.Request("later") != nil {
				f.Error("a view saw a commit that came after its head")
			}
		})
	})
}

func TestALostWriteWithNoRecordIsNotTakenForSaved(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.store.Faults().Commits(Lost)
		err := f.Write(ctx, func(tx *Tx) error {
			tx.ChangeOutbox(OutboxChange{Marks: []Mark{{Key: "k", Value: "v"}}})
			return nil
		})
		if !errors.Is(err, ErrInjected) {
			f.Fatalf("got %v", err)
		}
	})
}

func TestANewerFormatIsRefusedEvenWhileServing(t *testing.T) {
	onBoth(t, func(f *fixture) {
		f.must(f.Write(ctx, remember("a")))
		f.outside("UPDATE head SET format = format + 1")
		_, opening := Read(ctx, f.dir)
		for _, err := range []error{opening, f.Write(ctx, remember("b")), f.store.View(ctx, epoch, func(*Tx) error { return nil })} {
			if !errors.Is(err, ErrFormat) || !strings.Contains(err.Error(), "upgrade runtimeos") {
				f.Errorf("a newer format gave %v", err)
			}
		}
	})
}
