package lifecycle

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/provenance"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Report is a caller's word on an execution.
type Report struct {
	Outcome call.Outcome
	Result  json.RawMessage
}

// Report records the outcome of a call that its caller ran, or settles one that is
// unknown or failed. When an executor, a person or an admin says that it failed,
// nothing happened, and its charge and once key are released. An agent's word
// releases nothing.
func (rt *Runtime) Report(ctx context.Context, who call.Caller, id string, r Report) (view.Execution, error) {
	err := allow(who, "report an outcome", call.RoleAgent, call.RoleApp, call.RoleExecutor, call.RolePerson, call.RoleAdmin)
	if err != nil {
		return view.Execution{}, err
	}
	if !slices.Contains([]call.Outcome{call.Succeeded, call.Failed, call.Unknown}, r.Outcome) {
		return view.Execution{}, refuse(CodeInvalid, "outcome must be succeeded, failed or unknown.")
	}
	var result *call.Result
	if len(r.Result) > 0 {
		result = &call.Result{Raw: r.Result}
	}
	var f *trace.File
	err = rt.read(ctx, who, func(t *txn) error {
		d, _ := t.Execution(id)
		if d == nil {
			return notFound("execution", id)
		}
		f = trace.Open(t.Tx, d)
		return nil
	})
	if err != nil {
		return view.Execution{}, err
	}
	if r.Outcome == call.Failed {
		if err := rt.withdrawToSettle(ctx, who, f, id); err != nil {
			return view.Execution{}, err
		}
	}
	o := newOutcome(rt.keys, rt.store.Snapshot().Policy, f.Body, r.Outcome, result)
	if trusted := who.Role != call.RoleAgent && who.Role != call.RoleApp; trusted && r.Outcome != call.Unknown {
		o.terms.Release, o.body.SettledBy = r.Outcome == call.Failed, who.Name
	}
	o.by = who.Token
	rt.shares.charge(f.Agent, len(r.Result))
	_, err = rt.answer(urgent(ctx), who, func(t *txn) (string, error) {
		f.Decision = t.Decision(f.ID)
		t.catchUp(f.Decision)
		e := f.Execution(id)
		if err := t.admitReport(f, e); err != nil {
			return "", err
		}
		switch {
		case e.Outcome == o.outcome && (e.Released || !o.terms.Release):
			// It says nothing new.
		case e.Outcome == call.Running || e.Outcome == call.Unknown:
			t.addOutcome(f.Decision, id, o)
		case e.Outcome == call.Failed && !e.Released && o.body.SettledBy != "":
			t.addOutcome(f.Decision, id, o)
		default:
			return "", refuse(CodeConflict, "The execution has already ended as %s.", e.Outcome)
		}
		return id, nil
	})
	if err != nil {
		return view.Execution{}, err
	}
	return rt.awaitExecution(ctx, who, f.ID, id)
}

func (t *txn) admitReport(f *trace.File, e *store.Execution) error {
	mine := e.By == t.who.Token && e.Owner == ""
	switch t.who.Role {
	case call.RoleAgent, call.RoleApp:
		if !t.owns(f.Decision) {
			return notFound("execution", e.ID)
		}
		if redeemer := t.Token(e.By); e.Owner != "" || redeemer != nil && redeemer.Role == call.RoleExecutor {
			return refuse(CodeForbidden, "This call was run by the gateway or an executor, so an agent cannot say what came of it. A person can settle it.")
		}
		return nil
	case call.RoleExecutor:
		if !mine && e.Outcome != call.Unknown && e.Outcome != call.Running {
			return refuse(CodeForbidden, "An executor reports on what it redeemed, and settles only unknown outcomes.")
		}
	case call.RolePerson:
		if !t.settles(f) {
			return refuse(CodeForbidden, "%s cannot settle this call. An approver who is not its principal can, or an admin.", t.who.Name)
		}
	default:
	}
	if e.Outcome == call.Running && !mine {
		return refuse(CodeConflict, "The execution may still be running. It can be settled after %s.", e.Deadline.Format(time.RFC3339))
	}
	return nil
}

// outcome is an outcome record, prepared outside the lock.
type outcome struct {
	outcome call.Outcome
	by      string
	terms   record.Outcome
	body    record.OutcomeBody
	redact  *record.Redaction
}

// newOutcome works out what a result, which may be nil, brings into its run.
func newOutcome(k *keys.Keys, p *policy.Policy, ruling *record.RulingBody, end call.Outcome, result *call.Result) *outcome {
	o := &outcome{outcome: end, body: record.OutcomeBody{Result: result}, redact: redaction(ruling)}
	signal := ruling.Input.Signal
	action, err := p.Action(signal.Action)
	if err != nil {
		action = &policy.Action{}
	}
	o.body.Mask = slices.Compact(slices.Sorted(slices.Values(slices.Concat(action.Mask, ruling.Mask))))
	trust := action.Trusted
	if result == nil {
		// A caller that ran a read has seen its result, whether or not it reports it.
		o.terms.Taints = action.Effect == policy.Read && signal.Upstream == "" && end == call.Succeeded && !trust.All
		return o
	}
	o.terms.Taints = true
	if end != call.Succeeded || !trust.All && len(trust.Fields) == 0 {
		return o
	}
	if value, err := valueSeen(result, o.body.Mask); err == nil {
		o.terms.Taints = !trust.All && !onlyFields(value, trust.Fields)
		o.body.Trust = trustHashes(k, provenance.OfResult(value, trust.All, trust.Fields, signal.Args.Fields()))
	}
	return o
}

// valueSeen returns a result's value as the agent was given it.
func valueSeen(result *call.Result, mask []string) (any, error) {
	seen, err := result.Without(mask)
	if err != nil {
		return nil, err
	}
	return seen.Value()
}

// onlyFields reports whether a value holds nothing outside the named fields.
func onlyFields(v any, fields []string) bool {
	switch v := v.(type) {
	case []any:
		return !slices.ContainsFunc(v, func(item any) bool { return !onlyFields(item, fields) })
	case map[string]any:
		for name := range v {
			if !slices.Contains(fields, name) {
				return false
			}
		}
		return true
	default:
		return v == nil
	}
}

// metered returns the outcome as a metered call has it: with no taint or trust, and
// failed at its worst case where another would wait to be settled.
func (o outcome) metered() *outcome {
	o.terms.Taints, o.terms.Missed, o.body.Trust = false, false, nil
	if o.outcome == call.Unknown {
		o.outcome, o.terms.Cost = call.Failed, nil
	}
	return &o
}

func (t *txn) addOutcome(d *store.Decision, execution string, o *outcome) {
	if d.Terms.Metered {
		o = o.metered()
	}
	t.Append(record.Record{
		Leaf:  ledger.Leaf{Kind: ledger.KindOutcome, ID: d.ID, By: o.by, Execution: execution, Outcome: string(o.outcome)},
		Terms: &o.terms, Body: &o.body, Redact: o.redact,
	})
}
