package lifecycle

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// DelegationRequest describes part of a boundary to hand on.
type DelegationRequest struct {
	// Agent and Run say whose boundary it is, where the caller is an app. A person
	// may name an Agent that they own; with none, they narrow the delegate's own.
	Agent, Run string
	To         string
	Boundary   json.RawMessage
	Purpose    string
	// Delegation is the one that the delegator itself acts under.
	Delegation string
}

// Delegate hands on part of a boundary. Every call under it is judged against the
// whole chain as it then stands, so it can never grant more than its delegator has.
func (rt *Runtime) Delegate(ctx context.Context, who call.Caller, r DelegationRequest) (v view.Delegation, err error) {
	err = cmp.Or(allow(who, "delegate", call.RoleAgent, call.RoleApp, call.RolePerson), checkNames("to", r.To, "agent", r.Agent, "purpose", r.Purpose))
	if err != nil {
		return v, err
	}
	boundary, err := policy.ParseBoundary(r.Boundary)
	if err != nil {
		return v, refuse(CodeInvalid, "boundary: %v", err)
	}
	var from origin
	if who.Role != call.RolePerson {
		if from, err = rt.origin(ctx, who, r.Agent, r.Run, r.Delegation); err != nil {
			return v, err
		}
	} else if r.Run != "" || r.Delegation != "" {
		return v, refuse(CodeInvalid, "A person's delegation starts a chain and a run of its own; leave run and delegation out.")
	}
	if from.purpose != "" && r.Purpose != "" && r.Purpose != from.purpose {
		return v, refuse(CodeForbidden, "This run's purpose is %q, and a delegation cannot change it.", from.purpose)
	}
	id, err := rt.answer(ctx, who, func(t *txn) (string, error) {
		link := decision.Link{From: from.agent, To: r.To, Boundary: boundary, Purpose: r.Purpose}
		if who.Role == call.RolePerson {
			if link.From, link.ByPerson = cmp.Or(r.Agent, who.Name), r.Agent == ""; r.Agent != "" && !t.isOwner(r.Agent) {
				return "", refuse(CodeForbidden, "Only the owner of %s can hand on its boundary.", r.Agent)
			}
		}
		return t.delegate(from, link, r.Delegation)
	})
	if err != nil {
		return v, err
	}
	err = rt.read(ctx, who, func(t *txn) (err error) { v, err = t.viewDelegation(t.Delegation(id)); return err })
	return v, err
}

func (t *txn) delegate(from origin, link decision.Link, parent string) (string, error) {
	if _, err := t.agent(link.To); err != nil {
		return "", err
	}
	if err := decision.Exceeds(t.policy(), append(slices.Clip(from.chain), link)); err != nil {
		return "", refuse(CodeForbidden, "%v", err)
	}
	holder := link.From
	if link.ByPerson {
		holder = link.To
	}
	link.Expires = policy.Earliest(lifeOf(link.Boundary, t.Now()), lifeOf(t.policy().Agents[holder].Boundary, t.Now()))
	link.Expires = policy.Earliest(link.Expires, t.Token(t.who.Token).Expires)
	if p := t.Delegation(parent); p != nil {
		link.Expires = policy.Earliest(link.Expires, p.Expires)
	}
	p := &proposal{by: t.who.Token, signal: decision.Signal{Agent: from.agent}}
	run := t.runOf(p, from.run, true)
	if run != nil {
		link.Expires = policy.Earliest(link.Expires, run.Expires)
	}
	if why := t.void(t.who.Token, parent, run); why != "" {
		return "", refuse(CodeForbidden, "%s", why)
	}
	if !link.Expires.IsZero() && !link.Expires.After(t.Now()) {
		return "", refuse(CodeForbidden, "The delegation, or the authority behind it, has already expired.")
	}
	if err := t.checkLoan(link); err != nil {
		return "", err
	}
	if run == nil {
		run = t.openRun(holder, &record.Run{Expires: link.Expires}, &record.RunBody{Principal: t.who.Name, Purpose: link.Purpose})
	}
	link.ID = record.DelegationID.New(t.Now(), t.Size())
	t.add(record.Record{
		Leaf:  ledger.Leaf{Kind: ledger.KindDelegation, ID: link.ID, Agent: link.To, Run: run.ID},
		Terms: &record.Delegation{Parent: parent, Expires: link.Expires},
		Body:  &record.DelegationBody{Link: link},
	})
	return link.ID, nil
}

func (t *txn) viewDelegation(d *store.Delegation) (view.Delegation, error) {
	link := store.Body[record.DelegationBody](t.Tx, d.Index).Link
	boundary, err := call.Marshal(link.Boundary)
	return view.Delegation{
		ID: d.ID, From: link.From, To: d.To, Boundary: boundary, Purpose: link.Purpose, Parent: d.Parent, Run: d.Run, Created: d.At, Expires: d.Expires,
	}, err
}

// above reports whether the caller made a delegation or one above it, or answers for its run.
func (t *txn) above(d *store.Delegation) bool {
	for link := d; link != nil; link = t.Delegation(link.Parent) {
		if link.By == t.who.Token {
			return true
		}
	}
	return t.seesRun(t.Run(d.Run))
}

// Delegations lists the delegations in force that the caller may revoke or audit,
// newest first. A delegate is told the id by its delegator, and cannot look for others'.
func (rt *Runtime) Delegations(ctx context.Context, who call.Caller, p Paging) (page view.Page[view.Delegation], err error) {
	if err := allow(who, "list delegations", readers...); err != nil {
		return page, err
	}
	err = rt.read(ctx, who, func(t *txn) (failed error) {
		page = paginate(p, t.Delegations(p.Cursor), func(d *store.Delegation) (view.Delegation, string, bool) {
			if !d.Expires.IsZero() && !d.Expires.After(t.Now()) || !t.above(d) || t.void(d.By, d.ID, t.Run(d.Run)) != "" {
				return view.Delegation{}, "", false
			}
			v, err := t.viewDelegation(d)
			failed = cmp.Or(failed, err)
			return v, d.ID, true
		})
		return failed
	})
	page.Items = append(page.Items, rt.borrowed(who, p)...)
	return page, err
}

// RevokeDelegation ends a delegation and all below it, with their waiting Asks and permits.
func (rt *Runtime) RevokeDelegation(ctx context.Context, who call.Caller, id string) error {
	if err := allow(who, "revoke a delegation", call.RoleAgent, call.RoleApp, call.RolePerson, call.RoleAdmin); err != nil {
		return err
	}
	foreign := false
	err := rt.write(ctx, who, func(t *txn) error {
		d := t.Delegation(id)
		if foreign = d == nil; foreign || !t.above(d) {
			return notFound("delegation", id)
		}
		if !d.Revoked {
			t.revoke(id)
		}
		return nil
	})
	if foreign {
		return rt.renounce(ctx, who, id, err)
	}
	return err
}
