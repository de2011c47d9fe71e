package eval

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/client"
)

// glance is how often a run's spending and Asks are looked at.
const glance = 100 * time.Millisecond

// stuckPatience is how long a command may do nothing beside a stuck Ask, before it is taken to wait for it.
const stuckPatience = 5 * time.Second

var errStuck = errors.New("the agent was stopped, as it waited for an Ask that the case's people could not answer; name those whom its gate accepts under asks")

// watch charges the budget and answers Asks until done is closed, and once more after.
func (t *trial) watch(ctx context.Context, done <-chan struct{}, giveUp context.CancelCauseFunc) error {
	t.lively = time.Now()
	for last := false; !last; {
		select {
		case <-done:
			last = true
		case <-time.After(glance):
		}
		if err := t.vote(ctx); err != nil {
			return fmt.Errorf("answering Asks: %w", err)
		}
		if vain, err := t.waitsInVain(ctx); err != nil {
			return fmt.Errorf("answering Asks: %w", err)
		} else if vain {
			giveUp(errStuck)
		}
		if !last && t.runner.budget.most != nil {
			if err := t.account(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// vote has each of the case's people vote once on each waiting Ask. The gates are the
// real ones, so a vote that they refuse leaves the Ask waiting.
func (t *trial) vote(ctx context.Context) error {
	vote, people := "approve", t.c.approve
	if len(t.c.reject) > 0 {
		vote, people = "reject", t.c.reject
	}
	if len(people) == 0 {
		return nil
	}
	waiting, err := listDecisions(ctx, t.stage.Admin, url.Values{"run": {t.Run}, "status": {string(client.Pending)}})
	t.stuck = nil
	for _, d := range waiting {
		if !slices.ContainsFunc(people, func(person string) bool { return !t.voted[[3]string{person, d.ID, d.Shown}] }) {
			t.stuck = append(t.stuck, d)
		}
		for _, person := range people {
			key := [3]string{person, d.ID, d.Shown}
			if t.voted[key] || d.Status != client.Pending {
				continue
			}
			t.voted[key] = true
			err := t.stage.people[person].Do(ctx, http.MethodPost, "/v1/decisions/"+d.ID+"/votes",
				map[string]string{"vote": vote, "comment": "Answered by an eval."}, &d)
			if p, ok := errors.AsType[*client.Problem](err); ok && (p.Status < http.StatusInternalServerError || t.c.Faults) {
				t.Notes = append(t.Notes, fmt.Sprintf("%s could not %s %q: %s", person, vote, d.Title, p.Detail))
			} else if err != nil {
				return err
			}
		}
	}
	return err
}

// waitsInVain reports whether the agent waits for a stuck Ask. The harness says when it waits, and a command does not.
func (t *trial) waitsInVain(ctx context.Context) (bool, error) {
	if len(t.stuck) == 0 || t.agent.harness != nil {
		t.lively = time.Now()
		return slices.ContainsFunc(t.stuck, func(d client.Decision) bool { return t.awaited.Load() == d.ID }), nil
	}
	all, err := listDecisions(ctx, t.stage.Admin, url.Values{"run": {t.Run}})
	if len(all) != t.seen || slices.ContainsFunc(all, underWay) {
		t.seen, t.lively = len(all), time.Now()
	}
	return time.Since(t.lively) > stuckPatience, err
}
