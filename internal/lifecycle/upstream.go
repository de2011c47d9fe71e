package lifecycle

import (
	"context"
	"encoding/json"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/view"
)

// Upstream performs redeemed calls on one outside system, and holds its credentials.
type Upstream interface {
	// Timeout is the longest that one call may take.
	Timeout() time.Duration
	// Perform sends the job at most once, and never after ctx has ended.
	Perform(ctx context.Context, job Job) Reply
}

// Late returns why a job may no longer be sent, or nil. Ask it just before the first
// byte: in a process that was paused, the timer of ctx may not have fired yet.
func Late(ctx context.Context) error {
	if deadline, ok := ctx.Deadline(); ok && ctx.Err() == nil && !time.Now().Before(deadline) {
		return context.DeadlineExceeded
	}
	return context.Cause(ctx)
}

// Checked is an Upstream that cannot send all the arguments that a schema may accept.
type Checked interface {
	Upstream
	// Check says why they cannot be sent, and repeats no value. It does no I/O.
	Check(action string, args call.Args) error
}

// Metered is an Upstream that prices its own calls, such as a provider of models.
// Its calls are never joined or left unknown, and their results neither taint nor
// give trust. One that was approved runs when its caller repeats it.
type Metered interface {
	Upstream
	// Quote says what a call would be and cost. It does no I/O. An error is the
	// caller's mistake, in a sentence that names the fix.
	Quote(args call.Args, envelope json.RawMessage) (Quote, error)
}

// Quote is a metered call as it would be sent.
type Quote struct {
	// Args are judged and sent in place of the caller's, so they may add an output cap.
	Args call.Args
	// Withhold names the arguments that are recorded only as hashes.
	Withhold []string
	Target   string
	// Amount is the worst case in USD. If it is nil, Unpriced says why and what would
	// mend that, and the call is stopped wherever an amount is capped.
	Amount   *call.Decimal
	Unpriced string
}

// Job is one call for an upstream to perform.
type Job struct {
	Decision  string // empty when the Runtime fetches a fact
	Execution string // likewise
	// Agent and Principal are who proposed the call, and the person that it acts for.
	Agent, Principal, Run string
	// Permit signs the permit that was redeemed for it. It is nil for a fact.
	Permit func() (string, error)
	// Left is how long that permit still had when its redemption was recorded, at Began by this machine's clock.
	Left  time.Duration
	Began time.Time
	// Live is the Signal's, if the request that it came with is the one that started
	// this job. That request may end at any time.
	Live   any
	Action string // with the upstream's prefix
	Args   call.Args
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
	// Unrecorded, if set, is given to the waiting caller in place of Result, and kept nowhere.
	Unrecorded *call.Result
	// Error says in one sentence why there is no answer. It holds no credential.
	Error string
	// Cost is what a metered call really cost. If it is nil, the worst case stands.
	Cost   *call.Decimal
	Tokens call.Tokens
	// Keep makes the call's arguments a [Note], which outlasts its run.
	Keep bool
	// Taints is set by an upstream inside the Runtime that knows where its result came from.
	// It stands in for the action's trusted, and the result makes no value trusted.
	Taints *bool
	// Proof is set by a Remote whose peer has signed its answer.
	Proof *Proof
}

// Tool is an action that an upstream offers.
type Tool struct {
	Action   string `json:"action"` // with the upstream's prefix
	Upstream string `json:"upstream"`
	// Kind is empty for what MCP clients are offered as a tool. Otherwise it says
	// what the action is, such as a model, or the reading of resources.
	Kind string `json:"kind,omitempty"`
	// Schema is the JSON Schema of its arguments.
	Schema json.RawMessage `json:"schema,omitempty"`
	// Definition is the tool as an MCP tools/list entry, under the name Action.
	// An action of another Kind has at least a name and a description.
	Definition json.RawMessage `json:"definition"`
	// Effect is the policy's, in a list for an agent. No upstream or peer can set it.
	Effect string `json:"-"`
}

// Observer is told of this process's work, for metrics and traces. The context that
// it returns is passed on, and the function is called when that work has ended.
type Observer interface {
	Proposing(ctx context.Context, who call.Caller, s Signal) (context.Context, func(view.Decision, error))
	// Performing covers the fetching of facts too.
	Performing(ctx context.Context, upstream string, job Job) (context.Context, func(Reply))
}
