package eval

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/call"
)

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
		if !slices.Contains(t.models, t.stage.upstreams[d.Signal.Action]) || d.Decision != "act" {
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
func listDecisions(ctx context.Context, c *client.Client, filter url.Values) ([]client.Decision, error) {
	all, err := listAll[client.Decision](ctx, c, "/v1/decisions", filter)
	slices.Reverse(all)
	return all, err
}

func listAll[T any](ctx context.Context, c *client.Client, path string, filter url.Values) (all []T, err error) {
	for {
		var page struct {
			Items []T
			Next  string
		}
		if err := c.Do(ctx, http.MethodGet, path+"?"+filter.Encode(), nil, &page); err != nil {
			return nil, err
		}
		if all = append(all, page.Items...); page.Next == "" {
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
