package lifecycle

import (
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/gate"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/trace"
)

// readers are the roles that may read decisions and runs, each within its own reach.
var readers = []call.Role{call.RoleAgent, call.RoleApp, call.RolePerson, call.RoleAuditor, call.RoleAdmin}

func audience(who call.Caller) trace.Audience {
	if who.Role == call.RolePerson || seesAll(who) {
		return trace.People
	}
	return trace.Agents
}

func seesAll(who call.Caller) bool { return who.Role == call.RoleAuditor || who.Role == call.RoleAdmin }

// inRun reports whether the caller holds a run's token, or opened it.
func (t *txn) inRun(id string) bool {
	run := t.Run(id)
	return run != nil && (t.who.Run == id || run.By == t.who.Token)
}

// proposed reports whether a decision's permit is for the caller. Two tokens of one
// agent are two callers, and never see each other's calls.
func (t *txn) proposed(d *store.Decision) bool {
	if d.By == t.who.Token {
		return true
	}
	own := d.Run
	if d.Terms.Home != "" {
		own = d.Terms.Home
	}
	return t.inRun(own) && (t.who.Role == call.RoleApp || t.who.Role == call.RoleAgent && t.who.Name == d.Agent)
}

// owns reports whether the caller may cancel, redeem and report on a decision.
func (t *txn) owns(d *store.Decision) bool {
	return t.who.Role == call.RoleApp || t.who.Role == call.RoleAgent && t.proposed(d)
}

// sees reports whether the caller may read a decision.
func (t *txn) sees(f *trace.File) bool {
	switch t.who.Role {
	case call.RoleAgent, call.RoleApp:
		return t.owns(f.Decision) || t.inRun(f.Run)
	case call.RolePerson:
		person := t.who.Name
		return person == f.Body.Input.Signal.Principal || f.Erased && f.Terms.Principal == t.personHash(person) ||
			t.isOwner(f.Agent) || slices.Contains(f.Voters, t.personHash(person)) ||
			len(t.capacities(f)) > 0 || (f.Has(call.Unknown) || f.Has(call.Failed) || t.settled(f)) && t.settles(f)
	default:
		return seesAll(t.who)
	}
}

// settled reports whether any of a decision's outcomes was settled after the fact.
func (t *txn) settled(f *trace.File) bool {
	return slices.ContainsFunc(f.Executions, func(e store.Execution) bool {
		return len(e.Reports) > 1 && !record.As[record.Outcome](t.Record(e.Reports[1]).Terms).Later
	})
}

// settles reports whether a person may say what came of a call. That can free money,
// so it takes someone who could have approved it: at its own gates, or at the gate
// of any risk. The agent's owner may too. Its principal may not.
func (t *txn) settles(f *trace.File) bool {
	if f.Erased && f.Terms.Principal == t.personHash(t.who.Name) {
		return false
	}
	// Settling is no vote, so it needs no passkey.
	p, c := t.policy(), f.Call().With(t.who.Name, gate.Voter{Roles: t.who.Roles, Auth: t.who.Auth, Passkey: true})
	if t.isOwner(f.Agent) && !strings.EqualFold(t.who.Name, c.Principal) {
		return true
	}
	c.Gates = slices.Clone(c.Gates)
	for _, risk := range []policy.Risk{policy.Medium, policy.High, policy.Critical} {
		if g := p.GateFor(risk); g != nil {
			c.Gates = append(c.Gates, gate.Open{Name: g.Name})
		}
	}
	return gate.MayVote(p, c, t.who.Name, true) == nil
}

func (t *txn) isOwner(agent string) bool {
	a := t.policy().Agents[agent]
	return t.who.Role == call.RolePerson && a != nil && a.Owner == t.who.Name
}

// seesRun reports whether the caller may read a run.
func (t *txn) seesRun(run *store.Run) bool {
	switch t.who.Role {
	case call.RoleAgent:
		return t.inRun(run.ID)
	case call.RolePerson:
		return t.isOwner(run.Agent) || t.isPrincipal(run)
	default:
		return t.who.Role == call.RoleApp || seesAll(t.who)
	}
}

func (t *txn) isPrincipal(run *store.Run) bool {
	return t.who.Role == call.RolePerson && store.Body[record.RunBody](t.Tx, run.Index).Principal == t.who.Name
}
