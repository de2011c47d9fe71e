package insight

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/exposure"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// shownDelegations bounds the delegations that are listed, the newest first.
const shownDelegations = 200

// Fleet is the agents that a caller answers for or audits.
type Fleet struct {
	Agents   []Agent // by name
	Timezone string
	// Halts are those in force that name none of the Agents.
	Halts           []Halt
	MoreDelegations bool
}

// Agent is an agent's entry in the policy, and what now bears on it.
type Agent struct {
	*policy.Agent
	Exposure    []exposure.Action
	Delegations []view.Delegation // from it or to it
	Halts       []Halt            // those that name it
	// Halted says that a halt covers every one of its calls.
	Halted bool
}

// Halt is a halt in force. An owner can end it only if it is ByOwner.
type Halt struct {
	view.Halt
	ByOwner bool
}

// Agents returns every agent to an admin or an auditor, and to a person those that they own.
func (in *Insight) Agents(ctx context.Context, who call.Caller) (Fleet, error) {
	if who.Role != call.RolePerson && !oversees(who) {
		return Fleet{}, refuse(lifecycle.CodeForbidden, "Only an agent's owner, an admin or an auditor can see it.")
	}
	delegations, err := in.rt.Delegations(ctx, who, lifecycle.Paging{Limit: shownDelegations})
	if err != nil {
		return Fleet{}, err
	}
	halts, err := in.rt.Halts(ctx, who)
	if err != nil {
		return Fleet{}, err
	}
	unheard := map[string][]string{}
	for _, h := range halts.Items {
		unheard[h.ID] = h.Unheard
	}
	s := in.store.Snapshot()
	fleet := Fleet{Timezone: s.Policy.Location.String(), MoreDelegations: delegations.Next != ""}
	for _, name := range slices.Sorted(maps.Keys(s.Policy.Agents)) {
		if a := s.Policy.Agents[name]; oversees(who) || a.Owner == who.Name {
			agent := Agent{Agent: a, Exposure: in.exposures.of(s.Policy, name, in.now())}
			for _, d := range delegations.Items {
				if d.To == name || d.From == name {
					agent.Delegations = append(agent.Delegations, d)
				}
			}
			fleet.Agents = append(fleet.Agents, agent)
		}
	}
	err = in.read(ctx, func(tx *store.Tx) error {
		for _, h := range slices.Backward(s.Halts) {
			by := tx.Token(tx.Record(h.Index).By)
			fleet.file(Halt{view.Halt{
				ID: h.ID, Agent: h.Agent, Run: h.Run, Action: h.Action, Upstream: h.Upstream, Reason: h.Note.Reason, By: h.Note.By, Created: h.At,
				Unheard: unheard[h.ID],
			}, by != nil && by.Role == call.RolePerson}, oversees(who))
		}
		return nil
	})
	return fleet, err
}

// file puts a halt with its agent. An owner is also told of those over every agent.
func (f *Fleet) file(h Halt, seesAll bool) {
	named := false
	for i := range f.Agents {
		a := &f.Agents[i]
		if h.Agent == a.Name {
			a.Halts, named = append(a.Halts, h), true
		}
		a.Halted = a.Halted || (h.Agent == "" || h.Agent == a.Name) && h.Run+h.Action+h.Upstream == ""
	}
	if !named && (seesAll || len(f.Agents) > 0 && h.Agent+h.Run == "") {
		f.Halts = append(f.Halts, h)
	}
}

// exposureCache keeps a policy's exposure for a minute, since boundaries end with time.
type exposureCache struct {
	mu     sync.Mutex
	report *exposure.Report
	at     time.Time
}

func (c *exposureCache) of(p *policy.Policy, agent string, now time.Time) []exposure.Action {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.report == nil || c.report.Digest != p.Digest || now.Sub(c.at).Abs() > time.Minute {
		c.report, c.at = exposure.Of(p, now), now
	}
	if i := slices.IndexFunc(c.report.Agents, func(a exposure.Agent) bool { return a.Name == agent }); i >= 0 {
		return c.report.Agents[i].Actions
	}
	return nil
}
