package ledger

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/tlog"
)

// maxReceipt bounds the memory that reading a receipt can take.
const maxReceipt = 512 << 20

// Proven is a receipt whose proofs, keys and seal hold.
type Proven struct {
	Decision string `json:"decision"`
	Checkpoint
	Anchors
	Records []ProvenRecord `json:"-"`
}

// ProvenRecord is a record that is in the ledger. As in an export, a redacted one has no Body.
type ProvenRecord struct {
	Record
	Withheld Withheld
	Told     []string
	// ErasedBy is the index of the erasure that lists it.
	ErasedBy int64
}

// VerifyReceipt checks that a receipt's records are in the ledger, and that it is
// as the Runtime made it. It does not judge what they say. Its errors are as Verify's.
func VerifyReceipt(file io.Reader, o VerifyOptions) (*Proven, error) {
	if err := o.normalise(); err != nil {
		return nil, err
	}
	r, err := readReceipt(file)
	if err != nil {
		return nil, err
	}
	head, err := ReadCheckpoint([]byte(r.Checkpoint))
	if err != nil {
		return nil, whole("its checkpoint is not valid: %v", err)
	}
	v := &receiptVerifier{receipt: r, Proven: Proven{Decision: r.Decision, Checkpoint: head}}
	for _, e := range r.Records {
		if err := v.entry(e); err != nil {
			return nil, blameLeaf(e.Index, []byte(e.Leaf), err.Error())
		}
	}
	if err := v.sealed(); err != nil {
		return nil, err
	}
	if err := v.anchor(o); err != nil {
		return nil, err
	}
	return &v.Proven, nil
}

func readReceipt(file io.Reader) (*Receipt, error) {
	lines, err := newLines(file, 64<<10)
	if err != nil {
		return nil, fmt.Errorf("reading the receipt: %w", err)
	}
	data, err := io.ReadAll(io.LimitReader(lines.r, maxReceipt))
	if err != nil {
		return nil, fmt.Errorf("reading the receipt: %w", err)
	}
	var r Receipt
	var named struct {
		Version int `json:"version"`
	}
	if json.Unmarshal(data, &named) == nil && named.Version > Format {
		return nil, fmt.Errorf("the receipt has format version %d, and this build reads up to %d; upgrade runtimeos", named.Version, Format)
	}
	if err := json.Unmarshal(data, &r, json.RejectUnknownMembers(true)); err != nil {
		if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
			return nil, whole("it is damaged: %s is not a member of a receipt, or has the wrong type", printable(string(wrong.JSONPointer)))
		}
		return nil, whole("it is damaged: %v", syntaxError(err))
	}
	if r.Format != receiptName || r.Version < 1 {
		return nil, whole(`it is damaged: it needs the "format" %s, and a "version"`, receiptName)
	}
	return &r, nil
}

type receiptVerifier struct {
	Proven
	receipt *Receipt
	lineage lineage
}

func blameLeaf(index int64, leaf []byte, reason string) error {
	f := &Failure{Index: max(index, -1), Reason: reason}
	f.Kind, f.ID = identify(leaf)
	return f
}

// parseProof returns a hash that proves nothing for one that cannot be read.
func parseProof(text []string) []Hash {
	proof := make([]Hash, len(text))
	for i, h := range text {
		if raw, err := strictBase64.DecodeString(h); err == nil && len(raw) == tlog.HashSize {
			proof[i] = Hash(raw)
		}
	}
	return proof
}

func (v *receiptVerifier) entry(e Entry) error {
	raw, proof := []byte(e.Leaf), parseProof(e.Proof)
	var leaf checkedLeaf
	switch n := len(v.Records); {
	case n > 0 && e.Index <= v.Records[n-1].Index:
		return errors.New("it is out of order, or is there twice")
	case tlog.CheckRecord(proof, v.Size, v.Root, e.Index, LeafHash(raw)) != nil:
		return errors.New("its leaf or its proof was changed: they do not lead to the checkpoint's root")
	case json.Unmarshal(raw, &leaf) != nil || leaf.Index == nil || *leaf.Index != e.Index:
		return errors.New("its leaf has a member twice, one of the wrong type, or another index")
	case n == 0 && (e.Index != 0 || leaf.Kind != KindKeys):
		return errors.New("it comes first, where a receipt has the ledger's first keys")
	}
	r := ProvenRecord{Record: Record{Index: e.Index, Leaf: raw}, Withheld: e.Withheld, Told: e.Told}
	switch part, want := e.Part(), leaf.carried(); {
	case e.Body != "" && e.Bytes != nil, (want == "" || e.Withheld != "") && (part.JSON != nil || part.Salt != nil):
		return errors.New("a body or a salt was added")
	case want == "" || e.Withheld != "":
	case part.JSON == nil:
		return errors.New("its body was removed")
	case len(part.Salt) != SaltSize || part.Hash() != want:
		return errors.New("its body or its salt was changed: they do not match the hash in its leaf")
	case leaf.Redacted != "":
		r.Redacted = part
	default:
		r.Body = part
	}
	v.Records = append(v.Records, r)
	switch leaf.Kind {
	case KindKeys:
		return v.lineage.follow(raw, e.Index, rootBefore(proof, e.Index, v.Size))
	case KindErasure:
		erasure, err := readErasure(raw, e.Index)
		for i, earlier := range v.Records {
			if earlier.Withheld == Erased && earlier.ErasedBy == 0 && erasure.Lists(earlier.Index) {
				v.Records[i].ErasedBy = e.Index
			}
		}
		return err
	default:
		return nil
	}
}

func (v *receiptVerifier) sealed() error {
	if len(v.Records) == 0 {
		return whole("it holds no records")
	}
	if _, err := openCheckpoint([]byte(v.receipt.Checkpoint), v.lineage.current()); err != nil {
		return whole("its checkpoint is not valid: %v", err)
	}
	if !attests(v.lineage.current(), v.receipt.sealText(v.Size, v.Root), v.receipt.Seal) {
		return whole("its seal does not hold: since the Runtime made it, a record was left out or added, or what it says of one was changed")
	}
	for _, r := range v.Records {
		if r.Withheld == Erased && r.ErasedBy == 0 {
			return blameLeaf(r.Index, r.Leaf, unexcused)
		}
	}
	return nil
}

func (v *receiptVerifier) anchor(o VerifyOptions) (err error) {
	if o.Key != "" && !v.lineage.holdsAny(o.Key) {
		return whole("it has the key %s, not the key given: it is another ledger's, or it is older than that key (`runtimeos ledger key --all` prints the earlier ones)",
			v.lineage.keys[len(v.lineage.keys)-1])
	}
	v.name(&v.lineage, o)
	if o.Checkpoint != nil {
		kept, err := ReadCheckpoint(o.Checkpoint)
		if err != nil {
			return fmt.Errorf("the kept checkpoint: %w", err)
		}
		if kept.Origin == v.Origin && kept.Size != v.Size && v.extension(kept.Size) < 0 {
			return fmt.Errorf("the receipt was made at %d records, and holds no proof that ties it to the kept checkpoint of %d; "+
				"get one that does with `runtimeos ledger receipt %s --checkpoint FILE`", v.Size, kept.Size, printable(v.Decision))
		}
		if _, err := v.lineage.open(o.Checkpoint); err != nil {
			return whole("the kept checkpoint does not fit this receipt's key: %v", err)
		}
		if !v.extends(kept) {
			return whole("its ledger does not begin with the %d records of the kept checkpoint: the ledger's history was rewritten", kept.Size)
		}
		v.Extends = &kept
	}
	v.Witnesses, err = witnessed(o.Witnesses, v.receipt.Witnessed, v.extends)
	return err
}

func (v *receiptVerifier) extension(size int64) int {
	return slices.IndexFunc(v.receipt.Extends, func(e Extension) bool { return e.Size == size })
}

func (v *receiptVerifier) extends(c Checkpoint) bool {
	i := v.extension(c.Size)
	return c == v.Checkpoint ||
		c.Origin == v.Origin && i >= 0 && tlog.CheckTree(parseProof(v.receipt.Extends[i].Proof), v.Size, v.Root, c.Size, c.Root) == nil
}
