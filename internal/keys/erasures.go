package keys

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
)

const erasuresFile = "erasures"

// Erased names an erased record by its index, and by the start of its leaf's hash,
// which tells it from another that a restored store has put at that index.
type Erased struct {
	Index int64
	Leaf  string
}

// NoteErased adds to the list of erased records, which a restore does not roll back.
func (k *Keys) NoteErased(records []Erased) error {
	k.saving.Lock()
	defer k.saving.Unlock()
	before, err := k.folder.read(erasuresFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("reading the list of erased records: %w", err)
	}
	text, listed := []byte(strings.TrimSpace(before)), map[string]bool{}
	for line := range strings.Lines(before) {
		listed[strings.TrimSpace(line)] = true
	}
	had := len(text)
	for _, r := range records {
		if line := fmt.Sprintf("%d %s", r.Index, r.Leaf); !listed[line] {
			text = fmt.Appendf(text, "\n%s", line)
		}
	}
	if len(text) == had {
		return nil
	}
	return k.folder.write(erasuresFile, strings.TrimSpace(string(text))+"\n")
}

// ErasedRecords returns all that NoteErased was given.
func (k *Keys) ErasedRecords() ([]Erased, error) {
	text, err := k.folder.read(erasuresFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the list of erased records: %w", err)
	}
	var records []Erased
	for line := range strings.Lines(text) {
		number, leaf, _ := strings.Cut(strings.TrimSpace(line), " ")
		index, err := strconv.ParseInt(number, 10, 64)
		if err != nil || index < 0 || leaf == "" {
			return records, damaged(k.folder.path(erasuresFile), fmt.Errorf("line %d is not an index and a hash", len(records)+1))
		}
		records = append(records, Erased{index, leaf})
	}
	return records, nil
}
