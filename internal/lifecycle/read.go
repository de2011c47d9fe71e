package lifecycle

import (
	"context"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Filter selects decisions. An empty field selects all.
type Filter struct {
	Status, Outcome, Agent, Action, Run, Target, Voter string
	Since, Until                                       time.Time
	Paging
}

// Decision returns a decision. With a wait, it returns as soon as the decision is
// no longer pending, or when that time is up.
func (rt *Runtime) Decision(ctx context.Context, who call.Caller, id string, wait time.Duration) (v view.Decision, err error) {
	if err := allow(who, "read decisions", readers...); err != nil {
		return v, err
	}
	if wait <= 0 {
		return rt.show(ctx, who, id, true)
	}
	waiting, cancel := rt.patience(ctx, wait)
	defer cancel()
	err = rt.watch(id, func() (context.Context, error) {
		if v, err = rt.show(ctx, who, id, true); v.Status == view.Pending && waiting.Err() == nil {
			return waiting, err
		}
		return nil, err
	})
	return v, err
}

// show returns a decision, with its timers fired. Unless check is set, the caller
// must already be known to be allowed to see it.
func (rt *Runtime) show(ctx context.Context, who call.Caller, id string, check bool) (v view.Decision, err error) {
	err = rt.upToDate(ctx, id, func() (overdue bool, err error) {
		err = rt.read(ctx, who, func(t *txn) error {
			f, err := t.file(id, check)
			if err == nil {
				overdue = t.overdue(f.Decision)
				v, err = rt.present(t, f)
			}
			return err
		})
		return overdue, err
	})
	return v, err
}

// upToDate calls look, and if that finds a timer of the decision overdue, fires it and looks again.
func (rt *Runtime) upToDate(ctx context.Context, id string, look func() (overdue bool, err error)) error {
	overdue, err := look()
	if err == nil && overdue {
		if err = rt.system(ctx, func(t *txn) error { t.catchUp(t.Decision(id)); return nil }); err == nil {
			_, err = look()
		}
	}
	return err
}

func (t *txn) file(id string, check bool) (*trace.File, error) {
	if d := t.Decision(id); d != nil {
		if f := trace.Open(t.Tx, d); !check || t.sees(f) {
			return f, nil
		}
	}
	return nil, notFound("decision", id)
}

func (rt *Runtime) present(t *txn, f *trace.File) (view.Decision, error) {
	v := f.Complete(t.Tx).View(audience(t.who))
	if audience(t.who) == trace.Agents && t.proposed(f.Decision) {
		return rt.withPermit(f, v)
	}
	return v, nil
}

// Decisions lists the decisions that the caller may see, newest first.
func (rt *Runtime) Decisions(ctx context.Context, who call.Caller, filter Filter) (view.Page[view.Decision], error) {
	page := view.Page[view.Decision]{Items: []view.Decision{}}
	if err := allow(who, "read decisions", readers...); err != nil {
		return page, err
	}
	err := rt.read(ctx, who, func(t *txn) error {
		size := 0
		for d := range t.Decisions(t.storeFilter(filter)) {
			if who.Role == call.RoleAgent && !t.owns(d) && !t.inRun(d.Run) {
				continue // Known without reading its records.
			}
			f := trace.Open(t.Tx, d)
			if !t.sees(f) {
				continue
			}
			if n := len(page.Items); n == filter.size() || size > maxPageBytes {
				page.Next = page.Items[n-1].ID
				break
			}
			v, err := rt.present(t, f)
			if err != nil {
				return err
			}
			size += len(v.Signal.Args) + len(v.Signal.Claims)
			for _, e := range v.Executions {
				size += len(e.Result)
			}
			page.Items = append(page.Items, v)
		}
		return ctx.Err()
	})
	return page, err
}

func (t *txn) storeFilter(f Filter) store.Filter {
	out := store.Filter{
		Status: view.Status(f.Status), Outcome: call.Outcome(f.Outcome), Agent: f.Agent, Action: f.Action, Run: f.Run,
		Since: f.Since, Until: f.Until, Before: f.Cursor,
	}
	if f.Target != "" {
		out.Target = t.targetHash(f.Target)
	}
	if f.Voter != "" {
		out.Voter = t.personHash(f.Voter)
	}
	return out
}

// Trace tells a decision's story.
func (rt *Runtime) Trace(ctx context.Context, who call.Caller, id string) (view.Trace, error) {
	v, err := rt.Decision(ctx, who, id, 0)
	if err != nil {
		return view.Trace{}, err
	}
	story := view.Trace{ID: id, Title: v.Title}
	err = rt.read(ctx, who, func(t *txn) error {
		story.Steps = trace.Steps(t.Tx, t.Decision(id), audience(who))
		return nil
	})
	return story, err
}
