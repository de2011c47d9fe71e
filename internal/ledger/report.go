package ledger

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Report describes an export that passed every check.
type Report struct {
	Origin string `json:"origin"`
	// Key is the verifier key that signed the export's checkpoint.
	Key  string `json:"key"`
	Size int64  `json:"size"`
	Root Hash   `json:"root"`
	// First and Last are the times of the first and last records.
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	// Kinds counts every record, and Verdicts the decision records.
	Kinds    map[Kind]int64   `json:"kinds"`
	Verdicts map[string]int64 `json:"verdicts"`
	// Redacted counts the records that carry a redacted copy of their body.
	Redacted int64 `json:"redacted"`

	// KeyChecked is set if the caller gave the key that signed the export.
	KeyChecked bool `json:"key_checked"`
	// Extends is the kept checkpoint that the export extends, if one was given.
	Extends *Checkpoint `json:"extends,omitempty"`
}

// Anchored reports whether the export was held to anything outside it. If not,
// it has only been shown to agree with itself.
func (r Report) Anchored() bool { return r.KeyChecked || r.Extends != nil }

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
	kindPattern = regexp.MustCompile(`"kind": ?"([^"]*)"`)
	idPattern   = regexp.MustCompile(`"time": ?"[^"]*", ?"id": ?"([^"]*)"`)
)

func identify(line []byte) (kind Kind, id string) {
	start := line[:min(len(line), 256)]
	if m := kindPattern.FindSubmatch(start); m != nil {
		kind = Kind(printable(string(m[1])))
	}
	if m := idPattern.FindSubmatch(start); m != nil {
		id = printable(string(m[1]))
	}
	return kind, id
}
