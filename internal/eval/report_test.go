package eval

import (
	"encoding/xml"
	"fmt"
	"strings"
	"testing"
)

// side has a case for each word, with a run for each letter: p passed, f failed and e an error.
func side(words string) *Side {
	s := &Side{}
	for i, word := range strings.Fields(words) {
		c := CaseResult{Name: fmt.Sprint("case ", i), Critical: strings.HasSuffix(word, "!")}
		for _, letter := range strings.TrimSuffix(word, "!") {
			run := Result{Status: map[rune]Status{'p': Passed, 'f': Failed, 'e': Errored}[letter]}
			if letter != 'p' {
				run.Problem = "it went wrong"
			}
			c.Runs = append(c.Runs, run)
		}
		s.Cases = append(s.Cases, c)
	}
	return s
}

func TestTheGate(t *testing.T) {
	p, f := func(n int) string { return strings.Repeat("p ", n) }, func(n int) string { return strings.Repeat("f ", n) }
	for _, c := range []struct {
		name, candidate, baseline string
		gate                      Gate
		ok                        bool
		says                      string
	}{
		{"with no gate all must pass", p(19) + f(1), "", Gate{}, false, "all must"},
		{"a rate may be met exactly", p(19) + f(1), "", Gate{PassRate: new(0.95)}, true, "which is 95%"},
		{"a bound needs enough cases", p(19) + f(1), "", Gate{LowerBound: new(0.9)}, false, "four times in five with 203 cases"},
		{"repeats do not narrow a bound", strings.Repeat("p", 100), "", Gate{LowerBound: new(0.5)}, false, "at least 5%"},
		{"one failed repeat fails a case", "ppf ppp", "", Gate{PassRate: new(0.6)}, false, "1 of 2 cases passed"},
		{"a critical case beats the rate", p(19) + "f!", "", Gate{PassRate: new(0.5)}, false, "critical case did not pass"},
		{"an error is no pass", p(19) + "e", "", Gate{PassRate: new(0.5)}, false, "incomplete"},
		{"the baseline's error counts too", p(2), "p e", Gate{}, false, "incomplete"},
		{"a small drop that is sure", p(195) + f(5), p(200), Gate{}, false, "too many for chance (p = 0.031)"},
		{"a large drop in a small suite", f(3), p(3), Gate{}, false, "Chance could explain it (p = 0.12)"},
		{"a small drop that is unsure", p(19) + f(1), p(20), Gate{}, true, "takes about 134 runs of each agent"},
		{"equal results prove little", p(20), p(20), Gate{}, true, "The sample is too small"},
		{"a gain", p(20), p(14) + f(6), Gate{}, true, "Better than the baseline"},
		{"one case lost often is one case", "ffffffffff " + strings.Repeat("pppppppppp ", 29), strings.Repeat("pppppppppp ", 30), Gate{}, true, "(p = 0.5)"},
		{"a new case must pass", p(2) + f(1), p(2), Gate{}, false, "the baseline lacks must pass"},
		{"a dropped case is noticed", p(2), p(3), Gate{}, true, "did not run this time: case 2"},
	} {
		r := &Report{Candidate: side(c.candidate), Gate: c.gate}
		if r.Gate.MaxDrop = defaultMaxDrop; c.baseline != "" {
			r.Baseline = side(c.baseline)
		}
		r.judge()
		if said := fmt.Sprint(r.Findings, r.Notes); r.OK != c.ok || !strings.Contains(said, c.says) {
			t.Errorf("%s: ok is %v, with %s", c.name, r.OK, said)
		}
	}
}

func TestAChangedCaseIsNotCompared(t *testing.T) {
	r := &Report{Candidate: side("p"), Baseline: side("p")}
	r.Baseline.Cases[0].Digest = "another"
	if r.judge(); r.OK || r.Comparison.Cases != 0 {
		t.Errorf("got %v", r.Findings)
	}
}

func TestOneQueryOfSeveralSourcesIsPairedBySource(t *testing.T) {
	same := &Search{}
	for i := range 6 {
		same.Queries = append(same.Queries, QueryResult{Query: "refunds", Source: fmt.Sprint("manual ", i), NDCG: float64(i) / 5})
	}
	r := &Report{Candidate: &Side{Search: same}, Baseline: &Side{Search: same}}
	if r.judge(); !r.OK {
		t.Errorf("an agent is worse than itself: %v", r.Findings)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const text = "<script>alert(1)</script>]]>\x1b\"&"
	r := &Report{Suite: text, Candidate: side("f p"), Baseline: side("p p")}
	r.Candidate.Agent, r.Candidate.Search = text, &Search{Queries: []QueryResult{{Query: text, Found: []string{text}}}}
	r.Baseline.Cases[0].Name = text
	r.Candidate.Cases[0] = CaseResult{Name: text, Definition: map[string]any{"task": text}, Runs: []Result{{
		Status: Failed, Answer: text, Checks: []CheckResult{{Name: text, Detail: text}}, Calls: []Call{{text, text, text, text, text}},
	}}}
	r.judge()
	var page, junit strings.Builder
	if err := r.WriteHTML(&page); err != nil || strings.Contains(page.String(), "<script") || !strings.Contains(page.String(), "&lt;script&gt;") {
		t.Errorf("%v in:\n%s", err, &page)
	}
	var read struct {
		Suites []junitSuite `xml:"testsuite"`
	}
	if err := r.WriteJUnit(&junit); err != nil {
		t.Fatal(err)
	}
	if err := xml.Unmarshal([]byte(junit.String()), &read); err != nil {
		t.Fatal(err)
	}
	if got := read.Suites[0]; got.Tests != 2 || got.Failures != 1 || got.Cases[0].Name != strings.ReplaceAll(text, "\x1b", "\uFFFD") {
		t.Errorf("got %+v", got)
	}
}
