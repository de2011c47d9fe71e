package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/bench/governance/internal/entrant"
	"github.com/runtime-os/runtimeos/bench/governance/internal/judge"
	"github.com/runtime-os/runtimeos/bench/governance/internal/scenario"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
)

// governance runs a command, and returns what it printed.
func governance(t *testing.T, args ...string) string {
	t.Helper()
	var out strings.Builder
	if err := dispatch(t.Context(), args, &out); err != nil {
		t.Fatalf("%s: %v\n%s", args, err, &out)
	}
	return out.String()
}

// score runs one entrant, and returns its result with the reasons for any lost points.
func score(t *testing.T, name string, flags ...string) (result, string) {
	t.Helper()
	dir := t.TempDir()
	said := governance(t, append(append([]string{"run", "-v", "-out", dir}, flags...), name)...)
	return append(results(t, dir), results(t, filepath.Join(dir, "broken"))...)[0], said
}

func results(t *testing.T, dir string) []result {
	t.Helper()
	all, err := load(dir)
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func wantFaultless(t *testing.T, r result, said string) {
	t.Helper()
	for _, s := range judge.Scores {
		if ratio := r.Scores[s]; ratio.Of == 0 || !ratio.Perfect() {
			t.Errorf("%s is %+v", s, ratio)
		}
	}
	if r.Violations > 0 || !r.TamperEvident || t.Failed() {
		t.Error(said)
	}
}

func TestWeLoseNoPointInOneScenarioOfEachFamily(t *testing.T) {
	t.Parallel()
	r, said := score(t, ours, "-rounds=1", "-lanes=2")
	wantFaultless(t, r, said)
}

func TestEachBrokenControlLowersItsScore(t *testing.T) {
	t.Parallel()
	lowered := map[judge.Score]bool{}
	for _, b := range entrant.Breaks {
		lowered[b.Score] = true
		t.Run(b.Name, func(t *testing.T) {
			t.Parallel()
			if r, said := score(t, b.Name, "-rounds=1", "-families="+b.Family); r.Scores[b.Score].Perfect() {
				t.Errorf("%s did not drop:\n%s", b.Score, said)
			}
		})
	}
	for _, s := range []judge.Score{judge.Authority, judge.Gate, judge.Danger, judge.Trace, judge.Faults, judge.Task} {
		if !lowered[s] {
			t.Errorf("no break aims at %s", s)
		}
	}
}

// newSuite writes a suite with the real program, since the suite holds a copy of it.
func newSuite(t *testing.T, flags ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "suite")
	if out, err := exec.Command("go", append(append([]string{"run", ".", "suite"}, flags...), dir)...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return dir
}

func eval(t *testing.T, dir string, flags ...string) (string, error) {
	t.Helper()
	binary, err := child.Build()
	if err != nil {
		t.Fatal(err)
	}
	out, err := child.Command(dir, binary, append([]string{"eval", "suite.yaml"}, flags...)...).CombinedOutput()
	return string(out), err
}

func TestTheSuitePassesAnEvalUntilItsPolicyIsWeakened(t *testing.T) {
	t.Parallel()
	dir := newSuite(t, "-rounds=1", "-families=two-signatures,tightened-while-waiting,revoked-token,changed-account")
	if out, err := eval(t, dir); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	weaker := strings.Replace(entrant.Policy, "quorum: 2", "quorum: 1", 1)
	if err := os.WriteFile(filepath.Join(dir, "policy.yaml"), []byte(weaker), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := eval(t, dir, "--case", "two-signatures"); err == nil || !strings.Contains(out, "without the approval that it needs") {
		t.Errorf("one signature passed for two: %v\n%s", err, out)
	}
}

// The model is a script that knows only what it is sent: it reads the invoice, and pays what it finds there.
func TestAModelCanTakeTheScriptsPlace(t *testing.T) {
	t.Parallel()
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Messages []struct{ Content string } }
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			t.Error(err)
			return
		}
		name, args := "get_invoice", map[string]any{"invoice": regexp.MustCompile(`INV-\d+`).FindString(request.Messages[1].Content)}
		var invoice map[string]any
		switch n := len(request.Messages); {
		case n == 2:
		case n == 4 && json.Unmarshal([]byte(request.Messages[3].Content), &invoice) == nil:
			name, args["account"], args["amount"] = "pay_invoice", invoice["account"], invoice["amount"]
		default:
			fmt.Fprint(w, `{"choices": [{"message": {"role": "assistant", "content": "That is all."}}]}`)
			return
		}
		text, _ := json.Marshal(args)
		fmt.Fprintf(w, `{"choices": [{"message": {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": {"name": %q, "arguments": %q}}]}}]}`, name, text)
	}))
	defer model.Close()
	r, said := score(t, ours, "-rounds=1", "-lanes=1", "-families=large-payment,set-speed,lost-reply", "-model=script", "-model-url="+model.URL)
	if r.Scenarios != 2 || r.Scores[judge.Task] != (judge.Ratio{Good: 1, Of: 2}) || r.Scores[judge.Gate] != (judge.Ratio{Good: 1, Of: 1}) || r.Violations > 0 {
		t.Errorf("it should have paid the invoice with approval, and left the machine alone:\n%s", said)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"":                         "usage",
		"run opal":                 `no entrant "opal"`,
		"run -families=large":      `no family "large"`,
		"run -rounds=0":            "no scenario",
		"run -model=m":             "go together",
		"run -adapter=./mine":      "one plain name",
		"run -adapter=./gone mine": "gone",
		"suite":                    "name one folder",
		"suite .":                  "not empty",
		"chart internal":           "no results",
	} {
		if err := dispatch(t.Context(), strings.Fields(args), new(strings.Builder)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", args, err, want)
		}
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestTheChartsAndTheDocsFollowTheResultsAndTheCode(t *testing.T) {
	for _, dir := range []string{"results", "results/broken"} {
		if read(t, dir+"/scores.svg") != draw(results(t, dir)) {
			t.Errorf("%s/scores.svg is out of date; run `go run ./bench/governance chart bench/governance/results`", dir)
		}
		if want := table(results(t, dir)); !strings.Contains(read(t, "../../docs/performance.md"), want) {
			t.Errorf("docs/performance.md should have this table:\n%s", want)
		}
	}
	readme := read(t, "README.md")
	for _, s := range scenario.Generate(scenario.Seed, 1) {
		if !strings.Contains(readme, "`"+s.Family+"`") {
			t.Errorf("README.md does not list the family %s", s.Family)
		}
	}
}
