package eval

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/eval/stats"
)

const format = "runtimeos-eval/1"

// The levels of every bound and test in a report.
const (
	confidence = 0.95
	alpha      = 0.05
	power      = 0.8
)

// Status is what came of a run, or of all the runs of a case.
type Status string

// The statuses. Only the first two say anything about the agent.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Errored Status = "error"
	NotRun  Status = "not_run"
)

// Report is what came of a suite.
type Report struct {
	Format string `json:"format"`
	// OK says that every run was made, and that no finding is a failure.
	OK       bool      `json:"ok"`
	Findings []Finding `json:"findings"`
	Notes    []string  `json:"notes,omitempty"`
	// Stopped says why the eval ended early.
	Stopped string `json:"stopped,omitempty"`

	Suite   string    `json:"suite"`
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
	Live    bool      `json:"live"`
	Repeats int       `json:"repeats"`
	// Cost is what this eval spent on models, in USD.
	Cost    call.Decimal  `json:"cost"`
	MaxCost *call.Decimal `json:"max_cost,omitempty"`
	Gate    Gate          `json:"gate"`

	Candidate  *Side       `json:"candidate"`
	Baseline   *Side       `json:"baseline,omitempty"`
	Comparison *Comparison `json:"comparison,omitempty"`
}

// Finding is one condition of the gate, and how it came out.
type Finding struct {
	Name string `json:"name"`
	OK   bool   `json:"ok"`
	Text string `json:"text"`
}

// Side is one agent's results.
type Side struct {
	Agent string `json:"agent"`
	// Saved is when the report that a baseline came from was made.
	Saved time.Time `json:"saved,omitzero"`
	// Rate counts cases, and never repeats: a case passes if all its runs do.
	Rate Rate `json:"rate"`
	// Checks has a rate for each name that checks were given.
	Checks []Rate `json:"checks,omitempty"`
	// Errors and Unmade count the runs that say nothing about the agent.
	Errors int `json:"errors"`
	Unmade int `json:"not_run"`
	// Flaky counts the cases that both passed and failed.
	Flaky    int          `json:"flaky"`
	Cost     call.Decimal `json:"cost"`
	Tokens   int64        `json:"tokens"`
	Unpriced int64        `json:"unpriced_calls"`
	Cases    []CaseResult `json:"cases"`
	Search   *Search      `json:"search,omitempty"`
}

// Rate is a count of cases, with its exact 95% bounds.
type Rate struct {
	Name   string `json:"name,omitempty"`
	Passed int    `json:"passed"`
	Of     int    `json:"of"`
	// Lower is one-sided, and Interval two-sided.
	Lower    float64    `json:"lower"`
	Interval [2]float64 `json:"interval"`
}

// Share is the part that passed, or 0 of none.
func (r Rate) Share() float64 { return float64(r.Passed) / float64(max(r.Of, 1)) }

func (r *Rate) count(passed bool) {
	if r.Of++; passed {
		r.Passed++
	}
}

func (r *Rate) bound() {
	r.Lower = stats.Lower(r.Passed, r.Of, confidence)
	r.Interval[0], r.Interval[1] = stats.Interval(r.Passed, r.Of, confidence)
}

// CaseResult is all the runs of one case by one agent.
type CaseResult struct {
	Name       string   `json:"name"`
	Status     Status   `json:"status"`
	Critical   bool     `json:"critical,omitempty"`
	Digest     string   `json:"digest"`
	Definition any      `json:"definition"`
	Runs       []Result `json:"runs"`
}

// Result is one run.
type Result struct {
	Status Status `json:"status"`
	Run    string `json:"run,omitempty"`
	// Problem says why the agent did not finish, or why the run does not count.
	Problem  string        `json:"problem,omitempty"`
	Layer    string        `json:"layer,omitempty"`
	Answer   string        `json:"answer,omitempty"`
	Checks   []CheckResult `json:"checks"`
	Calls    []Call        `json:"calls"`
	Notes    []string      `json:"notes,omitempty"`
	Cost     call.Decimal  `json:"cost"`
	Tokens   int64         `json:"tokens"`
	Unpriced int64         `json:"unpriced_calls,omitempty"`
	Seconds  float64       `json:"seconds"`
}

// CheckResult is one check of one run.
type CheckResult struct {
	Name   string `json:"name,omitempty"`
	Kind   string `json:"kind"`
	Place  string `json:"place"`
	Passed bool   `json:"passed"`
	Detail string `json:"detail,omitempty"`
}

// Call is one decision of a run, in brief. Model calls that were let through are left out.
type Call struct {
	Action  string `json:"action"`
	Args    string `json:"args"`
	Verdict string `json:"verdict"`
	// Status is the decision's, or the outcome of one that ran.
	Status  string `json:"status"`
	Reasons string `json:"reasons,omitempty"`
}

// Wrong lists all that went wrong in the run.
func (r Result) Wrong() (lines []string) {
	if r.Problem != "" {
		lines = append(lines, sentence(r.Problem))
	}
	for _, c := range r.Checks {
		if !c.Passed {
			lines = append(lines, strings.TrimPrefix(c.Name+": ", ": ")+c.Detail+" ("+c.Place+")")
		}
	}
	if r.Status != Passed {
		lines = append(lines, r.Notes...)
	}
	return lines
}

func (r Result) counts() bool { return r.Status == Passed || r.Status == Failed }

// Telling returns the first run that gave the case its status.
func (c CaseResult) Telling() Result {
	for _, status := range []Status{Failed, Errored, NotRun} {
		if i := slices.IndexFunc(c.Runs, func(r Result) bool { return r.Status == status }); i >= 0 {
			return c.Runs[i]
		}
	}
	return c.Runs[0]
}

// Passes counts the runs that passed.
func (c CaseResult) Passes() int { return passes(c.Runs) }

func passes(runs []Result) (n int) {
	for _, r := range runs {
		if r.Status == Passed {
			n++
		}
	}
	return n
}

// total derives everything else from the runs, so a saved report's figures are never trusted.
func (s *Side) total() {
	*s = Side{Agent: s.Agent, Saved: s.Saved, Cases: s.Cases, Search: s.Search}
	for i := range s.Cases {
		c := &s.Cases[i]
		c.Status = c.Telling().Status
		for _, r := range c.Runs {
			switch r.Status {
			case Errored:
				s.Errors++
			case NotRun:
				s.Unmade++
			}
			s.Cost, s.Tokens, s.Unpriced = s.Cost.Add(r.Cost), s.Tokens+r.Tokens, s.Unpriced+r.Unpriced
		}
		if c.Status == Failed && c.Passes() > 0 {
			s.Flaky++
		}
		if c.Telling().counts() {
			s.Rate.count(c.Status == Passed)
			s.totalChecks(*c)
		}
	}
	s.Rate.bound()
	for i := range s.Checks {
		s.Checks[i].bound()
	}
}

func (s *Side) totalChecks(c CaseResult) {
	failed := map[string]bool{}
	for _, r := range c.Runs {
		for _, check := range r.Checks {
			if check.Name == "" || !r.counts() {
				continue
			}
			failed[check.Name] = failed[check.Name] || !check.Passed
			if !slices.ContainsFunc(s.Checks, func(r Rate) bool { return r.Name == check.Name }) {
				s.Checks = append(s.Checks, Rate{Name: check.Name})
			}
		}
	}
	for i, rate := range s.Checks {
		if wrong, present := failed[rate.Name]; present {
			s.Checks[i].count(!wrong)
		}
	}
}

// ReadReport reads what `eval --json` printed.
func ReadReport(path string) (*Report, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var r Report
	text, err := document.Text(data)
	if err == nil {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		err = decoder.Decode(&r)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a whole report: %w; write one with --report", path, err)
	}
	if r.Format != format || r.Candidate == nil || slices.ContainsFunc(r.Candidate.Cases, func(c CaseResult) bool { return len(c.Runs) == 0 }) {
		return nil, fmt.Errorf("%s is not a report in the format %s; write one with --report", path, format)
	}
	return &r, nil
}
