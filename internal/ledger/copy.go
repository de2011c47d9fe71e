package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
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
