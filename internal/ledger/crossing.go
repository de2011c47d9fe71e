package ledger

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
)

// Crossing is what one Runtime signs for another: a statement, and the leaves behind
// it. It holds no body, and nothing personal. Its JSON form is part of the format.
type Crossing struct {
	// To is the origin of the ledger that it is for.
	To   string `json:"to"`
	Step string `json:"step"`
	// Execution is the caller's, and names the call on both sides.
	Execution string `json:"execution,omitempty"`
	Action    string `json:"action,omitempty"`
	// Args and Content are digests, made by Digest.
	Args    string `json:"args,omitempty"`
	Content string `json:"content,omitempty"`
	// Since is the size at which the receiver last saw the sender's ledger.
	Since int64 `json:"since,omitempty"`
	// Until is when the caller's authority for the call ends.
	Until time.Time `json:"until,omitzero"`
	// Receipt names no decision where the statement is about none.
	Receipt   Receipt `json:"receipt"`
	Signature string  `json:"signature"`
	// Salt is left out of a redacted copy, whose digests then give no way to guess.
	Salt []byte `json:"salt,omitempty"`
}

// NewCrossing starts a statement for the ledger that has a key.
func NewCrossing(key, step string) *Crossing {
	return &Crossing{To: OriginOf(key), Step: step, Salt: NewPart(nil).Salt}
}

// Digest returns the salted hash of some bytes, or "" for nil.
func (c *Crossing) Digest(data []byte) string { return Part{Salt: c.Salt, JSON: data}.Hash() }

// text cannot pass for a checkpoint, whose second line is a number. It covers the
// consistency proofs, so that nobody on the way can make a ledger seem to have forked.
func (c *Crossing) text() []byte {
	parts := []any{
		c.To, c.Step, c.Execution, c.Action, c.Args, c.Content,
		strconv.FormatInt(c.Since, 10), c.Until.UTC().Format(time.RFC3339Nano), c.Receipt.Seal,
	}
	for _, e := range c.Receipt.Extends {
		parts = append(parts, strconv.FormatInt(e.Size, 10)+" "+strings.Join(e.Proof, " "))
	}
	return []byte("runtimeos crossing\n" + Hash(sha256.Sum256(call.Canonical(parts))).String() + "\n")
}

// Cross signs a crossing whose receipt is sealed.
func (s *Signer) Cross(c *Crossing) (err error) {
	c.Signature, err = s.attest(c.text())
	return err
}

// Open checks a crossing's proofs and signature, and that key, if given, is or was the signer's.
func (c *Crossing) Open(key string) (*Proven, error) {
	if slices.ContainsFunc(c.Receipt.Records, func(e Entry) bool { return e.Part().JSON != nil || len(e.Told) > 0 }) {
		return nil, errors.New("it holds more than leaves")
	}
	var file bytes.Buffer
	if err := c.Receipt.Encode(&file); err != nil {
		return nil, err
	}
	proven, err := VerifyReceipt(&file, VerifyOptions{})
	if err != nil {
		return nil, err
	}
	if proven.KeyChecked = key != ""; proven.KeyChecked && !proven.Had(key) {
		return nil, errors.New("it is signed by " + proven.Key + ", which is not the key that was exchanged and does not follow from it")
	}
	signer, err := newVerifier(proven.Key)
	if err != nil || !attests(signer, c.text(), c.Signature) {
		return nil, errors.New("its signature does not match what it says")
	}
	return proven, nil
}

// Had reports whether a key is the ledger's, or was before a hand-over.
func (a Anchors) Had(key string) bool { return key == a.Key || slices.Contains(a.Earlier, key) }

// Extends reports whether a crossing that opened as proven shows its ledger to begin with an earlier checkpoint.
func (c *Crossing) Extends(proven *Proven, earlier Checkpoint) bool {
	return (&receiptVerifier{Proven: *proven, receipt: &c.Receipt}).extends(earlier)
}
