package ledger

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const receiptName = "runtimeos-receipt"

// Receipt is one decision's records, and those that they rest on, each with the
// proof that it is in the ledger. Hashed bytes are held in strings, so a receipt
// survives being reformatted.
type Receipt struct {
	Format     string `json:"format"`
	Version    int    `json:"version"`
	Decision   string `json:"decision"`
	Checkpoint string `json:"checkpoint" doc:"A C2SP signed note. Every proof leads to its root."`
	// Witnessed are earlier checkpoints with their cosignatures.
	Witnessed []string `json:"witnessed,omitempty"`
	// Extends proves that Checkpoint extends those, and any that the caller has kept.
	Extends []Extension `json:"extends,omitempty"`
	Records []Entry     `json:"records"`
	// Seal is the ledger key's word that the receipt was made with just these records.
	Seal string `json:"seal"`
}

// Extension is an RFC 6962 consistency proof from an earlier size.
type Extension struct {
	Size  int64    `json:"size"`
	Proof []string `json:"proof"`
}

// Entry is a record in a receipt.
type Entry struct {
	Index int64  `json:"index"`
	Leaf  string `json:"leaf"`
	Salt  []byte `json:"salt,omitempty"`
	// Body is the body, or its redacted copy. One that is not UTF-8 is in Bytes.
	Body  string `json:"body,omitempty"`
	Bytes []byte `json:"bytes,omitempty"`
	// Withheld says why a body that the leaf names is not here.
	Withheld Withheld `json:"withheld,omitempty"`
	// Told is the Runtime's account of a withheld body. Only the seal vouches for it.
	Told  []string `json:"told,omitempty"`
	Proof []string `json:"proof"`
}

// Withheld is why a receipt lacks a body.
type Withheld string

// The reasons.
const (
	Erased  Withheld = "erased"  // it is gone from the ledger, by an erasure in the receipt
	Quotes  Withheld = "quotes"  // it holds part of another decision
	Private Withheld = "private" // whoever asked for the receipt may not see it
)

// NewEntry returns a record as an export would show it, with its inclusion proof.
func NewEntry(r Record, proof []Hash) Entry {
	part := r.Exported()
	e := Entry{Index: r.Index, Leaf: string(r.Leaf), Salt: part.Salt, Proof: spell(proof)}
	if utf8.Valid(part.JSON) {
		e.Body = string(part.JSON)
	} else {
		e.Bytes = part.JSON
	}
	return e
}

// NewExtension returns a consistency proof as a receipt holds it.
func NewExtension(size int64, proof []Hash) Extension { return Extension{size, spell(proof)} }

func spell(proof []Hash) []string {
	text := make([]string, len(proof))
	for i, h := range proof {
		text[i] = h.String()
	}
	return text
}

// Withhold takes the body out.
func (e *Entry) Withhold(why Withheld, told ...string) {
	e.Salt, e.Body, e.Bytes, e.Withheld, e.Told = nil, "", nil, why, nil
	for _, line := range told {
		e.Told = append(e.Told, string([]rune(line))) // The seal is over what JSON can carry.
	}
}

// Part returns the body that the entry carries, if it carries one.
func (e *Entry) Part() Part {
	if e.Body != "" {
		return Part{Salt: e.Salt, JSON: []byte(e.Body)}
	}
	return Part{Salt: e.Salt, JSON: e.Bytes}
}

// Seal completes a receipt whose proofs lead to a tree of this size and root.
func (s *Signer) Seal(r *Receipt, size int64, root Hash) error {
	checkpoint, err := s.Sign(size, root)
	if err != nil {
		return err
	}
	r.Format, r.Version, r.Checkpoint = receiptName, Format, string(checkpoint)
	r.Seal, err = s.attest(r.sealText(size, root))
	return err
}

func (r *Receipt) sealText(size int64, root Hash) []byte {
	contents := sha256.New()
	for _, e := range r.Records {
		fmt.Fprintf(contents, "%d %d:%s", e.Index, len(e.Withheld), e.Withheld)
		for _, line := range e.Told {
			fmt.Fprintf(contents, " %d:%s", len(line), line)
		}
		fmt.Fprintln(contents)
	}
	return fmt.Appendf(nil, "runtimeos receipt\n%s\n%s\n%d\n%s\n", r.Decision, Hash(contents.Sum(nil)), size, root)
}

// Encode writes the receipt as indented JSON.
func (r *Receipt) Encode(w io.Writer) error {
	data, err := json.Marshal(r, jsontext.WithIndent("  "))
	if err != nil {
		return fmt.Errorf("encoding the receipt: %w", err)
	}
	// Escaped, a signature's dash survives any code page.
	_, err = w.Write(append(bytes.ReplaceAll(data, []byte("—"), []byte(`\u2014`)), '\n'))
	return err
}

// SniffSize is how much of a file IsReceipt needs.
const SniffSize = 256 << 10

// IsReceipt tells a receipt from an export by the start of the file.
func IsReceipt(start []byte) bool {
	start = bytes.ReplaceAll(start, []byte{0}, nil) // as UTF-16 has
	before, _, found := bytes.Cut(start, []byte(`"`+receiptName+`"`))
	return found && !bytes.Contains(before, []byte(`"`+formatName+`"`))
}
