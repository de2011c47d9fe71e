package edge

import (
	"crypto/rand"
	"time"
)

// thisProcess measures time only while the process lives, so each restart counts as a
// reboot.
func thisProcess() Machine {
	start := time.Now()
	return Machine{Boot: rand.Text(), Wall: time.Now, Uptime: func() time.Duration { return time.Since(start) }}
}
