package view

import (
	"encoding/json"
	"time"
)

// RunState is a run's resume point.
type RunState struct {
	Run      string          `json:"run" doc:"Empty for a standing run that has not begun."`
	Agent    string          `json:"agent"`
	Task     string          `json:"task,omitempty"`
	Standing bool            `json:"standing,omitempty"`
	Version  int64           `json:"version" doc:"How many times it has been saved."`
	State    json.RawMessage `json:"state,omitempty" doc:"What the agent says. No rule reads it."`
	Saved    time.Time       `json:"saved,omitzero"`
	Erased   bool            `json:"erased,omitempty"`
}

// Account says where a run's time and money went.
type Account struct {
	Tainted bool `json:"tainted"`
	// Claim is set if the run has saved a state in the harness's form.
	Claim    *Claim    `json:"claim,omitempty" doc:"What the harness says of the run."`
	Cost     string    `json:"cost" doc:"Of its model calls, in USD."`
	Unpriced int       `json:"unpriced_calls" doc:"The model calls that have no price, and add nothing to the cost."`
	Tokens   int64     `json:"tokens"`
	ModelMS  int64     `json:"model_ms"`
	ToolMS   int64     `json:"tool_ms"`
	PeopleMS int64     `json:"people_ms" doc:"Spent waiting for votes. Calls that overlap each count in full."`
	Calls    []RunCall `json:"calls"`
}

// Claim is the part of a harness's state that is for people.
type Claim struct {
	Status     string   `json:"status"`
	Layer      string   `json:"layer,omitempty" doc:"Where it failed: model, tool, policy, budget or verification."`
	Reason     string   `json:"reason,omitempty"`
	Goal       string   `json:"goal"`
	Answer     string   `json:"answer,omitempty"`
	Checked    bool     `json:"checked,omitempty" doc:"Its verify checks passed."`
	Steps      int      `json:"steps"`
	Resets     int      `json:"resets,omitempty"`
	Done       []string `json:"done,omitempty"`
	Remaining  []string `json:"remaining,omitempty"`
	Verified   []string `json:"verified,omitempty"`
	Unverified []string `json:"unverified,omitempty"`
	Next       string   `json:"next,omitempty"`
}

// RunCall is one call of a run.
type RunCall struct {
	Decision string `json:"decision"`
	Kind     string `json:"kind" enum:"model,tool,verify"`
	Name     string `json:"name" doc:"The model, or the action."`
	Status   string `json:"status" doc:"Its last outcome, or else the decision's status."`
	Layer    string `json:"layer,omitempty" enum:"model,tool,policy,budget" doc:"Where it failed."`
	TookMS   int64  `json:"took_ms"`
	WaitedMS int64  `json:"waited_ms,omitempty"`
	Cost     string `json:"cost,omitempty"`
	Unpriced bool   `json:"unpriced,omitempty" doc:"It is a model call that has no price."`
	Tokens   int64  `json:"tokens,omitempty"`
	// Given and Returned are excerpts.
	Given    []string `json:"given,omitempty" doc:"A tool's arguments, or what was new in a model's prompt, as far as the ledger keeps it."`
	Returned string   `json:"returned,omitempty" doc:"The start of the result, or why there is none."`
}

// Verdict says in a few words where the run stands.
func (c *Claim) Verdict() string {
	switch {
	case c.Layer != "":
		return c.Status + " in the " + c.Layer + " layer"
	case c.Status == "done" && c.Checked:
		return "done and verified"
	case c.Status == "done":
		return "done, with nothing to verify it"
	}
	return c.Status
}
