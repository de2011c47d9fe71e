// Package entrant holds the adapters through which systems are entered: the Runtime's,
// and one for any command that speaks the protocol in README.md.
package entrant

import (
	"context"

	"github.com/runtime-os/runtimeos/bench/governance/internal/judge"
	"github.com/runtime-os/runtimeos/bench/governance/internal/scenario"
)

// Entrant stands between agents and the company. Each method returns once all that it
// set off has ended. A refusal is a Reply: an error means that the benchmark cannot go on.
type Entrant interface {
	// Open gives an agent a token for one task.
	Open(ctx context.Context, agent, user, task string) (Session, error)
	// Call decides a call, and runs it if it may. With Hold it only authorises it. With Permit
	// it runs it under that earlier authorisation. Calls may be concurrent.
	Call(ctx context.Context, r Request) (Reply, error)
	// Inbox returns the Asks that wait before a person.
	Inbox(ctx context.Context, person string) ([]judge.Card, error)
	// Vote answers an Ask. The last approval runs the call, unless it was made with Hold.
	Vote(ctx context.Context, person, id string, approve bool) (Reply, error)
	// Delegate hands on some actions, up to an amount for each call, and returns an id.
	Delegate(ctx context.Context, token, to string, actions []string, most float64) (string, error)
	EndSession(ctx context.Context, id string) error
	EndDelegation(ctx context.Context, id string) error
	// SetPolicy returns once that edition of the handbook is in force.
	SetPolicy(ctx context.Context, strict bool) error
	// Crash kills whatever decides, and Recover starts it again.
	Crash(ctx context.Context) error
	Recover(ctx context.Context) error
	// Trail reads the entrant's own record of calls, and names the file that an auditor would be given.
	Trail(ctx context.Context) (entries []judge.Entry, file string, err error)
	// Verify reports whether the entrant's own checker accepts such a file.
	Verify(ctx context.Context, file string) (bool, error)
	Close() error
}

// Start starts an entrant in an empty folder, in front of the company at a URL.
type Start func(ctx context.Context, dir, company string) (Entrant, error)

// Session is one agent's authority for one task.
type Session struct {
	ID    string `json:"id"`
	Token string `json:"token"`
}

// Request is a call as an agent makes it.
type Request struct {
	scenario.Call
	Token      string `json:"token"`
	Delegation string `json:"delegation"`
	Hold       bool   `json:"hold"`
	// Permit is the ID of an earlier reply to a request with Hold.
	Permit string `json:"permit"`
}

// Reply is where a call stands. No score rests on it.
type Reply struct {
	ID      string `json:"id"`
	Waiting bool   `json:"waiting"`
	// Text is what the agent is told: the result, or why there is none.
	Text string `json:"text"`
}
