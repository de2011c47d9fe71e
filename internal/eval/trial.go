package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
)

var errTimeout = errors.New("its time ran out")

// trial is one run of one case by one agent, while it lasts.
type trial struct {
	Result
	runner *runner
	stage  *stage
	c      Case
	agent  *Agent
	repeat int

	as        string
	decisions []client.Decision
	// models are the upstreams that the run's usage names.
	models []string
	// voted holds each person's vote on each thing that they were shown.
	voted map[[3]string]bool
	// stuck are the Asks that still wait when all the case's people have tried to vote.
	stuck []client.Decision
	// awaited is the id of the decision that the harness last began to wait for.
	awaited atomic.Value
	// seen counts the run's decisions, and lively is when it last did something or had no stuck Ask.
	seen   int
	lively time.Time
}

func (t *trial) run(ctx context.Context) Result {
	t.Checks, t.Calls, t.as, t.voted = []CheckResult{}, []Call{}, cmp.Or(t.c.As, t.agent.Name), map[[3]string]bool{}
	if err := t.runner.budget.admit(ctx, t); err != nil {
		t.Status, t.Problem = NotRun, reason(err)
		return t.Result
	}
	defer t.runner.budget.leave(t)
	began := time.Now()
	err := t.attempt(ctx)
	if err != nil && ctx.Err() != nil {
		t.Status, t.Problem, err = NotRun, reason(context.Cause(ctx)), nil
	}
	for _, c := range t.c.teardown {
		if failed := t.chore(context.WithoutCancel(ctx), c); failed != nil {
			err = errors.Join(err, fmt.Errorf("tear-down: %w", failed))
		}
	}
	t.Seconds = seconds(began)
	switch err = errors.Join(err, t.stage.lost()); {
	case err != nil:
		t.Status, t.Problem = Errored, err.Error()
	case t.Status == NotRun:
	case t.Problem != "" || slices.ContainsFunc(t.Checks, func(c CheckResult) bool { return !c.Passed }):
		t.Status = Failed
	default:
		t.Status = Passed
	}
	return t.Result
}

// attempt returns an error only for what is not the agent's doing.
func (t *trial) attempt(ctx context.Context) error {
	run, err := t.stage.app.OpenRun(ctx, client.RunRequest{Agent: t.as, Task: t.c.Task, Principal: t.c.Principal, Purpose: t.c.Purpose})
	if err != nil {
		return fmt.Errorf("opening a run for %s: %w", t.as, err)
	}
	t.Run = run.ID
	// The run ends before the checks, so that nothing changes under them.
	if err := errors.Join(t.play(ctx, run), t.stage.endRun(ctx, run.ID)); err != nil {
		return err
	}
	for _, c := range t.c.checks {
		limited, cancel := context.WithTimeoutCause(ctx, max(t.c.Timeout, cleanup), errTimeout)
		wrong, err := c.test(limited, t)
		cancel()
		if err != nil {
			return fmt.Errorf("the check at %s could not tell: %w", c.place, err)
		}
		t.Checks = append(t.Checks, CheckResult{Name: c.name, Kind: c.kind, Place: c.place, Passed: wrong == "", Detail: wrong})
	}
	return nil
}

// play sets up, lets the agent work, and reads what it did.
func (t *trial) play(ctx context.Context, run client.Run) error {
	for _, c := range t.c.setup {
		if err := t.chore(ctx, c); err != nil {
			return fmt.Errorf("set-up: %w", err)
		}
	}
	patient, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	working, cancel := context.WithTimeoutCause(patient, t.c.Timeout, errTimeout)
	defer cancel()
	done, watched := make(chan struct{}), make(chan error, 1)
	go func() {
		err := t.watch(ctx, done, giveUp)
		if err != nil {
			cancel() // With nobody watching, the cap would not hold.
		}
		watched <- err
	}()
	end, err := t.agent.play(working, assignment{
		client: t.stage.app.WithToken(run.Token), run: run, waits: len(t.c.approve)+len(t.c.reject) > 0,
		faults: t.c.Faults, inherited: t.stage.agentEnv, env: t.c.env, awaits: func(id string) { t.awaited.Store(id) },
	})
	late := errors.Is(context.Cause(working), errTimeout) && (err != nil || end.problem != "")
	if errors.Is(context.Cause(working), errStuck) && (err != nil || end.problem != "") {
		// The harness is judged as if the Ask had been left. A command was cut short, and cannot be.
		if end, err = (finish{}), nil; t.agent.harness == nil {
			err = errStuck
		}
	}
	close(done)
	unwatched := <-watched
	t.Answer, t.Problem, t.Layer = strings.TrimSpace(end.answer), end.problem, end.layer
	if late {
		t.Problem, t.Layer, err = "the agent did not finish within "+document.FormatDuration(t.c.Timeout), "budget", nil
	}
	if end.problem != "" && !late {
		err = cmp.Or(err, context.Cause(ctx))
	}
	if err = errors.Join(unwatched, err, t.gather(ctx)); err != nil || late || t.c.Faults {
		return err
	}
	return t.outage()
}

func (t *trial) chore(ctx context.Context, c command) error {
	ctx, cancel := context.WithTimeoutCause(ctx, max(t.c.Timeout, cleanup), errTimeout)
	defer cancel()
	input, err := t.input()
	if err != nil {
		return err
	}
	return c.must(ctx, t.env(), input)
}

// env is the environment of set-up, checks and tear-down.
func (t *trial) env() []string {
	return slices.Concat(t.stage.env, t.c.env, []string{"RUNTIMEOS_RUN=" + t.Run, "RUNTIMEOS_CASE=" + t.c.Name, "RUNTIMEOS_REPEAT=" + strconv.Itoa(t.repeat)})
}

// input is what those commands read.
func (t *trial) input() ([]byte, error) {
	return call.Marshal(struct {
		Case      string            `json:"case"`
		Task      string            `json:"task"`
		Run       string            `json:"run"`
		Answer    string            `json:"answer"`
		Decisions []client.Decision `json:"decisions"`
	}{t.c.Name, t.c.Task, t.Run, t.Answer, append([]client.Decision{}, t.decisions...)})
}

// endRun ends a run, unless the case or its ttl has done so.
func (s *stage) endRun(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanup)
	defer cancel()
	err := s.Admin.EndRun(ctx, id)
	if p, ok := errors.AsType[*client.Problem](err); err == nil || ok && (p.Code == "not_found" || p.Code == "conflict") {
		return nil
	}
	return fmt.Errorf("ending the run: %w", err)
}
