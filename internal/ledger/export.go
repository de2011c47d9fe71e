package ledger

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"iter"
	"strconv"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/runtime-os/runtimeos/internal/call"
)

const formatName = "runtimeos-ledger"

// header is an export's first line.
type header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Head
}

// Head is what an export says before its records.
type Head struct {
	// Keys are those of record 0.
	Keys PublicKeys `json:"keys"`
	// Witnessed are checkpoints with their cosignatures. They come first, so that a
	// checker knows at which sizes to note the root.
	Witnessed []string `json:"witnessed,omitempty"`
	// Keeper is set where the export is from a centre's copy, which lacks some bodies.
	Keeper *Keeper `json:"keeper,omitempty"`
}

// link extends the chain, which starts as zeros, by one leaf. The chain proves
// nothing that the tree does not. It shows which record was the first to change.
func link(chain, leaf Hash) Hash {
	var both [2 * tlog.HashSize]byte
	copy(both[:], chain[:])
	copy(both[tlog.HashSize:], leaf[:])
	return sha256.Sum256(both[:])
}

// Export writes a ledger as JSON Lines. checkpoint is called after the last record,
// and covers them all. They are copied as they are, since judging them is Verify's
// job. After an error the output has no checkpoint, and so never verifies.
func Export(w io.Writer, head Head, records iter.Seq2[Record, error], checkpoint func() []byte) error {
	first, err := noteLine(header{Format: formatName, Version: Format, Head: head})
	if err != nil {
		return fmt.Errorf("writing the export's header: %w", err)
	}
	out := bufio.NewWriterSize(w, 64<<10)
	if err := writeAll(out, first, newline); err != nil {
		return err
	}
	var chain Hash
	var end []byte
	for record, err := range records {
		if err != nil {
			return fmt.Errorf("reading records for the export: %w", err)
		}
		chain = link(chain, LeafHash(record.Leaf))
		end = append(base64.StdEncoding.AppendEncode(append(end[:0], `,"chain":"`...), chain[:]), '"')
		if err := writeRecord(out, record, end); err != nil {
			return err
		}
	}
	last, err := noteLine(map[string]string{"checkpoint": string(checkpoint())})
	if err != nil {
		return fmt.Errorf("writing the export's checkpoint: %w", err)
	}
	if err := writeAll(out, last, newline); err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return fmt.Errorf("writing the export: %w", err)
	}
	return nil
}

// noteLine encodes a line that holds signed notes. Escaped, a signature's dash
// survives any code page.
func noteLine(v any) ([]byte, error) {
	line, err := call.Marshal(v)
	return bytes.ReplaceAll(line, []byte("—"), []byte(`\u2014`)), err
}

var newline, endOfRecord = []byte("\n"), []byte("}\n")

// writeRecord writes a record's line, whose last member is end.
func writeRecord(out io.Writer, r Record, end []byte) error {
	part := r.Exported()
	if bytes.Contains(r.Leaf, newline) || bytes.Contains(part.JSON, newline) {
		return fmt.Errorf("record %d holds a line break, which the Runtime never writes: the store was changed", r.Index)
	}
	start := append(strconv.AppendInt([]byte(`{"index":`), r.Index, 10), `,"leaf":`...)
	var middle []byte
	if part.JSON != nil {
		middle = append(base64.StdEncoding.AppendEncode([]byte(`,"salt":"`), part.Salt), `","body":`...)
	}
	return writeAll(out, start, r.Leaf, middle, part.JSON, end, endOfRecord)
}

// Exported returns the part that an export carries. If the redacted copy is
// lost or the leaf is in doubt, that is nothing rather than the whole body.
func (r Record) Exported() Part {
	if r.Redacted.JSON != nil {
		return r.Redacted
	}
	if bytes.Contains(r.Leaf, []byte(`"redacted"`)) {
		if leaf, err := ParseLeaf(r.Leaf); err != nil || leaf.Redacted != "" {
			return Part{}
		}
	}
	return r.Body
}

func writeAll(w io.Writer, pieces ...[]byte) error {
	for _, piece := range pieces {
		if _, err := w.Write(piece); err != nil {
			return fmt.Errorf("writing the export: %w", err)
		}
	}
	return nil
}
