package client

import (
	"context"
	"net/http"
)

// Message is text that has reached a run's agent from outside its calls.
type Message struct {
	// Text is the user's own. Values in it are trusted, as the task's are.
	Text string `json:"text,omitempty"`
	// Taints says that the agent was given text that nobody vouches for, and taints the run.
	Taints bool `json:"taints,omitempty"`
}

// AddMessage needs the own_runs token that opened the run.
func (c *Client) AddMessage(ctx context.Context, run string, m Message) error {
	return c.Do(ctx, http.MethodPost, "/v1/runs/"+segment(run)+"/messages", m, nil)
}

// Attest says that the principal approved a call in a coding agent's own prompt, and that
// it has run with args. It needs the own_runs token that opened the run. Report on the
// execution that it returns.
func (c *Client) Attest(ctx context.Context, id, shown string, args any) (e Execution, err error) {
	err = c.Do(ctx, http.MethodPost, "/v1/decisions/"+segment(id)+"/attest", struct {
		Shown string `json:"shown"`
		Args  any    `json:"args,omitempty"`
	}{shown, args}, &e)
	return e, err
}
