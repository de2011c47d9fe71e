package trace

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/gate"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// View returns the decision as an audience may see it, without its permit.
func (f *File) View(a Audience) view.Decision {
	signal, result := f.Body.Input.Signal, f.Body.Result
	v := view.Decision{
		ID: f.ID, Decision: f.Verdict, Observed: result.Observed.String(), Status: f.Status, Title: a.text(result.Title), Created: f.At,
		Signal: view.Signal{
			Agent: f.Agent, Action: f.Action, Args: signal.Args.Raw(), Purpose: signal.Purpose, Claims: f.Body.Claims, Execute: f.Terms.Execute,
		},
		Context:    view.Context{Run: f.Run, Principal: signal.Principal, Target: result.Target, Currency: result.Currency, Peer: viewPeer(f.Terms.Peer)},
		Policy:     view.PolicyRef{Version: f.Body.Version, Digest: f.Policy},
		Risk:       view.Risk{Level: string(cmp.Or(result.Risk, policy.Low))},
		Delegation: view.Chain{Owner: f.Body.Owner, Chain: []string{}},
		Reasons:    Reasons(result, a),
		Gates:      f.gates(a),
		Shown:      f.Shown(),
		Executions: []view.Execution{},
		Replaces:   f.Terms.Replaces, ReplacedBy: f.ReplacedBy, LedgerIndex: f.Index, Erased: f.Erased,
	}
	if f.Erased {
		v.Risk.Level = ""
	}
	v.Prompt = f.Status == view.Pending && !f.Erased && f.Upstream == "" && !f.Terms.Execute && gate.Promptable(f.Rules, f.Call())
	if result.Amount != nil {
		v.Context.Amount = result.Amount.String()
	}
	if a == People {
		v.Context.Facts = map[string]json.RawMessage{}
		for name, fact := range f.Body.Input.Facts {
			if fact.Error == "" {
				v.Context.Facts[name] = fact.Value
			}
		}
	}
	if e := signal.Event; e != nil {
		v.Context.Event = &view.Event{Trigger: e.Trigger, ID: e.ID, Source: e.Source, Type: e.Type, Subject: e.Subject, Time: e.Time}
		if a == People {
			v.Context.Event.Data = e.Data
		}
	}
	for _, link := range signal.Chain {
		v.Delegation.Chain = append(v.Delegation.Chain, link.ID)
	}
	if f.Closure != nil {
		v.Reasons = append([]view.Reason{*f.Closure}, v.Reasons...)
	}
	for _, e := range f.Executions {
		v.Executions = append(v.Executions, Execution(f.Decision, &e, f.Outcomes[e.ID], a))
	}
	return v
}

// Reasons returns a result's reasons as an audience may see them.
func Reasons(result decision.Result, a Audience) []view.Reason {
	reasons := make([]view.Reason, 0, len(result.Reasons))
	for _, r := range result.Reasons {
		v := view.Reason{Code: string(r.Code), ID: r.ID, Message: a.text(r.Message), Source: r.Source, RetryAt: r.RetryAt}
		if a == Agents && result.Verdict == decision.Stop && r.Verdict == decision.Ask {
			// A model must not conclude that an approval, or a wait, would get the call through.
			v.Message, v.RetryAt = "This did not stop it, and would only have asked: "+v.Message, time.Time{}
		}
		reasons = append(reasons, v)
	}
	return reasons
}

func (f *File) gates(a Audience) []view.Gate {
	gates := []view.Gate{}
	if len(f.Terms.Gates) == 0 {
		return gates
	}
	options := []string{"approve", "reject"}
	if len(f.Editable(f.Rules)) > 0 {
		options = []string{"approve", "edit", "reject"}
	}
	for _, open := range f.Terms.Gates {
		g := view.Gate{Name: open.Name, Approvers: []string{}, Votes: []view.Vote{}, Options: options, Expires: open.Expires, EscalatedFrom: open.EscalatedFrom}
		if defined := f.Rules.Gates[open.Name]; defined != nil {
			g.Approvers, g.Quorum = defined.Approvers, defined.Quorum
		}
		gates = append(gates, g)
	}
	tally := gate.Count(f.Rules, f.Call(), f.Approvers())
	for _, b := range f.Ballots {
		vote := view.Vote{Voter: b.Voter, Vote: "reject", Comment: b.Comment, At: b.At, For: b.As.For, Standing: b.As.Standing, Auth: b.As.Auth}
		if b.As.Passkey {
			vote.Auth = "passkey"
		}
		at := f.gateNaming(b.Voter)
		if b.Approve {
			vote.Vote = "approve"
			if a == Agents {
				vote.Comment = ""
			}
			at = slices.IndexFunc(tally.ByGate, func(people []string) bool { return slices.Contains(people, b.Voter) })
		}
		if b.Args != nil && !b.Args.Equal(f.Body.Input.Signal.Args) {
			vote.Vote, at = "edit", f.gateNaming(b.Voter)
		}
		if at >= 0 {
			gates[at].Votes = append(gates[at].Votes, vote)
		}
	}
	return gates
}

// gateNaming returns the first gate that names a person, or else the first gate.
func (f *File) gateNaming(person string) int {
	c := f.Call()
	return max(0, slices.IndexFunc(f.Terms.Gates, func(open gate.Open) bool {
		c.Gates = []gate.Open{open}
		return gate.Named(f.Rules, c, person)
	}))
}

// Execution returns an execution as an audience may see it. The outcome may be nil.
func Execution(d *store.Decision, e *store.Execution, outcome *record.OutcomeBody, a Audience) view.Execution {
	v := view.Execution{ID: e.ID, Decision: d.ID, Outcome: e.Outcome, Started: e.Started, Ended: e.Ended, Peer: viewPeer(e.Peer)}
	if amount := cmp.Or(e.Cost, d.Terms.Amount); amount != nil {
		if v.Cost = amount.String(); e.Released {
			v.Cost = "0"
		}
	}
	if outcome == nil {
		return v
	}
	v.Error, v.SettledBy = outcome.Error, outcome.SettledBy
	if result, ok := visible(outcome, a); ok {
		v.Result, v.Format = result.Raw, result.Format
	} else if outcome.Result != nil {
		v.Error = "The result is withheld, because its masked fields could not be found and hidden."
	}
	return v
}

func visible(outcome *record.OutcomeBody, a Audience) (call.Result, bool) {
	switch {
	case outcome.Result == nil:
		return call.Result{}, false
	case a == People:
		return *outcome.Result, true
	}
	result, err := outcome.Result.Without(outcome.Mask)
	return result, err == nil
}
