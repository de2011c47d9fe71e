package heap

import (
	"testing"
	"time"
)

func TestOnlyASmallBusyHeapGetsMoreRoom(t *testing.T) {
	for _, c := range []struct {
		live      uint64
		sinceLast time.Duration
		want      int
	}{
		{8 << 20, time.Second, 800},
		{0, time.Second, 1600},
		{500 << 20, time.Second, normal},
		{8 << 20, 2 * time.Minute, normal},
	} {
		if got := percent(c.live, c.sinceLast); got != c.want {
			t.Errorf("%d bytes after %s: got %d, want %d", c.live, c.sinceLast, got, c.want)
		}
	}
}
