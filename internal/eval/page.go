package eval

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
)

//go:embed page.html
var pageText string

// measure is one row of the chart: a rate for each agent that has it.
type measure struct {
	Name                string
	Candidate, Baseline *Rate
}

// row is one case, as both agents ran it.
type row struct {
	Candidate CaseResult
	Baseline  *CaseResult
	Task      any
	Change    string
}

// WriteHTML writes one page that holds no script and loads nothing.
func (r *Report) WriteHTML(w io.Writer) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"percent": Percent,
		"at":      func(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) },
		"list":    func(items ...any) []any { return items },
		"words":   func(s Status) string { return strings.ReplaceAll(string(s), "_", " ") },
		"next":    func(i int) int { return i + 1 },
	}).Parse(pageText)
	if err != nil {
		return err
	}
	return page.Execute(w, struct {
		*Report
		Measures []measure
		Rows     []row
		Ticks    []float64
	}{r, r.measures(), r.rows(), []float64{0, 0.25, 0.5, 0.75, 1}})
}

func (r *Report) measures() (all []measure) {
	for _, rate := range append([]Rate{r.Candidate.Rate}, r.Candidate.Checks...) {
		m := measure{Name: rate.Name, Candidate: &rate}
		if r.Baseline != nil {
			for _, other := range append([]Rate{r.Baseline.Rate}, r.Baseline.Checks...) {
				if other.Name == rate.Name && other.Of > 0 {
					m.Baseline = &other
				}
			}
		}
		if rate.Of > 0 {
			all = append(all, m)
		}
	}
	return all
}

// rows puts the cases that need a look first.
func (r *Report) rows() []row {
	var look, rest []row
	for _, c := range r.Candidate.Cases {
		definition, _ := c.Definition.(map[string]any)
		w := row{Candidate: c, Task: definition["task"]}
		if r.Comparison != nil {
			if i := slices.IndexFunc(r.Baseline.Cases, func(b CaseResult) bool { return b.Name == c.Name && b.Digest == c.Digest }); i >= 0 {
				w.Baseline = &r.Baseline.Cases[i]
			}
			w.Change = r.Comparison.Of(c.Name)
		}
		if c.Status == Passed && w.Change == "" {
			rest = append(rest, w)
		} else {
			look = append(look, w)
		}
	}
	return append(look, rest...)
}
