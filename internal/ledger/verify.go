package ledger

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// VerifyOptions hold an export or a receipt to what the auditor kept elsewhere.
type VerifyOptions struct {
	// Key, if set, is a verifier key that must have signed the export, or have handed
	// over to the key that did. Of several, one a line, any will do.
	Key string
	// Witnesses are the public keys of witnesses, each of which must have cosigned.
	Witnesses []string
	// Checkpoint, if not nil, is a signed checkpoint that the export must extend.
	Checkpoint []byte
	// Progress, if set, is called now and then with the number of records checked.
	Progress func(records int64)
	// Visit, if set, is given each record that passes its own checks, before the
	// checkpoint vouches for it. Its bytes are good only during the call. A redacted
	// or erased record has no Body. An error ends the verification.
	Visit func(Record) error
}

const (
	maxHeader     = 1 << 20
	progressEvery = 4096
)

// verifier holds all that is remembered from one line to the next.
type verifier struct {
	lines    *lines
	splitter splitter
	head     Head
	lineage  lineage
	absent   absences
	kept     bool // a lease names the key of the head's Keeper
	tree     Tree
	chain    Hash
	roots    map[int64]Hash // the tree's root at the size of each kept or witnessed checkpoint
	report   Report
	visit    func(Record) error
}

// Verify checks an export in one pass, holding one line at a time. A failed
// check is a *Failure. Any other error is about the options, or about a file
// that cannot be read as an export at all.
func Verify(r io.Reader, o VerifyOptions) (Report, error) {
	if err := o.normalise(); err != nil {
		return Report{}, err
	}
	lines, err := newLines(r, 256<<10)
	if err != nil {
		return Report{}, fmt.Errorf("reading the export: %w", err)
	}
	v := &verifier{lines: lines, visit: o.Visit, report: Report{Kinds: map[Kind]int64{}, Verdicts: map[string]int64{}}}
	if err := v.header(); err != nil {
		return Report{}, err
	}
	if err := v.expect(o); err != nil {
		return Report{}, err
	}
	signed, err := v.records(o.Progress)
	if err != nil {
		return Report{}, err
	}
	if err := v.checkpoint(signed); err != nil {
		return Report{}, err
	}
	if err := cmp.Or(v.excuseKept(), v.absent.failure(), v.anchor(o)); err != nil {
		return Report{}, err
	}
	return v.report, nil
}

// CheckAnchors says why a key, a checkpoint or a witness in o is unusable.
func CheckAnchors(o VerifyOptions) error { return o.normalise() }

// normalise refuses a key or a checkpoint that is given but unusable, so that
// an empty file is never taken for no anchor.
func (o *VerifyOptions) normalise() error {
	if o.Key != "" {
		o.Key = plainText([]byte(o.Key))
		for key := range strings.SplitSeq(o.Key, "\n") {
			if err := CheckKey(key); err != nil {
				return fmt.Errorf("the key: %w", err)
			}
		}
	}
	o.Witnesses = slices.Clone(o.Witnesses)
	for i, key := range o.Witnesses {
		o.Witnesses[i] = plainText([]byte(key))
		if _, err := newWitness(o.Witnesses[i]); err != nil {
			return fmt.Errorf("the witness: %w", err)
		}
	}
	if o.Checkpoint != nil {
		o.Checkpoint = restoreNote(o.Checkpoint)
		if _, err := ReadCheckpoint(o.Checkpoint); err != nil {
			return fmt.Errorf("the kept checkpoint: %w", err)
		}
	}
	return nil
}

// fail blames the current line, but no one record.
func (v *verifier) fail(format string, args ...any) error {
	return &Failure{Line: v.lines.number, Index: -1, Reason: fmt.Sprintf(format, args...)}
}

// missing blames the record that should have come next.
func (v *verifier) missing(format string, args ...any) error {
	return &Failure{Line: v.lines.number, Index: v.tree.Size(), Reason: fmt.Sprintf(format, args...)}
}

func (v *verifier) header() error {
	line, err := v.lines.next(maxHeader)
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("the file is empty; `runtimeos ledger export --out FILE` writes an export")
	case errors.Is(err, errLongLine):
		return errNotExport
	case err != nil:
		return fmt.Errorf("reading the export: %w", err)
	}
	var named struct {
		Format  string `json:"format"`
		Version int    `json:"version"`
	}
	if err := json.Unmarshal(line, &named); err != nil || named.Format != formatName {
		return v.noHeader(line)
	}
	if named.Version > Format {
		return fmt.Errorf("the export has format version %d, and this build reads up to %d; upgrade runtimeos", named.Version, Format)
	}
	var h header
	if err := json.Unmarshal(line, &h, json.RejectUnknownMembers(true)); err != nil || h.Version < 1 {
		return v.fail(`the header must have a "format", a "version", "keys", perhaps "witnessed" and "keeper", and nothing else`)
	}
	key, err := newVerifier(h.Keys.Ledger)
	if err != nil {
		return v.fail("the header's ledger key is damaged")
	}
	v.head, v.report.Origin = h.Head, key.Name()
	return nil
}

var errNotExport = errors.New("this is not a ledger export: its first line does not name the format " + formatName +
	"; `runtimeos ledger export --out FILE` writes one")

// noHeader tells an export that has lost its header from some other file.
func (v *verifier) noHeader(first []byte) error {
	damaged := v.fail("the header is missing or damaged")
	switch {
	case bytes.HasPrefix(first, []byte("\x1f\x8b")), bytes.HasPrefix(first, []byte("PK\x03\x04")):
		return errors.New("the file is compressed; unpack it first")
	case bytes.Equal(first, []byte("{")):
		return fmt.Errorf("%w, with one JSON object a line, which must not be reformatted", errNotExport)
	case bytes.Contains(first, []byte(`"`+formatName+`"`)), bytes.Contains(first, []byte(`"leaf":`)):
		return damaged
	}
	if second, err := v.lines.next(maxHeader); err == nil && bytes.Contains(second, []byte(`"leaf":`)) {
		return damaged
	}
	return errNotExport
}

// expect notes the sizes at which the root will be wanted, and refuses at once a
// key that no hand-over could lead to.
func (v *verifier) expect(o VerifyOptions) error {
	if o.Key != "" && !strings.Contains("\n"+o.Key, "\n"+v.report.Origin+"+") {
		return v.otherKey()
	}
	v.roots = map[int64]Hash{0: v.tree.Root()}
	for _, signed := range append([]string{string(o.Checkpoint)}, v.head.Witnessed...) {
		if c, err := ReadCheckpoint([]byte(signed)); err == nil && c.Size > 0 {
			v.roots[c.Size] = Hash{}
		}
	}
	return nil
}

func (v *verifier) otherKey() error {
	return &Failure{Line: 1, Index: -1, Reason: fmt.Sprintf(
		"the export has the key %s, not the key given: it is another ledger's, or it was signed again, or it is older than that key", v.head.Keys.Ledger)}
}

// records checks every record, and returns the checkpoint that follows them.
func (v *verifier) records(progress func(int64)) ([]byte, error) {
	for {
		line, err := v.lines.next(maxLine)
		if errors.Is(err, io.EOF) {
			return nil, v.fail("the export ends after %d records with no signed checkpoint: it was cut short", v.tree.Size())
		}
		if err != nil {
			return nil, fmt.Errorf("reading the export: %w", err)
		}
		if bytes.HasPrefix(bytes.TrimLeft(line, "{ "), []byte(`"checkpoint"`)) {
			signed, err := v.splitter.checkpoint(line)
			if err != nil {
				return nil, v.fail("the checkpoint's line is damaged: %v", err)
			}
			return signed, nil
		}
		if err := v.record(line); err != nil {
			return nil, err
		}
		size := v.tree.Size()
		if _, wanted := v.roots[size]; wanted {
			v.roots[size] = v.tree.Root()
		}
		if progress != nil && size%progressEvery == 0 {
			progress(size)
		}
	}
}

func (v *verifier) checkpoint(signed []byte) error {
	size := v.tree.Size()
	if size == 0 {
		return v.missing("it is missing: every ledger starts with a record of its keys")
	}
	c, err := openCheckpoint(signed, v.lineage.current())
	switch {
	case err != nil:
		return v.fail("the export's checkpoint is not valid: %v", err)
	case c.Size > size:
		return v.missing("it is missing: the checkpoint covers %d records, and only %d come before it", c.Size, size)
	case c.Size < size:
		return &Failure{Index: c.Size, Reason: fmt.Sprintf("it is not signed: the checkpoint covers %d records, and the export has %d", c.Size, size)}
	case c.Root != v.tree.Root():
		return v.fail("the records have the root %s, but the signed checkpoint has %s: records were rewritten", v.tree.Root(), c.Root)
	}
	v.report.Size, v.report.Root = c.Size, c.Root

	switch _, err := v.lines.next(maxLine); {
	case err == nil:
		return v.fail("more follows the checkpoint, which must be the last line")
	case !errors.Is(err, io.EOF):
		return fmt.Errorf("reading the export: %w", err)
	}
	return nil
}

// anchor holds the export to the caller's key, kept checkpoint and witnesses.
func (v *verifier) anchor(o VerifyOptions) (err error) {
	if o.Key != "" && !v.lineage.holdsAny(o.Key) {
		return v.otherKey()
	}
	v.report.name(&v.lineage, o)
	if o.Checkpoint != nil {
		if err := v.extendsKept(o.Checkpoint); err != nil {
			return err
		}
	}
	v.report.Witnesses, err = witnessed(o.Witnesses, v.head.Witnessed, func(c Checkpoint) bool {
		return c.Origin == v.report.Origin && c.Size <= v.tree.Size() && c.Root == v.roots[c.Size]
	})
	return err
}

func (v *verifier) extendsKept(signed []byte) error {
	switch kept, err := v.lineage.open(signed); {
	case err != nil:
		return whole("the kept checkpoint does not fit this export's key: %v", err)
	case kept.Size > v.tree.Size():
		return &Failure{Index: v.tree.Size(), Reason: fmt.Sprintf(
			"it is missing: the kept checkpoint covers %d records, and the export has %d; the export was cut, or is older than the checkpoint", kept.Size, v.tree.Size())}
	case kept.Root != v.roots[kept.Size]:
		return whole("the first %d records have the root %s, but the kept checkpoint has %s: the ledger's history was rewritten", kept.Size, v.roots[kept.Size], kept.Root)
	default:
		v.report.Extends = &kept
		return nil
	}
}
