package lifecycle

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// HoldRequest describes a legal hold on one decision, target or principal, or on everything.
type HoldRequest struct {
	Decision, Target, Principal string
	Everything                  bool
	Reason                      string
}

// PlaceHold keeps what it names from being erased, from the moment that it returns.
// It covers later records too.
func (rt *Runtime) PlaceHold(ctx context.Context, who call.Caller, r HoldRequest) (v view.Hold, err error) {
	if err := cmp.Or(allow(who, "place a legal hold", call.RoleAdmin), checkText("target", r.Target),
		checkNames("principal", r.Principal), checkText("reason", r.Reason)); err != nil {
		return v, err
	}
	named := []bool{r.Decision != "", r.Target != "", r.Principal != "", r.Everything}
	if len(slices.DeleteFunc(named, func(given bool) bool { return !given })) != 1 {
		return v, refuse(CodeInvalid, "A hold covers one thing: a decision, a target, a principal or everything. For several, place several.")
	}
	if strings.TrimSpace(r.Reason) == "" {
		return v, refuse(CodeInvalid, "reason is missing; name the case or the order, so that others know when the hold can be released.")
	}
	id, err := rt.answer(ctx, who, func(t *txn) (string, error) {
		terms := &record.Hold{Decision: r.Decision}
		switch {
		case r.Decision != "" && t.Decision(r.Decision) == nil:
			return "", notFound("decision", r.Decision)
		case r.Target != "":
			terms.Target = t.targetHash(r.Target)
		case r.Principal != "":
			terms.Principal = t.personHash(r.Principal)
		}
		id := record.HoldID.New(t.Now(), t.Size())
		t.add(record.Record{
			Leaf: ledger.Leaf{Kind: ledger.KindHold, ID: id}, Terms: terms,
			Body: &record.HoldBody{Note: record.Note{By: who.Name, Reason: r.Reason}, Target: r.Target, Principal: r.Principal},
		})
		return id, nil
	})
	if err != nil {
		return v, err
	}
	err = rt.read(ctx, who, func(t *txn) error {
		index, _ := record.HoldID.Index(id)
		v = viewHold(t.Record(index))
		return nil
	})
	return v, err
}

func viewHold(r record.Record) view.Hold {
	body := record.As[record.HoldBody](r.Body)
	return view.Hold{
		ID: r.ID, Decision: record.As[record.Hold](r.Terms).Decision, Target: body.Target, Principal: body.Principal,
		Reason: body.Reason, By: body.By, Created: r.Time,
	}
}

// Holds lists the legal holds in force, newest first.
func (rt *Runtime) Holds(ctx context.Context, who call.Caller, p Paging) (page view.Page[view.Hold], err error) {
	if err := allow(who, "list legal holds", call.RoleAdmin, call.RoleAuditor); err != nil {
		return page, err
	}
	err = rt.read(ctx, who, func(t *txn) error {
		page = paginate(p, slices.Values(t.Holds()), func(h *store.Hold) (view.Hold, string, bool) {
			return viewHold(t.Record(h.Index)), h.ID, p.Cursor == "" || h.ID < p.Cursor
		})
		return nil
	})
	return page, err
}

// ReleaseHold ends a legal hold.
func (rt *Runtime) ReleaseHold(ctx context.Context, who call.Caller, id string) error {
	if err := allow(who, "release a legal hold", call.RoleAdmin); err != nil {
		return err
	}
	return rt.write(ctx, who, func(t *txn) error {
		if t.Hold(id) == nil {
			return refuse(CodeNotFound, "No legal hold %q is in force.", call.Shorten(id, 60))
		}
		t.end(id)
		return nil
	})
}
