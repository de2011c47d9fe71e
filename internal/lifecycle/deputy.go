package lifecycle

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/gate"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/trace"
	"github.com/runtime-os/runtimeos/internal/view"
)

// maxDeputyship bounds how long roles from the identity provider outlive their sign-in.
const maxDeputyship = 90 * 24 * time.Hour

// DeputyRequest names a deputy for a period. A zero From is now.
type DeputyRequest struct {
	Deputy      string
	From, Until time.Time
}

// NameDeputy lets another person vote in the caller's place, with the caller's roles
// and amount limit. The two share one seat, and a deputy cannot pass it on.
func (rt *Runtime) NameDeputy(ctx context.Context, who call.Caller, r DeputyRequest) (v view.Deputy, err error) {
	if err := cmp.Or(allow(who, "name a deputy", call.RolePerson), checkNames("deputy", r.Deputy)); err != nil {
		return v, err
	}
	id, err := rt.answer(ctx, who, func(t *txn) (string, error) {
		from := t.Now()
		if r.From.After(from) {
			from = r.From.UTC()
		}
		people := t.policy().People
		switch {
		case r.Deputy == "" || strings.EqualFold(r.Deputy, who.Name):
			return "", refuse(CodeInvalid, "deputy must name another person.")
		case !r.Until.After(from) || r.Until.Sub(t.Now()) > maxDeputyship:
			return "", refuse(CodeInvalid, "until must be after the start, and within 90 days from now.")
		// With an identity provider, not everyone is in the policy. A near miss is still a mistake.
		case people[r.Deputy] == nil && (who.Auth != "oidc" || nearMiss(r.Deputy, slices.Collect(maps.Keys(people)))):
			return "", unknownName("person", r.Deputy, slices.Collect(maps.Keys(people)))
		}
		terms := &record.Mandate{Holder: t.personHash(r.Deputy), From: from, Until: r.Until.UTC()}
		return t.addMandate(ledger.Leaf{Kind: ledger.KindDeputy}, record.DeputyID, terms, &record.DeputyBody{Person: who.Name, Deputy: r.Deputy, Roles: who.Roles}, nil).ID, nil
	})
	if err != nil {
		return v, err
	}
	err = rt.read(ctx, who, func(t *txn) error { v = t.viewDeputy(t.Mandate(id)); return nil })
	return v, err
}

func nearMiss(name string, known []string) bool {
	return strings.EqualFold(document.Suggest(name, known), name)
}

func (t *txn) viewDeputy(m *store.Mandate) view.Deputy {
	body := store.Body[record.DeputyBody](t.Tx, m.Index)
	return view.Deputy{ID: m.ID, Person: body.Person, Deputy: body.Deputy, From: m.From, Until: m.Until}
}

// Deputies lists the deputyships that a person gave or holds, or all of them for an
// admin or an auditor. Those yet to begin are included.
func (rt *Runtime) Deputies(ctx context.Context, who call.Caller, p Paging) (view.Page[view.Deputy], error) {
	return listMandates(ctx, rt, who, record.DeputyID, p, (*txn).viewDeputy)
}

// EndDeputy ends a deputyship early. Votes that were cast under it still count.
func (rt *Runtime) EndDeputy(ctx context.Context, who call.Caller, id string) error {
	return rt.endMandate(ctx, who, record.DeputyID, "deputyship", id, nil)
}

// capacities returns those in which a call's gates name the caller: their own first,
// and then that of each person whose deputy they are.
func (t *txn) capacities(f *trace.File) []gate.Voter {
	if t.seats == nil {
		t.seats = []gate.Voter{{Roles: t.who.Roles, Auth: t.who.Auth}}
		for _, m := range t.Deputyships(t.personHash(t.who.Name)) {
			body := store.Body[record.DeputyBody](t.Tx, m.Index)
			t.seats = append(t.seats, gate.Voter{For: body.Person, Roles: body.Roles, Auth: t.who.Auth})
		}
	}
	c := f.Call()
	return slices.DeleteFunc(slices.Clone(t.seats), func(as gate.Voter) bool {
		// A deputy sees what waits while they stand in, and not the other's past.
		return as.For != "" && f.Status != view.Pending || !gate.Named(t.policy(), c.With(t.who.Name, as), t.who.Name)
	})
}

// capacity returns the first in which the caller may cast a vote, preferring a seat
// that is still free. The error says why they may not.
func (t *txn) capacity(f *trace.File, approve, signed bool) (best gate.Voter, err error) {
	c, person, found := f.Call(), t.who.Name, false
	capacities := t.capacities(f)
	if len(capacities) == 0 {
		capacities = t.seats[:1] // For the words of the refusal.
	}
	for _, as := range capacities {
		as.Passkey = signed
		switch why := gate.MayVote(t.policy(), c.With(person, as), person, approve); {
		case why != nil:
			err = cmp.Or(err, why)
		case !approve || !t.hasApproved(f, as):
			return as, nil
		case !found:
			best, found = as, true
		}
	}
	if found {
		return best, nil
	}
	return best, err
}
