package ledger

import (
	"errors"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
)

// Erasure is the terms of an erasure. A record may lack its body only if a later
// erasure lists it.
type Erasure struct {
	// Records are rising ranges of indexes, each its first and its last.
	Records [][2]int64 `json:"records"`
	// Named says that an admin named what was to go, so no rule of age would repeat it.
	Named bool `json:"named,omitempty"`
}

// Lists reports whether the erasure covers a record.
func (e Erasure) Lists(index int64) bool {
	return slices.ContainsFunc(e.Records, func(r [2]int64) bool { return r[0] <= index && index <= r[1] })
}

// readErasure returns the terms of the erasure whose leaf is at index.
func readErasure(leaf []byte, index int64) (Erasure, error) {
	var recorded struct {
		Terms Erasure `json:"terms"`
	}
	if err := json.Unmarshal(leaf, &recorded); err != nil {
		return Erasure{}, errors.New("its terms are not a list of ranges")
	}
	last := int64(-1)
	for _, r := range recorded.Terms.Records {
		if r[0] <= last || r[1] < r[0] || r[1] >= index {
			return Erasure{}, errors.New("its ranges must rise, and name only earlier records")
		}
		last = r[1]
	}
	return recorded.Terms, nil
}

// maxNamed bounds the absent bodies whose line, kind and id are remembered.
const maxNamed = 1 << 16

// absences are the records that lack their body, and that no erasure has listed yet.
type absences struct {
	ranges [][2]int64
	named  map[int64]Failure
}

func (a *absences) add(index, lineNumber int64, line []byte) {
	if n := len(a.ranges); n > 0 && a.ranges[n-1][1] == index-1 {
		a.ranges[n-1][1] = index
	} else {
		a.ranges = append(a.ranges, [2]int64{index, index})
	}
	if a.named == nil {
		a.named = map[int64]Failure{}
	}
	if len(a.named) < maxNamed {
		kind, id := identify(line)
		a.named[index] = Failure{Line: lineNumber, Kind: kind, ID: id}
	}
}

// excuse removes the records that an erasure lists.
func (a *absences) excuse(e Erasure) {
	if len(e.Records) == 0 {
		return
	}
	first, last := e.Records[0][0], e.Records[len(e.Records)-1][1]
	left, listed := make([][2]int64, 0, len(a.ranges)), e.Records
	for _, r := range a.ranges {
		for len(listed) > 0 && r[0] <= r[1] && listed[0][0] <= r[1] {
			if listed[0][0] > r[0] {
				left = append(left, [2]int64{r[0], listed[0][0] - 1})
			}
			if r[0] = max(r[0], listed[0][1]+1); listed[0][1] > r[1] {
				break // It may cover the next range too.
			}
			listed = listed[1:]
		}
		if r[0] <= r[1] {
			left = append(left, r)
		}
	}
	a.ranges = left
	maps.DeleteFunc(a.named, func(index int64, _ Failure) bool { return first <= index && index <= last && !a.has(index) })
}

func (a *absences) has(index int64) bool {
	i, _ := slices.BinarySearchFunc(a.ranges, index, func(r [2]int64, index int64) int { return int(min(max(r[1]-index, -1), 1)) })
	return i < len(a.ranges) && a.ranges[i][0] <= index
}

const unexcused = "its body was removed, and no erasure lists it"

// failure names the first record that is still unexcused, if there is one.
func (a *absences) failure() error {
	if len(a.ranges) == 0 {
		return nil
	}
	f := a.named[a.ranges[0][0]]
	f.Index, f.Reason = a.ranges[0][0], unexcused
	return &f
}

// Add lists a record that comes after all that the erasure has.
func (e *Erasure) Add(index int64) {
	if n := len(e.Records); n > 0 && e.Records[n-1][1] == index-1 {
		e.Records[n-1][1] = index
	} else {
		e.Records = append(e.Records, [2]int64{index, index})
	}
}
