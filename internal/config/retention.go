package config

import (
	"time"

	"github.com/runtime-os/runtimeos/internal/document"
)

// Retention says when the bodies of records may be erased, and when they must be.
type Retention struct {
	// MinAge is the age below which nothing is erased.
	MinAge time.Duration
	// EraseAfter is the age at which bodies go by themselves. Zero is never.
	EraseAfter time.Duration
}

var retentionKeys = []string{"min_age", "erase_after"}

func readRetention(n *document.Node) (r Retention) {
	n.Keys(retentionKeys...)
	if age := n.Get("min_age"); age != nil {
		r.MinAge = duration(age)
	}
	if after := n.Get("erase_after"); after != nil {
		switch r.EraseAfter = duration(after); {
		case r.EraseAfter < time.Hour:
			after.Errorf(`"erase_after" must be at least 1h, such as 90d; to keep bodies for ever, leave it out`)
		case r.EraseAfter < r.MinAge:
			after.Errorf(`"erase_after" is shorter than "min_age", which is %s; make it at least as long`, document.FormatDuration(r.MinAge))
		}
	}
	return r
}
