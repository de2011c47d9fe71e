package ledger

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/runtime-os/runtimeos/internal/call"
)

// checkedLeaf is the part of a Leaf that verification reads.
type checkedLeaf struct {
	Format   int       `json:"v"`
	Index    *int64    `json:"index"`
	Kind     Kind      `json:"kind"`
	Time     time.Time `json:"time"`
	Verdict  string    `json:"verdict"`
	Body     string    `json:"body"`
	Redacted string    `json:"redacted"`
}

// carried returns the hash of the part that exports and receipts carry, or "".
func (l checkedLeaf) carried() string { return cmp.Or(l.Redacted, l.Body) }

// record checks one record's line, and adds it to the tree and the report.
func (v *verifier) record(line []byte) error {
	index := v.tree.Size()
	r, err := v.splitter.record(line)
	if err != nil {
		return v.blame(line, index, fmt.Errorf("its line is damaged: %w", err))
	}
	var leaf checkedLeaf
	leafErr := json.Unmarshal(r.leaf, &leaf, jsontext.AllowInvalidUTF8(true))
	stated, err := strconv.ParseInt(string(r.index), 10, 64)
	if err != nil || r.index[0] == '-' {
		return v.blame(line, index, errors.New("its line's index is not a whole number from 0"))
	}
	// A line that agrees with its leaf on another index was moved, not edited.
	if stated != index && leaf.Index != nil && *leaf.Index == stated {
		return v.misplaced(line, stated)
	}

	leafHash := LeafHash(r.leaf)
	var chain Hash
	switch {
	case stated != index:
		err = fmt.Errorf("its line gives it the index %d", stated)
	case !decodeExactly(chain[:], r.chain) || chain != link(v.chain, leafHash):
		err = errors.New("its leaf was changed: it does not match the chain hash")
	case leaf.Format > Format:
		return fmt.Errorf("line %d: record %d has format %d, and this build reads up to %d; upgrade runtimeos", v.lines.number, index, leaf.Format, Format)
	case leafErr != nil:
		err = errors.New("its leaf has a member twice, or one of the wrong type")
	default:
		if err = v.checkLeaf(leaf, r.leaf); err == nil {
			err = cmp.Or(checkBody(leaf, r), v.follow(leaf.Kind, r.leaf))
		}
	}
	if err != nil {
		return v.blame(line, index, err)
	}
	v.chain = chain
	v.tree.Append(leafHash, nil)
	v.count(leaf)
	if r.body == nil && leaf.carried() != "" {
		v.absent.add(index, v.lines.number, line)
		v.report.Erased++
	} else if leaf.Redacted != "" {
		v.report.Redacted++
	}
	if v.visit == nil {
		return nil
	}
	part := Part{JSON: r.body}
	if r.body != nil {
		part.Salt = make([]byte, SaltSize)
		decodeExactly(part.Salt, r.salt) // It has been checked.
	}
	if leaf.Redacted != "" {
		return v.visit(Record{Index: index, Leaf: r.leaf, Redacted: part})
	}
	return v.visit(Record{Index: index, Leaf: r.leaf, Body: part})
}

// follow takes in the kinds of record that change how others are judged.
func (v *verifier) follow(kind Kind, leaf []byte) error {
	switch kind {
	case KindKeys:
		return v.lineage.follow(leaf, v.tree.Size(), v.tree.Root())
	case KindLease:
		v.followLease(leaf)
		return nil
	case KindErasure:
		erasure, err := readErasure(leaf, v.tree.Size())
		v.absent.excuse(erasure)
		return err
	default:
		return nil
	}
}

func (v *verifier) blame(line []byte, index int64, reason error) error {
	f := &Failure{Line: v.lines.number, Index: index, Reason: reason.Error()}
	f.Kind, f.ID = identify(line)
	switch {
	case bytes.Contains(line, []byte(`"leaf": {`)):
		f.Reason += "; the line was reformatted, which changes the bytes that are hashed, so use the file as it was exported"
	case v.lines.utf16 && bytes.ContainsFunc(line, func(r rune) bool { return r > 0x7f }):
		f.Reason += "; if a shell saved this file, it may have garbled the text, so export again with --out"
	}
	return f
}

func (v *verifier) misplaced(line []byte, found int64) error {
	if found < v.tree.Size() {
		return v.blame(line, found, fmt.Errorf("it appears a second time, after record %d", v.tree.Size()-1))
	}
	kind, id := identify(line)
	return v.missing("it is missing or was moved: in its place is %s", nameRecord(found, kind, id))
}

func (v *verifier) checkLeaf(leaf checkedLeaf, raw []byte) error {
	index := v.tree.Size()
	switch {
	case leaf.Format < 1 || leaf.Index == nil || leaf.Kind == "" || leaf.Time.IsZero():
		return errors.New(`its leaf needs "v", "index", "kind" and "time"`)
	case *leaf.Index != index:
		return fmt.Errorf("its leaf gives it the index %d", *leaf.Index)
	case index > 0 && leaf.Time.Before(v.report.Last):
		return fmt.Errorf("its time, %s, is before that of the record before it, %s",
			leaf.Time.Format(time.RFC3339Nano), v.report.Last.Format(time.RFC3339Nano))
	case index == 0 && leaf.Kind != KindKeys:
		return errors.New("it is not a keys record, which every ledger starts with")
	case index == 0 && !holdsKeys(raw, v.head.Keys):
		return errors.New("its keys are not those of the header")
	}
	return nil
}

func holdsKeys(leaf []byte, keys PublicKeys) bool {
	var recorded struct {
		Terms PublicKeys `json:"terms"`
	}
	if err := json.Unmarshal(leaf, &recorded); err != nil || recorded.Terms.Ledger != keys.Ledger {
		return false
	}
	got, gotErr := call.Parse(recorded.Terms.Permit)
	want, wantErr := call.Parse(keys.Permit)
	return gotErr == nil && wantErr == nil && reflect.DeepEqual(got, want)
}

func checkBody(leaf checkedLeaf, r recordLine) error {
	want := leaf.carried()
	// A salt has one length, or bytes could move between it and the body.
	var salt [SaltSize]byte
	switch {
	case r.body == nil && r.salt == nil:
		return nil // If the leaf names a body, an erasure must list it.
	case want == "":
		return errors.New("a body or a salt was added: its leaf has none")
	case r.body == nil:
		return errors.New("its body was removed")
	case !decodeExactly(salt[:], r.salt):
		return errors.New("its salt was changed or removed")
	case Part{Salt: salt[:], JSON: r.body}.Hash() != want:
		return errors.New("its body or its salt was changed: they do not match the hash in its leaf")
	}
	return nil
}

func (v *verifier) count(leaf checkedLeaf) {
	r := &v.report
	if r.First.IsZero() {
		r.First = leaf.Time
	}
	r.Last = leaf.Time
	tally(r.Kinds, leaf.Kind)
	if leaf.Kind == KindDecision && leaf.Verdict != "" {
		tally(r.Verdicts, leaf.Verdict)
	}
}

// tally counts a name from the file, keeping the counts few and safe to print.
func tally[Name ~string](counts map[Name]int64, name Name) {
	const maxNames = 100
	if _, known := counts[name]; !known {
		name = Name(printable(string(name)))
		if len(counts) >= maxNames {
			name = "other"
		}
	}
	counts[name]++
}
