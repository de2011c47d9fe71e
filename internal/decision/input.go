// Package decision decides Act, Ask or Stop. It is pure: no I/O, no clock and
// no randomness, so a recorded Input always yields its recorded Result.
package decision

import (
	"encoding/json"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// Input is everything that a decision read, apart from the policy.
// It is stored in the ledger, so its JSON form is part of the format.
type Input struct {
	Signal   Signal          `json:"signal"`
	Facts    map[string]Fact `json:"facts,omitempty"`
	Now      time.Time       `json:"now"`
	Evidence Evidence        `json:"evidence,omitzero"`
	// Offline is how long the site that decided had been cut off. It is zero at the centre.
	Offline time.Duration `json:"offline,omitempty"`
	Place   Place         `json:"place,omitzero"`
	// SchemaError is what the upstream's schema said of the arguments: "" if it
	// accepted them, and nil if it was not consulted.
	SchemaError *string `json:"schema_error,omitempty"`
}

// Signal is a proposed call, with what the Runtime knows of who proposed it.
type Signal struct {
	Agent     string    `json:"agent"`
	Action    string    `json:"action"`
	Args      call.Args `json:"args"`
	Purpose   string    `json:"purpose,omitempty"`
	Principal string    `json:"principal,omitempty"`
	Paths     []string  `json:"paths,omitempty"`
	// Event is what fired the trigger that made the call, or that opened its run.
	Event *Event `json:"event,omitempty"`
	// Chain is the delegation that the agent acts under, from its root down.
	Chain []Link `json:"chain,omitempty"`
	// Upstream is the one that offers the action, if any does.
	Upstream string `json:"upstream,omitempty"`
	// Execute says that the gateway is to run the call, which needs an Upstream.
	Execute bool `json:"execute,omitempty"`
	// Changed says that the upstream has changed the tool, and no admin has accepted that.
	Changed bool `json:"changed,omitempty"`
	// Price is set where the upstream supplies the target and the amount.
	Price *Price `json:"price,omitempty"`
	// Withheld names the arguments that Args holds only as hashes.
	Withheld []string `json:"withheld,omitempty"`
	// Unsendable says why the upstream could not send the arguments as they are.
	Unsendable string `json:"unsendable,omitempty"`
	// Schema is the upstream's schema for the arguments, used where the policy
	// gives none. The ledger holds it in the tool's own record.
	Schema *policy.Schema `json:"-"`
}

// Link is one delegation in a chain.
type Link struct {
	ID string `json:"id"`
	// From is the agent that handed the authority on, or a person if ByPerson.
	From     string          `json:"from"`
	ByPerson bool            `json:"by_person,omitempty"`
	To       string          `json:"to"`
	Boundary policy.Boundary `json:"boundary"`
	Purpose  string          `json:"purpose,omitempty"`
	Expires  time.Time       `json:"expires,omitzero"`
}

// Fact is what the Runtime fetched or an app vouched for. With an Error it is absent.
type Fact struct {
	Value  json.RawMessage `json:"value,omitempty"`
	Error  string          `json:"error,omitempty"`
	Source string          `json:"source"` // such as "call get_order", "last set_temp" or "app"
	At     time.Time       `json:"at,omitzero"`
	// Event says which event a reading is. Its data is the Value.
	Event *Event `json:"event,omitempty"`
	// Definition is a hash of the fact's entry in the policy, which the Draft fills
	// in. Replay never takes the value for a fact that is now defined otherwise.
	Definition string `json:"definition,omitempty"`
}

// State answers what a decision asks about the past, for one signal. The writer
// implements it on the store, under its lock. An error from it is never Act, and
// never a verdict at all: Finish returns it.
type State interface {
	// Halts returns the halts that cover the signal.
	Halts() ([]Halt, error)
	// Void returns why the authority behind the signal is gone (its token or a
	// delegation was revoked, or its run ended), or "".
	Void() (string, error)
	// Duplicate returns the earlier decision that this call repeats or collides
	// with, or nil. The key is nil if the action has no once, or its key failed.
	Duplicate(onceKey *string) (*Duplicate, error)
	// Usage returns a limit's total for a key and currency, before this call.
	// The currency is "" unless the limit has a maximum for each currency.
	// If adding charge would pass maximum, it also says when it no longer would.
	Usage(limit *policy.Limit, key, currency string, charge, maximum call.Decimal) (Usage, error)
	// Last returns {args, at, outcome} of the latest execution of an action on a
	// target, or on any if target is nil. It returns nil if there is none.
	Last(action string, target *string) (json.RawMessage, error)

	Task() (string, error)
	Cwd() (string, error)
	Tainted() (bool, error)
	// Trusted reports whether the run holds a provenance key.
	Trusted(key string) (bool, error)
	Did(action string) (bool, error)
	// Results returns a JSON array of {args, result, at}, oldest first.
	Results(action string) (json.RawMessage, error)
}

// Evidence is every answer that State gave. What was never asked is missing.
type Evidence struct {
	Halts     []Halt                     `json:"halts,omitempty"`
	Void      string                     `json:"void,omitempty"`
	Duplicate *Duplicate                 `json:"duplicate,omitempty"`
	OnceKey   *string                    `json:"once_key,omitempty"` // the key that Duplicate was asked with
	Limits    map[string]Usage           `json:"limits,omitempty"`   // by the limit's id
	Task      *string                    `json:"task,omitempty"`
	Cwd       *string                    `json:"cwd,omitempty"`
	Tainted   *bool                      `json:"tainted,omitempty"`
	Trusted   map[string]bool            `json:"trusted,omitempty"`
	Did       map[string]bool            `json:"did,omitempty"`
	Results   map[string]json.RawMessage `json:"results,omitempty"`
}

// Halt is a halt in force.
type Halt struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// Duplicate is an earlier decision that stands in a call's way.
type Duplicate struct {
	// Decision is never shown to an agent unless Same, as it may be another's.
	Decision string `json:"decision"`
	// Same means that this is that call again, and it gets that decision.
	Same bool `json:"same,omitempty"`
	// Unknown means that the earlier call's outcome is yet to be settled.
	Unknown bool `json:"unknown,omitempty"`
}

// Usage is a limit's total at the time of a decision.
type Usage struct {
	Used    call.Decimal `json:"used"`
	RetryAt time.Time    `json:"retry_at,omitzero"`
	// Lost says that the total is taken as spent, since records of its window were lost.
	Lost bool `json:"lost,omitempty"`
	// Aside is the part of the maximum that leases give to other Runtimes.
	Aside *call.Decimal `json:"aside,omitempty"`
	// Meter, Key and Currency say which total this is, so that replay uses it for
	// no other. A State need not set them.
	Meter    string `json:"meter,omitempty"`
	Key      string `json:"key,omitempty"`
	Currency string `json:"currency,omitempty"`
}
