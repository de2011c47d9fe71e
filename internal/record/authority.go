package record

import (
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// PolicyBody is a policy's files.
type PolicyBody struct {
	Version string        `json:"version,omitempty"`
	Source  policy.Source `json:"source"`
	// Compiled saves compiling Source again. A decoded record has none.
	Compiled *policy.Policy `json:"-"`
}

// Token is the terms of an issued token.
type Token struct {
	Role    call.Role `json:"role"`
	Hash    string    `json:"hash"` // a keyed hash of the secret
	OwnRuns bool      `json:"own_runs,omitempty"`
	Auth    string    `json:"auth,omitempty"`
	Link    bool      `json:"link,omitempty"`   // it can only be exchanged, once, for a session
	Events  []string  `json:"events,omitempty"` // it can only send events, of these types
	Key     string    `json:"key,omitempty"`    // of a peer's ledger
	Expires time.Time `json:"expires,omitzero"`
}

// TokenBody is whose token it is.
type TokenBody struct {
	Name      string   `json:"name"`
	Roles     []string `json:"roles,omitempty"`
	Principal string   `json:"principal,omitempty"`
	// Client is the MCP client that the principal allowed, as it named itself, and where it is.
	Client string `json:"client,omitempty"`
}

// Run is the terms of an opened run.
type Run struct {
	Standing bool      `json:"standing,omitempty"`
	Expires  time.Time `json:"expires,omitzero"`
}

// RunBody is a run's task.
type RunBody struct {
	Task      string `json:"task,omitempty"`
	Purpose   string `json:"purpose,omitempty"`
	Principal string `json:"principal,omitempty"`
	Cwd       string `json:"cwd,omitempty"`
	// Event is what fired the trigger that opened the run for a task.
	Event *decision.Event `json:"event,omitempty"`
	// Trust holds keyed hashes of the task's values.
	Trust []string `json:"trust,omitempty"`
}

// Delegation is the terms of a delegation.
type Delegation struct {
	Parent  string    `json:"parent,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}

// DelegationBody is what was handed on, and by whom.
type DelegationBody struct {
	Link decision.Link `json:"link"`
}

// Halt is the terms of a halt. Its leaf names what it covers.
type Halt struct {
	// Lost is the size of the ledger that the store no longer extends, where the
	// Runtime halted itself for that reason.
	Lost     int64  `json:"lost,omitempty"`
	LostRoot string `json:"lost_root,omitempty"`
	// Centre is the id of the centre's halt that this one repeats at a site.
	Centre string `json:"centre,omitempty"`
}

// Note is the body of a record that says only who did it, and why.
type Note struct {
	By     string `json:"by,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Presented is set where a permit was refused because it is for another call.
	Presented *Presented `json:"presented,omitempty"`
}

// Presented is the call that a permit was shown for. Args is nil where they were not kept.
type Presented struct {
	Action string     `json:"action"`
	Args   *call.Args `json:"args,omitempty"`
}
