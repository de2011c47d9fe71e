package config

import (
	"strconv"

	"github.com/runtime-os/runtimeos/internal/document"
)

// Caps bound what one agent may ask of the Runtime, so that it cannot crowd out the others.
type Caps struct {
	InFlight       int   // calls under way
	Waiting        int   // Asks that wait
	BytesPerMinute int64 // of recorded calls and results
}

// DefaultCaps are the caps that a file leaves out.
var DefaultCaps = Caps{InFlight: 256, Waiting: 1000, BytesPerMinute: 1 << 30}

var capsKeys = []string{"in_flight", "waiting", "bytes_per_minute"}

func readCaps(n *document.Node) Caps {
	caps := DefaultCaps
	n.Keys(capsKeys...)
	for key, to := range map[string]*int{"in_flight": &caps.InFlight, "waiting": &caps.Waiting} {
		if text, ok := filled(n.Get(key), nil); ok {
			var err error
			if *to, err = strconv.Atoi(text); err != nil || *to < 1 {
				n.Get(key).Errorf("%q must be a whole number of 1 or more, such as 256", key)
			}
		}
	}
	if bytes := n.Get("bytes_per_minute"); bytes != nil {
		caps.BytesPerMinute = size(bytes)
	}
	return caps
}
