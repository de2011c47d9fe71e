package lifecycle

import (
	"cmp"
	"context"
	"slices"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
)

// origin is the authority that a caller acts with.
type origin struct {
	agent, principal, purpose string
	run, home                 string // as in proposal
	chain                     []decision.Link
	event                     *decision.Event // what fired the trigger that opened the run
}

// origin resolves the agent, run and delegation that a request names. All that it
// reads is immutable: whether they are still in force is checked under the lock.
func (rt *Runtime) origin(ctx context.Context, who call.Caller, agent, run, delegation string) (origin, error) {
	if who.Role == call.RoleAgent {
		if agent != "" && agent != who.Name || run != "" && run != who.Run {
			return origin{}, refuse(CodeForbidden, "An agent's token cannot choose its agent or its run; leave agent and run out.")
		}
		agent, run = who.Name, who.Run
	}
	if agent == "" && run == "" {
		return origin{}, refuse(CodeInvalid, "agent is missing; name the agent or the run that this is for.")
	}
	o := origin{agent: agent, principal: who.Principal, run: cmp.Or(run, standing)}
	if run == "" && delegation == "" {
		return o, nil
	}
	err := rt.read(ctx, who, func(t *txn) error {
		if run != "" {
			r := t.Run(run)
			if r == nil {
				return notFound("run", run)
			}
			if o.agent = cmp.Or(agent, r.Agent); o.agent != r.Agent {
				return refuse(CodeInvalid, "The run %s belongs to %s, and not to %s; a handoff needs a delegation.", run, r.Agent, agent)
			}
			o.enter(t, r)
		}
		if delegation != "" {
			return o.follow(t, delegation)
		}
		return nil
	})
	return o, err
}

func (o *origin) enter(t *txn, r *store.Run) {
	body := store.Body[record.RunBody](t.Tx, r.Index)
	o.run, o.principal, o.purpose, o.event = r.ID, body.Principal, body.Purpose, body.Event
}

// follow moves the origin into the run of a delegation that was given to its agent.
func (o *origin) follow(t *txn, id string) error {
	d := t.Delegation(id)
	if d == nil || d.To != o.agent {
		return refuse(CodeForbidden, "There is no delegation %q to %s.", call.Shorten(id, 60), o.agent)
	}
	if o.run != d.Run {
		o.home = o.run
	}
	o.enter(t, t.Run(d.Run))
	for ; d != nil; d = t.Delegation(d.Parent) {
		o.chain = append(o.chain, store.Body[record.DelegationBody](t.Tx, d.Index).Link)
	}
	slices.Reverse(o.chain)
	return nil
}
