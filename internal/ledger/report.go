package ledger

import (
	"fmt"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/lazy"
)

// Report describes an export that passed every check.
type Report struct {
	Origin string `json:"origin"`
	Size   int64  `json:"size"`
	Root   Hash   `json:"root"`
	// First and Last are the times of the first and last records.
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	// Kinds counts every record, and Verdicts the decision records.
	Kinds    map[Kind]int64   `json:"kinds"`
	Verdicts map[string]int64 `json:"verdicts"`
	// Redacted counts the records that carry a redacted copy of their body.
	Redacted int64 `json:"redacted"`
	// Erased counts the records whose body an erasure took.
	Erased int64 `json:"erased"`
	Anchors
}

// Anchors say what an export or a receipt was held to.
type Anchors struct {
	// Key is the verifier key that signed its checkpoint.
	Key string `json:"key"`
	// Earlier are the keys before that one, oldest first. Each signed its hand-over.
	Earlier []string `json:"earlier_keys,omitempty"`
	// KeyChecked is set if the caller gave one of those keys.
	KeyChecked bool `json:"key_checked"`
	// Extends is the kept checkpoint that it extends, if one was given.
	Extends *Checkpoint `json:"extends,omitempty"`
	// Witnesses are what each witness that the caller named has cosigned.
	Witnesses []Cosigned `json:"witnesses,omitempty"`
}

// Anchored reports whether the file was held to a key or a checkpoint from outside it.
// If not, nothing shows whose ledger it is: a witness may cosign anybody's.
func (a Anchors) Anchored() bool { return a.KeyChecked || a.Extends != nil }

func (a *Anchors) name(l *lineage, o VerifyOptions) {
	last := len(l.keys) - 1
	if a.Key, a.KeyChecked = l.keys[last], o.Key != ""; last > 0 {
		a.Earlier = l.keys[:last]
	}
}

// Failure is the error for an export that was read and failed a check. Any
// other error from Verify means that the checks could not be made.
type Failure struct {
	// Line is the line of the file, from 1. It is 0 if no one line is at fault.
	Line int64 `json:"line,omitempty"`
	// Index is the first record that is wrong or missing. It is -1 if no one record is at fault.
	Index int64 `json:"index"`
	// Kind and ID are what that record says it is, as far as it can be read.
	Kind   Kind   `json:"kind,omitempty"`
	ID     string `json:"id,omitempty"`
	Reason string `json:"reason"`
}

// whole blames no one record or line.
func whole(format string, args ...any) error {
	return &Failure{Index: -1, Reason: fmt.Sprintf(format, args...)}
}

func (f *Failure) Error() string {
	var text strings.Builder
	if f.Line > 0 {
		fmt.Fprintf(&text, "line %d: ", f.Line)
	}
	if f.Index >= 0 {
		text.WriteString(nameRecord(f.Index, f.Kind, f.ID) + ": ")
	}
	return text.String() + f.Reason
}

func nameRecord(index int64, kind Kind, id string) string {
	if about := strings.TrimSpace(string(kind) + " " + id); about != "" {
		return fmt.Sprintf("record %d (%s)", index, about)
	}
	return fmt.Sprintf("record %d", index)
}

// A leaf starts with its kind, time and id. Patterns find them in a line too damaged to parse.
var (
	kindPattern = lazy.Regexp(`"kind": ?"([^"]*)"`)
	idPattern   = lazy.Regexp(`"time": ?"[^"]*", ?"id": ?"([^"]*)"`)
)

func identify(line []byte) (kind Kind, id string) {
	start := line[:min(len(line), 256)]
	if m := kindPattern().FindSubmatch(start); m != nil {
		kind = Kind(printable(string(m[1])))
	}
	if m := idPattern().FindSubmatch(start); m != nil {
		id = printable(string(m[1]))
	}
	return kind, id
}
