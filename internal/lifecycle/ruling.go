package lifecycle

import (
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/gate"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

// ruling is a decision or recheck record in the making. It starts as a Stop.
type ruling struct {
	leaf  ledger.Leaf
	terms record.Ruling
	body  record.RulingBody
	// voters are those of the decision that it rechecks.
	voters map[string]gate.Voter
}

func (t *txn) newRuling(kind ledger.Kind, p *proposal, in decision.Input, result decision.Result) *ruling {
	signal := in.Signal
	r := &ruling{
		leaf: ledger.Leaf{
			Kind: kind, Agent: signal.Agent, Action: signal.Action, Run: t.runOf(p, p.run, true).ID, Upstream: signal.Upstream,
			Policy: p.policy.Digest, Verdict: result.Verdict.String(), Status: string(view.Stopped),
		},
		terms: record.Ruling{
			Call: t.callHash(signal), Amount: result.Amount, Currency: result.Currency, Execute: signal.Execute, Metered: signal.Price != nil,
			Delegation: p.delegation, Home: runID(t.runOf(p, p.home, true)),
		},
		body: record.RulingBody{Input: in, Result: result, Version: p.policy.Version, Claims: p.claims, Envelope: p.envelope},
	}
	if len(signal.Chain) > 0 {
		r.terms.Agents = decision.Agents(signal)
	}
	if signal.Principal != "" {
		r.terms.Principal = t.personHash(signal.Principal)
	}
	if result.Target != "" {
		r.terms.Target = t.targetHash(result.Target)
	}
	if len(result.Keys) > 0 {
		r.terms.Keys = make(map[string]string, len(result.Keys))
		for per, key := range result.Keys {
			if per != "" {
				r.terms.Keys[per] = t.perHash(key)
			}
		}
	}
	if agent := p.policy.Agents[signal.Agent]; agent != nil {
		r.body.Owner = agent.Owner
	}
	if action := p.action; action != nil {
		r.body.Scope, r.body.Redact, r.body.Mask = action.Scope, redacted(p.policy, action, in), action.Mask
		r.terms.Read = action.Effect == policy.Read
		if result.OnceKey != nil {
			r.terms.Once, r.terms.Within = t.onceHash(signal.Action, *result.OnceKey), action.Once.Within
		}
	}
	r.withhold(p)
	return r
}

// permit makes the ruling grant a permit.
func (r *ruling) permit(terms policy.Permit, now time.Time) {
	r.leaf.Status = string(view.Permitted)
	r.terms.Permit = &record.Grant{Expires: policy.Earliest(now.Add(terms.TTL), r.body.Result.Until), MaxExecution: terms.MaxExecution}
	if r.terms.Execute {
		r.terms.Permit.MaxExecution = 1 // Nobody else is given this permit.
	}
}

// renew makes a recheck keep f's permit, cut down to what was judged now. It reports
// false if nothing is left of it, or if executions that have run would be charged anew.
func (r *ruling) renew(f *trace.File, terms policy.Permit, now time.Time) bool {
	ran, before, after := len(f.Executions), f.Terms.Amount, r.terms.Amount
	repriced := before != nil && (after == nil || !after.Equal(*before) || r.terms.Currency != f.Terms.Currency)
	if ran > 0 && (ran >= terms.MaxExecution || repriced) {
		return false
	}
	r.permit(terms, now)
	grant, old := r.terms.Permit, f.Terms.Permit
	grant.Expires, grant.MaxExecution = policy.Earliest(grant.Expires, old.Expires), min(grant.MaxExecution, old.MaxExecution)
	return true
}

// ask makes the ruling wait at gates.
func (r *ruling) ask(p *policy.Policy, gates []gate.Open, approvers []string) {
	r.leaf.Status, r.terms.Gates = string(view.Pending), gates
	r.terms.Due = gate.Due(p, r.call(), approvers)
}

func (r *ruling) call() gate.Call {
	return gate.Call{Principal: r.body.Input.Signal.Principal, Amount: r.terms.Amount, Currency: r.terms.Currency, Gates: r.terms.Gates, Voters: r.voters}
}

func (t *txn) record(r *ruling) *trace.File {
	t.add(record.Record{Leaf: r.leaf, Terms: &r.terms, Body: &r.body, Redact: redaction(&r.body)})
	return &trace.File{Decision: t.Decision(r.leaf.ID), Body: &r.body, Rules: t.policy()}
}

// decide records a new decision. If it is an edit, replaced is the one before it.
func (t *txn) decide(p *proposal, in decision.Input, result decision.Result, replaced *store.Decision) *trace.File {
	r := t.newRuling(ledger.KindDecision, p, in, result)
	r.leaf.ID = record.DecisionID.New(t.Now(), t.Size())
	if replaced != nil {
		r.terms.Replaces, r.terms.Proposer = replaced.ID, replaced.By
		r.terms.Editor, r.body.Editor = t.personHash(t.who.Name), t.who.Name
	}
	until := r.cite(p.peer, result.Until)
	switch result.Verdict {
	case decision.Act:
		r.permit(p.action.Permit, t.Now())
	case decision.Ask:
		r.body.Nonce, r.terms.Until = rand.Text(), until
		r.ask(p.policy, gate.OpenAll(p.policy, result.Gates, t.Now(), until), nil)
	default:
	}
	return t.record(r)
}

// newRecheck starts the record of deciding f again.
func (t *txn) newRecheck(f *trace.File, p *proposal, in decision.Input, result decision.Result) *ruling {
	r := t.newRuling(ledger.KindRecheck, p, in, result)
	r.leaf.ID, r.body.Nonce, r.voters = f.ID, f.Body.Nonce, f.Call().Voters
	r.terms.Replaces, r.terms.Execute, r.terms.Gates, r.terms.Until = f.Terms.Replaces, f.Terms.Execute, f.Terms.Gates, f.Terms.Until
	r.terms.Peer = f.Terms.Peer
	return r
}

// keepTerms makes a recheck leave f's charge and once key as they are.
func (r *ruling) keepTerms(f *trace.File) {
	r.terms = f.Terms
	r.terms.Restart = false
}

// redacted returns the fields that exports hide of a call: those of its own action,
// and of each action whose past arguments it read.
func redacted(p *policy.Policy, action *policy.Action, in decision.Input) []string {
	fields := action.Redact
	read := slices.Collect(maps.Keys(in.Evidence.Results))
	for _, fact := range action.Facts {
		if fact.Source == policy.FromLast {
			read = append(read, fact.Action)
		}
	}
	for _, name := range read {
		if other, err := p.Action(name); err == nil && len(other.Redact) > 0 {
			fields = slices.Compact(slices.Sorted(slices.Values(slices.Concat(fields, other.Redact))))
		}
	}
	return fields
}

// redaction returns what exports must not show of a call's records, or nil.
func redaction(body *record.RulingBody, more ...call.Args) *record.Redaction {
	if len(body.Redact) == 0 {
		return nil
	}
	return &record.Redaction{Fields: body.Redact, Secrets: body.Secrets(more...)}
}
