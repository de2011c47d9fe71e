package eval

import (
	"encoding/xml"
	"io"
	"strconv"
	"strings"
	"time"
)

type junitSuite struct {
	XMLName   xml.Name    `xml:"testsuite"`
	Name      string      `xml:"name,attr"`
	Tests     int         `xml:"tests,attr"`
	Failures  int         `xml:"failures,attr"`
	Errors    int         `xml:"errors,attr"`
	Time      float64     `xml:"time,attr"`
	Timestamp string      `xml:"timestamp,attr"`
	Cases     []junitCase `xml:"testcase"`
	Out       string      `xml:"system-out,omitempty"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Out     string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func (s *junitSuite) add(c junitCase, status Status, seconds float64, wrong []string) {
	c.Class, c.Time = s.Name, strconv.FormatFloat(seconds, 'f', 3, 64)
	switch status {
	case Passed:
	case Failed:
		s.Failures, c.Failure = s.Failures+1, &junitProblem{wrong[0], strings.Join(wrong, "\n")}
	default: // A case that did not run is an error too, since CI takes a skip for good news.
		s.Errors, c.Error = s.Errors+1, &junitProblem{wrong[0], strings.Join(wrong, "\n")}
	}
	s.Tests, s.Cases = s.Tests+1, append(s.Cases, c)
}

// WriteJUnit writes two suites: the candidate's cases, and the conditions of the gate.
func (r *Report) WriteJUnit(w io.Writer) error {
	started := r.Started.Format(strings.TrimSuffix(time.RFC3339, "Z07:00"))
	cases := junitSuite{Name: r.Suite, Time: r.Seconds, Timestamp: started}
	for _, c := range r.Candidate.Cases {
		var seconds float64
		for _, run := range c.Runs {
			seconds += run.Seconds
		}
		cases.add(junitCase{Name: c.Name, Out: c.Telling().Answer}, c.Status, seconds, c.Telling().Wrong())
	}
	gate := junitSuite{Name: r.Suite + " gate", Timestamp: started, Out: strings.Join(r.Notes, "\n")}
	for _, f := range r.Findings {
		status := Failed
		if f.OK {
			status = Passed
		}
		gate.add(junitCase{Name: f.Name, Out: f.Text}, status, 0, []string{f.Text})
	}
	data, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suites  []junitSuite
	}{Suites: []junitSuite{cases, gate}}, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(data)+"\n")
	}
	return err
}
