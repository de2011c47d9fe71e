package lifecycle

import (
	"context"

	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/gate"
	"github.com/runtime-os/runtimeos/internal/trace"
)

// refresh prepares a reopened call on the active policy and fresh facts.
func (rt *Runtime) refresh(ctx context.Context, p *proposal) error {
	if err := p.begin(rt.store.Snapshot(), false); err != nil {
		return err
	}
	return rt.fetchFacts(ctx, p)
}

// judgeAgain is judge for a recheck or an edit. Facts that could not be fetched
// refuse it, unless the call stops whatever they are.
func (t *txn) judgeAgain(p *proposal, f *trace.File) (decision.Input, decision.Result, error) {
	in, result, err := t.judge(p, f.Decision)
	if err == nil && !needsNoFacts(in) {
		err = p.factsMissing(f)
	}
	return in, result, err
}

// recheckApproved records what a call comes to now that its gates have passed.
func (t *txn) recheckApproved(f *trace.File, p *proposal, in decision.Input, result decision.Result) *trace.File {
	r := t.newRecheck(f, p, in, result)
	switch {
	case result.Verdict == decision.Stop:
		r.keepTerms(f)
	case !decision.Covers(f.Body.Result, result):
		// Voters approved something else. They are asked again even if no rule now asks.
		names := result.Gates
		if result.Verdict == decision.Act {
			for _, open := range f.Terms.Gates {
				names = append(names, open.Name)
			}
		}
		r.terms.Restart = true
		r.ask(p.policy, gate.OpenAll(p.policy, names, t.Now(), f.Terms.Until), nil)
	case t.approvalHolds(f, r):
		r.permit(p.action.Permit, t.Now())
	default:
		r.ask(p.policy, t.gatesNow(f, result), f.Approvers())
	}
	return t.record(r)
}

// approvalHolds reports whether the votes on f pass all that a recheck asks for.
// Under the same policy they do, since it can only have dropped reasons.
func (t *txn) approvalHolds(f *trace.File, r *ruling) bool {
	if r.body.Result.Verdict == decision.Act || f.Policy == r.leaf.Policy {
		return true
	}
	c := r.call()
	c.Gates = t.gatesNow(f, r.body.Result)
	return gate.Count(t.policy(), c, f.Approvers()).Passed
}

// gatesNow returns the gates that a result asks at. Those already open keep their timers.
func (t *txn) gatesNow(f *trace.File, result decision.Result) []gate.Open {
	gates := gate.OpenAll(t.policy(), result.Gates, t.Now(), f.Terms.Until)
	for i, fresh := range gates {
		for _, open := range f.Terms.Gates {
			if (open.Name == fresh.Name || open.EscalatedFrom == fresh.Name) && t.policy().Gates[open.Name] != nil {
				gates[i] = open
			}
		}
	}
	return gates
}
