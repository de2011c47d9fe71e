package record

import (
	"encoding/json"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/gate"
	"github.com/runtime-os/runtimeos/internal/ledger"
)

// Ruling is the terms of a decision or a recheck. Call, Target, Once and the
// values of Keys are keyed hashes.
type Ruling struct {
	Call     string            `json:"call"` // of the agent, the action and the arguments
	Target   string            `json:"target,omitempty"`
	Once     string            `json:"once,omitempty"`
	Within   time.Duration     `json:"within,omitempty"`
	Amount   *call.Decimal     `json:"amount,omitempty"`
	Currency string            `json:"currency,omitempty"`
	Keys     map[string]string `json:"keys,omitempty"` // by a limit's PerID

	Read    bool `json:"read,omitempty"`
	Execute bool `json:"execute,omitempty"`
	// Metered marks a call, such as a model's, that its upstream prices. Its content
	// may not be on record, so it runs only while its caller is there.
	Metered bool `json:"metered,omitempty"`
	// Principal is a keyed hash of the person that the agent acts for.
	Principal string `json:"principal,omitempty"`

	// Proposer is the token that proposed the call, where a voter's edit made the record.
	Proposer string `json:"proposer,omitempty"`
	Replaces string `json:"replaces,omitempty"`
	Editor   string `json:"editor,omitempty"` // a keyed hash

	Delegation string   `json:"delegation,omitempty"`
	Agents     []string `json:"agents,omitempty"` // of the chain
	// Home is a delegate's own run. Taint passes between it and the call's run.
	Home string `json:"home,omitempty"`
	// Peer is the decision of the other organisation that sent the call.
	Peer *Citation `json:"peer,omitempty"`

	Gates []gate.Open `json:"gates,omitempty"`
	Due   time.Time   `json:"due,omitzero"`   // when a gate next times out
	Until time.Time   `json:"until,omitzero"` // when the Ask ends at the latest
	// Restart says that what is shown has changed, so earlier votes no longer count.
	Restart bool   `json:"restart,omitempty"`
	Permit  *Grant `json:"permit,omitempty"`
}

// Grant is a permit as the ledger holds it. The signed token is never recorded.
type Grant struct {
	Expires      time.Time `json:"expires"`
	MaxExecution int       `json:"max_execution"`
}

// RulingBody is what was decided, and all that it was decided from.
type RulingBody struct {
	Input  decision.Input  `json:"input"`
	Result decision.Result `json:"result"`

	Version string   `json:"version,omitempty"` // the policy's label
	Owner   string   `json:"owner,omitempty"`
	Editor  string   `json:"editor,omitempty"`
	Scope   string   `json:"scope,omitempty"`
	Redact  []string `json:"redact,omitempty"`
	Mask    []string `json:"mask,omitempty"`

	Claims   json.RawMessage `json:"claims,omitempty"`
	Envelope json.RawMessage `json:"envelope,omitempty"`
	// Nonce salts an Ask's shown digest, from which an agent could otherwise guess a fact.
	Nonce string `json:"nonce,omitempty"`
	// Peer, in the first ruling only, proves what the terms cite.
	Peer *ledger.Crossing `json:"peer,omitempty"`
}

// Vote is the terms of a vote.
type Vote struct {
	Approve bool      `json:"approve"`
	Voter   string    `json:"voter"`        // a keyed hash
	Due     time.Time `json:"due,omitzero"` // when a gate that still waits next times out
	// Standing is the standing approval that the vote uses up.
	Standing string `json:"standing,omitempty"`
}

// VoteBody is who voted, and on what.
type VoteBody struct {
	Voter    string     `json:"voter"`
	IssuedBy string     `json:"issued_by,omitempty"` // the token that issued the voter's
	Comment  string     `json:"comment,omitempty"`
	Shown    string     `json:"shown"`
	Args     *call.Args `json:"args,omitempty"` // an edit
	As       gate.Voter `json:"as,omitzero"`
	// Key is the id of the passkey that made Assertion, a WebAuthn signature over the vote.
	Key       string          `json:"key,omitempty"`
	Assertion json.RawMessage `json:"assertion,omitempty"`
}

// Escalation is the terms of an escalation.
type Escalation struct {
	Gates []gate.Open `json:"gates"`
	Due   time.Time   `json:"due"`
}

// Close is the terms of an expiry or a cancellation.
type Close struct {
	// Code is the reason code, where the Runtime stopped the call without a recheck.
	Code decision.Code `json:"code,omitempty"`
}

// Execution is the terms of a redemption.
type Execution struct {
	// Owner is the Runtime process that sends the call, or empty if the caller runs it.
	Owner    string    `json:"owner,omitempty"`
	Deadline time.Time `json:"deadline"`
}

// Outcome is the terms of an outcome.
type Outcome struct {
	// Release says that nothing happened, which frees the charge and the once key.
	Release bool `json:"release,omitempty"`
	Taints  bool `json:"taints,omitempty"`
	// OwnTaint says that Taints is the word of an upstream inside the Runtime, and not the policy's.
	OwnTaint bool `json:"own_taint,omitempty"`
	// Later marks a further answer to a call that has succeeded, such as a task's result.
	Later bool `json:"later,omitempty"`
	// Missed says that the gateway's caller had gone before the result came.
	Missed bool `json:"missed,omitempty"`
	// Cost, if set, is charged in place of the amount that the permit reserved.
	Cost   *call.Decimal `json:"cost,omitempty"`
	Tokens call.Tokens   `json:"tokens,omitzero"`
	Memory *Memory       `json:"memory,omitempty"`
	// Peer is the decision of the organisation that the call was sent to. While that has not
	// finished with it the outcome is running, and Until is the execution's new deadline.
	Peer  *Citation `json:"peer,omitempty"`
	Until time.Time `json:"until,omitzero"`
}

// OutcomeBody is what came back.
type OutcomeBody struct {
	Result    *call.Result `json:"result,omitempty"`
	Error     string       `json:"error,omitempty"`
	SettledBy string       `json:"settled_by,omitempty"`
	Mask      []string     `json:"mask,omitempty"`
	// Trust holds keyed hashes of the values that the result made trusted.
	Trust []string `json:"trust,omitempty"`
	// Peer proves what the terms cite.
	Peer *ledger.Crossing `json:"peer,omitempty"`
}

// Refusal is the terms of a refused vote, redemption or run of sign-ins.
type Refusal struct {
	Of    string `json:"of"` // vote, redemption, sign-in or call
	Code  string `json:"code"`
	Count int64  `json:"count,omitempty"` // of sign-ins, since the last such record
	// Peer is a peer's call that was given up before it arrived.
	Peer *Citation `json:"peer,omitempty"`
}

// Recount gives past charges their keys under a per expression that is new.
type Recount struct {
	Per  string            `json:"per"`
	Keys map[string]string `json:"keys"` // keyed hashes, by decision id
}

// Request is the terms of an idempotent request, whose leaf's ID is its answer.
type Request struct {
	Key     string `json:"key"`     // a keyed hash of the token, the route and the key
	Content string `json:"content"` // a keyed hash of the request's body
}
