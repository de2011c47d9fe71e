package view

import "time"

// SiteStatus is where a site stands with its lease.
type SiteStatus string

// The statuses of a site.
const (
	SiteWaiting   SiteStatus = "waiting" // the policy names it, and it has never asked for a lease
	SiteConnected SiteStatus = "connected"
	SiteCutOff    SiteStatus = "cut_off"
	SiteExpired   SiteStatus = "expired"
	SiteClosing   SiteStatus = "closing"
	SiteClosed    SiteStatus = "closed"
)

// Site is one site's ledger, with its lease.
type Site struct {
	Name   string     `json:"name"`
	Ledger string     `json:"ledger,omitempty" doc:"The origin of its ledger. A site that was closed and set up again has several."`
	Key    string     `json:"key,omitempty" doc:"The public key that its ledger had at its last upload."`
	Status SiteStatus `json:"status" enum:"waiting,connected,cut_off,expired,closing,closed"`
	Here   bool       `json:"here,omitempty" doc:"This Runtime is the site."`

	Lease       string      `json:"lease,omitempty" doc:"The last one that it is known to have taken, or else was granted."`
	Policy      string      `json:"policy,omitempty" doc:"The digest of that lease's policy."`
	Expires     time.Time   `json:"expires,omitzero" doc:"The latest that any of its leases runs."`
	LastContact time.Time   `json:"last_contact,omitzero"`
	Shares      []SiteShare `json:"shares"`
	Once        []string    `json:"once,omitempty" doc:"The actions with once that are its alone."`

	Records int64 `json:"records" doc:"The records of its ledger that this Runtime holds."`
	Behind  int64 `json:"behind,omitempty" doc:"The records that it had yet to upload at its last contact."`

	Unheard []string `json:"unheard,omitempty" doc:"The halts that cover it, and that it is not known to have heard."`
	Notes   []string `json:"notes,omitempty" doc:"What an operator should know."`
	Faults  []string `json:"faults,omitempty" doc:"How its ledger was rewritten, or broke its lease."`
}

// SiteShare is a site's part of one limit.
type SiteShare struct {
	Limit    string `json:"limit"`
	Currency string `json:"currency,omitempty"`
	Window   string `json:"window"`
	Max      string `json:"max" doc:"The whole limit."`
	Share    string `json:"share" doc:"What its lease grants."`
	Spent    string `json:"spent" doc:"The most that any key had in the window; at the centre, when the site last took or closed a lease."`
	Aside    string `json:"aside,omitempty" doc:"What the centre may not spend on its account."`
}
