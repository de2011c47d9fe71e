package record

import (
	"encoding/json"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/gate"
)

// Mandate is the terms of something that can vote in a person's name: a passkey, a
// deputy or a standing approval. Person, Holder and Target are keyed hashes.
type Mandate struct {
	Person string    `json:"person"`
	Holder string    `json:"holder,omitempty"` // the deputy
	From   time.Time `json:"from,omitzero"`
	Until  time.Time `json:"until,omitzero"`

	// A standing approval covers its leaf's agent and action, within these.
	Target string        `json:"target,omitempty"`
	Count  int           `json:"count,omitempty"`
	Total  *call.Decimal `json:"total,omitempty"`
}

// PasskeyBody is an enrolled key, with all that an auditor needs to check its votes.
type PasskeyBody struct {
	Person       string          `json:"person"`
	Label        string          `json:"label,omitempty"`
	CredentialID string          `json:"credential_id"`
	Credential   json.RawMessage `json:"credential"`
	Auth         string          `json:"auth,omitempty"` // how the person had signed in
	// Proof is an assertion by their earlier key ProvedBy, if they had one.
	ProvedBy string          `json:"proved_by,omitempty"`
	Proof    json.RawMessage `json:"proof,omitempty"`
}

// DeputyBody is who stands in for whom.
type DeputyBody struct {
	Person string   `json:"person"`
	Deputy string   `json:"deputy"`
	Roles  []string `json:"roles,omitempty"` // the person's, from the identity provider
}

// StandingBody is who gave a standing approval, and what they were looking at.
type StandingBody struct {
	Person   string     `json:"person"`
	As       gate.Voter `json:"as,omitzero"`
	Decision string     `json:"decision"`
	Target   string     `json:"target,omitempty"`
	Currency string     `json:"currency,omitempty"`
	// Reasons are the code and id of each reason that was shown. It covers no other.
	Reasons []string `json:"reasons"`
}
