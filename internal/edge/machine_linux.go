package edge

import (
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// ThisMachine counts time from the kernel's boot, through sleep and restarts of the process.
func ThisMachine() Machine {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil || unix.ClockGettime(unix.CLOCK_BOOTTIME, new(unix.Timespec)) != nil {
		return thisProcess()
	}
	return Machine{Boot: strings.TrimSpace(string(boot)), Wall: time.Now, Uptime: func() time.Duration {
		var now unix.Timespec
		_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // It has just worked.
		return time.Duration(now.Nano())
	}}
}
