package lifecycle

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// checkLoan refuses a delegation that would not count, where it is to a peer.
func (t *txn) checkLoan(link decision.Link) error {
	switch {
	case !link.Expires.IsZero() && t.mayLend(link), !t.isPeer(link.To):
		return nil
	case !t.mayLend(link):
		return refuse(CodeForbidden, "%s is a peer, so only its owner can have it act for them. To hand on the boundary of an agent that you own, add --agent.", link.To)
	}
	return refuse(CodeInvalid, "%s is a peer, and only a delegation that expires counts for one. Add --ttl, such as --ttl 30d, or boundary.expiration in the API.", link.To)
}

// mayLend reports whether a link's maker may put a peer's calls under it. Any person can have
// an agent act for them, but a peer does not choose its delegation: the newest takes its calls.
func (t *txn) mayLend(link decision.Link) bool {
	agent := t.policy().Agents[link.To]
	return !link.ByPerson || agent != nil && agent.Owner == link.From
}

// isPeer reports whether another organisation holds a token as an agent.
func (t *txn) isPeer(agent string) bool {
	for token := range t.PeerTokens() {
		if token.Live(t.Now()) && store.Body[record.TokenBody](t.Tx, token.Index).Name == agent {
			return true
		}
	}
	return false
}

// Lent returns the delegations in force that a peer holds, and the tools that it may call.
// With none in force those are the latest one's, so that a call is stopped on record.
func (rt *Runtime) Lent(ctx context.Context, who call.Caller) (lent []view.Delegation, tools []Tool, err error) {
	if err := allow(who, "call as another organisation", call.RolePeer); err != nil {
		return nil, nil, err
	}
	offered := map[string]Tool{}
	err = rt.read(ctx, who, func(t *txn) error {
		held := rt.loans.to(t, who.Name)
		anyStands := slices.ContainsFunc(held, t.stands)
		for i, d := range held {
			if t.stands(d) {
				v, err := t.viewDelegation(d)
				if err != nil {
					return err
				}
				v.From, v.Parent, v.Run = "", "", "" // Who gave it is this organisation's business.
				lent = append(lent, v)
			} else if anyStands || i > 0 {
				continue
			}
			some, err := rt.offered(call.Caller{Role: call.RoleAgent, Name: t.lender(d)}, func(tool *store.Tool) bool { return tool.Kind == "" })
			if err != nil {
				return err
			}
			for _, tool := range some {
				if tool.Upstream = ""; t.lends(d, tool.Action) {
					offered[tool.Action] = tool
				}
			}
		}
		return nil
	})
	return lent, slices.SortedFunc(maps.Values(offered), func(a, b Tool) int { return strings.Compare(a.Action, b.Action) }), err
}

func (t *txn) stands(d *store.Delegation) bool {
	return t.Now().Before(d.Expires) && t.void(d.By, d.ID, t.Run(d.Run)) == ""
}

func (t *txn) linkOf(d *store.Delegation) decision.Link {
	return store.Body[record.DelegationBody](t.Tx, d.Index).Link
}

// lender returns the agent whose boundary grants what a delegation hands on.
func (t *txn) lender(d *store.Delegation) string {
	for d.Parent != "" {
		d = t.Delegation(d.Parent)
	}
	if link := t.linkOf(d); !link.ByPerson {
		return link.From
	}
	return d.To
}

func (t *txn) lends(d *store.Delegation, name string) bool {
	action, err := t.policy().Action(name)
	b := t.linkOf(d).Boundary
	return err == nil && len(b.Action) > 0 && b.Action.Selects(name, action.Effect) && (len(b.Prohibited) == 0 || !b.Prohibited.Selects(name, action.Effect))
}

// RenounceForPeer revokes a delegation at the word of the peer that holds it.
func (rt *Runtime) RenounceForPeer(ctx context.Context, who call.Caller, id string) error {
	if err := allow(who, "call as another organisation", call.RolePeer); err != nil {
		return err
	}
	return rt.write(urgent(ctx), who, func(t *txn) error {
		d := t.Delegation(id)
		if d == nil || d.To != who.Name {
			return notFound("delegation", id)
		}
		if !d.Revoked {
			t.revoke(id)
		}
		return nil
	})
}

// loans remembers which delegations are to peers, so that a call reads only the new ones.
type loans struct {
	mu sync.Mutex
	of map[string]*loan
}

type loan struct {
	read string   // the newest delegation of any agent that was looked at
	ids  []string // newest first
}

// to returns the delegations that count for a peer's agent, in force or not, newest first.
func (l *loans) to(t *txn, agent string) (held []*store.Delegation) {
	l.mu.Lock()
	defer l.mu.Unlock()
	known := cmp.Or(l.of[agent], &loan{})
	now := &loan{read: known.read}
	for d := range t.Delegations("") {
		if d.ID <= known.read {
			break
		}
		if now.read = max(now.read, d.ID); d.To == agent && !d.Expires.IsZero() {
			now.ids = append(now.ids, d.ID)
		}
	}
	for _, id := range slices.Concat(now.ids, known.ids) {
		if d := t.Delegation(id); d != nil && !d.Erased && t.mayLend(t.linkOf(d)) {
			held = append(held, d)
		}
	}
	if now.ids = append(now.ids, known.ids...); t.Err() == nil {
		if l.of == nil {
			l.of = map[string]*loan{}
		}
		l.of[agent] = now
	}
	return held
}
