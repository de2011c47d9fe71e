package ledger

import (
	"encoding/hex"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// Cursor is a place in a ledger: how many records lie before it and, if Root is
// set, which ones.
type Cursor struct {
	Size int64
	Root *Hash
}

// ParseCursor reads a cursor that Stream wrote, or a bare index. "" is the start.
func ParseCursor(text string) (c Cursor, ok bool) {
	if text == "" {
		return c, true
	}
	number, root, pinned := strings.Cut(text, "-")
	size, err := strconv.ParseUint(number, 10, 62)
	if c.Size = int64(size); err != nil || !pinned {
		return c, err == nil
	}
	raw, err := hex.DecodeString(root)
	if err != nil || len(raw) != len(Hash{}) {
		return c, false
	}
	c.Root = new(Hash(raw))
	return c, true
}

// Stream writes records as an export does, but each with the cursor that follows it
// in place of the chain. It appends them to tree, which holds those before.
func Stream(w io.Writer, tree *Tree, records []Record) error {
	for _, r := range records {
		tree.Append(LeafHash(r.Leaf), nil)
		root := tree.Root()
		if err := writeRecord(w, r, fmt.Appendf(nil, `,"cursor":"%d-%x"`, tree.Size(), root[:])); err != nil {
			return err
		}
	}
	return nil
}
