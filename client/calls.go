package client

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"
)

const (
	// poll is the length of one wait, which is short enough for common proxies.
	poll = 25 * time.Second
	// outage is how long Wait bears with a Runtime that does not answer.
	outage = 5 * time.Minute
)

// Propose returns the decision on a signal, whatever its verdict.
func (c *Client) Propose(ctx context.Context, s Signal) (d Decision, err error) {
	err = c.Do(ctx, http.MethodPost, "/v1/signals", s, &d)
	return d, err
}

// Decision reads a decision.
func (c *Client) Decision(ctx context.Context, id string) (d Decision, err error) {
	err = c.Do(ctx, http.MethodGet, "/v1/decisions/"+segment(id), nil, &d)
	return d, err
}

// Wait returns a decision once it is no longer pending. If an approver edits the call,
// it returns the decision that replaces it, whose ID and arguments differ. It outlasts
// a restart of the Runtime. With an error, it returns the last decision that it saw.
func (c *Client) Wait(ctx context.Context, id string) (last Decision, err error) {
	for answered := time.Now(); ; {
		began := time.Now()
		var d Decision
		attempt, cancel := context.WithTimeout(ctx, 2*poll)
		err := c.Do(attempt, http.MethodGet, "/v1/decisions/"+segment(id)+"?wait="+poll.String(), nil, &d)
		cancel()
		switch {
		case err == nil && d.ReplacedBy != "":
			id = d.ReplacedBy
			continue
		case err == nil && d.Status != Pending:
			return d, nil
		case err == nil:
			last, answered = d, time.Now()
		case ctx.Err() != nil, time.Since(answered) > outage, !passing(err) && !errors.Is(err, context.DeadlineExceeded):
			return last, err
		}
		// A Runtime that is stopping answers at once.
		if err := sleep(ctx, time.Second-time.Since(began)); err != nil {
			return last, err
		}
	}
}

// Cancel ends a decision that waits, or whose permit is unused.
func (c *Client) Cancel(ctx context.Context, id string) (d Decision, err error) {
	err = c.Do(ctx, http.MethodPost, "/v1/decisions/"+segment(id)+"/cancel", nil, &d)
	return d, err
}

// Redeem spends one execution of a permit. Run the call only if the outcome is [Running]:
// any other means that the gateway has run it. A repeat under [WithIdempotencyKey] returns
// the same execution, and does not allow a second run.
func (c *Client) Redeem(ctx context.Context, permit, action string, args any) (e Execution, err error) {
	err = c.Do(ctx, http.MethodPost, "/v1/executions", struct {
		Permit string `json:"permit"`
		Action string `json:"action"`
		Args   any    `json:"args,omitempty"`
	}{permit, action, args}, &e)
	return e, err
}

// Report records what came of an execution. The result may be nil.
func (c *Client) Report(ctx context.Context, executionID string, outcome Outcome, result any) (e Execution, err error) {
	err = c.Do(ctx, http.MethodPost, "/v1/executions/"+segment(executionID)+"/outcome", struct {
		Outcome Outcome `json:"outcome"`
		Result  any     `json:"result,omitempty"`
	}{outcome, result}, &e)
	return e, err
}

// segment keeps an id to one segment of a path, even if it is empty or dots.
func segment(id string) string {
	if id == "" || id == "." || id == ".." {
		return "-"
	}
	return url.PathEscape(id)
}
