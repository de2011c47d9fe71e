package replay

import (
	"cmp"
	"slices"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
)

// examples is how many changes of each group a report keeps.
const examples = 5

// Report sums a replay up.
type Report struct {
	Decisions  int64   `json:"decisions"`
	Rechecks   int64   `json:"rechecks"`
	Changed    int64   `json:"changed"`
	CannotTell int64   `json:"cannot_tell"`
	Groups     []Group `json:"groups"` // the largest first, and those that cannot be told last
}

// Group is the changes with one cause and one direction. A change with several
// causes is in the group of each.
type Group struct {
	Cause      string   `json:"cause"`
	Was        string   `json:"was,omitempty"`
	Now        string   `json:"now,omitempty"`
	CannotTell bool     `json:"cannot_tell,omitempty"`
	Count      int64    `json:"count"`
	Examples   []Change `json:"examples"` // the first few
}

func (r *Report) count(rec record.Record) {
	switch rec.Kind {
	case ledger.KindDecision:
		r.Decisions++
	case ledger.KindRecheck:
		r.Rechecks++
	default:
	}
}

func (r *Report) add(c Change) {
	if c.CannotTell != "" {
		r.CannotTell++
		r.file(Group{Cause: c.CannotTell, CannotTell: true}, c)
		return
	}
	r.Changed++
	for _, cause := range c.Causes {
		r.file(Group{Cause: cause, Was: c.Was, Now: c.Now}, c)
	}
}

func (r *Report) file(like Group, c Change) {
	i := slices.IndexFunc(r.Groups, func(g Group) bool { return g.Cause == like.Cause && g.Was == like.Was && g.Now == like.Now })
	if i < 0 {
		i, r.Groups = len(r.Groups), append(r.Groups, like)
	}
	g := &r.Groups[i]
	if g.Count++; len(g.Examples) < examples {
		g.Examples = append(g.Examples, c)
	}
}

func (r Report) sorted() Report {
	rank := map[bool]int{true: 1}
	r.Groups = append([]Group{}, r.Groups...)
	slices.SortStableFunc(r.Groups, func(a, b Group) int {
		return cmp.Or(rank[a.CannotTell]-rank[b.CannotTell], cmp.Compare(b.Count, a.Count), cmp.Compare(a.Cause, b.Cause))
	})
	return r
}
