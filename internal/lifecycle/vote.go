package lifecycle

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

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
	// Passkey is a WebAuthn assertion over Challenge, as the browser gives it.
	Passkey json.RawMessage
	// Standing also approves calls like this one, in advance.
	Standing *StandingRequest
	// Careful refuses an edit that would be stopped, or that the editor could not
	// approve, so that a slip of the finger does not cost the call that waits.
	Careful bool

	// admitVote sets these.
	as  gate.Voter
	key string
}

func (b Ballot) edits(f *trace.File) bool {
	return b.Args != nil && !b.Args.Equal(f.Body.Input.Signal.Args)
}

// Vote records a vote. The approval that passes the last gate commits together with
// a recheck on fresh facts. After an edit, Vote returns the new decision.
func (rt *Runtime) Vote(ctx context.Context, who call.Caller, id string, b Ballot) (view.Decision, error) {
	if err := cmp.Or(checkText("comment", b.Comment), rt.checkRoom()); err != nil {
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
			f, refusal := rt.admitVote(t, id, &b, true)
			switch {
			case f == nil:
				return "", refusal
			case refusal != nil:
				return "", t.refused("vote", id, refusal)
			case !t.decidesAgain(f, b):
				t.addVote(f, b)
				t.giveStanding(f, b)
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
				if refusal := t.checkEdited(f, b, in, result); refusal != nil {
					return "", refusal
				}
				f = t.edit(f, b, p, in, result)
			} else {
				t.addVote(f, b)
				approved := f
				if f = t.recheckApproved(f, p, in, result); f.Status != view.Stopped && !f.Terms.Restart {
					t.giveStanding(approved, b)
				}
			}
			sent = rt.executeIfAsked(context.WithoutCancel(ctx), t, f, nil)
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
		if found, refusal := rt.admitVote(t, id, &b, false); refusal == nil && t.decidesAgain(found, b) {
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
// It notes in the ballot the capacity that the person votes in.
func (rt *Runtime) admitVote(t *txn, id string, b *Ballot, locked bool) (*trace.File, *Refusal) {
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
	var err error
	judged := f
	if b.edits(f) {
		judged = whateverItsAmount(f)
	}
	if b.as, err = t.capacity(judged, b.Approve, len(b.Passkey) > 0); err != nil {
		return f, refuse(CodeForbidden, "%v", err)
	}
	if b.Shown != "" && b.Shown != f.Shown() {
		return f, refuse(CodeStale, "The call has changed since it was shown. Look at it again before you vote.")
	}
	if len(b.Passkey) > 0 {
		if b.key, err = rt.signedBy(t, b.Passkey, Challenge(id, f.Shown(), *b)); err != nil {
			return f, refuse(CodeForbidden, "%v", err)
		}
	}
	switch {
	case b.Standing != nil:
		if refusal := t.checkStanding(f, *b); refusal != nil {
			return f, refusal
		}
	case b.edits(f):
		return f, checkEdit(p, f, *b)
	}
	if b.Approve && t.hasApproved(f, b.as) && !gate.Count(p, f.Call(), f.Approvers()).Passed {
		return f, refuse(CodeConflict, "%s has already approved, in person or by a deputy; the decision waits for someone else.", cmp.Or(b.as.For, person))
	}
	return f, nil
}

// hasApproved reports whether the caller, or whoever shares their seat, has an approval that counts.
func (t *txn) hasApproved(f *trace.File, as gate.Voter) bool {
	c := f.Call()
	return slices.ContainsFunc(slices.Concat(gate.Count(t.policy(), c, f.Approvers()).ByGate...), func(voter string) bool {
		return voter == t.who.Name || strings.EqualFold(c.Seat(voter), cmp.Or(as.For, t.who.Name))
	})
}

// decidesAgain reports whether a vote edits the call or passes its last gate.
func (t *txn) decidesAgain(f *trace.File, b Ballot) bool {
	return b.edits(f) || b.Approve && gate.Count(t.policy(), f.Call().With(t.who.Name, b.as), append(f.Approvers(), t.who.Name)).Passed
}

// addVote records the caller's vote. Its comment may quote other arguments, which exports then hide too.
func (t *txn) addVote(f *trace.File, b Ballot, quoted ...call.Args) {
	body := &record.VoteBody{Voter: t.who.Name, IssuedBy: t.who.IssuedBy, Comment: b.Comment, As: b.as, Key: b.key, Assertion: b.Passkey}
	if b.edits(f) || b.Args != nil && b.key != "" { // A passkey signed them, even if they changed nothing.
		body.Args, quoted = b.Args, append(quoted, *b.Args)
	}
	t.recordVote(f, b.Approve, body, quoted...)
}

func (t *txn) recordVote(f *trace.File, approve bool, body *record.VoteBody, quoted ...call.Args) {
	body.Shown = f.Shown()
	f.Ballots = append(f.Ballots, trace.Ballot{VoteBody: body, Approve: approve, At: t.Now()})
	terms := &record.Vote{Approve: approve, Voter: t.personHash(body.Voter), Standing: body.As.Standing}
	r := record.Record{Leaf: ledger.Leaf{Kind: ledger.KindVote, ID: f.ID, Status: string(view.Rejected)}, Terms: terms, Body: body, Redact: redaction(f.Body, quoted...)}
	if approve {
		r.Status, terms.Due = string(view.Pending), gate.Due(t.policy(), f.Call(), f.Approvers())
	}
	t.add(r)
}
