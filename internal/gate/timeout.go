package gate

import (
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/policy"
)

// OpenAll opens the named gates at now. None outlives until, unless that is zero.
// A gate that the policy lacks is due at once.
func OpenAll(p *policy.Policy, names []string, now, until time.Time) []Open {
	gates := make([]Open, len(names))
	for i, name := range names {
		expires := now
		if g := p.Gates[name]; g != nil {
			expires = now.Add(g.Timeout)
		}
		gates[i] = Open{Name: name, Expires: policy.Earliest(expires, until)}
	}
	return gates
}

// Timeout applies, in order, every timeout that is due at now, and returns the
// gates as they then stand. A gate that takes over starts when the first one ran
// out, so after an outage one call may both escalate and expire.
func Timeout(p *policy.Policy, c Call, approvers []string, now, until time.Time) (gates []Open, escalated, expired bool) {
	c.Gates = slices.Clone(c.Gates)
	for i := range c.Gates {
		c.Gates[i].Expires = policy.Earliest(c.Gates[i].Expires, until)
	}
	for {
		due, i := next(p, c, approvers)
		if now.Before(due) {
			return c.Gates, escalated, false
		}
		if i < 0 || due.Equal(until) {
			return c.Gates, escalated, true
		}
		heir := successor(p, c.Gates[i])
		if heir == nil {
			return c.Gates, escalated, true
		}
		c.Gates[i] = Open{Name: heir.Name, EscalatedFrom: c.Gates[i].Name, Expires: policy.Earliest(due.Add(heir.Timeout), until)}
		escalated = true
	}
}

// Due returns when Timeout next has work.
func Due(p *policy.Policy, c Call, approvers []string) time.Time {
	due, _ := next(p, c, approvers)
	return due
}

// next returns the first gate to run out among those that lack their quorum. If
// none lacks it the index is -1, and the Ask lasts as long as its last gate.
func next(p *policy.Policy, c Call, approvers []string) (due time.Time, index int) {
	full := seat(p, c, approvers).full
	index = -1
	var last time.Time
	for i, o := range c.Gates {
		if !full[i] && (index < 0 || o.Expires.Before(due)) {
			due, index = o.Expires, i
		}
		if o.Expires.After(last) {
			last = o.Expires
		}
	}
	if index < 0 {
		return last, index
	}
	return due, index
}

// successor returns the gate that takes over from o, or nil.
func successor(p *policy.Policy, o Open) *policy.Gate {
	g := p.Gates[o.Name]
	if g == nil || g.Escalate == "" || o.EscalatedFrom != "" {
		return nil
	}
	return p.Gates[g.Escalate]
}
