package edge

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/record"
)

const (
	// Path is where a site sends its reports.
	Path = "/v1/sites/sync"
	// MaxRecords is the most records in one report, which is one turn with the centre's writer.
	MaxRecords = 200
	// MaxMessage bounds a report and an answer, in bytes.
	MaxMessage = 96 << 20

	answerTopic = "an answer to a site"
)

// Patience returns how long a message of a size may take: a few seconds, and one for each 16 KiB.
func Patience(bytes int64) time.Duration {
	return 5*time.Second + time.Duration(min(max(bytes, 0), MaxMessage)>>14)*time.Second
}

// Report is all that a site ever sends: who it is, and the next page of its ledger.
type Report struct {
	Key   string `json:"key"` // its ledger's first
	Nonce string `json:"nonce"`
	// Centre is the key that the site trusts.
	Centre string `json:"centre"`
	// From is the number of its records that the site takes the centre to hold.
	From    int64    `json:"from"`
	Records []Record `json:"records,omitempty"`
	// Checkpoint ends with Records. Size is that of the whole ledger.
	Checkpoint string `json:"checkpoint"`
	Size       int64  `json:"size"`
	// Every is the time between its reports.
	Every time.Duration `json:"every"`
	// Policy and Halts are those of the centre's that are in force at the site.
	Policy string   `json:"policy,omitempty"`
	Halts  []string `json:"halts,omitempty"`
}

// Origin returns the name of the reporting ledger.
func (r Report) Origin() string { return ledger.OriginOf(r.Key) }

// Record is a record as an export carries it. A permit for an action with once comes
// with its key, which the centre hashes in its own way.
type Record struct {
	Leaf []byte  `json:"leaf"`
	Salt []byte  `json:"salt,omitempty"`
	Body []byte  `json:"body,omitempty"`
	Once *string `json:"once,omitempty"`
}

// Answer is all that the centre ever sends.
type Answer struct {
	Nonce  string    `json:"nonce"`
	Ledger string    `json:"ledger"`
	Now    time.Time `json:"now"`
	// Size is the number of the site's records that the centre holds.
	Size  int64  `json:"size"`
	Halts []Halt `json:"halts,omitempty"`
	// Lease is left out until the site uploads what the centre lacks. Policy comes with it if the site has another.
	Lease  *record.SignedLease `json:"lease,omitempty"`
	Policy *policy.Source      `json:"policy,omitempty"`
	Close  bool                `json:"close,omitempty"`
	// Refused says why the site's ledger is not accepted. Its halts still bind.
	Refused string `json:"refused,omitempty"`
}

// Halt is one of the centre's halts.
type Halt struct {
	ID       string `json:"id"`
	Agent    string `json:"agent,omitempty"`
	Action   string `json:"action,omitempty"`
	Upstream string `json:"upstream,omitempty"`
	Reason   string `json:"reason"`
}

// Sealed is a signed Answer, with what leads from the centre's earlier keys to its present one.
type Sealed struct {
	Answer    []byte            `json:"answer"`
	Signature string            `json:"signature"`
	Handovers []ledger.Handover `json:"handovers,omitempty"`
}

// Seal signs an answer.
func Seal(centre *ledger.Signer, a Answer, handovers []ledger.Handover) (s Sealed, err error) {
	if s.Answer, err = call.Marshal(a); err == nil {
		s.Signature, err = centre.State(answerTopic, s.Answer)
	}
	s.Handovers = handovers
	return s, err
}

// Open returns the answer, if the centre with that key gave it to this very report.
func (s Sealed) Open(centre string, r Report) (a Answer, err error) {
	if !ledger.States(ledger.Successor(centre, s.Handovers), answerTopic, s.Answer, s.Signature) {
		return a, errors.New("the answer is not signed by edge.key; give the key that `runtimeos ledger key` prints at the centre")
	}
	if err := json.Unmarshal(s.Answer, &a); err != nil {
		return Answer{}, fmt.Errorf("reading the answer: %w", err)
	}
	switch {
	case a.Nonce != r.Nonce || a.Ledger != r.Origin():
		return Answer{}, errors.New("the answer is to another report; something on the way is keeping answers")
	case a.Lease != nil && !Genuine(*a.Lease):
		return Answer{}, errors.New("the lease has terms that this build does not know; upgrade runtimeos at the site")
	case a.Policy != nil && (a.Lease == nil || a.Policy.Digest() != a.Lease.Lease.Policy):
		return Answer{}, errors.New("the policy is not the one that the lease names")
	}
	return a, nil
}
