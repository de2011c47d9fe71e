package client

import (
	"context"
	"encoding/json"
	"net/http"
	"time"
)

// CurrentRun stands for the run that the token is in, in [Client.RunState] and [Client.SaveRunState].
const CurrentRun = "current"

// RunState is a run's resume point. It is the agent's claim, and no rule reads it.
type RunState struct {
	// Run is empty for a standing run that has not begun.
	Run      string `json:"run"`
	Agent    string `json:"agent"`
	Task     string `json:"task,omitempty"`
	Standing bool   `json:"standing,omitempty"`
	// Version counts the saves.
	Version int64           `json:"version"`
	State   json.RawMessage `json:"state,omitempty"`
	Saved   time.Time       `json:"saved,omitzero"`
	Erased  bool            `json:"erased,omitempty"`
}

// StateRequest saves a run's state.
type StateRequest struct {
	// Version is that of the state which this replaces. Any other is refused with the code "conflict".
	Version int64 `json:"version"`
	// State encodes as a JSON object of up to 1 MiB.
	State any `json:"state"`
	// Taints says that the state holds untrusted text which the agent will see, and taints the run.
	Taints bool `json:"taints,omitempty"`
}

// RunState reads a run's state.
func (c *Client) RunState(ctx context.Context, run string) (s RunState, err error) {
	err = c.Do(ctx, http.MethodGet, "/v1/runs/"+segment(run)+"/state", nil, &s)
	return s, err
}

// SaveRunState replaces a run's state. The reply leaves State out.
func (c *Client) SaveRunState(ctx context.Context, run string, r StateRequest) (s RunState, err error) {
	err = c.Do(ctx, http.MethodPut, "/v1/runs/"+segment(run)+"/state", r, &s)
	return s, err
}

// ResumeRun returns an open run with its token, to the token that opened it or to an admin.
func (c *Client) ResumeRun(ctx context.Context, id string) (run Run, err error) {
	err = c.Do(ctx, http.MethodPost, "/v1/runs/"+segment(id)+"/resume", nil, &run)
	return run, err
}
