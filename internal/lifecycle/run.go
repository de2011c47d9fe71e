package lifecycle

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/provenance"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

// RunRequest describes a run to open. Its task is trusted text.
type RunRequest struct{ Agent, Task, Purpose, Principal, Cwd string }

func (r RunRequest) body(k *keys.Keys) *record.RunBody {
	return &record.RunBody{Task: r.Task, Purpose: r.Purpose, Principal: r.Principal, Cwd: r.Cwd, Trust: trustHashes(k, provenance.OfTask(r.Task))}
}

// OpenRun opens a run, and returns it with the token that binds an agent to it.
func (rt *Runtime) OpenRun(ctx context.Context, who call.Caller, r RunRequest) (v view.Run, err error) {
	switch {
	case who.Role == call.RoleApp:
		r.Principal = cmp.Or(r.Principal, who.Principal)
	case who.Role != call.RoleAgent || !who.OwnRuns:
		return v, refuse(CodeForbidden, "Only an app, or an agent's token with own_runs, can open a run.")
	case r.Agent != "" && r.Agent != who.Name || r.Principal != "" && r.Principal != who.Principal:
		return v, refuse(CodeForbidden, "This token opens runs only for its own agent and principal.")
	default:
		r.Agent, r.Principal = who.Name, who.Principal
	}
	if r.Agent == "" {
		return v, refuse(CodeInvalid, "agent is missing; name the agent that the run is for.")
	}
	if err := cmp.Or(checkNames("agent", r.Agent, "purpose", r.Purpose, "principal", r.Principal), checkText("cwd", r.Cwd)); err != nil {
		return v, err
	}
	body := r.body(rt.keys)
	id, err := rt.answer(ctx, who, func(t *txn) (string, error) {
		agent, err := t.agent(r.Agent)
		if err != nil {
			return "", err
		}
		expires := policy.Earliest(lifeOf(agent.Boundary, t.Now()), t.Token(who.Token).Expires)
		if !expires.IsZero() && !expires.After(t.Now()) {
			return "", refuse(CodeForbidden, "The boundary of %s has expired.", r.Agent)
		}
		run := t.openRun(r.Agent, &record.Run{Expires: expires}, body)
		t.issueToken(TokenRequest{Role: call.RoleAgent, Name: r.Agent, Principal: r.Principal}, run.ID, expires, rt.runSecret)
		return run.ID, nil
	})
	if err != nil {
		return v, err
	}
	err = rt.read(ctx, who, func(t *txn) error {
		run := t.Run(id)
		v = t.viewRun(run)
		v.Token = rt.runSecret(run.Token)
		return nil
	})
	return v, err
}

func (t *txn) agent(name string) (*policy.Agent, error) {
	if agent := t.policy().Agents[name]; agent != nil {
		return agent, nil
	}
	return nil, unknownName("agent", name, slices.Collect(maps.Keys(t.policy().Agents)))
}

// lifeOf returns when what derives from a boundary now must end, or zero.
func lifeOf(b policy.Boundary, now time.Time) time.Time {
	if b.TTL > 0 {
		return policy.Earliest(now.Add(b.TTL), b.Ends)
	}
	return b.Ends
}

func (t *txn) openRun(agent string, terms *record.Run, body *record.RunBody) *store.Run {
	id := record.RunID.New(t.Now(), t.Size())
	t.add(record.Record{Leaf: ledger.Leaf{Kind: ledger.KindRun, ID: id, Agent: agent}, Terms: terms, Body: body})
	return t.Run(id)
}

func (t *txn) viewRun(run *store.Run) view.Run {
	body := store.Body[record.RunBody](t.Tx, run.Index)
	return view.Run{
		ID: run.ID, Agent: run.Agent, Task: body.Task, Purpose: body.Purpose, Principal: body.Principal, Cwd: body.Cwd,
		Standing: run.Standing, Tainted: run.Tainted, Created: run.At, Expires: run.Expires,
	}
}

// Runs lists the open runs that the caller may see, newest first.
func (rt *Runtime) Runs(ctx context.Context, who call.Caller, p Paging) (page view.Page[view.Run], err error) {
	if err := allow(who, "read runs", readers...); err != nil {
		return page, err
	}
	err = rt.read(ctx, who, func(t *txn) error {
		page = paginate(p, t.Runs(p.Cursor), func(run *store.Run) (view.Run, string, bool) {
			if !run.Live(t.Now()) || t.revoked(run.By) || !t.seesRun(run) {
				return view.Run{}, "", false
			}
			return t.viewRun(run), run.ID, true
		})
		return nil
	})
	return page, err
}

// EndRun ends a run, with its token, waiting Asks, permits and delegations. An agent
// cannot end the run that it is in, which would wash out its taint and totals.
func (rt *Runtime) EndRun(ctx context.Context, who call.Caller, id string) error {
	if err := allow(who, "end a run", call.RoleAdmin, call.RolePerson, call.RoleApp, call.RoleAgent); err != nil {
		return err
	}
	return rt.write(ctx, who, func(t *txn) error {
		run := t.Run(id)
		if run == nil || !t.seesRun(run) {
			return notFound("run", id)
		}
		opener := !run.Standing && (run.By == who.Token || who.Role == call.RoleApp)
		if !opener && who.Role != call.RoleAdmin && !t.isPrincipal(run) {
			return refuse(CodeForbidden, "Only a run's principal, an admin or whoever opened it can end it.")
		}
		if !run.Ended {
			t.revoke(id)
		}
		return nil
	})
}
