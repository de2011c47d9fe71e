package lifecycle

import (
	"bytes"
	"maps"
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/gate"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

// checkEdit refuses an edit that changes more than the policy allows.
func checkEdit(p *policy.Policy, f *trace.File, b Ballot) *Refusal {
	if !b.Approve {
		return refuse(CodeInvalid, "A rejection cannot edit the call; leave args out.")
	}
	if f.Terms.Peer != nil {
		return refuse(CodeForbidden, "Another organisation permitted exactly this call, so it cannot be edited. Approve it, or reject it and say what to change.")
	}
	editable := f.Editable(p)
	if len(editable) == 0 {
		return refuse(CodeForbidden, "No argument of %s is editable. Approve or reject it as it is.", f.Action)
	}
	before, after := f.Body.Input.Signal.Args.Fields(), b.Args.Fields()
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after))) {
		was, had := before[name]
		is, has := after[name]
		if (had != has || !bytes.Equal(call.Canonical(was), call.Canonical(is))) && !slices.Contains(editable, name) {
			return refuse(CodeForbidden, "The argument %q is not editable. Send all the arguments again, changing only %s.", call.Shorten(name, 60), either(editable))
		}
	}
	return nil
}

// edit cancels f and decides the edited call in its place. Of the votes, only the
// editor's carries over, and only if they may approve the new call.
func (t *txn) edit(f *trace.File, b Ballot, p *proposal, in decision.Input, result decision.Result) *trace.File {
	t.addVote(f, b)
	t.close(f.Decision, view.Cancelled, "", t.who.Name+" replaced it with the edited call.")
	next := t.decide(p, in, result, f.Decision)
	// A passkey signs what was shown, so its vote does not carry over to what was not.
	as, err := t.capacity(next, true, false)
	if next.Status != view.Pending || err != nil {
		return next
	}
	t.addVote(next, Ballot{Approve: true, Comment: b.Comment, as: as}, f.Body.Input.Signal.Args)
	if !gate.Count(p.policy, next.Call(), next.Approvers()).Passed {
		return next
	}
	return t.recheckApproved(next, p, in, result)
}

// whateverItsAmount returns f as an editor is judged by: they must be able to approve
// it but for its amount, which they may be about to lower.
func whateverItsAmount(f *trace.File) *trace.File {
	file, d := *f, *f.Decision
	d.Terms.Amount, file.Decision = nil, &d
	return &file
}

// checkEdited refuses a careful edit that would get the editor nowhere.
func (t *txn) checkEdited(f *trace.File, b Ballot, in decision.Input, result decision.Result) *Refusal {
	if !b.Careful || result.Verdict == decision.Act {
		return nil
	}
	if result.Verdict == decision.Stop {
		return refuse(CodeConflict, "The edited call would be stopped, so the first one still waits. %s", result.Reasons[0].Message.Full)
	}
	edited := &trace.File{
		Decision: &store.Decision{Status: view.Pending, Terms: record.Ruling{
			Amount: result.Amount, Currency: result.Currency, Gates: gate.OpenAll(t.policy(), result.Gates, t.Now(), f.Terms.Until),
		}},
		Body: &record.RulingBody{Input: in},
	}
	if _, err := t.capacity(edited, true, true); err != nil {
		return refuse(CodeConflict, "You could not approve the edited call, so the first one still waits: %v.", err)
	}
	return nil
}
