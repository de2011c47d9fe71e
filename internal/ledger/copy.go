package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/runtime-os/runtimeos/internal/call"
)

// The kinds of record that concern sites.
const (
	KindLease  Kind = "lease"  // the centre granted a lease, or this site took one
	KindSite   Kind = "site"   // a site's lease was taken, closed or broken
	KindUpload Kind = "upload" // a site's records were verified against its checkpoint
	KindCopy   Kind = "copy"   // one of those records
)

// Copy is how far another ledger has been copied and verified.
type Copy struct {
	Key  string    `json:"key"` // the one in force
	Size int64     `json:"size"`
	Tree []byte    `json:"tree,omitempty"`
	Last time.Time `json:"last,omitzero"` // of its last record
}

// ErrUnsigned means that a ledger's key does not vouch for what was sent, so that
// it says nothing about that ledger.
var ErrUnsigned = errors.New("the checkpoint is not signed by the ledger's key")

// Extend verifies the records that follow a copy against a checkpoint that ends with
// them. Each has the body that an export carries, or none. An error that does not wrap
// ErrUnsigned means that the ledger is not the one that was copied.
func (c Copy) Extend(records []Record, checkpoint []byte) (Copy, error) {
	var tree Tree
	if c.Size > 0 {
		if err := tree.UnmarshalBinary(c.Tree); err != nil {
			return c, err
		}
	}
	keys, err := lineageFrom(c.Key)
	if err != nil {
		return c, fmt.Errorf("%w: %w", ErrUnsigned, err)
	}
	next := c
	var flaw error
	for _, r := range records {
		if err := next.check(r, &tree, keys); err != nil && flaw == nil {
			flaw = fmt.Errorf("record %d: %w", tree.Size(), err)
		}
		tree.Append(LeafHash(r.Leaf), nil)
	}
	signed, err := openCheckpoint(checkpoint, keys.current())
	switch {
	case err != nil:
		return c, fmt.Errorf("%w: %w", ErrUnsigned, err)
	case signed.Size < c.Size:
		return c, fmt.Errorf("it has %d records, and %d were uploaded before", signed.Size, c.Size)
	case signed.Size != tree.Size() || signed.Root != tree.Root():
		return c, fmt.Errorf("its first %d records do not begin with the %d that were uploaded before", signed.Size, c.Size)
	case flaw != nil:
		return c, flaw
	}
	next.Key, next.Size = keys.keys[len(keys.keys)-1], tree.Size()
	next.Tree, err = tree.MarshalBinary()
	return next, err
}

// check holds a record to all that Verify will ask of it.
func (c *Copy) check(r Record, before *Tree, keys *lineage) error {
	var leaf checkedLeaf
	switch err := json.Unmarshal(r.Leaf, &leaf, jsontext.AllowInvalidUTF8(true)); {
	case err != nil || leaf.Index == nil || *leaf.Index != before.Size() || leaf.Format < 1 || leaf.Time.IsZero() || bytes.Contains(r.Leaf, newline):
		return errors.New("its leaf is damaged, or out of order")
	case leaf.Time.Before(c.Last):
		return errors.New("its time is before that of the record before it")
	case r.Body.JSON != nil && (len(r.Body.Salt) != SaltSize || r.Body.Hash() != leaf.carried() || bytes.Contains(r.Body.JSON, newline)):
		return errors.New("its body does not match the hash in its leaf")
	}
	c.Last = leaf.Time
	switch {
	case before.Size() == 0:
		var first lineage
		if leaf.Kind != KindKeys || first.follow(r.Leaf, 0, Hash{}) != nil || first.keys[0] != c.Key {
			return errors.New("it does not hold the ledger's key")
		}
	case leaf.Kind == KindKeys:
		return keys.follow(r.Leaf, before.Size(), before.Root())
	case leaf.Kind == KindErasure:
		_, err := readErasure(r.Leaf, before.Size())
		return err
	}
	return nil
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

// statement cannot pass for a checkpoint, whose second line is a number.
func statement(topic string, object []byte) []byte {
	return fmt.Appendf(nil, "runtimeos statement\non %s\n%s\n", topic, object)
}

// State signs a JSON text on a topic.
func (s *Signer) State(topic string, text []byte) (signature string, err error) {
	return s.attest(statement(topic, text))
}

// States reports whether a key made a signature with State.
func States(key, topic string, text []byte, signature string) bool {
	verifier, err := newVerifier(key)
	return err == nil && attests(verifier, statement(topic, text), signature)
}

// Keeper is the centre's word on the bodies that its copy of a site's ledger lacks.
// It counts as an erasure if a lease in that ledger names its key.
type Keeper struct {
	Key       string  `json:"key"`
	Erased    Erasure `json:"erased"`
	Signature string  `json:"signature"`
}

const keeperTopic = "erased copies"

func keeperText(origin string, erased Erasure) []byte {
	text, _ := call.Marshal([]any{origin, erased}) // Strings and numbers always encode.
	return text
}

// Keep signs for the bodies that the copy of the ledger with an origin lacks.
func (s *Signer) Keep(origin string, erased Erasure) (*Keeper, error) {
	signature, err := s.State(keeperTopic, keeperText(origin, erased))
	return &Keeper{Key: s.verifierKey, Erased: erased, Signature: signature}, err
}

// followLease notes whether a lease names the key of the export's keeper.
func (v *verifier) followLease(leaf []byte) {
	var recorded struct {
		Terms struct {
			Centre string `json:"centre"`
		} `json:"terms"`
	}
	if k := v.head.Keeper; k != nil && json.Unmarshal(leaf, &recorded) == nil && recorded.Terms.Centre == k.Key {
		v.kept = true
	}
}

func (v *verifier) excuseKept() error {
	k := v.head.Keeper
	if k == nil {
		return nil
	}
	if !v.kept || !States(k.Key, keeperTopic, keeperText(v.report.Origin, k.Erased), k.Signature) {
		return &Failure{Line: 1, Index: -1, Reason: "its list of erased bodies is not signed by a centre that leased to this ledger"}
	}
	v.absent.excuse(k.Erased)
	return nil
}

// Add lists a record that comes after all that the erasure has.
func (e *Erasure) Add(index int64) {
	if n := len(e.Records); n > 0 && e.Records[n-1][1] == index-1 {
		e.Records[n-1][1] = index
	} else {
		e.Records = append(e.Records, [2]int64{index, index})
	}
}
