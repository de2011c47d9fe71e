//go:build long

package ledger_test

import (
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/ledger"
)

// stream verifies an export as it is written.
func stream(b *book, o ledger.VerifyOptions) (ledger.Report, error) {
	r, w := io.Pipe()
	defer r.CloseWithError(io.ErrClosedPipe)
	go func() {
		w.CloseWithError(ledger.Export(w, ledger.Head{Keys: b.keys}, b.all(), ending(b.checkpoint(len(b.records)))))
	}()
	return ledger.Verify(r, o)
}

func TestLongLines(t *testing.T) {
	for size, want := range map[int]string{100 << 20: "", 256 << 20: "the limit is 256 MiB"} {
		b := newBook("a")
		b.add(ledger.Leaf{Kind: ledger.KindOutcome}, `"`+strings.Repeat("x", size)+`"`, "")
		if _, err := stream(b, ledger.VerifyOptions{}); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%d MiB: got %v, want %q", size>>20, err, want)
		}
	}
}

func TestMemoryIsFlat(t *testing.T) {
	var heap []uint64
	must(stream(typical(100_000), ledger.VerifyOptions{Progress: func(int64) {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		heap = append(heap, stats.HeapAlloc)
	}}))
	if first, last := heap[0], heap[len(heap)-1]; last > first+1<<20 {
		t.Errorf("the heap grew from %d to %d bytes", first, last)
	}
}
