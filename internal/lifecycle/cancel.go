package lifecycle

import (
	"context"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Cancel withdraws a call that waits, or gives up what is left of its permit.
func (rt *Runtime) Cancel(ctx context.Context, who call.Caller, id string) (view.Decision, error) {
	if err := allow(who, "cancel a decision", call.RoleAgent, call.RoleApp); err != nil {
		return view.Decision{}, err
	}
	if abroad, err := rt.cancelAbroad(ctx, who, id); err != nil {
		return view.Decision{}, err
	} else if abroad {
		return rt.Decision(ctx, who, id, 0)
	}
	_, err := rt.answer(ctx, who, func(t *txn) (string, error) {
		d := t.Decision(id)
		if d == nil || !t.owns(d) {
			return "", notFound("decision", id)
		}
		switch t.catchUp(d); {
		case d.Open():
			t.close(d, view.Cancelled, "", who.Name+" cancelled it.")
		case d.Status != view.Cancelled:
			return "", refuse(CodeConflict, "The decision is %s, so there is nothing to cancel.", d.Status)
		}
		return id, nil
	})
	if err != nil {
		return view.Decision{}, err
	}
	return rt.Decision(ctx, who, id, 0)
}

// close ends a decision that is pending or permitted. A Stop needs a reason code.
func (t *txn) close(d *store.Decision, status view.Status, code decision.Code, reason string) {
	r := record.Record{
		Leaf:  ledger.Leaf{Kind: ledger.KindClose, ID: d.ID, Status: string(status)},
		Terms: &record.Close{Code: code},
		Body:  &record.Note{Reason: reason},
	}
	if status == view.Cancelled {
		r.By = t.who.Token
	}
	t.Append(r)
}

// revoke ends a token, a run or a delegation, with the Asks that rest on it.
func (t *txn) revoke(id string) {
	t.end(id)
	t.stopVoided()
}

// stopVoided takes out of inboxes the Asks whose authority has just been ended.
// A permit is refused when it is redeemed. A site's lapsed lease ends none, as it may be renewed.
func (t *txn) stopVoided() {
	for d := range t.Decisions(store.Filter{Status: view.Pending}) {
		if why := t.void(d.By, d.Terms.Delegation, t.Run(d.Run), t.Run(d.Terms.Home)); why != "" {
			t.close(d, view.Stopped, decision.CodeExpired, why)
		}
	}
}
