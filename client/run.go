package client

import (
	"context"
	"encoding/json"
	"net/http"
	"time"
)

// RunRequest opens a run.
type RunRequest struct {
	// Agent may be left out by an agent that opens its own run.
	Agent string `json:"agent,omitempty"`
	// Task is the user's request. Values in it are trusted.
	Task      string `json:"task,omitempty"`
	Purpose   string `json:"purpose,omitempty"`
	Principal string `json:"principal,omitempty"`
	Cwd       string `json:"cwd,omitempty"`
}

// Run is one task of one agent.
type Run struct {
	ID string `json:"id"`
	// Token is for the agent, through [Client.WithToken]. It is shown only when the run is opened.
	Token     string    `json:"token,omitempty"`
	Agent     string    `json:"agent"`
	Task      string    `json:"task,omitempty"`
	Purpose   string    `json:"purpose,omitempty"`
	Principal string    `json:"principal,omitempty"`
	Cwd       string    `json:"cwd,omitempty"`
	Standing  bool      `json:"standing,omitempty"`
	Tainted   bool      `json:"tainted"`
	Created   time.Time `json:"created"`
	Expires   time.Time `json:"expires,omitzero"`
}

// OpenRun needs an app's token, or an agent's that was issued with own_runs.
func (c *Client) OpenRun(ctx context.Context, r RunRequest) (run Run, err error) {
	err = c.Do(ctx, http.MethodPost, "/v1/runs", r, &run)
	return run, err
}

// EndRun ends a run, which stops its waiting Asks and revokes its permits.
func (c *Client) EndRun(ctx context.Context, id string) error {
	return c.Do(ctx, http.MethodDelete, "/v1/runs/"+segment(id), nil, nil)
}

// Trace is the story of a run, in ledger order.
type Trace struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Steps []Step `json:"steps"`
}

// Step is one record, told in plain words.
type Step struct {
	LedgerIndex int64     `json:"ledger_index"`
	Time        time.Time `json:"time"`
	Kind        string    `json:"kind"`
	Decision    string    `json:"decision,omitempty"`
	Summary     string    `json:"summary"`
	Details     []string  `json:"details,omitempty"`
}

// RunTrace reads the story of a run.
func (c *Client) RunTrace(ctx context.Context, id string) (t Trace, err error) {
	err = c.Do(ctx, http.MethodGet, "/v1/runs/"+segment(id)+"/trace", nil, &t)
	return t, err
}

// DelegationRequest hands part of a boundary to another agent.
type DelegationRequest struct {
	To string `json:"to"`
	// Boundary encodes as a boundary in the policy does, such as {"action": ["read"]}.
	Boundary any    `json:"boundary"`
	Purpose  string `json:"purpose,omitempty"`
	// Delegation is the one that this hands on part of.
	Delegation string `json:"delegation,omitempty"`

	// An app names the agent that delegates, and may name its run.
	Agent string `json:"agent,omitempty"`
	Run   string `json:"run,omitempty"`
}

// Delegation is part of a boundary, handed on. The receiver names its ID in each [Signal].
type Delegation struct {
	ID       string          `json:"id"`
	From     string          `json:"from"`
	To       string          `json:"to"`
	Boundary json.RawMessage `json:"boundary"`
	Purpose  string          `json:"purpose,omitempty"`
	Parent   string          `json:"delegation,omitempty"`
	Run      string          `json:"run"`
	Created  time.Time       `json:"created"`
	Expires  time.Time       `json:"expires,omitzero"`
}

// Delegate hands on part of a boundary. The receiver can never do more than the delegator.
func (c *Client) Delegate(ctx context.Context, r DelegationRequest) (d Delegation, err error) {
	err = c.Do(ctx, http.MethodPost, "/v1/delegations", r, &d)
	return d, err
}
