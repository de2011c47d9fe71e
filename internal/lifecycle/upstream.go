package lifecycle

import (
	"context"
	"encoding/json"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
)

// Upstream performs redeemed calls on one outside system, and holds its credentials.
type Upstream interface {
	// Timeout is the longest that one call may take.
	Timeout() time.Duration
	// Perform sends the job at most once, and never after ctx has ended.
	Perform(ctx context.Context, job Job) Reply
}

// Job is one call for an upstream to perform.
type Job struct {
	Decision string // empty when the Runtime fetches a fact
	Action   string // with the upstream's prefix
	Args     call.Args
	// Envelope is what the caller's protocol carried beside the arguments. For MCP
	// it is an object with the other members of the request's params.
	Envelope json.RawMessage
	// Read says that the action has no effect, so the job may be sent again.
	Read bool
}

// Reply is what came of a job.
type Reply struct {
	// Outcome is Unknown whenever the upstream may have acted and did not say so.
	Outcome call.Outcome
	// NoEffect is set on a failure that certainly changed nothing: no byte was sent,
	// or the upstream refused the request outright. It releases the call's charge.
	NoEffect bool
	// Result is the upstream's answer, if it gave one.
	Result *call.Result
	// Error says in one sentence why there is no answer. It holds no credential.
	Error string
}

// Tool is an action that an upstream offers.
type Tool struct {
	Action   string `json:"action"` // with the upstream's prefix
	Upstream string `json:"upstream"`
	// Schema is the JSON Schema of its arguments.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Definition is the tool as an MCP tools/list entry, under the name Action.
	Definition json.RawMessage `json:"definition"`
}
