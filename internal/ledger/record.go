// Package ledger defines records, the Merkle tree over them, signed checkpoints,
// and the export that an auditor verifies offline. It imports no store.
package ledger

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
)

// Format is the version of records and exports that this build writes.
const Format = 1

// Kind is what a record is about.
type Kind string

// The kinds of record.
const (
	KindKeys       Kind = "keys"       // the public keys that sign checkpoints and permits
	KindPolicy     Kind = "policy"     // a policy became the active one
	KindRecount    Kind = "recount"    // past charges got keys for a limit's new per
	KindTool       Kind = "tool"       // an upstream offers, changed or withdrew a tool
	KindToken      Kind = "token"      // a token was issued
	KindRun        Kind = "run"        // a run was opened
	KindDelegation Kind = "delegation" // part of a boundary was handed on
	KindHalt       Kind = "halt"       // a halt began
	KindPasskey    Kind = "passkey"    // a person enrolled a key
	KindDeputy     Kind = "deputy"     // a person named a deputy
	KindStanding   Kind = "standing"   // a person approved calls like one, in advance
	KindHold       Kind = "hold"       // a legal hold began
	KindEnd        Kind = "end"        // one of the eight above was ended
	KindErasure    Kind = "erasure"    // the bodies of earlier records were erased
	KindMessage    Kind = "message"    // a run's agent was given text from outside its calls
	KindDecision   Kind = "decision"   // a signal was decided; an Act holds its permit
	KindVote       Kind = "vote"       // a person approved or rejected
	KindRecheck    Kind = "recheck"    // a call was decided again; an approval holds its permit
	KindEscalation Kind = "escalation" // a gate timed out, and another took over
	KindClose      Kind = "close"      // a decision expired or was cancelled
	KindExecution  Kind = "execution"  // a permit was redeemed
	KindOutcome    Kind = "outcome"    // an execution ended, or was settled
	KindCollection Kind = "collection" // the caller collected an approved call's result
	KindRefusal    Kind = "refusal"    // a vote, a redemption or sign-ins were refused
	KindState      Kind = "state"      // a run saved its resume point, or was resumed
	KindRequest    Kind = "request"    // a request with an idempotency key was answered
)

// Leaf is the permanent part of a record. It holds nothing personal: only ids,
// names from the policy, times, amounts and keyed hashes. Every total, once key
// and halt can be rebuilt from leaves and policies alone.
type Leaf struct {
	Format int       `json:"v"`
	Index  int64     `json:"index"`
	Kind   Kind      `json:"kind"`
	Time   time.Time `json:"time"`
	// ID is what the record is about: a decision, token, run, delegation or halt.
	ID string `json:"id,omitempty"`
	// By is the id of the token that caused the record. It is empty for the Runtime.
	By string `json:"by,omitempty"`
	// Prior is the index of the record before this one in a decision's story, so that
	// a receipt cannot leave one out unseen.
	Prior int64 `json:"prior,omitempty"`

	Agent     string `json:"agent,omitempty"`
	Action    string `json:"action,omitempty"`
	Run       string `json:"run,omitempty"`
	Upstream  string `json:"upstream,omitempty"`
	Policy    string `json:"policy,omitempty"` // digest
	Verdict   string `json:"verdict,omitempty"`
	Status    string `json:"status,omitempty"` // the decision's, after this record
	Execution string `json:"execution,omitempty"`
	Outcome   string `json:"outcome,omitempty"`

	// Terms are the rest of what applying the record needs. Their shape depends on Kind.
	Terms json.RawMessage `json:"terms,omitempty"`

	// Body is the salted hash of the body, if the record has one.
	Body string `json:"body,omitempty"`
	// Redacted is the salted hash of the copy of the body that exports carry,
	// where the policy redacts something in it.
	Redacted string `json:"redacted,omitempty"`
}

// Part is a body with the salt that keeps its hash from being guessed.
type Part struct {
	Salt []byte
	JSON []byte
}

// SaltSize is the length of a salt in bytes.
const SaltSize = 16

// NewPart salts a body, which must be compact JSON.
func NewPart(body []byte) Part {
	salt := make([]byte, SaltSize)
	_, _ = rand.Read(salt) // It never fails.
	return Part{Salt: salt, JSON: body}
}

// Hash returns the base64 of SHA-256(salt ‖ body), or "" for no body.
func (p Part) Hash() string {
	if p.JSON == nil {
		return ""
	}
	h := sha256.New()
	h.Write(p.Salt)
	h.Write(p.JSON)
	return base64.StdEncoding.EncodeToString(h.Sum(nil))
}

// Record is a record as it is stored. Leaf is the Merkle leaf, byte for byte.
type Record struct {
	Index    int64
	Leaf     []byte
	Body     Part
	Redacted Part
}

// ParseLeaf reads a leaf, and refuses one from a newer format.
func ParseLeaf(data []byte) (Leaf, error) {
	var leaf Leaf
	if err := call.Unmarshal(data, &leaf); err != nil {
		return Leaf{}, fmt.Errorf("reading a record: %w", err)
	}
	if leaf.Format < 1 || leaf.Format > Format {
		return Leaf{}, fmt.Errorf("record %d has format %d, and this build reads up to %d; upgrade runtimeos", leaf.Index, leaf.Format, Format)
	}
	return leaf, nil
}

// Bytes returns the leaf as it is stored and hashed.
func (l Leaf) Bytes() ([]byte, error) { return call.Marshal(l) }
