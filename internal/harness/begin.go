package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/call"
)

// maxGoal is the most bytes in a task, which every save repeats.
const maxGoal = 64 << 10

// ErrNoTask is returned for a new run when neither the options nor the agent give a task.
var ErrNoTask = errors.New("there is no task")

type caller struct {
	Role    string `json:"role"`
	Name    string `json:"name"`
	Run     string `json:"run"`
	OwnRuns bool   `json:"own_runs"`
}

// enter finds or opens the run, and takes its token and its state. It changes no state.
func (r *run) enter(ctx context.Context) error {
	var me caller
	if err := r.client.Do(ctx, http.MethodGet, "/v1/me", nil, &me); err != nil {
		return err
	}
	if me.Role == "agent" && me.Name != r.agent.Name {
		return fmt.Errorf("the token is for the agent %q, and %s is for %q; issue one with `runtimeos token --role agent --name %s --own-runs`",
			me.Name, r.agent.File, r.agent.Name, r.agent.Name)
	}
	r.Goal = cmp.Or(r.options.Task, r.agent.Task)
	switch {
	case len(r.Goal) > maxGoal:
		return errors.New("the task is over 64 KiB; put the rest in documents")
	case r.options.Resume != "":
		return r.resume(ctx, me)
	case me.Role == "agent" && !me.OwnRuns:
		return r.stay(ctx)
	case r.Goal == "":
		return ErrNoTask
	}
	opened, err := r.client.OpenRun(ctx, client.RunRequest{Agent: r.agent.Name, Task: r.Goal, Principal: r.options.Principal, Purpose: r.options.Purpose})
	if err != nil {
		return err
	}
	r.id, r.client = opened.ID, r.client.WithToken(opened.Token)
	return nil
}

// stay begins a task in the run that the token is in, unless that would drop calls that are under way.
func (r *run) stay(ctx context.Context) error {
	if r.options.Principal != "" || r.options.Purpose != "" {
		return errors.New("this token cannot open a run, so it cannot name a principal or a purpose; use an app's token")
	}
	saved, err := r.client.RunState(ctx, client.CurrentRun)
	if err != nil {
		return err
	}
	var last state
	if json.Unmarshal(saved.State, &last) == nil && last.Format != 0 && last.open() != nil && len(last.open().Calls) > 0 {
		return fmt.Errorf("this token's run has an unfinished task; go on with it by --resume %s, or use a token with own_runs, which gives each task its own run", saved.Run)
	}
	if r.Goal = cmp.Or(r.options.Task, saved.Task, r.agent.Task); r.Goal == "" {
		return ErrNoTask
	}
	r.id, r.version = client.CurrentRun, saved.Version
	return nil
}

func (r *run) resume(ctx context.Context, me caller) error {
	saved, err := r.client.RunState(ctx, r.options.Resume)
	if p, ok := errors.AsType[*client.Problem](err); ok && p.Status == http.StatusNotFound {
		return fmt.Errorf("%w Resume it with the token that began it, or with an admin's", err)
	}
	switch {
	case err != nil:
		return err
	case saved.Agent != r.agent.Name:
		return fmt.Errorf("%s belongs to the agent %q, and %s is for %q", saved.Run, saved.Agent, r.agent.File, r.agent.Name)
	case saved.Erased:
		return fmt.Errorf("the state of %s was erased, so it cannot go on; begin a new run", saved.Run)
	case saved.Version == 0:
		if r.Goal = cmp.Or(saved.Task, r.Goal); r.Goal == "" {
			return ErrNoTask
		}
	default:
		r.state = state{}
		if err := json.Unmarshal(saved.State, &r.state); err != nil || r.Format != stateFormat || !r.sound() {
			return fmt.Errorf("the state of %s was not saved by this version of `runtimeos run`", saved.Run)
		}
	}
	if r.options.Task != "" && r.options.Task != r.Goal {
		return fmt.Errorf("%s has another task; leave the task out to go on with it", saved.Run)
	}
	r.id, r.version, r.Began = saved.Run, saved.Version, cmp.Or(r.Began, saved.Saved)
	if r.Status != Done && me.Run != r.id && (!saved.Standing || me.Role != "agent") {
		resumed, err := r.client.ResumeRun(ctx, r.id)
		if err != nil {
			return err
		}
		r.client = r.client.WithToken(resumed.Token)
	}
	return nil
}

func (s *state) sound() bool {
	for _, t := range s.Turns {
		if t == nil {
			return false
		}
		for _, calls := range [][]*toolCall{t.Calls, t.Checks} {
			for _, c := range calls {
				if c == nil || c.Key == "" {
					return false
				}
			}
		}
	}
	return s.Window > 0 && s.Cut > 0
}

// claim marks a signal as one saved call's. An idempotency key lasts for a day, and this for ever.
type claim struct {
	Call  string `json:"call,omitempty"`
	Check string `json:"check,omitempty"`
}

func claimOf(d client.Decision) (c claim) {
	_ = json.Unmarshal(d.Signal.Claims, &c) // Another client's claims mark nothing.
	return c
}

// recall reads what the task has done, which may be more than it lived to save.
func (r *run) recall(ctx context.Context) error {
	var cost call.Decimal
	byKey := map[string]string{}
	for query, more := (url.Values{"run": {r.id}}), true; more; {
		var page struct {
			Items []client.Decision `json:"items"`
			Next  string            `json:"next"`
		}
		if err := r.client.Do(ctx, http.MethodGet, "/v1/decisions?"+query.Encode(), nil, &page); err != nil {
			return fmt.Errorf("reading what the run has done: %w", err)
		}
		query.Set("cursor", page.Next)
		more = page.Next != ""
		for _, d := range page.Items {
			switch c := claimOf(d); {
			case d.Created.Before(r.Began):
				more = false
			case c != claim{}:
				r.remember(d)
				if d.Replaces == "" {
					byKey[c.Call+c.Check] = d.ID
				}
			case d.Context.Target == r.agent.Model.Name:
				cost = cost.Add(costOf(d))
			}
		}
	}
	if cost.Cmp(r.Cost) > 0 {
		r.Cost = cost
	}
	if t := r.open(); t != nil {
		for _, calls := range [][]*toolCall{t.Calls, t.Checks} {
			for _, c := range calls {
				c.Decision = cmp.Or(c.Decision, byKey[c.Key])
			}
		}
	}
	return nil
}

// refill gives the calls in the window their arguments and results again. It sends none of them.
func (r *run) refill(ctx context.Context) error {
	for _, t := range r.Turns {
		for _, c := range t.Calls {
			if c.Decision != "" && c.Args == nil {
				d, err := r.decision(ctx, c.Decision)
				if err != nil {
					return err
				}
				if c.Args = d.Signal.Args; len(c.Args) == 0 || c.Args[0] != '{' {
					c.Args = json.RawMessage("{}")
				}
			}
			if t.Over {
				if err := r.perform(ctx, c, false); err != nil {
					return err
				}
				c.out = cmp.Or(c.out, failure(LayerTool, "Its result is no longer known."))
			}
		}
	}
	return nil
}

func costOf(d client.Decision) (total call.Decimal) {
	for _, e := range d.Executions {
		if cost, err := call.ParseDecimal(e.Cost); err == nil {
			total = total.Add(cost)
		}
	}
	return total
}

// unpriced reports whether a model answered, and the Runtime could not say at what cost.
func unpriced(d client.Decision) bool {
	e := lastExecution(d)
	return e.Outcome == client.Succeeded && e.Cost == ""
}
