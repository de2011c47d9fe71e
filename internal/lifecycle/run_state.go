package lifecycle

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/record"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	// MaxState is the most bytes in a run's state.
	MaxState = 1 << 20
	// currentRun stands for the run that an agent's token is in.
	currentRun = "current"
)

// StateRequest replaces the state that has Version.
type StateRequest struct {
	Version int64
	State   json.RawMessage
	Taints  bool
}

// runNamed returns a run that the caller may see. With no error, nil is a standing run that has not begun.
func (t *txn) runNamed(id string) (*store.Run, error) {
	if id == currentRun && t.who.Role == call.RoleAgent {
		if t.who.Run == "" {
			return t.StandingRun(t.who.Token, t.who.Name), nil
		}
		id = t.who.Run
	}
	if run := t.Run(id); run != nil && t.seesRun(run) {
		return run, nil
	}
	return nil, notFound("run", id)
}

func (t *txn) viewState(run *store.Run) view.RunState {
	v := view.RunState{Run: run.ID, Agent: run.Agent, Task: t.viewRun(run).Task, Standing: run.Standing, Version: run.Version}
	if run.Version > 0 {
		r := t.Record(run.State)
		v.State, v.Saved, v.Erased = record.As[record.StateBody](r.Body).State, r.Time, r.Erased()
	}
	return v
}

// RunState returns a run's resume point.
func (rt *Runtime) RunState(ctx context.Context, who call.Caller, id string) (v view.RunState, err error) {
	if err := allow(who, "read runs", readers...); err != nil {
		return v, err
	}
	err = rt.read(ctx, who, func(t *txn) error {
		run, err := t.runNamed(id)
		if v = (view.RunState{Agent: who.Name, Standing: true}); run != nil {
			v = t.viewState(run)
		}
		return err
	})
	return v, err
}

// SaveRunState records a run's resume point. Of two saves over one version only the first
// succeeds, but a repeat of that one succeeds again. Redacted exports hide all of it,
// since it may quote any argument.
func (rt *Runtime) SaveRunState(ctx context.Context, who call.Caller, id string, r StateRequest) (v view.RunState, err error) {
	if err := allow(who, "save a run's state", call.RoleAgent, call.RoleApp); err != nil {
		return v, err
	}
	if r.State, err = call.Marshal(r.State); err != nil || r.State[0] != '{' {
		return v, refuse(CodeInvalid, "state must be a JSON object.")
	}
	if len(r.State) > MaxState {
		return v, refuse(CodeInvalid, "state is over 1 MiB; name a result by its decision, and leave it out.")
	}
	err = rt.write(ctx, who, func(t *txn) error {
		run, err := t.runNamed(id)
		switch {
		case err != nil:
			return err
		case run == nil && r.Version == 0:
			run = t.openRun(who.Name, &record.Run{Standing: true}, &record.RunBody{Principal: who.Principal})
		case run == nil || !t.usable(run):
			return refuse(CodeForbidden, "The run has ended, so its state cannot change.")
		}
		if v = t.viewState(run); run.Version == r.Version+1 && bytes.Equal(v.State, r.State) && (run.Tainted || !r.Taints) {
			return nil
		} else if run.Version != r.Version {
			return refuse(CodeConflict, "The state is at version %d, and not %d: someone else has saved it. Read it again before you go on.", run.Version, r.Version)
		}
		t.addState(run, &record.State{Version: r.Version + 1, Taints: r.Taints}, &record.StateBody{State: r.State})
		v.Version, v.Saved, v.Erased = r.Version+1, t.Now(), false
		return nil
	})
	if v.State = nil; err == nil {
		rt.shares.charge(v.Agent, len(r.State))
	}
	return v, err
}

func (t *txn) addState(run *store.Run, terms *record.State, body *record.StateBody) {
	terms.Previous = run.LastState
	if principal := t.viewRun(run).Principal; principal != "" {
		terms.Principal = t.personHash(principal)
	}
	r := record.Record{Leaf: ledger.Leaf{Kind: ledger.KindState, Run: run.ID, Agent: run.Agent}, Terms: terms}
	if body != nil {
		r.Body, r.Redact = body, &record.Redaction{Fields: []string{"state"}}
	}
	t.add(r)
}

// ResumeRun hands out an open run's token again. It is the same token, so the run keeps its
// Asks and its idempotency keys. The opener has had it before, and an admin can issue any token.
func (rt *Runtime) ResumeRun(ctx context.Context, who call.Caller, id string) (v view.Run, err error) {
	if err := allow(who, "resume a run", call.RoleAgent, call.RoleApp, call.RoleAdmin); err != nil {
		return v, err
	}
	resumable := func(t *txn) (*store.Run, error) {
		run := t.Run(id)
		switch {
		case run == nil || !t.seesRun(run):
			return nil, notFound("run", id)
		case run.Standing:
			return nil, refuse(CodeForbidden, "A standing run has no token of its own. Go on with the agent's token that began it.")
		case run.By != who.Token && who.Role != call.RoleAdmin:
			return nil, refuse(CodeForbidden, "Only the token that opened a run, or an admin, can resume it.")
		case !t.usable(run) || !t.inForce(t.Token(run.Token)):
			return nil, refuse(CodeConflict, "The run has ended or expired, so it cannot go on. Begin a new one.")
		}
		return run, nil
	}
	_, err = rt.answer(ctx, who, func(t *txn) (string, error) {
		run, err := resumable(t)
		if err == nil {
			t.addState(run, &record.State{Resumed: true}, nil)
		}
		return id, err
	})
	if err != nil {
		return v, err
	}
	err = rt.read(ctx, who, func(t *txn) error {
		run, err := resumable(t)
		if err == nil {
			v = t.viewRun(run)
			v.Token = rt.runSecret(run.Token)
		}
		return err
	})
	return v, err
}

// runSecret derives a run's token from its id, so that it can be handed out again although it is not stored.
func (rt *Runtime) runSecret(id string) string { return rt.secret(id, "run") }
