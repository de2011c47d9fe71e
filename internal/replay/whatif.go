package replay

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
)

// WhatIf decides all of history again under one policy, and passes to found each
// decision since a time that it would have made differently. Totals, once keys and
// trust are computed again from the start, as lifecycle.Shadow describes.
func WhatIf(ctx context.Context, h History, p *policy.Policy, since time.Time, found func(Change) error) (report Report, err error) {
	stage, err := lifecycle.NewStage(ctx)
	if err != nil {
		return report, err
	}
	defer func() { err = errors.Join(err, stage.Close()) }()
	err = stage.Rehearse(ctx, p, time.Unix(1, 0), func(rehearsal *lifecycle.Rehearsal) error {
		shadow := rehearsal.Shadow()
		return h.each(func(r record.Record) error {
			result, err := shadow.Follow(r)
			if err != nil && !errors.Is(err, decision.ErrNotRecorded) {
				return err
			}
			if r.Time.Before(since) {
				return nil
			}
			if report.count(r); result == nil {
				return nil
			}
			change := newChange(r)
			switch {
			case r.Body == nil:
				change.CannotTell = absent(r)
			case err != nil:
				change.CannotTell = err.Error()
			case describe(*result) == change.Was:
				return nil
			default:
				change.Now, change.Causes = describe(*result), causes(record.As[record.RulingBody](r.Body).Result, *result)
			}
			change.Args = glimpse(r)
			report.add(change)
			return found(change)
		})
	})
	return report.sorted(), err
}

// describe names all that a result means for the call: two results with the same
// description are the same to the agent and to the people who are asked.
func describe(r decision.Result) string {
	text := r.Verdict.String()
	if len(r.Gates) > 0 {
		text += " " + strings.Join(r.Gates, " and ")
	}
	if r.Observed != 0 {
		text += " (observed: " + r.Observed.String() + ")"
	}
	return text
}

// causes names what made two results differ. Where one is stricter, those are the
// reasons that only it has; otherwise the reasons that are not in both.
func causes(was, now decision.Result) []string {
	weight := func(r decision.Result) int { return 4*int(r.Verdict) + int(r.Observed) }
	var names []string
	if weight(now) >= weight(was) {
		names = append(names, only(now, was)...)
	}
	if weight(now) <= weight(was) {
		names = append(names, only(was, now)...)
	}
	switch {
	case len(names) > 0:
	case was.Observed != now.Observed:
		// The reasons are the same, and are now enforced, or no longer.
		names = only(now, decision.Result{})
	default:
		names = []string{"gates"}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// only names the reasons that give a its verdict, and that b lacks.
func only(a, b decision.Result) []string {
	var names []string
	for _, r := range a.Reasons {
		shared := slices.ContainsFunc(b.Reasons, func(o decision.Reason) bool {
			return o.Code == r.Code && o.ID == r.ID && o.Verdict == r.Verdict && o.Risk == r.Risk && o.Gate == r.Gate
		})
		if !shared && r.Verdict == max(a.Verdict, a.Observed) {
			names = append(names, strings.TrimSpace(string(r.Code)+" "+r.ID))
		}
	}
	return names
}
