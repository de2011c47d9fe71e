package lifecycle

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/trace"
)

// bundle collects the records of a receipt.
type bundle struct {
	*txn
	records map[int64]record.Record
}

func (b *bundle) take(index int64) record.Record {
	r, ok := b.records[index]
	if !ok {
		r = b.Record(index)
		b.records[index] = r
	}
	return r
}

// follow takes the record that made an id, and those that next leads to from it.
func (b *bundle) follow(kind record.Prefix, id string, next func(record.Record) string) {
	for before := b.Size(); ; {
		index, ok := kind.Index(id)
		if !ok || index >= before || b.Record(index).ID != id {
			return
		}
		if r := b.take(index); next != nil {
			id = next(r)
		}
		before = index
	}
}

// gather takes a decision's records, what they rest on, and the erasures of any of them.
func (b *bundle) gather(d *store.Decision) {
	for _, index := range append([]int64{d.Index}, d.Later...) {
		if r := b.take(index); audience(b.who) == trace.People {
			b.grounds(d, r)
		}
	}
	var erased []int64
	for index, r := range b.records {
		if r.Erased() {
			erased = append(erased, index)
		}
	}
	if len(erased) == 0 {
		return
	}
	for _, leaf := range b.LeavesOf(ledger.KindErasure, slices.Min(erased), b.LastErasure()+1) {
		before := len(erased)
		if erased = slices.DeleteFunc(erased, record.As[ledger.Erasure](b.Record(leaf.Index).Terms).Lists); len(erased) < before {
			b.take(leaf.Index)
		}
	}
}

// grounds takes the records that gave the authority behind one of a decision's.
func (b *bundle) grounds(d *store.Decision, r record.Record) {
	issuer := func(token record.Record) string { return token.By }
	b.follow(record.TokenID, r.By, issuer)
	switch terms := r.Terms.(type) {
	case *record.Ruling:
		b.take(b.PolicyIndex(r.Policy))
		b.follow(record.TokenID, terms.Proposer, issuer)
		if seesAll(b.who) {
			b.follow(record.RunID, d.Run, nil)
		}
		b.follow(record.DelegationID, terms.Delegation, func(link record.Record) string { return record.As[record.Delegation](link.Terms).Parent })
	case *record.Vote:
		vote := record.As[record.VoteBody](r.Body)
		b.follow(record.StandingID, terms.Standing, nil)
		b.follow(record.PasskeyID, vote.Key, func(key record.Record) string {
			b.follow(record.TokenID, key.By, issuer)
			return record.As[record.PasskeyBody](key.Body).ProvedBy
		})
		if vote.As.For == "" {
			return
		}
		for m := range b.Mandates(record.DeputyID, record.DeputyID.Floor(r.Time.Add(time.Millisecond))) {
			if m.Index < r.Index && m.Holder == terms.Voter && m.Person == b.personHash(vote.As.For) && !r.Time.Before(m.From) && r.Time.Before(m.Until) {
				b.take(m.Index)
				return
			}
		}
	}
}

// withholds returns why a record's body stays out of the receipt, or "".
func (b *bundle) withholds(r record.Record, whole bool) ledger.Withheld {
	switch {
	case r.Leaf.Body == "":
		return ""
	case r.Erased():
		return ledger.Erased
	case audience(b.who) == trace.Agents, r.Kind == ledger.KindErasure, r.Kind == ledger.KindPolicy && !seesAll(b.who):
		return ledger.Private
	case quotes(r) && !whole:
		return ledger.Quotes
	}
	return ""
}

// quotes reports whether a body holds the arguments, result or reasons of another decision.
func quotes(r record.Record) bool {
	switch body := r.Body.(type) {
	case *record.RulingBody:
		for _, fact := range body.Input.Facts {
			if strings.HasPrefix(fact.Source, string(policy.FromLast)) && len(fact.Value) > 0 && string(fact.Value) != "null" {
				return true
			}
		}
		return slices.ContainsFunc(slices.Collect(maps.Values(body.Input.Evidence.Results)), func(results json.RawMessage) bool { return string(results) != "[]" })
	case *record.VoteBody:
		return body.Args != nil
	case *record.StandingBody:
		return true
	}
	return false
}

// tellWithheld puts a withheld record of the decision in the words that its agent may
// read, from the copy that exports carry. They print no fact, and nothing of another call.
func tellWithheld(stored ledger.Record, why ledger.Withheld) []string {
	r, err := record.Decode(ledger.Record{Index: stored.Index, Leaf: stored.Leaf, Body: stored.Exported()})
	if err != nil || why == ledger.Erased || !record.DecisionID.Names(r.ID) {
		return nil
	}
	if vote, ok := r.Body.(*record.VoteBody); ok && vote.Args != nil {
		return []string{vote.Voter + " voted with arguments of their own, which are another decision's."}
	}
	if ruling, ok := r.Body.(*record.RulingBody); ok && len(ruling.Input.Evidence.Results) > 0 {
		// An agent has seen its run's results, so even its own form of a message may print one.
		ruling.Result.Title = decision.Text{Full: r.Action}
		for i := range ruling.Result.Reasons {
			ruling.Result.Reasons[i].Message = decision.Text{Full: "its words are withheld"}
		}
	}
	step := trace.Step(r, trace.Agents)
	return append([]string{step.Summary}, step.Details...)
}
