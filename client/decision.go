package client

import (
	"encoding/json"
	"time"
)

// Signal is a call that an agent proposes.
type Signal struct {
	Action string `json:"action"`
	// Args is any value that encodes as a JSON object.
	Args    any    `json:"args,omitempty"`
	Purpose string `json:"purpose,omitempty"`
	// Claims are what the agent says. They are recorded, and no rule reads them.
	Claims     any    `json:"claims,omitempty"`
	Delegation string `json:"delegation,omitempty"`
	// Execute has the gateway run the call as soon as it is permitted.
	Execute bool `json:"execute,omitempty"`
	// Paths are the files that a hook's call touches.
	Paths []string `json:"paths,omitempty"`

	// Only an app may set these.
	Agent string         `json:"agent,omitempty"`
	Run   string         `json:"run,omitempty"`
	Facts map[string]any `json:"facts,omitempty"`
}

// Status is where a decision stands.
type Status string

// The statuses.
const (
	Pending   Status = "pending"
	Permitted Status = "permitted"
	Used      Status = "used"
	Stopped   Status = "stopped"
	Rejected  Status = "rejected"
	Expired   Status = "expired"
	Cancelled Status = "cancelled"
)

// Outcome is what came of an execution.
type Outcome string

// The outcomes. Unknown lasts until someone settles it.
const (
	Running   Outcome = "running"
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	Unknown   Outcome = "unknown"
)

// Decision is the Runtime's answer to a signal, as it stands now.
type Decision struct {
	ID string `json:"id"`
	// Decision is the first verdict: act, ask or stop. It never changes, so branch on Status.
	Decision string `json:"decision"`
	// Observed is the verdict that observe mode let through.
	Observed string    `json:"observed,omitempty"`
	Status   Status    `json:"status"`
	Title    string    `json:"title"`
	Created  time.Time `json:"created"`
	Signal   struct {
		Agent   string          `json:"agent"`
		Action  string          `json:"action"`
		Args    json.RawMessage `json:"args"`
		Purpose string          `json:"purpose,omitempty"`
		Claims  json.RawMessage `json:"claims,omitempty"`
		Execute bool            `json:"execute,omitempty"`
	} `json:"signal"`
	Context struct {
		Run       string `json:"run"`
		Principal string `json:"principal,omitempty"`
		Target    string `json:"target,omitempty"`
		Amount    string `json:"amount,omitempty"`
		Currency  string `json:"currency,omitempty"`
		// Facts are never shown to an agent or an app.
		Facts map[string]json.RawMessage `json:"facts,omitzero"`
	} `json:"context"`
	Policy struct {
		Version string `json:"version"`
		Digest  string `json:"digest"`
	} `json:"policy"`
	Risk struct {
		Level string `json:"level,omitempty"`
	} `json:"risk"`
	Delegation struct {
		Owner string   `json:"owner"`
		Chain []string `json:"chain"`
	} `json:"delegation"`
	Reasons []Reason `json:"reasons"`
	Gates   []Gate   `json:"gates"`
	Shown   string   `json:"shown,omitempty"`
	// Prompt says that it waits, and that its principal can answer in a coding agent's own prompt.
	Prompt bool `json:"prompt,omitempty"`
	// Permit is set for the proposer, while the status is Permitted.
	Permit     string      `json:"permit,omitempty"`
	Executions []Execution `json:"executions"`
	// Replaces and ReplacedBy link a decision to the one that an approver edited it into.
	Replaces    string `json:"replaces,omitempty"`
	ReplacedBy  string `json:"replaced_by,omitempty"`
	LedgerIndex int64  `json:"ledger_index"`
	Erased      bool   `json:"erased,omitempty"`
}

// Reason is one finding.
type Reason struct {
	Code    string    `json:"code"`
	ID      string    `json:"id,omitempty"`
	Message string    `json:"message"`
	Source  string    `json:"source,omitempty"`
	RetryAt time.Time `json:"retry_at,omitzero"`
}

// Gate is one gate that an Ask must pass.
type Gate struct {
	Name          string    `json:"name"`
	Approvers     []string  `json:"approvers"`
	Quorum        int       `json:"quorum"`
	Votes         []Vote    `json:"votes"`
	Options       []string  `json:"options"`
	Expires       time.Time `json:"expires"`
	EscalatedFrom string    `json:"escalated_from,omitempty"`
}

// Vote is one person's answer: approve, edit or reject.
type Vote struct {
	Voter string `json:"voter"`
	Vote  string `json:"vote"`
	// Comment reaches an agent only on a rejection.
	Comment  string    `json:"comment,omitempty"`
	At       time.Time `json:"at"`
	For      string    `json:"for,omitempty"`
	Standing string    `json:"standing,omitempty"`
	Auth     string    `json:"auth,omitempty"`
}

// Execution is one redemption of a permit, and what came of it.
type Execution struct {
	ID       string          `json:"id"`
	Decision string          `json:"decision"`
	Outcome  Outcome         `json:"outcome"`
	Started  time.Time       `json:"started"`
	Ended    time.Time       `json:"ended,omitzero"`
	Cost     string          `json:"cost,omitempty"`
	Result   json.RawMessage `json:"result,omitempty"`
	// Format is the protocol that the result is in (mcp, mcp-error or http), unless it is plain JSON.
	Format    string `json:"format,omitempty"`
	Error     string `json:"error,omitempty"`
	SettledBy string `json:"settled_by,omitempty"`
}
