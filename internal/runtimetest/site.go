package runtimetest

import (
	"fmt"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/edge"
	"github.com/runtime-os/runtimeos/internal/keys"
)

// Edge issues a token to a site of this centre, and returns the site's Options.Config.
// The site reaches the centre at url.
func (in *Instance) Edge(site, url string) string {
	in.t.Helper()
	key, err := keys.ReadVerifierKey(filepath.Join(in.Dir, "keys"))
	in.must(err)
	return fmt.Sprintf("edge:\n  centre: %s\n  key: %q\n  token: %s\n  every: 50ms\n", url, key, in.Client(call.RoleSite, site).Token)
}

// host is the machine under a site. Its uptime follows the Runtime's clock.
type host struct {
	boots int
	skew  atomic.Int64 // of its wall clock
}

func (rt *Runtime) machine() *edge.Machine {
	return &edge.Machine{
		Boot:   fmt.Sprint(rt.host.boots),
		Uptime: func() time.Duration { return time.Duration(rt.Now().UnixNano()) },
		Wall:   func() time.Time { return rt.Now().Add(time.Duration(rt.host.skew.Load())) },
	}
}

// TurnClock sets a site's machine's clock forward or back, while no time passes.
func (rt *Runtime) TurnClock(d time.Duration) { rt.host.skew.Add(int64(d)) }

// Reboot restarts a site as if its machine had been off for a time.
func (rt *Runtime) Reboot(off time.Duration) {
	rt.t.Helper()
	rt.Stop()
	rt.Advance(off)
	rt.host.boots++
	rt.start()
}
