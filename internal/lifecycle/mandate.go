package lifecycle

import (
	"context"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// addMandate records something that can vote in the caller's name.
func (t *txn) addMandate(leaf ledger.Leaf, kind record.Prefix, terms *record.Mandate, body any, redact *record.Redaction) *store.Mandate {
	leaf.ID, terms.Person = kind.New(t.Now(), t.Size()), t.personHash(t.who.Name)
	t.add(record.Record{Leaf: leaf, Terms: terms, Body: body, Redact: redact})
	return t.Mandate(leaf.ID)
}

// concerns reports whether the caller gave or holds a mandate, or oversees all.
func (t *txn) concerns(m *store.Mandate) bool {
	me := t.personHash(t.who.Name)
	return seesAll(t.who) || m.Person == me || m.Holder == me
}

func listMandates[V any](ctx context.Context, rt *Runtime, who call.Caller, kind record.Prefix, p Paging, show func(*txn, *store.Mandate) V) (page view.Page[V], err error) {
	if err := allow(who, "list these", call.RolePerson, call.RoleAdmin, call.RoleAuditor); err != nil {
		return page, err
	}
	err = rt.read(ctx, who, func(t *txn) error {
		page = paginate(p, t.Mandates(kind, p.Cursor), func(m *store.Mandate) (item V, cursor string, ok bool) {
			if !m.Live(t.Now()) || !t.concerns(m) {
				return item, "", false
			}
			return show(t, m), m.ID, true
		})
		return nil
	})
	return page, err
}

// endMandate ends a mandate, unless check, which may be nil, refuses.
func (rt *Runtime) endMandate(ctx context.Context, who call.Caller, kind record.Prefix, what, id string, check func(*txn, *store.Mandate) error) error {
	if err := allow(who, "end a "+what, call.RolePerson, call.RoleAdmin); err != nil {
		return err
	}
	return rt.write(ctx, who, func(t *txn) error {
		m := t.Mandate(id)
		switch {
		case m == nil || !kind.Names(id) || !t.concerns(m):
			return notFound(what, id)
		case m.Ended:
			return nil
		case check != nil:
			if err := check(t, m); err != nil {
				return err
			}
		}
		t.end(id)
		return nil
	})
}
