package lifecycle

import (
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Limits lists each limit's totals in its present window, in the policy's order.
func (rt *Runtime) Limits(ctx context.Context, who call.Caller, p Paging) (page view.Page[view.Limit], err error) {
	if err := allow(who, "read limits", call.RoleAdmin, call.RoleAuditor); err != nil {
		return page, err
	}
	cursor, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	if err != nil {
		return page, refuse(CodeInvalid, "cursor is not the next of an earlier page.")
	}
	first, after, _ := strings.Cut(string(cursor), "\n")
	type row struct {
		limit *policy.Limit
		store.Total
	}
	err = rt.read(ctx, who, func(t *txn) error {
		rows := func(yield func(row) bool) {
			for _, limit := range t.policy().Limits {
				if first != "" && limit.ID != first {
					continue
				}
				if until := t.LostUntil(limit); !until.IsZero() && first == "" && !yield(row{limit, store.Total{Resets: until}}) {
					return
				}
				for total := range t.Totals(limit, after) {
					if !yield(row{limit, total}) {
						return
					}
				}
				first, after = "", ""
			}
		}
		page = paginate(p, rows, func(r row) (view.Limit, string, bool) {
			return t.viewLimit(r.limit, r.Total), base64.RawURLEncoding.EncodeToString([]byte(r.limit.ID + "\n" + r.Cursor)), true
		})
		return nil
	})
	return page, err
}

func (t *txn) viewLimit(limit *policy.Limit, total store.Total) view.Limit {
	if total.Last == "" {
		return lostLimit(limit, total.Resets)
	}
	last := t.Decision(total.Last)
	maximum, _ := limit.Max.For(total.Currency)
	if maximum = maximum.Sub(t.aside(limit, total.Currency)); maximum.Sign() < 0 {
		maximum = call.Decimal{}
	}
	v := view.Limit{ID: limit.ID, Run: total.Run, Used: total.Used.String(), Max: maximum.String(), Resets: total.Resets}
	if !limit.Counts {
		v.Currency = last.Terms.Currency
	}
	switch {
	case total.AnyKey:
		v.Key = store.AnyKey
	case limit.Per != nil && t.Record(last.GrantIndex).Erased():
		v.Key, v.Erased = "(erased)", true
	case limit.Per != nil:
		v.Key, _ = t.perKey(t.policy(), limit, last) // It was worked out before, when it was charged.
	}
	return v
}

// lostLimit shows a limit that counts as spent, for every key, until a time.
func lostLimit(limit *policy.Limit, until time.Time) view.Limit {
	v := view.Limit{ID: limit.ID, Key: store.AnyKey, Resets: until, Lost: true}
	if limit.Max.ByCurrency != nil {
		v.Currency = slices.Min(slices.Collect(maps.Keys(limit.Max.ByCurrency)))
	}
	most, _ := limit.Max.For(v.Currency)
	v.Used, v.Max = most.String(), most.String()
	return v
}
