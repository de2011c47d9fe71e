package lifecycle

import (
	"cmp"
	"context"
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

// maxRunTrace is the most decisions that a run's story tells: its latest ones.
const maxRunTrace = 1000

// RunTrace tells a run's story.
func (rt *Runtime) RunTrace(ctx context.Context, who call.Caller, id string) (view.Trace, error) {
	story := view.Trace{ID: id}
	if err := allow(who, "read runs", readers...); err != nil {
		return story, err
	}
	err := rt.read(ctx, who, func(t *txn) error {
		run := t.Run(id)
		if run == nil || !t.seesRun(run) {
			return notFound("run", id)
		}
		story.Title = cmp.Or(call.Shorten(t.viewRun(run).Task, 200), "Calls by "+run.Agent)
		story.Steps = []view.Step{trace.Step(t.Record(run.Index), audience(who))}
		story.Steps = append(story.Steps, t.messageSteps(run)...)
		told, modelled := 0, run.Version > 0
		var all []*store.Decision
		for d := range t.Decisions(store.Filter{Run: id}) {
			if told++; told > maxRunTrace {
				story.Steps[0].Details = append(story.Steps[0].Details, "Only its latest 1,000 decisions follow. The list of decisions has them all.")
				break
			}
			story.Steps = append(story.Steps, trace.Steps(t.Tx, d, audience(who))...)
			all, modelled = append(all, d), modelled || d.Terms.Metered
		}
		if modelled {
			story.Account = t.account(run, all)
		}
		return nil
	})
	slices.SortFunc(story.Steps, func(a, b view.Step) int { return cmp.Compare(a.LedgerIndex, b.LedgerIndex) })
	return story, err
}

// account sums up those of a run's decisions, given newest first, that the caller may see.
func (t *txn) account(run *store.Run, decisions []*store.Decision) *view.Account {
	var calls []view.RunCall
	for _, d := range slices.Backward(decisions) {
		if f := trace.Open(t.Tx, d); t.sees(f) {
			calls = append(calls, f.Complete(t.Tx).Entry(t.Tx, audience(t.who)))
		}
	}
	return trace.Account(t.Tx, run, calls)
}

// messageSteps tells a run's latest messages, newest first.
func (t *txn) messageSteps(run *store.Run) (steps []view.Step) {
	for index := run.Message; index != 0 && len(steps) < maxRunTrace; {
		r := t.Record(index)
		steps, index = append(steps, trace.Step(r, audience(t.who))), record.As[record.Message](r.Terms).Previous
	}
	return steps
}
