package record

import (
	"encoding/json"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
)

// LeaseID names a lease, by the centre's record of it.
const LeaseID Prefix = "lse_"

// Share is a part of a limit, which holds for every key and window.
type Share struct {
	Limit    string       `json:"limit"`
	Meter    string       `json:"meter"`
	Currency string       `json:"currency,omitempty"`
	Amount   call.Decimal `json:"amount"`
	// Until is set on what was spent, and is when that has left its window.
	Until time.Time `json:"until,omitzero"`
}

// Lease is what the centre allows one site's ledger.
type Lease struct {
	ID      string    `json:"id"`
	Site    string    `json:"site"`
	Ledger  string    `json:"ledger"` // its origin
	Policy  string    `json:"policy"` // digest
	Issued  time.Time `json:"issued"`
	Expires time.Time `json:"expires"`
	Shares  []Share   `json:"shares,omitempty"`
	// Once names the policy's entries for the actions with once that are the site's alone.
	Once []string `json:"once,omitempty"`
}

// SignedLease is a lease with the centre's key and signature.
type SignedLease struct {
	Lease     Lease  `json:"lease"`
	Centre    string `json:"centre"`
	Signature string `json:"signature"`
}

// Leasing is the terms of a lease record, on either side.
type Leasing struct {
	SignedLease
	// Taken marks the site's record. Spent is the most that any key then had in each window.
	Taken bool    `json:"taken,omitempty"`
	Spent []Share `json:"spent,omitempty"`
}

// SiteStep is what became of a site's lease.
type SiteStep string

// The steps. A site records only SiteClosed and SiteFault, and the centre all of them.
const (
	SiteTook    SiteStep = "took"    // its record of taking a lease has arrived
	SiteClosing SiteStep = "closing" // an admin has told it to close
	SiteClosed  SiteStep = "closed"  // it decides nothing more
	SiteForced  SiteStep = "forced"  // an admin has given up on its closing record
	SiteLost    SiteStep = "lost"    // it has lost records, which may have spent its shares
	SiteFault   SiteStep = "fault"   // its ledger was rewritten, or breaks its lease
)

// Site is the terms of a site record.
type Site struct {
	Site   string       `json:"site"`
	Ledger string       `json:"ledger"`
	Step   SiteStep     `json:"step"`
	Lease  *SignedLease `json:"lease,omitempty"`
	Spent  []Share      `json:"spent,omitempty"`
	Fault  string       `json:"fault,omitempty"`
	// Own marks a record of the site's.
	Own bool `json:"own,omitempty"`
}

// Upload is the terms of an upload. The copies of the site's records, from the index
// From on, come just before it.
type Upload struct {
	Site       string      `json:"site"`
	Ledger     string      `json:"ledger"`
	From       int64       `json:"from"`
	Copy       ledger.Copy `json:"copy"`
	Checkpoint string      `json:"checkpoint"`
}

// Copy is the terms of the centre's copy of one of a site's records.
type Copy struct {
	Ledger string `json:"ledger"`
	Leaf   string `json:"leaf"` // byte for byte
	// These are hashed with the centre's key, so that its own look-ups find them.
	Target    string    `json:"target,omitempty"`
	People    []string  `json:"people,omitempty"`
	Once      string    `json:"once,omitempty"`
	OnceUntil time.Time `json:"once_until,omitzero"`
}

// CopyBody is the body that an export of the site's ledger carries.
type CopyBody struct {
	Salt []byte          `json:"salt"`
	Body json.RawMessage `json:"body"`
}
