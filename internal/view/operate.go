package view

import (
	"encoding/json"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
)

// Page is part of a list. Next, if set, is the cursor of the rest.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitempty" required:"true" doc:"The cursor of the next page, or null on the last."`
}

// Listed returns the page as the API sends it, where the last one has a next of null.
func (p Page[T]) Listed() any {
	listed := struct {
		Items []T     `json:"items"`
		Next  *string `json:"next"`
	}{Items: p.Items}
	if p.Next != "" {
		listed.Next = &p.Next
	}
	return listed
}

// Token is an issued token. Its secret is shown once, when it is issued.
type Token struct {
	ID        string    `json:"id"`
	Token     string    `json:"token,omitempty" doc:"The secret. It is shown only when the token is issued."`
	Role      call.Role `json:"role"`
	Name      string    `json:"name"`
	Principal string    `json:"principal,omitempty"`
	OwnRuns   bool      `json:"own_runs,omitempty"`
	Events    []string  `json:"events,omitempty" doc:"The event types that it may send. It can do nothing else."`
	Key       string    `json:"key,omitempty" doc:"The public key of a peer's ledger."`
	Auth      string    `json:"auth,omitempty" doc:"How its holder signed in, if it is a session."`
	Roles     []string  `json:"roles,omitempty" doc:"Roles from the identity provider."`
	IssuedBy  string    `json:"issued_by,omitempty"`
	Created   time.Time `json:"created"`
	Expires   time.Time `json:"expires,omitzero"`
}

// Run is one task of one agent.
type Run struct {
	ID        string    `json:"id"`
	Token     string    `json:"token,omitempty" doc:"The run's token. It is shown only when the run is opened or resumed."`
	Agent     string    `json:"agent"`
	Task      string    `json:"task,omitempty"`
	Purpose   string    `json:"purpose,omitempty"`
	Principal string    `json:"principal,omitempty"`
	Cwd       string    `json:"cwd,omitempty"`
	Standing  bool      `json:"standing,omitempty" doc:"It holds the calls of a plain agent token."`
	Tainted   bool      `json:"tainted"`
	Created   time.Time `json:"created"`
	Expires   time.Time `json:"expires,omitzero"`
}

// Halt is a halt in force. It covers the calls that match all that it names.
type Halt struct {
	ID       string    `json:"id"`
	Agent    string    `json:"agent,omitempty"`
	Run      string    `json:"run,omitempty"`
	Action   string    `json:"action,omitempty"`
	Upstream string    `json:"upstream,omitempty"`
	Reason   string    `json:"reason"`
	By       string    `json:"by"`
	Created  time.Time `json:"created"`
	Lost     *Loss     `json:"lost,omitempty" doc:"Set where the Runtime halted because its store went back in time."`
	Unheard  []string  `json:"unheard,omitempty" doc:"The sites that it covers, and that are not known to have heard it."`
}

// Limit is a limit's total for one key, in its present window.
type Limit struct {
	ID       string    `json:"id"`
	Key      string    `json:"key"`
	Run      string    `json:"run,omitempty" doc:"Set where the window is a run."`
	Used     string    `json:"used"`
	Max      string    `json:"max"`
	Currency string    `json:"currency,omitempty"`
	Resets   time.Time `json:"resets,omitzero" doc:"When the total next falls."`
	Erased   bool      `json:"erased,omitempty" doc:"The key was erased. Its total still counts."`
	Lost     bool      `json:"lost,omitempty" doc:"The limit counts as spent for every key, because records in its window were lost."`
}

// Policy is the active policy, and what is wrong with the file if that differs.
type Policy struct {
	Version  string    `json:"version"`
	Digest   string    `json:"digest"`
	Since    time.Time `json:"since"`
	Warnings []string  `json:"warnings"`
	Error    string    `json:"error,omitempty" doc:"Why the file on disk was not loaded. The last good policy stays."`

	Source *PolicySource `json:"source,omitempty" doc:"Its files, if they were asked for."`
}

// PolicySource is the text of a policy's files, by their paths.
type PolicySource struct {
	Documents map[string]string `json:"documents"`
	Data      map[string]string `json:"data,omitempty"`
}

// Delegation is part of a boundary, handed on.
type Delegation struct {
	ID       string          `json:"id"`
	From     string          `json:"from"`
	To       string          `json:"to"`
	Boundary json.RawMessage `json:"boundary"`
	Purpose  string          `json:"purpose,omitempty"`
	Parent   string          `json:"delegation,omitempty" doc:"The delegation that this one narrows."`
	Upstream string          `json:"upstream,omitempty" doc:"The peer that made it to this organisation. It is kept there, and has no run here."`
	Run      string          `json:"run" doc:"The run that its calls belong to."`
	Created  time.Time       `json:"created"`
	Expires  time.Time       `json:"expires,omitzero"`
}
