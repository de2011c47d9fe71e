package lifecycle

import (
	"context"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/gate"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

// StandingRequest approves, in advance, further calls like the one being approved:
// those of the same agent, action, target and currency that ask for no other reason.
type StandingRequest struct {
	Count int
	// Total is the most that their amounts may add up to. Nil is Count times this call's.
	Total  *call.Decimal
	Within time.Duration
}

func (r *StandingRequest) total(amount *call.Decimal) *call.Decimal {
	switch {
	case amount == nil:
		return nil
	case r.Total == nil:
		return new(amount.Mul(call.DecimalOf(int64(r.Count))))
	}
	return r.Total
}

// standingCaps returns the tightest caps of a call's gates, or nil unless all of
// them take standing approvals.
func (t *txn) standingCaps(f *trace.File) (caps *view.StandingCaps, amount *call.Decimal) {
	for _, open := range f.Terms.Gates {
		g := t.policy().Gates[open.Name]
		if g == nil || g.Standing == nil {
			return nil, nil
		}
		if caps == nil {
			caps = &view.StandingCaps{Within: g.Standing.Within}
		}
		caps.Within = min(caps.Within, g.Standing.Within)
		if n := g.Standing.Count; n > 0 && (caps.Count == 0 || n < caps.Count) {
			caps.Count = n
		}
		if g.Standing.Amount != nil && f.Terms.Amount != nil {
			most, listed := g.Standing.Amount.For(f.Terms.Currency)
			if !listed {
				return nil, nil
			}
			if amount == nil || most.Cmp(*amount) < 0 {
				amount, caps.Amount = &most, most.String()
			}
		}
	}
	return caps, amount
}

func (t *txn) checkStanding(f *trace.File, b Ballot) *Refusal {
	r := b.Standing
	caps, most := t.standingCaps(f)
	total := r.total(f.Terms.Amount)
	switch {
	case !b.Approve || b.edits(f):
		return refuse(CodeInvalid, "Only an approval of the call as it is can also approve calls like it.")
	case caps == nil:
		return refuse(CodeForbidden, "This call's gates take no standing approval. A gate allows them with standing: {within: 8h}.")
	case b.as.For != "":
		return refuse(CodeForbidden, "A deputy cannot give a standing approval.")
	case r.Count < 1 || r.Within <= 0 || total != nil && total.Sign() < 0:
		return refuse(CodeInvalid, "A standing approval needs a count and a time, both above zero, and no negative total.")
	case r.Within > caps.Within:
		return refuse(CodeForbidden, "A standing approval here lasts at most %s.", caps.Within)
	case caps.Count > 0 && r.Count > caps.Count:
		return refuse(CodeForbidden, "A standing approval here covers at most %d calls.", caps.Count)
	case most != nil && total.Cmp(*most) > 0:
		return refuse(CodeForbidden, "A standing approval here covers a total of at most %s.", most)
	}
	return nil
}

func reasonNames(result decision.Result) []string {
	var names []string
	for _, r := range result.Reasons {
		names = append(names, string(r.Code)+" "+r.ID)
	}
	return names
}

// giveStanding records the standing approval that came with a vote on f, if any did.
func (t *txn) giveStanding(f *trace.File, b Ballot) {
	if b.Standing == nil {
		return
	}
	result := f.Body.Result
	b.as.Passkey = false // The key signed this call alone.
	t.addMandate(ledger.Leaf{Kind: ledger.KindStanding, Agent: f.Agent, Action: f.Action}, record.StandingID,
		&record.Mandate{Until: t.Now().Add(b.Standing.Within), Target: f.Terms.Target, Count: b.Standing.Count, Total: b.Standing.total(result.Amount)},
		&record.StandingBody{Person: t.who.Name, As: b.as, Decision: f.ID, Target: result.Target, Currency: result.Currency, Reasons: reasonNames(result)},
		redaction(f.Body))
}

// applyStandings approves a new Ask if standing approvals alone pass all its gates.
// The Ask is on record all the same, with the votes that they cast.
func (t *txn) applyStandings(f *trace.File, p *proposal, in decision.Input, result decision.Result) *trace.File {
	// One vote would permit several executions, and be charged for one.
	if f.Status != view.Pending || p.action.Permit.MaxExecution > 1 && !f.Terms.Execute {
		return f
	}
	c, reasons := f.Call(), reasonNames(result)
	var people []string
	for _, m := range t.Standings(f.Decision) {
		body := store.Body[record.StandingBody](t.Tx, m.Index)
		foreseen := !slices.ContainsFunc(reasons, func(name string) bool { return !slices.Contains(body.Reasons, name) })
		if t.hasRoom(m, f) && foreseen && body.Currency == result.Currency && !slices.Contains(people, body.Person) {
			body.As.Standing = m.ID
			c, people = c.With(body.Person, body.As), append(people, body.Person)
		}
	}
	tally := gate.Count(p.policy, c, people)
	if !tally.Passed {
		return f
	}
	for _, person := range slices.Concat(tally.ByGate...) {
		t.recordVote(f, true, &record.VoteBody{Voter: person, As: c.Voters[person]})
	}
	return t.recheckApproved(f, p, in, result)
}

// hasRoom reports whether a standing approval can take one more call: within its own total, and
// within the caps of the call's gates, which may have been lowered since it was given.
func (t *txn) hasRoom(m *store.Mandate, f *trace.File) bool {
	caps, most := t.standingCaps(f)
	if caps == nil || !t.Now().Before(m.At.Add(caps.Within)) || caps.Count > 0 && m.Calls >= caps.Count {
		return false
	}
	if f.Terms.Amount == nil {
		return true
	}
	spent := m.Spent.Add(*f.Terms.Amount)
	return m.Total != nil && spent.Cmp(*m.Total) <= 0 && (most == nil || spent.Cmp(*most) <= 0)
}

func (t *txn) viewStanding(m *store.Mandate) view.Standing {
	body := store.Body[record.StandingBody](t.Tx, m.Index)
	v := view.Standing{
		ID: m.ID, Person: body.Person, Decision: body.Decision, Agent: m.Agent, Action: m.Action, Target: body.Target,
		Count: m.Count, Calls: m.Calls, Currency: body.Currency, Created: m.At, Until: m.Until,
	}
	if m.Total != nil {
		v.Total, v.Spent = m.Total.String(), m.Spent.String()
	}
	return v
}

// Standings lists a person's standing approvals in force, or everyone's for an admin or an auditor.
func (rt *Runtime) Standings(ctx context.Context, who call.Caller, p Paging) (view.Page[view.Standing], error) {
	return listMandates(ctx, rt, who, record.StandingID, p, (*txn).viewStanding)
}

// RevokeStanding ends a standing approval.
func (rt *Runtime) RevokeStanding(ctx context.Context, who call.Caller, id string) error {
	return rt.endMandate(ctx, who, record.StandingID, "standing approval", id, nil)
}
