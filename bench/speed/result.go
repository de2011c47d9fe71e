package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

const resultsFolder = "bench/speed/results"

// result is what one measure found.
type result struct {
	Date    string `json:"date"`
	Machine string `json:"machine"`
	// Others is the share of the cores that other work used, just before or just after.
	Others   float64           `json:"others"`
	Rounds   int               `json:"rounds,omitempty"`
	Seconds  float64           `json:"seconds,omitempty"` // of each turn
	Versions map[string]string `json:"versions,omitempty"`
	Series   map[string]series `json:"series"`
}

// results are by the measure's name.
type results map[string]*result

// busy reports whether other work makes the result's times unfit to quote.
func (r *result) busy() bool { return r.Others > 0.15 }

func (r *result) add(name string, value float64) {
	r.Series[name] = append(r.Series[name], rounded(value))
}

// rounded keeps whole numbers, and four digits of any other.
func rounded(v float64) float64 {
	if v >= 1000 {
		return float64(int64(v + 0.5))
	}
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 4, 64), 64) // It was just formatted.
	return v
}

var withinList = regexp.MustCompile(`\n {6}|\n {4}(\])`)

func (r *result) save(path string) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, append(withinList.ReplaceAll(data, []byte("$1")), '\n'), 0o644)
}

func loadResults(dir string) (results, error) {
	all := results{}
	for _, m := range measures {
		path := filepath.Join(dir, m.name+".json")
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		r := new(result)
		if err == nil {
			err = json.NewDecoder(bytes.NewReader(data)).Decode(r)
		}
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", path, err)
		}
		all[m.name] = r
	}
	return all, nil
}

// series holds one value for each round. It is empty for what was not measured.
type series []float64

func (s series) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// over divides round by round, so that what slowed a whole round cancels out.
func (s series) over(other series) series {
	return s.with(other, func(a, b float64) float64 { return a / b })
}

func (s series) with(other series, combine func(a, b float64) float64) series {
	var out series
	for i := range min(len(s), len(other)) {
		out = append(out, combine(s[i], other[i]))
	}
	return out
}

// String gives the median, with the lowest and the highest.
func (s series) String() string {
	switch len(s) {
	case 0:
		return ""
	case 1:
		return number(s[0])
	}
	return fmt.Sprintf("%s (%s to %s)", number(s.median()), number(slices.Min(s)), number(slices.Max(s)))
}

// middle gives the median alone.
func (s series) middle() string {
	if len(s) == 0 {
		return ""
	}
	return number(s.median())
}

// number writes about three digits, with commas in thousands.
func number(v float64) string {
	switch {
	case v == 0:
		return "0"
	case v < 0.1:
		return strconv.FormatFloat(v, 'f', 3, 64)
	case v < 10:
		return strconv.FormatFloat(v, 'f', 2, 64)
	case v < 100:
		return strconv.FormatFloat(v, 'f', 1, 64)
	}
	text := strconv.FormatFloat(v, 'f', 0, 64)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}
