package remote

import (
	"context"
	"encoding/json"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/sleep"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Ballot is the body of a vote.
type Ballot struct {
	Vote     string          `json:"vote"` // approve or reject
	Comment  string          `json:"comment,omitempty"`
	Args     json.RawMessage `json:"args,omitempty"`
	Shown    string          `json:"shown,omitempty"`
	Standing *Standing       `json:"standing,omitempty"`
}

// Standing is the part of a vote that also approves calls like this one.
type Standing struct {
	Count  int    `json:"count"`
	Within string `json:"within"`
	Amount string `json:"amount,omitempty"`
}

// TokenRequest is the body of a request for a token.
type TokenRequest struct {
	Role      call.Role `json:"role"`
	Name      string    `json:"name"`
	Principal string    `json:"principal,omitempty"`
	OwnRuns   bool      `json:"own_runs,omitempty"`
	Events    []string  `json:"events,omitempty"`
	Key       string    `json:"key,omitempty"`
	TTL       string    `json:"ttl,omitempty"`
}

// Issue issues a token.
func (c *Client) Issue(ctx context.Context, req TokenRequest) (token view.Token, err error) {
	err = c.Post(ctx, "/v1/tokens", req, &token)
	return token, err
}

// Decision reads one decision.
func (c *Client) Decision(ctx context.Context, id string) (d view.Decision, err error) {
	err = c.Get(ctx, Path("v1", "decisions", id), &d)
	return d, err
}

// Vote casts a vote. After an edit, the decision that comes back is the new one.
func (c *Client) Vote(ctx context.Context, id string, ballot Ballot) (d view.Decision, err error) {
	err = c.Post(ctx, Path("v1", "decisions", id, "votes"), ballot, &d)
	return d, err
}

// Follow reads d again until the gateway has finished running it, or patience
// ends. It always returns the last state that it saw.
func (c *Client) Follow(ctx context.Context, d view.Decision, patience time.Duration) (view.Decision, error) {
	deadline := time.Now().Add(patience)
	for pause := 10 * time.Millisecond; underWay(d) && time.Now().Before(deadline); pause = min(2*pause, 500*time.Millisecond) {
		if !sleep.For(ctx, pause) {
			return d, ctx.Err()
		}
		next, err := c.Decision(ctx, d.ID)
		if err != nil {
			return d, err
		}
		d = next
	}
	return d, nil
}

func underWay(d view.Decision) bool {
	if n := len(d.Executions); n > 0 {
		return d.Signal.Execute && d.Executions[n-1].Outcome == call.Running && d.Executions[n-1].Peer == nil
	}
	return d.Signal.Execute && d.Status == view.Permitted
}
