package lifecycle

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	maxUsageGroups = 100_000
	erasedName     = "[erased]"
)

// UsageGroups are what usage can be grouped by, and DefaultUsageGroups what it is unless asked.
var (
	UsageGroups        = []string{"day", "agent", "run", "principal", "upstream", "model"}
	DefaultUsageGroups = []string{"agent", "principal", "model"}
)

// UsageQuery selects model calls, and groups them. An empty field selects all.
type UsageQuery struct {
	Agent, Run, Principal, Upstream, Model string
	Since, Until                           time.Time
	GroupBy                                []string
}

// usageGroup names one row of the answer.
type usageGroup struct {
	store.Spender
	day string
}

// Usage totals the model calls that have ended: the latest day first, and then the dearest.
// A person is shown those of the agents that they own, and those made on their behalf.
func (rt *Runtime) Usage(ctx context.Context, who call.Caller, q UsageQuery) (rows []view.Usage, err error) {
	if err := allow(who, "read usage", call.RolePerson, call.RoleAuditor, call.RoleAdmin); err != nil {
		return nil, err
	}
	if err := q.check(); err != nil {
		return nil, err
	}
	err = rt.read(ctx, who, func(t *txn) error {
		totals, selects := map[usageGroup]*store.Spend{}, t.usageFilter(q)
		for s := range t.Spends(store.SpendQuery{Since: q.Since, Until: q.Until, Run: q.Run, ByRun: q.by("run"), ByDay: q.by("day")}) {
			if !selects(s.Spender) {
				continue
			}
			group := q.groupOf(s)
			if totals[group] == nil {
				totals[group] = &store.Spend{}
			}
			if totals[group].Add(s, 1); len(totals) > maxUsageGroups {
				return refuse(CodeInvalid, "There are more than %d groups. Choose a shorter time, or group by less.", maxUsageGroups)
			}
		}
		rows = t.viewUsage(totals)
		return nil
	})
	return rows, err
}

func (q *UsageQuery) check() error {
	if len(q.GroupBy) == 0 {
		q.GroupBy = DefaultUsageGroups
	}
	for _, name := range q.GroupBy {
		if !slices.Contains(UsageGroups, name) {
			return unknownName("group", call.Shorten(name, 60), slices.Clone(UsageGroups))
		}
	}
	if q.Run != "" && !record.RunID.Names(q.Run) {
		return refuse(CodeInvalid, "run must be a run's id, which begins with %s.", record.RunID)
	}
	if !q.Until.IsZero() && q.Until.Before(q.Since) {
		return refuse(CodeInvalid, "until is before since; swap them.")
	}
	return checkNames("agent", q.Agent, "run", q.Run, "principal", q.Principal, "upstream", q.Upstream, "model", q.Model)
}

func (q *UsageQuery) by(name string) bool { return slices.Contains(q.GroupBy, name) }

func (q *UsageQuery) groupOf(s *store.Spend) (g usageGroup) {
	for _, name := range q.GroupBy {
		switch name {
		case "day":
			g.day = s.Start.Format(time.DateOnly)
		case "agent":
			g.Agent = s.Agent
		case "run":
			g.Run = s.Run
		case "principal":
			g.Principal = s.Principal
		case "upstream":
			g.Upstream = s.Upstream
		case "model":
			g.Model = s.Model
		}
	}
	return g
}

func (t *txn) usageFilter(q UsageQuery) func(store.Spender) bool {
	self, principal, model := t.personHash(t.who.Name), t.personHash(q.Principal), t.targetHash(q.Model)
	return func(s store.Spender) bool {
		return (seesAll(t.who) || s.Principal == self || t.isOwner(s.Agent)) &&
			(q.Agent == "" || s.Agent == q.Agent) && (q.Upstream == "" || s.Upstream == q.Upstream) &&
			(q.Principal == "" || s.Principal == principal) && (q.Model == "" || s.Model == model)
	}
}

func (t *txn) viewUsage(totals map[usageGroup]*store.Spend) []view.Usage {
	names := map[string]string{"": ""}
	name := func(hash string, in func(*record.RulingBody) string) string {
		if _, known := names[hash]; !known {
			names[hash] = erasedName
			if ruling := t.SpenderRuling(hash); ruling != nil {
				names[hash] = in(ruling)
			}
		}
		return names[hash]
	}
	type row struct {
		view.Usage
		cost  call.Decimal
		order string
	}
	rows := make([]row, 0, len(totals))
	for g, s := range totals {
		u := view.Usage{
			Day: g.day, Agent: g.Agent, Run: g.Run, Upstream: g.Upstream,
			Principal: name(g.Principal, func(r *record.RulingBody) string { return r.Input.Signal.Principal }),
			Model:     name(g.Model, func(r *record.RulingBody) string { return r.Result.Target }),
			Calls:     s.Calls, Estimated: s.Estimated, Unpriced: s.Unpriced, Cost: s.Cost.String(),
			InputTokens: s.Tokens.Input, OutputTokens: s.Tokens.Output, CacheReadTokens: s.Tokens.CacheRead, CacheWriteTokens: s.Tokens.CacheWrite,
		}
		u.Tokens = u.InputTokens + u.OutputTokens + u.CacheReadTokens + u.CacheWriteTokens
		rows = append(rows, row{u, s.Cost, strings.Join([]string{u.Agent, u.Run, u.Principal, u.Upstream, u.Model, g.Principal, g.Model}, "\t")})
	}
	slices.SortFunc(rows, func(a, b row) int {
		return cmp.Or(cmp.Compare(b.Day, a.Day), b.cost.Cmp(a.cost), cmp.Compare(a.order, b.order))
	})
	sorted := make([]view.Usage, len(rows))
	for i, r := range rows {
		sorted[i] = r.Usage
	}
	return sorted
}
