package store

import (
	"errors"
	"fmt"

	"github.com/runtime-os/runtimeos/internal/ledger"
)

// Extends reports whether the ledger begins with the tree of that size and root.
func (tx *Tx) Extends(size int64, root ledger.Hash) bool {
	switch {
	case size == 0:
		return true
	case size >= tx.Size():
		return size == tx.Size() && root == tx.Root()
	}
	got, err := ledger.RootOf(size, tx.node)
	tx.fail(err)
	return got == root
}

// Nodes returns the ledger's tree, to make proofs from. It reads each node once.
func (tx *Tx) Nodes() ledger.Nodes {
	known := map[[2]int64]ledger.Hash{}
	return func(level int, n int64) (hash ledger.Hash, err error) {
		at := [2]int64{int64(level), n}
		hash, ok := known[at]
		if !ok {
			if hash, err = tx.node(level, n); err == nil {
				known[at] = hash
			}
		}
		return hash, err
	}
}

// node derives a complete subtree's hash from the stored level at or below it.
func (tx *Tx) node(level int, n int64) (ledger.Hash, error) {
	width := int64(1) << (level % ledger.TileHeight)
	var tree ledger.Tree
	if tx.hashes(level-level%ledger.TileHeight, n*width, (n+1)*width, func(h ledger.Hash) { tree.Append(h, nil) }); tree.Size() != width {
		return ledger.Hash{}, errors.Join(tx.err, fmt.Errorf("records are missing after record %d", n<<level))
	}
	return tree.Root(), nil
}

// hashes visits the nodes with from <= n < to, at a level that is stored.
func (tx *Tx) hashes(level int, from, to int64, visit func(ledger.Hash)) {
	if level == 0 {
		tx.eachLeaf(from, to, func(leaf []byte) { visit(ledger.LeafHash(leaf)) })
		return
	}
	var data []byte
	tx.each("SELECT hash FROM nodes WHERE level = $1 AND n >= $2 AND n < $3 ORDER BY n", []any{level, from, to}, []any{&data}, func() {
		var hash ledger.Hash
		copy(hash[:], data)
		visit(hash)
	})
}

func (tx *Tx) eachLeaf(from, to int64, visit func(leaf []byte)) {
	var leaf []byte
	tx.each("SELECT leaf FROM records WHERE idx >= $1 AND idx < $2 ORDER BY idx", []any{from, to}, []any{&leaf}, func() { visit(leaf) })
}

// Tile returns the bytes of a C2SP tile, which must be In the ledger.
func (tx *Tx) Tile(t ledger.Tile) (data []byte) {
	level, from, to := t.Span()
	found := 0
	if t.Level == ledger.Entries {
		tx.eachLeaf(from, to, func(leaf []byte) { data, found = ledger.AppendEntry(data, leaf), found+1 })
	} else {
		tx.hashes(level, from, to, func(h ledger.Hash) { data, found = append(data, h[:]...), found+1 })
	}
	if found != t.Width {
		tx.fail(fmt.Errorf("records are missing after record %d", from<<level))
	}
	return data
}
