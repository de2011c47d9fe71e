package view

import (
	"encoding/json"
	"time"
)

// Passkey is a key that a person has enrolled.
type Passkey struct {
	ID           string          `json:"id"`
	Person       string          `json:"person"`
	Label        string          `json:"label,omitempty"`
	CredentialID string          `json:"credential_id"` // base64url
	Credential   json.RawMessage `json:"credential"`
	Created      time.Time       `json:"created"`
}

// Deputy is one person standing in for another, for a period.
type Deputy struct {
	ID     string    `json:"id"`
	Person string    `json:"person"`
	Deputy string    `json:"deputy"`
	From   time.Time `json:"from"`
	Until  time.Time `json:"until"`
}

// Standing is a person's approval, in advance, of calls like one that they saw.
type Standing struct {
	ID       string    `json:"id"`
	Person   string    `json:"person"`
	Decision string    `json:"decision" doc:"The call that they were looking at."`
	Agent    string    `json:"agent"`
	Action   string    `json:"action"`
	Target   string    `json:"target,omitempty"`
	Count    int       `json:"count" doc:"The most calls that it approves."`
	Calls    int       `json:"calls" doc:"How many it has approved."`
	Total    string    `json:"amount,omitempty" doc:"The most that their amounts may add up to."`
	Spent    string    `json:"spent,omitempty"`
	Currency string    `json:"currency,omitempty"`
	Created  time.Time `json:"created"`
	Until    time.Time `json:"until"`
}

// Options is what one caller may do with a decision now.
type Options struct {
	Approve, Reject bool
	Why             string // why they may not approve
	For             string // the person whose deputy they would be
	Passkey         bool   // their vote must be signed
	Editable        []string
	Standing        *StandingCaps // nil if they cannot approve calls like this
	Settle          bool
}

// StandingCaps is the most that a standing approval may cover.
type StandingCaps struct {
	Within time.Duration
	Count  int    // zero sets no cap
	Amount string // "" sets no cap
}
