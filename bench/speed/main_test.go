package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == childWord {
		os.Exit(runChild(os.Args[2], os.Args[3:]))
	}
	os.Exit(m.Run())
}

// quickly takes measures at their quick size, and returns what they saved.
func quickly(t *testing.T, s settings, names ...string) results {
	t.Helper()
	s.quick, s.dir, s.out = true, t.TempDir(), t.TempDir()
	if err := run(s, names); err != nil {
		t.Fatal(err)
	}
	all, err := loadResults(s.out)
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestTheBenchmarkRuns(t *testing.T) {
	all := quickly(t, settings{length: 20 * time.Millisecond}, "decisions", "gateway", "decide")
	for measure, figure := range map[string]string{"decisions": "runtime/1/rate", "gateway": "runtime/64/rate", "decide": "runtime/us"} {
		if found := all[measure].Series[figure]; len(found) != 1 || found[0] <= 0 {
			t.Errorf("%s of %s is %v", figure, measure, found)
		}
	}
}

func TestThePageIsDrawnFromTheResults(t *testing.T) {
	root := needs.Root(t)
	files, err := drawPage(root)
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range files {
		if got, _ := os.ReadFile(filepath.Join(root, path)); string(got) != want {
			t.Errorf("%s is out of date; run go run ./bench/speed page", path)
		}
	}
	for _, m := range measures {
		if !strings.Contains(files[pageFile], "<!-- bench "+m.name+" -->") {
			t.Errorf("the page has no place for %s", m.name)
		}
	}
}

func TestAVerdictNeedsAQuietMachineAndGoesByTheMedian(t *testing.T) {
	ahead := goal{of: ratio("ours", "theirs"), least: 1}
	for _, c := range []struct {
		ours   series
		others float64
		want   string
	}{
		{series{11, 21, 31}, 0, "Met"},
		{series{9, 21, 31}, 0, "Met, but not in every round"},
		{series{9, 19, 90}, 0, "**Missed**"},
		{series{11, 21, 31}, 0.5, "None: the machine was busy"},
		{nil, 0, "Not measured"},
	} {
		if _, got := ahead.judge(&result{Others: c.others, Series: figures{"ours": c.ours, "theirs": {10, 20, 30}}}); got != c.want {
			t.Errorf("%v: got %q, want %q", c.ours, got, c.want)
		}
	}
}

func TestAProfileIsSplitByCost(t *testing.T) {
	const rule = "-----------+-------\n"
	got, err := attribute("Type: cpu\n" + rule +
		"  20ms   crypto/sha256.block\n   example.com/internal/permit.(*Signer).Sign\n   net/http.(*conn).serve\n" + rule +
		"  1.5s   modernc.org/libc.Xpwrite\n   example.com/internal/store.(*Writer).loop\n" + rule +
		"  10ms   runtime.selectgo\n   example.com/internal/store.(*Writer).Write\n" + rule)
	want := map[string]time.Duration{
		"Signing": 20 * time.Millisecond, "Disk": 1500 * time.Millisecond, inWriter: 1500 * time.Millisecond, "The rest of the Runtime": 10 * time.Millisecond,
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestManyRulesAreAllDifferent(t *testing.T) {
	dir := t.TempDir()
	if err := writeFiles(dir, map[string]string{"policy.yaml": manyRules(3)}); err != nil {
		t.Fatal(err)
	}
	p, err := policy.Load(filepath.Join(dir, "policy.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	conditions := map[string]bool{}
	for _, r := range p.Rules {
		conditions[r.When.Source()] = true
	}
	if len(conditions) != 3*rulesPerAction {
		t.Errorf("there are %d different conditions", len(conditions))
	}
}

func TestThePolicyHasTheRefundDesksRules(t *testing.T) {
	_, desk, _ := strings.Cut(runtimetest.RefundDesk(t), "\nrules:")
	// The one rule about e-mail has no action to apply to here.
	desk = regexp.MustCompile(`  - id: known-recipient\n(    .*\n)*`).ReplaceAllString(desk, "")
	if _, own, _ := strings.Cut(refundPolicy, "\nrules:"); own != desk {
		t.Errorf("policy.yaml should end with\n%s", desk)
	}
}
