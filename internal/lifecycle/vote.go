package lifecycle

import (
	"context"
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/gate"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Ballot is a person's answer to an Ask.
type Ballot struct {
	Approve bool
	Comment string
	// Args, if they differ from the call's, edit it.
	Args *call.Args
	// Shown, if set, must be the decision's present shown digest.
	Shown string
}

func (b Ballot) edits(f *trace.File) bool {
	return b.Args != nil && !b.Args.Equal(f.Body.Input.Signal.Args)
}

// Vote records a vote. The approval that passes the last gate commits together with
// a recheck on fresh facts. After an edit, Vote returns the new decision.
func (rt *Runtime) Vote(ctx context.Context, who call.Caller, id string, b Ballot) (view.Decision, error) {
	if err := checkText("comment", b.Comment); err != nil {
		return view.Decision{}, err
	}
	var answer string
	var sent *job
	err := again(func() error {
		p, problem, err := rt.prepareVote(ctx, who, id, b)
		if err != nil {
			return err
		}
		answer, err = rt.answer(ctx, who, func(t *txn) (string, error) {
			sent = nil
			f, refusal := t.admitVote(id, b, true)
			switch {
			case f == nil:
				return "", refusal
			case refusal != nil:
				return "", t.refused("vote", id, refusal)
			case !t.decidesAgain(f, b):
				t.addVote(f, b)
				return id, nil
			case problem != nil:
				return "", problem
			case p == nil:
				return "", errAgain
			}
			in, result, err := t.judgeAgain(p, f)
			if err != nil {
				return "", err
			}
			if b.edits(f) {
				f = t.edit(f, b, p, in, result)
			} else {
				t.addVote(f, b)
				f = t.recheckApproved(f, p, in, result)
			}
			sent = rt.executeIfAsked(context.WithoutCancel(ctx), t, f)
			return f.ID, nil
		})
		return err
	})
	if err != nil {
		return view.Decision{}, err
	}
	if sent != nil {
		rt.linger(ctx, sent.done)
	}
	return rt.show(ctx, who, answer, false)
}

// prepareVote fetches the facts for a vote that will decide the call again. A
// problem with them is for the writer to raise, since the vote may be a repeat.
func (rt *Runtime) prepareVote(ctx context.Context, who call.Caller, id string, b Ballot) (p *proposal, problem, err error) {
	var f *trace.File
	err = rt.read(ctx, who, func(t *txn) error {
		if found, refusal := t.admitVote(id, b, false); refusal == nil && t.decidesAgain(found, b) {
			f = found
		}
		return nil
	})
	if err != nil || f == nil {
		return nil, nil, err
	}
	p = reopen(f)
	if b.edits(f) {
		p.signal.Args = *b.Args
	}
	return p, rt.refresh(ctx, p), nil
}

// admitVote returns the decision, if there is one, and why the vote cannot be cast.
func (t *txn) admitVote(id string, b Ballot, locked bool) (*trace.File, *Refusal) {
	d := t.Decision(id)
	if d == nil && t.who.Role == call.RolePerson {
		return nil, refuse(CodeNotFound, "There is no decision %q.", call.Shorten(id, 60))
	}
	notPerson := refuse(CodeForbidden, "A token with the role %s cannot vote; use a person's token.", t.who.Role)
	if d == nil {
		return nil, notPerson
	}
	if locked {
		t.catchUp(d)
	}
	f := trace.Open(t.Tx, d)
	if t.who.Role != call.RolePerson {
		return f, notPerson
	}
	p, person := t.policy(), t.who.Name
	if d.Status != view.Pending && t.sees(f) {
		return f, refuse(CodeConflict, "The decision is %s, and takes no more votes.", d.Status)
	}
	if d.Status != view.Pending {
		return f, refuse(CodeForbidden, "%s is not among the approvers of this decision.", person)
	}
	// An edit is judged in full, so it needs only the standing to reject.
	if err := gate.MayVote(p, f.Call(), person, b.Approve && !b.edits(f)); err != nil {
		return f, refuse(CodeForbidden, "%v", err)
	}
	switch {
	case b.Shown != "" && b.Shown != f.Shown():
		return f, refuse(CodeStale, "The call has changed since it was shown. Look at it again before you vote.")
	case b.edits(f):
		return f, checkEdit(p, f, b)
	case b.Approve && slices.Contains(f.Approvers(), person) && !gate.Count(p, f.Call(), f.Approvers()).Passed:
		return f, refuse(CodeConflict, "%s has already approved; the decision waits for someone else.", person)
	}
	return f, nil
}

// decidesAgain reports whether a vote edits the call or passes its last gate.
func (t *txn) decidesAgain(f *trace.File, b Ballot) bool {
	return b.edits(f) || b.Approve && gate.Count(t.policy(), f.Call(), t.withVoter(f)).Passed
}

func (t *txn) withVoter(f *trace.File) []string {
	approvers := f.Approvers()
	if !slices.Contains(approvers, t.who.Name) {
		approvers = append(approvers, t.who.Name)
	}
	return approvers
}

// addVote records a vote. Its comment may quote other arguments, which exports then hide too.
func (t *txn) addVote(f *trace.File, b Ballot, quoted ...call.Args) {
	terms := &record.Vote{Approve: b.Approve, Voter: t.personHash(t.who.Name)}
	body := &record.VoteBody{Voter: t.who.Name, IssuedBy: t.who.IssuedBy, Comment: b.Comment, Shown: f.Shown()}
	r := record.Record{Leaf: ledger.Leaf{Kind: ledger.KindVote, ID: f.ID, Status: string(view.Rejected)}, Terms: terms, Body: body, Redact: redaction(f.Body, quoted...)}
	if b.Approve {
		r.Status, terms.Due = string(view.Pending), gate.Due(t.policy(), f.Call(), t.withVoter(f))
	}
	if b.edits(f) {
		body.Args, r.Redact = b.Args, redaction(f.Body, *b.Args)
	}
	t.add(r)
	f.Ballots = append(f.Ballots, trace.Ballot{VoteBody: body, Approve: b.Approve, At: t.Now()})
}
