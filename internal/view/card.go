package view

import (
	"encoding/json"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
)

// Inbox is a page of what waits for someone: Asks, and outcomes to settle.
type Inbox struct {
	Page[Card]
	// Asks and Unsettled count from this page on. If Capped, there may be more.
	Asks, Unsettled int
	Capped          bool
	// Size is the ledger's, from which to ask for News.
	Size int64
}

// News is what has happened to an inbox since it was read.
type News struct {
	Arrived int        // of those that were not shown
	Shown   []Decision // as they stand now
}

// Card is a decision with all that a person weighs before answering for it.
type Card struct {
	Decision
	Options   Options
	Facts     []Fact
	Untrusted []Untrusted
	Run       RunSoFar
	Limits    []Headroom // only while it is pending
	// Halts are the reasons of the halts that cover it, only while it is pending.
	Halts []string
	// Unsettled are the ids of its executions that someone should settle.
	Unsettled []string
	Grant     *Grant // nil if it was never permitted
}

// Fact is something that the Runtime established. With an Error it is absent.
type Fact struct {
	Name   string
	Value  json.RawMessage
	Error  string
	Source string
	At     time.Time
}

// Untrusted is a value in an argument that nothing in the run vouches for.
type Untrusted struct {
	Argument, Value string
	// From is the first step that returned it, or nil if none is known to have.
	From *RunStep
	// Excerpt is the text around the value in that step's result.
	Excerpt string
}

// RunSoFar is what led to a call.
type RunSoFar struct {
	Task     string
	Standing bool
	Tainted  bool
	Readable bool      // the caller may read the whole run
	Steps    []RunStep // the last few, and those that brought in an untrusted value, oldest first
	Earlier  bool      // there are more than those
}

// RunStep is an earlier decision of a run, in brief.
type RunStep struct {
	// Decision has only its id, title, time and status, and its executions' outcomes.
	Decision
	Readable bool // the caller may read all of it
}

// Headroom is what is left of a limit, before a call's own Charge.
type Headroom struct {
	ID, Key, Window   string
	Used, Charge, Max call.Decimal
	Counts            bool // it counts calls, and not their amounts
}

// Grant is when a permit was issued, and on what terms.
type Grant struct {
	LedgerIndex     int64
	Issued, Expires time.Time
	MaxExecution    int
}

// Profile is what the policy and their sign-in say of a person.
type Profile struct {
	Roles       []string
	AmountLimit map[string]call.Decimal // by currency, or under "" for any
	Colleagues  []string                // the other people in the policy, for someone who is in it
}
