// Package federation is what two organisations' Runtimes say to each other, and how each
// witnesses the other. Every message is signed with its sender's ledger key.
package federation

import (
	"errors"
	"fmt"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/receipt"
	"github.com/runtime-os/runtimeos/internal/view"
	"github.com/runtime-os/runtimeos/internal/wire"
)

// Path is where a Runtime serves its peers.
const Path = "/peer"

// MaxProof bounds a proof, which the receiver records.
const MaxProof = 1 << 20

// The steps. The caller signs the first five, and is answered with the rest.
const (
	Propose  = "propose"  // decide this call, and run it
	Follow   = "follow"   // say where it stands
	Withdraw = "withdraw" // the same, after cancelling it if it still waits
	Renounce = "renounce" // revoke a delegation; the content is its id
	Witness  = "witness"  // cosign my checkpoint; the content is a Greeting

	Offered   = "offered" // the content is an Offer
	Answered  = receipt.Answered
	Renounced = "renounced"
	Witnessed = "witnessed" // the content is a Greeting
)

// Message is a request or its reply.
type Message struct {
	Proof *ledger.Crossing `json:"proof"`
	// Args and Content are what the proof's digests of those names are over.
	Args    call.Args `json:"args,omitzero"`
	Content string    `json:"content,omitempty"`
	// Wait is how many milliseconds the reply may be held for a record past the index After.
	Wait  int64 `json:"wait,omitempty"`
	After int64 `json:"after,omitempty"`
	// Says is why a call has no result, in the words that an agent would be given.
	Says string `json:"says,omitempty"`
}

// Offer is what a peer may do.
type Offer struct {
	Tools       []lifecycle.Tool  `json:"tools"`
	Delegations []view.Delegation `json:"delegations"`
}

// New starts a message to the Runtime that has a key. Runtime.Vouch signs it.
func New(key, step string) *Message { return &Message{Proof: ledger.NewCrossing(key, step)} }

// Carry sets the content to a JSON value.
func (m *Message) Carry(v any) *Message {
	data, _ := call.Marshal(v) // Our own types always marshal.
	m.Content, m.Proof.Content = string(data), m.Proof.Digest(data)
	return m
}

// Bind makes the proof cover a call's arguments.
func (m *Message) Bind(args call.Args) { m.Proof.Args = m.Proof.Digest([]byte(args.SHA256())) }

// Open checks that a message comes whole from the holder of a key, and is for the ledger
// named own. With no own, as where there are no keys, it may be for any.
func (m *Message) Open(key, own string) (*receipt.Side, error) {
	if m.Proof == nil {
		return nil, errors.New("it holds no proof")
	}
	if data, err := call.Marshal(m.Proof); err != nil || len(data) > MaxProof {
		return nil, fmt.Errorf("its proof is larger than %d MiB", MaxProof>>20)
	}
	side, err := receipt.Crossed(m.Proof, key)
	if err != nil {
		return nil, err
	}
	var content []byte
	if m.Content != "" {
		content = []byte(m.Content)
	}
	switch {
	case own != "" && m.Proof.To != own:
		return nil, fmt.Errorf("it is for the ledger %s, not for %s", wire.Quote(call.Shorten(m.Proof.To, 80)), own)
	case len(m.Proof.Salt) != ledger.SaltSize || m.Proof.Content != m.Proof.Digest(content):
		return nil, errors.New("its content is not what was signed")
	}
	return side, nil
}
