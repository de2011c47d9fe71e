// Package trace gathers a decision's records, and shows them to one audience as
// a decision or as a story. It is the one place that knows what an agent may not see.
package trace

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/gate"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Audience is who is looking.
type Audience bool

// The audiences. The zero value sees the least.
const (
	// Agents covers whoever acts: agents, apps and executors. They see no fact,
	// nothing that was printed from one, and no masked field.
	Agents Audience = false
	// People covers whoever oversees: people, auditors and admins.
	People Audience = true
)

func (a Audience) text(t decision.Text) string {
	if a == People {
		return t.Full
	}
	return t.ForAgent()
}

// File is a decision with the bodies of the records that say where it stands.
type File struct {
	*store.Decision
	Body *record.RulingBody // of the latest ruling
	// Rules is the policy that its gates are read from: the active one while it
	// waits, and afterwards the one that ruled on it.
	Rules    *policy.Policy
	Ballots  []Ballot
	Outcomes map[string]*record.OutcomeBody // the latest of each execution
	Closure  *view.Reason                   // why the Runtime stopped it without a recheck
	// Erased says that the bodies are gone, and that Body holds only what the leaves tell.
	Erased bool
}

// Ballot is a vote that still counts.
type Ballot struct {
	*record.VoteBody
	Approve bool
	At      time.Time
}

// Open reads what a vote or a check of access needs: all but the outcomes.
func Open(tx *store.Tx, d *store.Decision) *File {
	ruling := tx.Record(d.Ruling)
	f := &File{Decision: d, Body: record.As[record.RulingBody](ruling.Body), Rules: tx.Snapshot().Policy, Erased: ruling.Erased()}
	if f.Erased {
		f.Body = remains(d)
	}
	if len(d.Terms.Gates) > 0 && d.Status != view.Pending {
		f.Rules = tx.PolicyOf(d.Policy)
	}
	for _, index := range d.Votes {
		r := tx.Record(index)
		if r.Erased() {
			continue // The story still tells of it.
		}
		f.Ballots = append(f.Ballots, Ballot{record.As[record.VoteBody](r.Body), record.As[record.Vote](r.Terms).Approve, r.Time})
	}
	return f
}

// Complete reads the rest of what View shows.
func (f *File) Complete(tx *store.Tx) *File {
	f.Outcomes = map[string]*record.OutcomeBody{}
	for _, e := range f.Executions {
		f.Outcomes[e.ID] = Outcome(tx, &e)
	}
	if f.Status == view.Stopped && f.CloseIndex > 0 {
		r := tx.Record(f.CloseIndex)
		f.Closure = &view.Reason{Code: string(record.As[record.Close](r.Terms).Code), Message: cmp.Or(record.As[record.Note](r.Body).Reason, "The reason was erased.")}
	}
	return f
}

// Outcome returns an execution's latest outcome. Settling it as failed keeps the
// error that the tool gave.
func Outcome(tx *store.Tx, e *store.Execution) *record.OutcomeBody {
	latest := &record.OutcomeBody{}
	for _, index := range e.Reports {
		r := tx.Record(index)
		body := record.As[record.OutcomeBody](r.Body)
		if r.Erased() {
			body.Error = erasedResult
		}
		if body.Result == nil && call.Outcome(r.Outcome) == call.Failed {
			body.Result, body.Mask = latest.Result, latest.Mask
		}
		latest = body
	}
	return latest
}

// Call returns what its gates judge a voter by.
func (f *File) Call() gate.Call {
	c := gate.Call{Principal: f.Body.Input.Signal.Principal, Amount: f.Terms.Amount, Currency: f.Terms.Currency, Gates: f.Terms.Gates}
	for _, b := range f.Ballots {
		c = c.With(b.Voter, b.As)
	}
	return c
}

// Approvers returns the people whose approval still counts, in order.
func (f *File) Approvers() []string {
	var people []string
	for _, b := range f.Ballots {
		if b.Approve {
			people = append(people, b.Voter)
		}
	}
	return people
}

// Editable returns the arguments that an approver may change under a policy. There are none
// of a peer's call, which its sender permitted as it is, or of a model's, which only its caller holds.
func (f *File) Editable(p *policy.Policy) []string {
	action, err := p.Action(f.Action)
	if err != nil || f.Terms.Peer != nil || f.Terms.Metered {
		return nil
	}
	return action.Editable
}

// Shown returns the digest of what a voter is shown, or "" if nobody was asked.
func (f *File) Shown() string {
	if f.Body.Nonce == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(f.Body.Nonce + decision.Shown(f.Body.Input.Signal.Args, f.Body.Result)))
	return "sha256:" + hex.EncodeToString(sum[:])
}
