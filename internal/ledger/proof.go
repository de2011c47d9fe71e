package ledger

import (
	"math/bits"

	"golang.org/x/mod/sumdb/tlog"
)

// Nodes gives the hash of a complete subtree: the one at an index, counted along its level.
type Nodes func(level int, index int64) (Hash, error)

// ReadHashes implements tlog.HashReader.
func (node Nodes) ReadHashes(indexes []int64) (hashes []Hash, err error) {
	hashes = make([]Hash, len(indexes))
	for i, index := range indexes {
		if hashes[i], err = node(tlog.SplitStoredHashIndex(index)); err != nil {
			return nil, err
		}
	}
	return hashes, nil
}

// Inclusion proves that a record is among the first size.
func (node Nodes) Inclusion(index, size int64) ([]Hash, error) {
	proof, err := tlog.ProveRecord(size, index, node)
	return append([]Hash{}, proof...), err
}

// Consistency proves that the first size records begin with the first old.
func (node Nodes) Consistency(old, size int64) ([]Hash, error) {
	if old == 0 {
		return []Hash{}, nil
	}
	proof, err := tlog.ProveTree(size, old, node)
	return append([]Hash{}, proof...), err
}

// rootBefore returns the root of the records before index, from an inclusion proof
// that has been checked: the hashes to the left of its path are that tree's peaks.
func rootBefore(proof []Hash, index, size int64) Hash {
	before := Tree{size: index}
	for i := len(proof) - 1; i >= 0; i-- {
		left := int64(1) << (bits.Len64(uint64(size-1)) - 1) //nolint:gosec // A tree with a proof has two records or more.
		if index < left {
			size = left
			continue
		}
		before.peaks, index, size = append(before.peaks, proof[i]), index-left, size-left
	}
	return before.Root()
}
