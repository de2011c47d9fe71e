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

var units = map[string]float64{"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40}

// size reads a number of bytes, such as 512MiB or 1.5 GB.
func size(n *document.Node) int64 {
	text, ok := filled(n, nil)
	if !ok {
		return 0
	}
	bytes, ok := ParseSize(text)
	if !ok {
		n.Errorf("%q must be a size above 0, such as 512MiB or 1GiB", n.Key().Text())
	}
	return bytes
}
