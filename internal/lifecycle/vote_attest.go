package lifecycle

import (
	"context"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/gate"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Attestation is a hook's word that the principal approved a call in the agent's own
// prompt, and that the call has run.
type Attestation struct {
	// Shown is the decision's shown digest from when the prompt was put.
	Shown string
	// Args are those that the call ran with.
	Args call.Args
}

// Attest records the vote, the recheck and the execution in one commit, so that no permit
// is left for a call that has already run. If the call could not have been permitted, the
// refusal on its record says that it ran all the same.
func (rt *Runtime) Attest(ctx context.Context, who call.Caller, id string, a Attestation) (view.Execution, error) {
	if err := allowHook(who, "attest a vote"); err != nil {
		return view.Execution{}, err
	}
	var execution string
	err := again(func() error {
		var p *proposal
		err := rt.read(ctx, who, func(t *txn) error {
			d := t.Decision(id)
			if d == nil || t.Run(d.Run).Standing || t.Run(d.Run).By != who.Token || !t.owns(d) {
				return notFound("decision", id)
			}
			p = reopen(trace.Open(t.Tx, d))
			return nil
		})
		if err != nil {
			return err
		}
		problem := rt.refresh(ctx, p)
		execution, err = rt.answer(urgent(ctx), who, func(t *txn) (string, error) {
			t.catchUp(t.Decision(id))
			f := trace.Open(t.Tx, t.Decision(id))
			if why := t.unattestable(f, a); why != "" {
				return "", t.ranUnpermitted(f, why)
			}
			if f.Status == view.Pending {
				if problem != nil {
					return "", t.ranUnpermitted(f, problem.Error())
				}
				// Facts that are missing cannot put this off: rules that need them apply.
				in, result, err := t.judge(p, f.Decision)
				if err != nil {
					return "", err
				}
				t.recordVote(f, true, &record.VoteBody{Voter: who.Principal, IssuedBy: who.IssuedBy, As: gate.Voter{Auth: gate.Prompt}})
				if f = t.recheckApproved(f, p, in, result); f.Status != view.Permitted {
					return "", t.ranUnpermitted(f, "Checked again, it was not permitted.")
				}
			} else if refusal := t.admitExecution(f.Decision); refusal != nil {
				return "", t.ranUnpermitted(f, refusal.Error())
			}
			e := t.addExecution(f.Decision, "", t.Now().Add(reportTime))
			if d := t.Decision(id); d.Open() {
				t.close(d, view.Cancelled, "", "One answer in a prompt allows one execution.")
			}
			return e.ID, nil
		})
		return err
	})
	if err != nil {
		return view.Execution{}, err
	}
	return rt.awaitExecution(ctx, who, id, execution)
}

// unattestable says why a prompt's answer cannot stand for a vote on f, or "". A call that
// was approved elsewhere while the prompt was open needs no vote.
func (t *txn) unattestable(f *trace.File, a Attestation) string {
	switch {
	case f.Erased || f.Upstream != "" || f.Terms.Execute:
		return "It is not a call that its agent runs."
	case !a.Args.Equal(f.Body.Input.Signal.Args):
		return "It ran with other arguments than were judged."
	case f.Status == view.Permitted && !t.outdated(f.Decision):
		return ""
	case f.Status != view.Pending:
		return "The decision was " + string(f.Status) + " by then."
	case f.Call().Principal != t.who.Principal || !gate.Promptable(t.policy(), f.Call()):
		return "Its gates cannot be passed by its principal in a prompt."
	case a.Shown != f.Shown():
		return "The call had changed since it was shown."
	}
	return ""
}

// ranUnpermitted records a refused attestation, and leaves nothing open that could run the call again.
func (t *txn) ranUnpermitted(f *trace.File, why string) error {
	refusal := t.refused("vote", f.ID, refuse(CodeConflict, "The hook says that the call was approved in the agent's prompt and has run, but no permit covers it. %s", why))
	if d := t.Decision(f.ID); d.Open() {
		t.close(d, view.Cancelled, "", "It was withdrawn, since its hook says that it has already run.")
	}
	return refusal
}
