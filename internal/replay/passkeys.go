package replay

import (
	"slices"

	"github.com/runtime-os/runtimeos/internal/gate"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/passkey"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

// signatures checks a history's passkeys again. It holds only the keys in force
// and the Asks that wait.
type signatures struct {
	keys    map[string]*record.PasskeyBody // nil for one whose enrolment was erased
	waiting map[string]*ask
	// signed counts the votes whose signature holds, and unread those of which nobody can tell.
	signed, unread int64
}

type ask struct {
	change  Change
	shown   string
	call    gate.Call
	signers []string // whose signed approval holds
	unsure  bool     // a vote on it could not be checked
}

func newSignatures() *signatures {
	return &signatures{keys: map[string]*record.PasskeyBody{}, waiting: map[string]*ask{}}
}

// follow takes the next record, and returns what is wrong with it or cannot be told, or nil.
func (s *signatures) follow(p *policy.Policy, r record.Record) *Change {
	change, fault, a := newChange(r), "", s.waiting[r.ID]
	if a != nil {
		change = a.change
		change.LedgerIndex, change.Time, change.Recheck = r.Index, r.Time, false
	}
	switch {
	case r.Kind == ledger.KindPasskey && r.Body == nil:
		s.keys[r.ID] = nil
	case r.Kind == ledger.KindPasskey:
		fault = s.enrol(r.ID, record.As[record.PasskeyBody](r.Body))
	case r.Kind == ledger.KindEnd:
		delete(s.keys, r.ID)
	case r.Kind == ledger.KindDecision, r.Kind == ledger.KindRecheck:
		if a != nil && view.Status(r.Status) == view.Permitted && !a.unsure && !a.passes(p) {
			fault = "a gate with auth: passkey was passed without its signatures"
		}
		s.rule(r, a)
	case r.Kind == ledger.KindEscalation && a != nil:
		a.call.Gates = record.As[record.Escalation](r.Terms).Gates
	case r.Kind == ledger.KindVote && a != nil && (r.Body == nil || s.erased(record.As[record.VoteBody](r.Body).Key)):
		s.unread, a.unsure = s.unread+1, true
		change.CannotTell = "the vote, or the passkey that signed it, was erased"
	case r.Kind == ledger.KindVote && a != nil:
		fault = s.vote(r, a)
	case r.Kind == ledger.KindVote:
		s.unread++
	}
	if r.Status != "" && view.Status(r.Status) != view.Pending {
		delete(s.waiting, r.ID)
	}
	switch change.Was = "accepted"; {
	case fault != "":
		change.Now, change.Causes = "forged", []string{fault}
	case change.CannotTell == "":
		return nil
	}
	return &change
}

func (s *signatures) enrol(id string, key *record.PasskeyBody) (fault string) {
	for _, earlier := range s.keys {
		if earlier != nil && earlier.Person == key.Person && !s.erased(key.ProvedBy) && !s.holds(key.ProvedBy, key.Person, key.Proof, lifecycle.EnrolmentChallenge(key.Credential)) {
			return "a further passkey has no proof by an earlier one"
		}
	}
	s.keys[id] = key
	return ""
}

func (s *signatures) erased(id string) bool {
	key, enrolled := s.keys[id]
	return enrolled && key == nil
}

func (s *signatures) holds(id, person string, assertion, challenge []byte) bool {
	key := s.keys[id]
	return key != nil && key.Person == person && passkey.Verifier{}.Verify(key.Credential, assertion, challenge) == nil
}

// rule notes what an Ask shows from now on. One that an export redacts is left
// out, since Derive reports that nobody can tell of it.
func (s *signatures) rule(r record.Record, before *ask) {
	delete(s.waiting, r.ID)
	body, ok := r.Body.(*record.RulingBody)
	if !ok || view.Status(r.Status) != view.Pending {
		return
	}
	terms := record.As[record.Ruling](r.Terms)
	a := &ask{
		change: newChange(r), shown: (&trace.File{Body: body}).Shown(),
		call: gate.Call{Principal: body.Input.Signal.Principal, Amount: terms.Amount, Currency: terms.Currency, Gates: terms.Gates},
	}
	if before != nil && !terms.Restart {
		a.signers, a.call.Voters, a.unsure = before.signers, before.call.Voters, before.unsure
	}
	s.waiting[r.ID] = a
}

// vote checks a signature against what the ruling showed, whatever the vote says was shown.
func (s *signatures) vote(r record.Record, a *ask) (fault string) {
	vote := record.As[record.VoteBody](r.Body)
	if !vote.As.Passkey && vote.Key == "" && vote.Assertion == nil {
		return ""
	}
	ballot := lifecycle.Ballot{Approve: record.As[record.Vote](r.Terms).Approve, Args: vote.Args}
	if !s.holds(vote.Key, vote.Voter, vote.Assertion, lifecycle.Challenge(r.ID, a.shown, ballot)) {
		return "a vote is not signed by its voter's passkey"
	}
	if s.signed++; ballot.Approve {
		a.call = a.call.With(vote.Voter, vote.As)
		if !slices.Contains(a.signers, vote.Voter) {
			a.signers = append(a.signers, vote.Voter)
		}
	}
	return ""
}

// passes reports whether signed approvals alone pass the gates that need them.
func (a *ask) passes(p *policy.Policy) bool {
	c := a.call
	c.Gates = slices.DeleteFunc(slices.Clone(c.Gates), func(open gate.Open) bool {
		g := p.Gates[open.Name]
		return g == nil || g.Auth != "passkey"
	})
	return len(c.Gates) == 0 || gate.Count(p, c, a.signers).Passed
}
