package ledger

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/note"
)

// PublicKeys are the terms of a keys record. Record 0 has a ledger's first keys,
// and each later one replaces them.
type PublicKeys struct {
	// Ledger is the C2SP verifier key of checkpoints. Its name is the ledger's origin.
	Ledger string `json:"ledger"`
	// Permit is the JWK that verifies permits.
	Permit json.RawMessage `json:"permit"`
	// Hash, in the first record only, tells the key of keyed hashes from any other.
	Hash string `json:"hash,omitempty"`
	// Handover is the previous ledger key's signature over these keys, and over all
	// the records before this one.
	Handover string `json:"handover,omitempty"`
	// Overlap is when the last permit that the previous permit key signed lapses.
	Overlap time.Time `json:"overlap,omitzero"`
}

// handoverText cannot pass for a checkpoint, whose second line is a number.
func handoverText(next PublicKeys, size int64, root Hash) []byte {
	return fmt.Appendf(nil, "runtimeos handover\n%s\n%s\n%d\n%s\n", next.Ledger, Hash(sha256.Sum256(next.Permit)), size, root)
}

// HandOver returns the terms of the record that makes next the keys of a ledger
// with this size and root.
func (s *Signer) HandOver(next PublicKeys, size int64, root Hash) (_ PublicKeys, err error) {
	next.Handover, err = s.attest(handoverText(next, size, root))
	return next, err
}

func (s *Signer) attest(text []byte) (string, error) {
	signature, err := s.signer.Sign(text)
	return base64.StdEncoding.EncodeToString(signature), err
}

func attests(key note.Verifier, text []byte, signature string) bool {
	raw, err := strictBase64.DecodeString(signature)
	return err == nil && key.Verify(text, raw)
}

// lineage is a ledger's keys, oldest first, each vouched for by the one before.
type lineage struct {
	keys      []string
	verifiers []note.Verifier
}

func (l *lineage) current() note.Verifier { return l.verifiers[len(l.verifiers)-1] }

// follow takes the leaf of a keys record, with the tree of the records before it.
func (l *lineage) follow(leaf []byte, size int64, root Hash) error {
	var recorded struct {
		Terms PublicKeys `json:"terms"`
	}
	err := jsonv2.Unmarshal(leaf, &recorded)
	next := recorded.Terms
	key, keyErr := newVerifier(next.Ledger)
	switch {
	case err != nil || keyErr != nil:
		return errors.New("it does not hold a ledger's key")
	case len(l.keys) == 0:
	case key.Name() != l.current().Name():
		return errors.New("its key is for another origin")
	case !attests(l.current(), handoverText(next, size, root), next.Handover):
		return errors.New("the key before it did not sign this hand-over, after these records")
	}
	l.keys, l.verifiers = append(l.keys, next.Ledger), append(l.verifiers, key)
	return nil
}

// holdsAny reports whether one of the keys, which are one a line, is in the lineage.
func (l *lineage) holdsAny(keys string) bool {
	return slices.ContainsFunc(strings.Fields(keys), func(key string) bool { return slices.Contains(l.keys, key) })
}

// open reads a checkpoint that any of the keys signed. Its error is about the latest.
func (l *lineage) open(signed []byte) (c Checkpoint, err error) {
	for _, key := range l.verifiers {
		if c, err = openCheckpoint(signed, key); err == nil {
			break
		}
	}
	return c, err
}

func lineageFrom(key string) (*lineage, error) {
	verifier, err := newVerifier(key)
	if err != nil {
		return nil, err
	}
	l := &lineage{keys: []string{key}}
	l.verifiers = append(l.verifiers, verifier)
	return l, nil
}

// Handover is the leaf of a keys record, with the tree before it.
type Handover struct {
	Leaf []byte `json:"leaf"`
	Size int64  `json:"size"`
	Root Hash   `json:"root"`
}

// Successor returns the last key that the hand-overs lead to from a trusted one.
func Successor(key string, handovers []Handover) string {
	l, err := lineageFrom(key)
	if err != nil {
		return key
	}
	for _, h := range handovers {
		_ = l.follow(h.Leaf, h.Size, h.Root) // Those from before the trusted key do not follow it.
	}
	return l.keys[len(l.keys)-1]
}
