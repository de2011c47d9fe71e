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
	Format  string     `json:"format"`
	Version int        `json:"version"`
	Keys    PublicKeys `json:"keys"`
}

// link extends the chain, which starts as zeros, by one leaf. The chain proves
// nothing that the tree does not. It shows which record was the first to change.
func link(chain, leaf Hash) Hash {
	var both [2 * tlog.HashSize]byte
	copy(both[:], chain[:])
	copy(both[tlog.HashSize:], leaf[:])
	return sha256.Sum256(both[:])
}

// Export writes a ledger as JSON Lines. records are those that checkpoint
// covers, in order. They are copied as they are, since judging them is Verify's
// job. After an error the output has no checkpoint, and so never verifies.
func Export(w io.Writer, keys PublicKeys, records iter.Seq2[Record, error], checkpoint []byte) error {
	first, err := call.Marshal(header{Format: formatName, Version: Format, Keys: keys})
	if err != nil {
		return fmt.Errorf("writing the export's header: %w", err)
	}
	last, err := call.Marshal(map[string]string{"checkpoint": string(checkpoint)})
	if err != nil {
		return fmt.Errorf("writing the export's checkpoint: %w", err)
	}
	// Escaped, the signature's dash survives any code page.
	last = bytes.ReplaceAll(last, []byte("—"), []byte(`\u2014`))

	out := bufio.NewWriterSize(w, 64<<10)
	if err := writeAll(out, first, newline); err != nil {
		return err
	}
	var chain Hash
	for record, err := range records {
		if err != nil {
			return fmt.Errorf("reading records for the export: %w", err)
		}
		chain = link(chain, LeafHash(record.Leaf))
		if err := writeRecord(out, record, chain); err != nil {
			return err
		}
	}
	if err := writeAll(out, last, newline); err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return fmt.Errorf("writing the export: %w", err)
	}
	return nil
}

var newline = []byte("\n")

func writeRecord(out io.Writer, r Record, chain Hash) error {
	part := r.exported()
	if bytes.Contains(r.Leaf, newline) || bytes.Contains(part.JSON, newline) {
		return fmt.Errorf("record %d holds a line break, which the Runtime never writes: the store was changed", r.Index)
	}
	start := append(strconv.AppendInt([]byte(`{"index":`), r.Index, 10), `,"leaf":`...)
	var middle []byte
	if part.JSON != nil {
		middle = append(base64.StdEncoding.AppendEncode([]byte(`,"salt":"`), part.Salt), `","body":`...)
	}
	end := append(base64.StdEncoding.AppendEncode([]byte(`,"chain":"`), chain[:]), "\"}\n"...)
	return writeAll(out, start, r.Leaf, middle, part.JSON, end)
}

// exported returns the part that an export carries. If the redacted copy is
// lost or the leaf is in doubt, that is nothing rather than the whole body.
func (r Record) exported() Part {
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
