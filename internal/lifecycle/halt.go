package lifecycle

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// HaltRequest describes a halt. It covers the calls that match all that it names,
// and so every call if it names nothing. Action is a name, a glob or an effect.
type HaltRequest struct{ Agent, Run, Action, Upstream, Reason string }

// Halt stops new calls and redemptions from the moment that it returns. A name that
// matches nothing is refused, since a halt that silently does nothing is worse than none.
func (rt *Runtime) Halt(ctx context.Context, who call.Caller, r HaltRequest) (v view.Halt, err error) {
	if err := allow(who, "halt", call.RoleAdmin, call.RolePerson); err != nil {
		return v, err
	}
	if strings.TrimSpace(r.Reason) == "" {
		return v, refuse(CodeInvalid, "reason is missing; say why, for the record and for the agents that are stopped.")
	}
	if err := cmp.Or(checkNames("agent", r.Agent, "action", r.Action, "upstream", r.Upstream), checkText("reason", r.Reason)); err != nil {
		return v, err
	}
	id, err := rt.answer(ctx, who, func(t *txn) (string, error) {
		if who.Role == call.RolePerson && !t.isOwner(r.Agent) {
			return "", refuse(CodeForbidden, "A person can halt only an agent that they own. An admin can halt anything.")
		}
		if err := rt.checkHalt(t, r); err != nil {
			return "", err
		}
		return t.halt(r, &record.Halt{}, who.Name), nil
	})
	if err != nil {
		return v, err
	}
	err = rt.read(ctx, who, func(t *txn) error {
		index, _ := record.HaltID.Index(id)
		v = t.viewHalt(t.Record(index))
		return nil
	})
	return v, err
}

func (rt *Runtime) checkHalt(t *txn, r HaltRequest) error {
	p := t.policy()
	if _, err := t.agent(r.Agent); r.Agent != "" && err != nil {
		return err
	}
	if r.Run != "" && t.Run(r.Run) == nil {
		return unknownName("run", call.Shorten(r.Run, 60), nil)
	}
	if r.Upstream != "" && rt.upstreams[r.Upstream] == nil {
		return unknownName("upstream", r.Upstream, slices.Collect(maps.Keys(rt.upstreams)))
	}
	if _, err := p.Action(r.Action); r.Action == "" || err == nil {
		return nil
	}
	var names []string
	for _, a := range p.Actions {
		if names = append(names, a.Name); (policy.Selector{r.Action}).Selects(a.Name, a.Effect) {
			return nil
		}
	}
	return unknownName("action", r.Action, names)
}

func (t *txn) halt(r HaltRequest, terms *record.Halt, by string) string {
	id := record.HaltID.New(t.Now(), t.Size())
	t.add(record.Record{
		Leaf:  ledger.Leaf{Kind: ledger.KindHalt, ID: id, Agent: r.Agent, Run: r.Run, Action: r.Action, Upstream: r.Upstream},
		Terms: terms, Body: &record.Note{By: by, Reason: r.Reason},
	})
	return id
}

func (t *txn) viewHalt(r record.Record) view.Halt {
	note := record.As[record.Note](r.Body)
	return view.Halt{ID: r.ID, Agent: r.Agent, Run: r.Run, Action: r.Action, Upstream: r.Upstream, Reason: note.Reason, By: note.By, Created: r.Time, Unheard: t.unheard(r.ID)}
}

// Halts lists the halts in force, newest first. A person sees those that may cover their agents.
func (rt *Runtime) Halts(ctx context.Context, who call.Caller) (view.Page[view.Halt], error) {
	page := view.Page[view.Halt]{Items: []view.Halt{}}
	if err := allow(who, "list halts", call.RoleAdmin, call.RoleAuditor, call.RolePerson); err != nil {
		return page, err
	}
	err := rt.read(ctx, who, func(t *txn) error {
		for _, h := range slices.Backward(t.Snapshot().Halts) {
			if seesAll(who) || h.Agent == "" || t.isOwner(h.Agent) {
				r := t.Record(h.Index)
				v := t.viewHalt(r)
				if h.Rewound {
					v.Lost = t.viewLoss(r)
				}
				page.Items = append(page.Items, v)
			}
		}
		return nil
	})
	return page, err
}

// Resume ends a halt.
func (rt *Runtime) Resume(ctx context.Context, who call.Caller, id string) error {
	if err := allow(who, "resume", call.RoleAdmin, call.RolePerson); err != nil {
		return err
	}
	return rt.write(ctx, who, func(t *txn) error {
		halts := t.Snapshot().Halts
		i := slices.IndexFunc(halts, func(h *store.Halt) bool { return h.ID == id })
		if i < 0 {
			return refuse(CodeNotFound, "No halt %q is in force.", call.Shorten(id, 60))
		}
		if centre := halts[i].Centre; centre != "" {
			return refuse(CodeForbidden, "This halt is the centre's. Run `runtimeos resume %s` there.", centre)
		}
		if by := t.Token(t.Record(halts[i].Index).By); who.Role == call.RolePerson && (!t.isOwner(halts[i].Agent) || by.Role != call.RolePerson) {
			return refuse(CodeForbidden, "A person can end only a halt that its owner put on an agent of theirs. An admin can end any.")
		}
		if halts[i].Rewound {
			t.voidAllLost()
		}
		t.end(id)
		return nil
	})
}

// scope is what a halt can name of a call.
type scope struct {
	agents, runs     []string
	action, upstream string
	effect           policy.Effect
}

func covers(h *store.Halt, s scope) bool {
	return (h.Agent == "" || slices.Contains(s.agents, h.Agent)) && (h.Run == "" || slices.Contains(s.runs, h.Run)) &&
		(h.Action == "" || policy.Selector{h.Action}.Selects(s.action, s.effect)) && (h.Upstream == "" || h.Upstream == s.upstream)
}

// halts returns the halts that cover a call.
func (t *txn) halts(agents []string, action, upstream string, runs ...string) []decision.Halt {
	s := scope{agents: agents, runs: runs, action: action, upstream: upstream}
	if a, err := t.policy().Action(action); err == nil {
		s.effect = a.Effect
	}
	var halts []decision.Halt
	for _, h := range t.Snapshot().Halts {
		if covers(h, s) {
			halts = append(halts, decision.Halt{ID: h.ID, Reason: h.Note.Reason})
		}
	}
	return halts
}
