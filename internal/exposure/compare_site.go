package exposure

import (
	"maps"
	"slices"

	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// compareSites compares what each site may decide while it cannot hear of a halt or a new
// policy. A share only moves part of a limit, so it widens nothing.
func (c *comparer) compareSites() {
	for _, name := range slices.Sorted(maps.Keys(c.next.p.Sites)) {
		old, next := c.old.p.Sites[name], c.next.p.Sites[name]
		if old == nil {
			c.note(widens("site %q is new", name).at(document.Position{}, next.Pos))
			continue
		}
		note := func(format string, args ...any) {
			c.note(widens("site %q "+format, append([]any{name}, args...)...).at(old.Pos, next.Pos))
		}
		if entry, found := outside(next.Agents, old.Agents); found {
			note("decides for more agents: %q", entry)
		}
		if next.Lease > old.Lease {
			note("has a longer lease: %s, from %s", duration(next.Lease), duration(old.Lease))
		}
		if slices.ContainsFunc(c.next.names, c.newlySafe(old, next)) {
			note("has more safe actions, which outlive its lease")
		}
	}
}

func (c *comparer) newlySafe(old, next *policy.Site) func(name) bool {
	safe := func(p *policy.Policy, s *policy.Site, n name) bool {
		a, err := p.Action(n.text)
		return err == nil && s.Safe.Selects(n.text, a.Effect)
	}
	return func(n name) bool { return safe(c.next.p, next, n) && !safe(c.old.p, old, n) }
}
