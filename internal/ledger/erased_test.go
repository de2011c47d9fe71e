package ledger_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
)

func (b *book) erasure(ranges ...[2]int64) {
	b.add(ledger.Leaf{Kind: ledger.KindErasure, Terms: must(call.Marshal(ledger.Erasure{Records: ranges}))}, "", "")
}

func TestABodyMayBeMissingExactlyWhenAnErasureListsIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b, listed := newBook("a"), map[int64]bool{}
		var missing []int64
		for range rapid.IntRange(1, 4).Draw(t, "erasures") {
			for range rapid.IntRange(0, 6).Draw(t, "records") {
				index := int64(len(b.records))
				if b.add(ledger.Leaf{Kind: ledger.KindDecision, ID: fmt.Sprint("dec_", index)}, `{}`, ""); rapid.Bool().Draw(t, "missing") {
					b.records[index].Body, missing = ledger.Part{}, append(missing, index)
				}
			}
			var ranges [][2]int64
			for index := range int64(len(b.records)) {
				switch n, how := len(ranges), rapid.IntRange(0, 3).Draw(t, "listed"); {
				case how == 0:
					continue
				case how > 1 && n > 0 && ranges[n-1][1] == index-1:
					ranges[n-1][1] = index
				default:
					ranges = append(ranges, [2]int64{index, index})
				}
				listed[index] = true
			}
			b.erasure(ranges...)
		}
		report, err := verify(b.export(), ledger.VerifyOptions{})
		i := slices.IndexFunc(missing, func(index int64) bool { return !listed[index] })
		if i < 0 && (err != nil || report.Erased != int64(len(missing))) {
			t.Fatalf("got %+v, %v", report, err)
		}
		if i >= 0 && fmt.Sprint(err) != fmt.Sprintf("line %d: record %d (decision dec_%[2]d): its body was removed, and no erasure lists it", missing[i]+2, missing[i]) {
			t.Fatalf("got %v, want record %d", err, missing[i])
		}
	})
}

func TestAnErasureNamesOnlyEarlierRecordsInOrder(t *testing.T) {
	for _, ranges := range [][][2]int64{{{1, 5}}, {{6, 9}}, {{2, 1}}, {{-1, 1}}, {{3, 4}, {1, 1}}, {{1, 2}, {2, 3}}} {
		b := sample()
		b.erasure(ranges...)
		if f := failure(t, b.export(), ledger.VerifyOptions{}); f.Index != 5 {
			t.Errorf("%v: got %+v", ranges, f)
		}
	}
}

func TestOnlyTheKeyInForceHandsOver(t *testing.T) {
	// rotated hands the sample over to a new key, on the word of a signer about some first records.
	rotated := func(by *ledger.Signer, size int) *book {
		b, next := sample(), newBook("b")
		head := must(ledger.ReadCheckpoint(b.checkpoint(size)))
		b.add(ledger.Leaf{Kind: ledger.KindKeys, Terms: must(call.Marshal(must(by.HandOver(next.keys, head.Size, head.Root))))}, "", "")
		b.signer = next.signer
		return b
	}
	old := sample()
	anchors := ledger.VerifyOptions{Key: old.keys.Ledger, Checkpoint: old.checkpoint(3)}
	if r, err := verify(rotated(old.signer, 5).export(), anchors); err != nil || r.Key != newBook("b").keys.Ledger {
		t.Errorf("got %+v, %v", r, err)
	}
	for name, b := range map[string]*book{
		"by the new key":            rotated(newBook("b").signer, 5),
		"for another place":         rotated(old.signer, 4),
		"after a rewritten history": rotated(old.signer, 5).rewrite(4, "wire", "read"),
		"with another permit key":   rotated(old.signer, 5).rewrite(5, "11qY", "22qY"),
	} {
		if f := failure(t, b.export(), anchors); f.Index != 5 {
			t.Errorf("a hand-over %s: got %+v", name, f)
		}
	}
	stale := rotated(old.signer, 5)
	stale.signer = old.signer
	if f := failure(t, stale.export(), anchors); !strings.Contains(f.Reason, "checkpoint is not valid") {
		t.Errorf("a checkpoint by the retired key: got %+v", f)
	}
}
