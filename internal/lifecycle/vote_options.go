package lifecycle

import (
	"context"
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/gate"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Options says what the caller may do with a decision now. It is for drawing
// buttons: each step checks again.
func (rt *Runtime) Options(ctx context.Context, who call.Caller, id string) (o view.Options, err error) {
	if err := allow(who, "read decisions", readers...); err != nil {
		return o, err
	}
	err = rt.read(ctx, who, func(t *txn) error {
		f, err := t.file(id, true)
		if err == nil {
			o = t.options(f)
		}
		return err
	})
	return o, err
}

func (t *txn) options(f *trace.File) (o view.Options) {
	person := t.who.Role == call.RolePerson
	unsettled := slices.ContainsFunc(f.Executions, func(e store.Execution) bool {
		return e.Outcome == call.Unknown || e.Outcome == call.Failed && !e.Released
	})
	o.Settle = unsettled && (t.who.Role == call.RoleAdmin || person && t.settles(f))
	if f.Status != view.Pending {
		return o
	}
	if !person {
		o.Why = "Only a person whom the gates name can vote."
		return o
	}
	o.Passkey = slices.ContainsFunc(f.Terms.Gates, func(open gate.Open) bool {
		g, c := t.policy().Gates[open.Name], f.Call()
		c.Gates = []gate.Open{open}
		return g != nil && g.Auth == "passkey" && slices.ContainsFunc(t.capacities(f), func(as gate.Voter) bool {
			return gate.Named(t.policy(), c.With(t.who.Name, as), t.who.Name)
		})
	})
	_, err := t.capacity(f, false, o.Passkey)
	o.Reject = err == nil
	if _, err := t.capacity(whateverItsAmount(f), true, o.Passkey); err == nil {
		o.Editable = f.Editable(t.policy())
	}
	as, err := t.capacity(f, true, o.Passkey)
	switch o.For = as.For; {
	case err != nil:
		o.Why = err.Error()
	case t.hasApproved(f, as) && !gate.Count(t.policy(), f.Call(), f.Approvers()).Passed:
		o.Why = "Your approval is in. The call waits for someone else."
	default:
		if o.Approve = true; as.For == "" {
			o.Standing, _ = t.standingCaps(f)
		}
	}
	return o
}
