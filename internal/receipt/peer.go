package receipt

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Side is a peer's part in a call, as its own leaves prove it. It has no Decision
// where the crossing is about none.
type Side struct {
	ledger.Proven
	Verdict string      `json:"verdict,omitempty"`
	Status  view.Status `json:"status,omitempty"`
	// Outcome is that of the execution that the crossing is about, if there is one.
	Outcome call.Outcome `json:"outcome,omitempty"`
	Steps   []view.Step  `json:"steps"`

	Action string `json:"-"`
	// Released says that the execution had no effect.
	Released bool `json:"-"`
	// Started is when that execution was recorded, and SendBy the end of its time to be sent.
	Started, SendBy time.Time `json:"-"`
	// Answers is the call of ours that the decision cites.
	Answers *record.Citation `json:"-"`
	last    int64
}

// Answered is the step of a crossing from the side that is called.
const Answered = "answered"

var (
	statuses = []view.Status{view.Pending, view.Permitted, view.Used, view.Stopped, view.Rejected, view.Expired, view.Cancelled}
	outcomes = []call.Outcome{"", call.Running, call.Succeeded, call.Failed, call.Unknown}
)

// Crossed checks what a peer signed: the proofs, and the order of its decision's story.
// key, unless it is empty, must be or have been the peer's.
func Crossed(crossing *ledger.Crossing, key string) (*Side, error) {
	proven, err := crossing.Open(key)
	if err != nil {
		return nil, err
	}
	s := &Side{Proven: *proven, Steps: []view.Step{}}
	if s.Decision == "" {
		return s, nil
	}
	c := &checker{}
	var execution string
	for _, p := range proven.Records {
		e, err := decode(p)
		if err != nil {
			return nil, err
		}
		if e.ID != s.Decision {
			continue
		}
		if err := c.step(e); err != nil {
			return nil, err
		}
		switch {
		case e.Kind == ledger.KindDecision:
			s.Action, s.Verdict, s.Answers = e.Action, e.Verdict, record.As[record.Ruling](e.Terms).Peer
		// The caller may have several executions. The side that is called has one, under an id of its own.
		case e.Kind == ledger.KindExecution && (crossing.Step == Answered || e.Execution == crossing.Execution):
			execution, s.Outcome, s.Started, s.SendBy = e.Execution, call.Running, e.Time, record.As[record.Execution](e.Terms).Deadline
		case e.Kind == ledger.KindOutcome && e.Execution == execution:
			s.Outcome, s.Released = call.Outcome(e.Outcome), record.As[record.Outcome](e.Terms).Release
		}
		step := trace.Step(e.Record, trace.Agents)
		if e.Erased() {
			step.Details = step.Details[:len(step.Details)-1] // trace takes every absent body for an erased one.
		}
		s.Steps, s.Status, s.last = append(s.Steps, step), c.Status, e.Index
	}
	if _, ok := record.DecisionID.Index(s.Decision); !ok || !slices.Contains(statuses, s.Status) || !slices.Contains(outcomes, s.Outcome) {
		return nil, errors.New("it holds no story of the decision that it names")
	}
	return s, nil
}

// Citation returns how our ledger names the side.
func (s *Side) Citation() record.Citation {
	return record.Citation{Origin: s.Origin, Decision: s.Decision, Index: s.last, Verdict: s.Verdict, Status: string(s.Status)}
}

// Means returns the outcome, for the caller, of a call that the side answers, and whether nothing happened.
func (s *Side) Means() (outcome call.Outcome, noEffect bool) {
	switch {
	case s.Outcome != "":
		return s.Outcome, s.Outcome == call.Failed && s.Released
	case s.Status == view.Pending || s.Status == view.Permitted:
		return call.Running, false
	}
	return call.Failed, true
}

// Cites reports whether the side's decision, if it has one, is about an execution in another ledger.
func (s *Side) Cites(origin, decision, execution string) bool {
	a := s.Answers
	return s.Decision == "" || a != nil && a.Origin == origin && a.Decision == decision && a.Execution == execution
}

// crossings checks each proof from a peer against the record that cites it.
func (c *checker) crossings() error {
	for _, e := range c.story {
		var cited *record.Citation
		var proof *ledger.Crossing
		switch e.Kind {
		case ledger.KindDecision:
			cited, proof = record.As[record.Ruling](e.Terms).Peer, record.As[record.RulingBody](e.Body).Peer
		case ledger.KindOutcome:
			cited, proof = record.As[record.Outcome](e.Terms).Peer, record.As[record.OutcomeBody](e.Body).Peer
		default:
		}
		switch {
		case cited == nil:
			continue
		case proof == nil && e.lack() != "":
			c.cannot(e, "check the peer's decision: this record %s", e.lack())
			continue
		case proof == nil:
			return fail(e, "it cites a peer's record, and holds no proof of it")
		}
		side, err := Crossed(proof, "")
		if err != nil {
			return fail(e, "the peer's proof does not hold: %v", err)
		}
		if err := c.fits(e, *cited, proof, side); err != nil {
			return err
		}
		c.Peers = append(slices.DeleteFunc(c.Peers, func(was *Side) bool { return was.Decision == side.Decision && was.Key == side.Key }), side)
	}
	return nil
}

// fits requires that a peer's proof is about this call, and says what the record does.
func (c *checker) fits(e *entry, cited record.Citation, proof *ledger.Crossing, side *Side) error {
	first, execution := c.story[0], cited.Execution
	if cited.Execution = ""; cited != side.Citation() || proof.To != c.Origin {
		return fail(e, "the peer's proof is not the one that it cites, or was made for another ledger")
	}
	if e.Kind == ledger.KindDecision {
		if proof.Execution != execution || proof.Action != e.Action || side.Decision != "" && side.Outcome != call.Running {
			return fail(e, "the peer's proof does not show that it was sending this call")
		}
	} else {
		outcome, noEffect := side.Means()
		// A call that the peer has for too long is unknown here.
		agrees := outcome == call.Outcome(e.Outcome) || outcome == call.Running && call.Outcome(e.Outcome) == call.Unknown
		switch {
		case proof.Step != Answered || proof.Execution != e.Execution || !side.Cites(c.Origin, c.Decision, e.Execution) || !strings.HasSuffix(first.Action, side.Action):
			return fail(e, "the peer's decision is about another call")
		case !agrees || noEffect != record.As[record.Outcome](e.Terms).Release:
			return fail(e, "it says that the call is %s, and the peer's records do not", e.Outcome)
		}
	}
	switch {
	case side.Decision == "" && e.Kind == ledger.KindOutcome:
	case proof.Salt == nil || proof.Args == "" || first.lack() != "":
		c.cannot(e, "show that the peer signed these arguments and this result: one side has redacted, erased or withheld them")
	case proof.Args != proof.Digest([]byte(record.As[record.RulingBody](first.Body).Input.Signal.Args.SHA256())):
		return fail(e, "the peer signed other arguments")
	case proof.Content != proof.Digest(Content(record.As[record.OutcomeBody](e.Body).Result)):
		return fail(e, "the peer signed another result")
	}
	return nil
}

// Content returns the bytes of a result that a peer signs, or nil for none.
func Content(result *call.Result) []byte {
	if result == nil {
		return nil
	}
	data, _ := call.Marshal(result) // It was read as JSON.
	return data
}

// HoldPeers requires that every peer's proof is signed under one of some keys, and that
// there is one. With no keys, it notes that nothing shows whose the proofs are.
func (r *Report) HoldPeers(keys []string) error {
	if len(keys) > 0 && len(r.Peers) == 0 {
		return &ledger.Failure{Index: -1, Reason: "it holds no proof of a peer's decision that can be read"}
	}
	for _, side := range r.Peers {
		switch side.KeyChecked = slices.ContainsFunc(keys, side.Had); {
		case len(keys) == 0:
			r.Unchecked = append(r.Unchecked, fmt.Sprintf("Nothing shows whose ledger %s is. Give that organisation's key with --peer.", side.Origin))
		case !side.KeyChecked:
			return &ledger.Failure{Index: -1, Reason: "the peer's proof is signed by " + side.Key + ", not by the key given"}
		}
	}
	r.Unchecked = slices.Compact(r.Unchecked)
	return nil
}
