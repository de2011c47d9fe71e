package ledger

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"golang.org/x/mod/sumdb/tlog"
)

// Hash is a node of the tree. It prints as base64.
type Hash = tlog.Hash

// LeafHash returns the RFC 6962 hash of a leaf's bytes.
func LeafHash(leaf []byte) Hash { return tlog.RecordHash(leaf) }

// Tree is the frontier of an RFC 6962 tree: enough to append to it and to know
// its root. The zero value is empty. Copy one with Clone, never by assignment.
type Tree struct {
	size int64
	// peaks are the roots of the complete subtrees, largest first: one for each bit set in size.
	peaks []Hash
}

// Append adds a leaf. If visit is not nil, it sees each node that the leaf
// completes, from the leaf itself at level 0 upwards.
func (t *Tree) Append(leaf Hash, visit func(level int, index int64, h Hash)) {
	h := leaf
	for level, index := 0, t.size; ; level, index = level+1, index/2 {
		if visit != nil {
			visit(level, index, h)
		}
		if index%2 == 0 {
			break
		}
		last := len(t.peaks) - 1
		h, t.peaks = tlog.NodeHash(t.peaks[last], h), t.peaks[:last]
	}
	t.peaks = append(t.peaks, h)
	t.size++
}

// Size returns the number of leaves.
func (t *Tree) Size() int64 { return t.size }

// Root returns the tree's hash. That of an empty tree is SHA-256 of nothing.
func (t *Tree) Root() Hash {
	if len(t.peaks) == 0 {
		return sha256.Sum256(nil)
	}
	root := t.peaks[len(t.peaks)-1]
	for _, peak := range slices.Backward(t.peaks[:len(t.peaks)-1]) {
		root = tlog.NodeHash(peak, root)
	}
	return root
}

// Clone returns a tree that can grow apart from t.
func (t *Tree) Clone() *Tree { return &Tree{size: t.size, peaks: slices.Clone(t.peaks)} }

// MarshalBinary returns the size as eight big-endian bytes, then the peaks.
func (t *Tree) MarshalBinary() ([]byte, error) {
	data, err := binary.Append(make([]byte, 0, 8+len(t.peaks)*tlog.HashSize), binary.BigEndian, t.size)
	for _, peak := range t.peaks {
		data = append(data, peak[:]...)
	}
	return data, err
}

// UnmarshalBinary reads what MarshalBinary wrote. On an error, t is unchanged.
func (t *Tree) UnmarshalBinary(data []byte) error {
	if len(data) < 8 {
		return errors.New("the ledger's stored tree is cut short")
	}
	size, hashes := binary.BigEndian.Uint64(data), data[8:]
	if size > math.MaxInt64 || len(hashes) != bits.OnesCount64(size)*tlog.HashSize {
		return fmt.Errorf("the ledger's stored tree is damaged: %d bytes of hashes do not fit %d records", len(hashes), size)
	}
	*t = Tree{size: int64(size)}
	for peak := range slices.Chunk(hashes, tlog.HashSize) {
		t.peaks = append(t.peaks, Hash(peak))
	}
	return nil
}

// RootOf returns the root that a tree had at an earlier size.
func RootOf(size int64, node Nodes) (Hash, error) {
	t, err := TreeOf(size, node)
	if err != nil {
		return Hash{}, err
	}
	return t.Root(), nil
}

// TreeOf returns a tree as it was at an earlier size. It asks node only for
// complete subtrees, which are the ones that Append visits.
func TreeOf(size int64, node Nodes) (*Tree, error) {
	if size < 0 {
		return nil, fmt.Errorf("a tree cannot have %d records", size)
	}
	t := &Tree{size: size}
	for level := bits.Len64(uint64(size)) - 1; level >= 0; level-- {
		if size>>level&1 == 0 {
			continue
		}
		peak, err := node(level, size>>level-1)
		if err != nil {
			return nil, fmt.Errorf("finding the root of %d records: %w", size, err)
		}
		t.peaks = append(t.peaks, peak)
	}
	return t, nil
}
