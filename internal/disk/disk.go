// Package disk says how full the store's disk is.
package disk

import (
	"log/slog"
	"sync"
	"time"
)

// Space is a file system's size, and how much of it this process may still use, in bytes.
type Space struct{ Free, Total int64 }

// Reserve is what is kept free for outcomes, halts and erasures: 128 MiB, or a tenth of a small disk.
func (s Space) Reserve() int64 { return min(128<<20, s.Total/10) }

// staleAfter is how long a Watch believes one reading.
const staleAfter = 20 * time.Millisecond

// Watch follows the space of one folder's disk.
type Watch struct {
	Dir string
	Log *slog.Logger

	mu   sync.Mutex
	read time.Time
	low  bool
}

// Enough reports whether more than the reserve is free. A disk that cannot be measured
// has enough, since a write that fails is refused anyway.
func (w *Watch) Enough() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.read) < staleAfter {
		return !w.low
	}
	space, err := Measure(w.Dir)
	low := err == nil && space.Free < space.Reserve()
	switch {
	case low && !w.low:
		w.Log.Error("the store's disk is nearly full; only outcomes, halts and erasures are accepted until space is freed", "free", space.Free, "reserve", space.Reserve())
	case w.low && !low:
		w.Log.Info("the store's disk has room again", "free", space.Free)
	}
	w.read, w.low = time.Now(), low
	return !low
}
