// Package view is what callers are shown: the JSON of the HTTP API, which the
// gateway and the command line share.
package view

import (
	"encoding/json"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
)

// Status is where a decision stands. Permitted is not done: see its executions.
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

// Decision is a decision as one caller may see it.
type Decision struct {
	ID          string      `json:"id"`
	Decision    string      `json:"decision" enum:"act,ask,stop" doc:"The first verdict. It never changes."`
	Observed    string      `json:"observed,omitempty" enum:"ask,stop" doc:"The verdict that observe mode let through."`
	Status      Status      `json:"status" enum:"pending,permitted,used,stopped,rejected,expired,cancelled"`
	Title       string      `json:"title"`
	Created     time.Time   `json:"created"`
	Signal      Signal      `json:"signal"`
	Context     Context     `json:"context"`
	Policy      PolicyRef   `json:"policy"`
	Risk        Risk        `json:"risk"`
	Delegation  Chain       `json:"delegation"`
	Reasons     []Reason    `json:"reasons"`
	Gates       []Gate      `json:"gates"`
	Shown       string      `json:"shown,omitempty" doc:"The digest of what a voter is shown. Send it with a vote."`
	Prompt      bool        `json:"prompt,omitempty" doc:"It waits, and its principal can answer in a coding agent's own prompt."`
	Permit      string      `json:"permit,omitempty" doc:"An EdDSA JWT, for the proposer, while the status is permitted."`
	Executions  []Execution `json:"executions"`
	Replaces    string      `json:"replaces,omitempty" doc:"The decision that a voter edited into this one."`
	ReplacedBy  string      `json:"replaced_by,omitempty"`
	LedgerIndex int64       `json:"ledger_index"`
	Erased      bool        `json:"erased,omitempty" doc:"Its arguments, facts, reasons, voters and results were erased. What is left is from the ledger's leaves."`

	// Repeat tells the gateway that the call got an earlier decision.
	Repeat bool `json:"-"`
}

// Signal is what the agent proposed.
type Signal struct {
	Agent   string          `json:"agent"`
	Action  string          `json:"action"`
	Args    json.RawMessage `json:"args"`
	Purpose string          `json:"purpose,omitempty"`
	Claims  json.RawMessage `json:"claims,omitempty" doc:"What the agent says. No rule reads it."`
	Execute bool            `json:"execute,omitempty"`
}

// Context is what the Runtime established about a signal.
type Context struct {
	Run       string `json:"run"`
	Principal string `json:"principal,omitempty"`
	Target    string `json:"target,omitempty"`
	Amount    string `json:"amount,omitempty"`
	Currency  string `json:"currency,omitempty"`
	Event     *Event `json:"event,omitempty" doc:"What fired the trigger behind the call."`
	Peer      *Peer  `json:"peer,omitempty" doc:"The decision of the other organisation that sent the call."`
	// Facts is nil for an agent or an app.
	Facts map[string]json.RawMessage `json:"facts,omitzero" doc:"Never shown to an agent."`
}

// PolicyRef names a policy.
type PolicyRef struct {
	Version string `json:"version"`
	Digest  string `json:"digest"`
}

// Risk is the highest risk that a call reached.
type Risk struct {
	Level string `json:"level,omitempty" enum:"low,medium,high,critical" doc:"Not set once the decision is erased."`
}

// Chain is who answers for an agent, and the delegations that it acted under.
type Chain struct {
	Owner string   `json:"owner"`
	Chain []string `json:"chain" doc:"Ids of delegations, from the root down."`
}

// Reason is one finding.
type Reason struct {
	Code    string    `json:"code" enum:"halted,unknown_action,args,prohibited,boundary,amount_limit,expired,purpose,risk,rule,limit,duplicate,error"`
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

// Vote is one person's answer.
type Vote struct {
	Voter string `json:"voter"`
	Vote  string `json:"vote" enum:"approve,edit,reject"`
	// Comment reaches an agent only on a rejection.
	Comment  string    `json:"comment,omitempty"`
	At       time.Time `json:"at"`
	For      string    `json:"for,omitempty" doc:"The person whose deputy the voter is."`
	Standing string    `json:"standing,omitempty" doc:"The standing approval that cast the vote."`
	Auth     string    `json:"auth,omitempty" enum:"passkey,oidc,link,slack,prompt" doc:"What backs the vote, if more than an issued token."`
}

// Execution is one redemption of a permit, and what came of it.
type Execution struct {
	ID       string          `json:"id"`
	Decision string          `json:"decision"`
	Outcome  call.Outcome    `json:"outcome" enum:"running,succeeded,failed,unknown"`
	Started  time.Time       `json:"started"`
	Ended    time.Time       `json:"ended,omitzero"`
	Cost     string          `json:"cost,omitempty" doc:"The amount that it is charged to limits."`
	Result   json.RawMessage `json:"result,omitempty"`
	Format   call.Format     `json:"format,omitempty" enum:"mcp,mcp-error,http" doc:"The protocol that the result is in, if it is not plain JSON."`
	Error    string          `json:"error,omitempty" doc:"Why the upstream gave no answer."`
	// SettledBy is the person or executor who said what happened.
	SettledBy string `json:"settled_by,omitempty"`
	Peer      *Peer  `json:"peer,omitempty" doc:"The decision of the other organisation that the call was sent to. While that is pending, the outcome is running."`
}

// Trace is the story of a decision or a run, in ledger order.
type Trace struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Steps []Step `json:"steps"`
	// Account is set for a run that has called a model or saved a state.
	Account *Account `json:"account,omitempty"`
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
