package store

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/view"
)

// maxRefusals bounds the refusals that one decision's trace lists, so that a
// caller who keeps trying cannot make it grow. The ledger has them all.
const maxRefusals = 20

// Decision is where a decision stands. It holds nothing personal: that is in the
// bodies of the records that it points to.
type Decision struct {
	ID       string      `json:"id"`
	Index    int64       `json:"index"`
	At       time.Time   `json:"at"`
	By       string      `json:"by"` // the proposer's token
	Agent    string      `json:"agent"`
	Action   string      `json:"action"`
	Run      string      `json:"run"`
	Upstream string      `json:"upstream,omitempty"`
	Verdict  string      `json:"verdict"`
	Status   view.Status `json:"status"`
	Previous string      `json:"previous,omitempty"` // the decision before it in its run

	// Ruling is the index of the decision or its latest recheck; Terms and Policy are that record's.
	Ruling int64         `json:"ruling"`
	Terms  record.Ruling `json:"terms"`
	Policy string        `json:"policy"`

	Votes  []int64  `json:"votes,omitempty"`  // the indexes of those that still count
	Voters []string `json:"voters,omitempty"` // keyed hashes of all who ever voted

	// Granted, GrantIndex and Spell say when the permit was issued, and so charged.
	Granted    time.Time   `json:"granted,omitzero"`
	GrantIndex int64       `json:"grant_index,omitempty"`
	Spell      int         `json:"spell,omitempty"`
	Executions []Execution `json:"executions,omitempty"`

	// Owed says that a gateway caller went away without the result.
	Owed       bool      `json:"owed,omitempty"`
	Closed     time.Time `json:"closed,omitzero"`
	CloseIndex int64     `json:"close_index,omitempty"`
	ReplacedBy string    `json:"replaced_by,omitempty"`
	Later      []int64   `json:"later,omitempty"` // the indexes of its records after the first
	Refusals   int       `json:"refusals,omitempty"`
}

// Execution is one redemption of a permit.
type Execution struct {
	ID string `json:"id"`
	By string `json:"by,omitempty"` // the token that redeemed it
	record.Execution
	Outcome  call.Outcome  `json:"outcome"`
	Started  time.Time     `json:"started"`
	Ended    time.Time     `json:"ended,omitzero"`
	Cost     *call.Decimal `json:"cost,omitempty"` // where it was settled to another than the reserved amount
	Released bool          `json:"released,omitempty"`
	Reports  []int64       `json:"reports,omitempty"` // the indexes of its outcome records
	// Peer is what a peer last proved of the call, and Waits says that it has had it waiting.
	Peer  *record.Citation `json:"peer,omitempty"`
	Waits bool             `json:"waits,omitempty"`
}

// Open reports whether the decision may still lead to an execution.
func (d *Decision) Open() bool { return d.Status == view.Pending || d.Status == view.Permitted }

// Agents returns the agents whose limits the decision is charged to.
func (d *Decision) Agents() []string {
	if d.Terms.Agents != nil {
		return d.Terms.Agents
	}
	return []string{d.Agent}
}

// Execution returns one of the decision's executions, or nil.
func (d *Decision) Execution(id string) *Execution {
	if i := slices.IndexFunc(d.Executions, func(e Execution) bool { return e.ID == id }); i >= 0 {
		return &d.Executions[i]
	}
	return nil
}

// Has reports whether any of the decision's executions has an outcome.
func (d *Decision) Has(outcome call.Outcome) bool {
	return slices.ContainsFunc(d.Executions, func(e Execution) bool { return e.Outcome == outcome })
}

// Due returns when the decision's next timer fires, or zero.
func (d *Decision) Due() time.Time {
	var due time.Time
	switch d.Status {
	case view.Pending:
		due = d.Terms.Due
	case view.Permitted:
		due = d.Terms.Permit.Expires
	default:
	}
	for _, e := range d.Executions {
		if e.Outcome == call.Running && (due.IsZero() || e.Deadline.Before(due)) {
			due = e.Deadline
		}
	}
	return due
}

// charged returns the number of executions that count against limits. A live
// permit reserves all of its own.
func (d *Decision) charged() int {
	n := len(d.Executions)
	if d.Status == view.Permitted {
		n = d.Terms.Permit.MaxExecution
	}
	for _, e := range d.Executions {
		if e.Released {
			n--
		}
	}
	return n
}

var decisionColumns = []string{"status", "outcome", "agent", "action", "run", "target", "voters", "approved", "due", "queue", "queued_until"}

func (d *Decision) columns() []any {
	var outcome call.Outcome
	if d.Has(call.Unknown) {
		outcome = call.Unknown
	} else if n := len(d.Executions); n > 0 {
		outcome = d.Executions[n-1].Outcome
	}
	var approved time.Time
	if d.GrantIndex != d.Index {
		approved = d.Granted
	}
	queue, until := d.queue()
	return []any{
		string(d.Status), orNull(string(outcome)), d.Agent, d.Action, d.Run, orNull(d.Terms.Target),
		orNull(strings.Join(d.Voters, " ")), micros(approved), micros(d.Due()), orNull(string(queue)), micros(until),
	}
}

// Decision returns a decision by its id, or nil. Later records of the same
// transaction change it in place.
func (tx *Tx) Decision(id string) *Decision { return decisions.get(tx, id) }

// Execution returns an execution by its id, with its decision, or nils.
func (tx *Tx) Execution(id string) (*Decision, *Execution) {
	index, ok := record.ExecutionID.Index(id)
	if !ok || index >= tx.Size() {
		return nil, nil
	}
	if r := tx.Record(index); r.Kind == ledger.KindExecution && r.Execution == id {
		d := tx.Decision(r.ID)
		return d, d.Execution(id)
	}
	return nil, nil
}

func (tx *Tx) applyToDecision(r record.Record) {
	var d *Decision
	switch {
	case r.Kind == ledger.KindDecision:
		d = tx.newDecision(r)
	case r.Kind == ledger.KindRefusal && r.ID == "":
		tx.noteCrossing(record.As[record.Refusal](r.Terms).Peer, "")
		return
	default:
		if d = tx.Decision(r.ID); d == nil {
			tx.fail(fmt.Errorf("record %d is about %s, which does not exist", r.Index, r.ID))
			return
		}
		if r.Kind == ledger.KindRefusal {
			if d.Refusals == maxRefusals {
				return
			}
			d.Refusals++
		}
		d.Later = append(d.Later, r.Index)
	}

	before, held := d.bill(), d.holds()
	wasOpen, waited := d.Open(), d.Status == view.Pending
	tx.step(d, r)
	if r.Status != "" {
		d.Status = view.Status(r.Status)
	}
	if wasOpen && !d.Open() {
		d.Closed = r.Time
	}
	tx.recountWaiting(d, waited)
	tx.rebill(before, d.bill())
	tx.rehold(d.ID, held, d.holds())
	decisions.put(tx, d.ID, d, time.Time{})
	tx.touched = append(tx.touched, d.ID)
}

func (tx *Tx) newDecision(r record.Record) *Decision {
	terms := record.As[record.Ruling](r.Terms)
	d := &Decision{ID: r.ID, Index: r.Index, At: r.Time, By: r.By, Agent: r.Agent, Action: r.Action, Run: r.Run, Verdict: r.Verdict}
	if old := tx.replaced(terms); old != nil {
		held := old.holds()
		d.Voters = []string{terms.Editor} // The edit is their vote, even where the new call needs none.
		old.ReplacedBy, d.By, d.Owed = d.ID, terms.Proposer, terms.Execute
		tx.rehold(old.ID, held, old.holds())
		decisions.put(tx, old.ID, old, time.Time{})
	}
	tx.noteCrossing(terms.Peer, d.ID)
	run := tx.Run(d.Run)
	tx.touch(run)
	d.Previous, run.Last = run.Last, d.ID
	runs.put(tx, run.ID, run, time.Time{})
	return d
}

func (tx *Tx) replaced(terms *record.Ruling) *Decision {
	if terms.Replaces == "" {
		return nil
	}
	return tx.Decision(terms.Replaces)
}

// step makes the changes that are particular to a record's kind.
func (tx *Tx) step(d *Decision, r record.Record) {
	switch r.Kind {
	case ledger.KindDecision, ledger.KindRecheck:
		tx.rule(d, r)
	case ledger.KindVote:
		terms := record.As[record.Vote](r.Terms)
		d.Votes = append(d.Votes, r.Index)
		if !slices.Contains(d.Voters, terms.Voter) {
			d.Voters = append(d.Voters, terms.Voter)
		}
		tx.applyToStandings(d, terms)
		if !terms.Due.IsZero() {
			d.Terms.Due = terms.Due
		}
	case ledger.KindEscalation:
		terms := record.As[record.Escalation](r.Terms)
		d.Terms.Gates, d.Terms.Due = terms.Gates, terms.Due
	case ledger.KindClose:
		d.CloseIndex = r.Index
	case ledger.KindExecution:
		d.Executions = append(d.Executions, Execution{
			ID: r.Execution, By: r.By, Execution: *record.As[record.Execution](r.Terms), Outcome: call.Running, Started: r.Time,
		})
		last := join(d.ID, r.Execution)
		aliases.put(tx, join("last", d.Action), &last, time.Time{})
		if d.Terms.Target != "" {
			aliases.put(tx, join("last", d.Action, d.Terms.Target), &last, time.Time{})
		}
	case ledger.KindOutcome:
		e := d.Execution(r.Execution)
		terms := record.As[record.Outcome](r.Terms)
		if e.Peer = cmp.Or(terms.Peer, e.Peer); !terms.Until.IsZero() {
			d.waitAbroad(e, r, terms)
			break
		}
		if terms.Later {
			e.Reports = append(e.Reports, r.Index)
			tx.learn(d, r, false)
			break
		}
		e.Outcome, e.Ended, e.Released = call.Outcome(r.Outcome), r.Time, terms.Release
		e.Cost, e.Reports = terms.Cost, append(e.Reports, r.Index)
		switch {
		case e.Outcome == call.Unknown || terms.Missed:
			d.Owed = d.Terms.Execute && (d.Owed || !d.Terms.Read)
		case e.Released && len(e.Reports) > 1 && terms.Peer == nil:
			d.Owed = false // Settled as never having happened, so the caller's retry is a new call.
		}
		tx.learn(d, r, e.Outcome == call.Succeeded)
		tx.meterUsage(d, r)
	case ledger.KindCollection:
		d.Owed = false
	default:
	}
}

func (tx *Tx) rule(d *Decision, r record.Record) {
	d.Ruling, d.Terms, d.Policy, d.Upstream = r.Index, *record.As[record.Ruling](r.Terms), r.Policy, r.Upstream
	if d.Terms.Restart {
		d.Votes = nil
	}
	if view.Status(r.Status) == view.Pending {
		d.Owed = d.Terms.Execute && !d.Terms.Metered
	}
	if d.Terms.Permit != nil && d.Granted.IsZero() {
		run := tx.Run(d.Run)
		tx.touch(run)
		d.Granted, d.GrantIndex, d.Spell = r.Time, r.Index, run.Spell
	}
}

// Last returns the latest execution of an action, with its decision, or nils.
// A target, as a keyed hash, narrows it to that one.
func (tx *Tx) Last(action, target string) (*Decision, *Execution) {
	key := join("last", action)
	if target != "" {
		key = join(key, target)
	}
	last := aliases.get(tx, key)
	if last == nil {
		return nil, nil
	}
	id, execution, _ := strings.Cut(*last, separator)
	d := tx.Decision(id)
	return d, d.Execution(execution)
}
