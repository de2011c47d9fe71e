package eval

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/call"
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

func (t *trial) account(ctx context.Context) error {
	usage, err := t.stage.Admin.Usage(ctx, url.Values{"run": {t.Run}, "group_by": {"upstream"}})
	if err != nil {
		return fmt.Errorf("reading what the run spent: %w", err)
	}
	t.Cost, t.Tokens, t.Unpriced, t.models = call.Decimal{}, 0, 0, nil
	for _, u := range usage {
		cost, err := call.ParseDecimal(u.Cost)
		if err != nil {
			return fmt.Errorf("reading what the run spent: %w", err)
		}
		t.Cost, t.Tokens, t.Unpriced, t.models = t.Cost.Add(cost), t.Tokens+u.Tokens, t.Unpriced+u.Unpriced, append(t.models, u.Upstream)
	}
	t.runner.budget.charge(t, t.Cost, t.Unpriced > 0)
	return nil
}

// gather reads the run's decisions and its cost, once the gateway's calls have ended.
// It does so after an interrupt too, since that money is spent.
func (t *trial) gather(ctx context.Context) (err error) {
	patience := time.Now().Add(cleanup / 2)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanup)
	defer cancel()
	for {
		if t.decisions, err = listDecisions(ctx, t.stage.Admin, url.Values{"run": {t.Run}}); err != nil {
			return fmt.Errorf("reading the run's decisions: %w", err)
		}
		if !slices.ContainsFunc(t.decisions, underWay) || time.Now().After(patience) {
			break
		}
		time.Sleep(glance)
	}
	if err := t.account(ctx); err != nil {
		return err
	}
	for _, d := range t.decisions {
		isModel := slices.ContainsFunc(t.models, func(upstream string) bool { return strings.HasSuffix(d.Signal.Action, upstream) })
		if !isModel || d.Decision != "act" {
			t.Calls = append(t.Calls, callOf(d))
		}
	}
	return nil
}

func underWay(d client.Decision) bool {
	return d.Signal.Execute && slices.ContainsFunc(d.Executions, func(e client.Execution) bool { return e.Outcome == client.Running })
}

// outage returns an error if the last call of any action got no real answer. A run that
// then does nothing would otherwise fail through no fault of the agent's, or pass for it.
func (t *trial) outage() error {
	last := map[string]client.Execution{}
	for _, d := range t.decisions {
		if n := len(d.Executions); n > 0 && d.Signal.Execute {
			last[d.Signal.Action] = d.Executions[n-1]
		}
	}
	for _, d := range t.decisions {
		if e := last[d.Signal.Action]; unanswered(e) {
			return fmt.Errorf("the upstream of %s was out of service: %s", d.Signal.Action, cmp.Or(e.Error, call.Shorten(string(e.Result), 200), "it did not answer"))
		}
	}
	return nil
}

// unanswered tells an upstream that is down, overloaded or locked from one that refused a call.
func unanswered(e client.Execution) bool {
	if e.ID == "" || e.Outcome == client.Succeeded {
		return false
	}
	var reply struct{ Status int }
	_ = json.Unmarshal(e.Result, &reply) // A result that is not HTTP's has no status.
	return len(e.Result) == 0 || reply.Status >= http.StatusInternalServerError ||
		slices.Contains([]int{http.StatusUnauthorized, http.StatusRequestTimeout, http.StatusTooManyRequests}, reply.Status)
}

// listDecisions returns all that fit a filter, oldest first.
func listDecisions(ctx context.Context, c *client.Client, filter url.Values) (all []client.Decision, err error) {
	for {
		var page struct {
			Items []client.Decision
			Next  string
		}
		if err := c.Do(ctx, http.MethodGet, "/v1/decisions?"+filter.Encode(), nil, &page); err != nil {
			return nil, err
		}
		if all = append(all, page.Items...); page.Next == "" {
			slices.Reverse(all)
			return all, nil
		}
		filter.Set("cursor", page.Next)
	}
}

func callOf(d client.Decision) Call {
	c := Call{Action: d.Signal.Action, Args: call.Shorten(string(d.Signal.Args), 300), Verdict: d.Decision, Status: string(d.Status), Reasons: messages(d)}
	if n := len(d.Executions); n > 0 {
		c.Status = string(d.Executions[n-1].Outcome)
	}
	return c
}
