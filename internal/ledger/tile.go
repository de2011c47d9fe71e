package ledger

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"golang.org/x/mod/sumdb/tlog"
)

const (
	// MaxLeaf is the longest leaf in bytes, since a C2SP entry states its length in 16 bits.
	MaxLeaf = math.MaxUint16
	// TileHeight is the number of the tree's levels in a tile.
	TileHeight = 8
	// Entries is the Level of a tile that holds leaves, and not their hashes.
	Entries = -1
)

// Tile names a C2SP tile: Width hashes from the Index-th 256 at a Level.
type Tile struct {
	Level, Width int
	Index        int64
}

// ParseTile reads what follows "tile/" in a path, such as 0/x001/234.p/17 or entries/005.
func ParseTile(path string) (Tile, bool) {
	// C2SP's paths are those of Go's checksum database, less the height and with one word changed.
	if strings.HasPrefix(path, "data/") {
		return Tile{}, false
	}
	if rest, ok := strings.CutPrefix(path, "entries/"); ok {
		path = "data/" + rest
	}
	t, err := tlog.ParseTilePath(fmt.Sprintf("tile/%d/%s", TileHeight, path))
	return Tile{Level: t.L, Width: t.W, Index: t.N}, err == nil && t.L < 64/TileHeight && t.N >= 0 && t.N < 1<<54
}

// Span returns the level of the tree that the tile lists, and which of its nodes.
func (t Tile) Span() (level int, from, to int64) {
	from = t.Index << TileHeight
	return max(t.Level, 0) * TileHeight, from, from + int64(t.Width)
}

// In reports whether a ledger of this size has all of the tile.
func (t Tile) In(size int64) bool {
	level, _, to := t.Span()
	return to <= size>>level
}

// AppendEntry adds a leaf of at most MaxLeaf bytes to a bundle of entries.
func AppendEntry(bundle, leaf []byte) []byte {
	return append(binary.BigEndian.AppendUint16(bundle, uint16(len(leaf))), leaf...) //nolint:gosec // No longer leaf is ever stored.
}
