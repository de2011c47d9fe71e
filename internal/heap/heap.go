// Package heap paces the garbage collector for a small heap with much garbage.
//
// By default Go collects whenever the heap has doubled. The Runtime keeps only a few
// megabytes, so under load that is a hundred times a second. A larger GOGC would mend
// that, but would also multiply a large heap.
package heap

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// room is the garbage that a busy process may gather between collections.
	room = 64 << 20
	// A process is busy while it collects at least this often.
	busyEvery = 10 * time.Second
	// least is the heap that Go reckons with, however small the real one is.
	least = 4 << 20
	// normal is Go's default percentage.
	normal = 100
)

// Pace gives a busy process a fixed room for garbage until ctx ends, and an idle one
// Go's default. It does nothing if GOGC is set.
func Pace(ctx context.Context) {
	if os.Getenv("GOGC") == "" {
		debug.FreeOSMemory() // What the start needed, such as for compiling the policy.
		watch(ctx, time.Time{})
	}
}

// watch sets the pace again after each collection, which is what frees its marker.
func watch(ctx context.Context, last time.Time) {
	type marker struct{ _ *byte } // With a pointer, it shares its memory with nothing.
	runtime.AddCleanup(new(marker), func(last time.Time) {
		if ctx.Err() != nil {
			debug.SetGCPercent(normal)
			return
		}
		debug.SetGCPercent(percent(scanned(), time.Since(last)))
		watch(ctx, time.Now())
	}, last)
}

// scanned returns the bytes that the percentage is of.
func scanned() (bytes uint64) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"}}
	metrics.Read(samples)
	for _, s := range samples {
		bytes += s.Value.Uint64()
	}
	return bytes
}

func percent(scanned uint64, sinceLast time.Duration) int {
	if sinceLast > busyEvery {
		return normal
	}
	return max(normal, int(100*room/max(scanned, least))) //nolint:gosec // It is at most 1,600.
}
