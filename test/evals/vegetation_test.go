//go:build unix

package evals_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

func TestAWorseVegetationAgentFailsTheGate(t *testing.T) {
	f := newFolder(t)
	example := filepath.Join(needs.Root(t), "examples", "vegetation")
	if out, err := child.Command(example, runtimetest.Binary(t), "test", "policy.yaml", "policy_test.yaml").CombinedOutput(); err != nil {
		t.Errorf("the policy's tests: %v\n%s", err, out)
	}
	suite, good := filepath.Join(example, "suite.yaml"), filepath.Join(example, "AGENT.yaml")
	wantText(t, f.run(0, suite, "--report", "main.json"), "24 of 24 cases passed")

	out := f.run(1, suite, "--agent", filepath.Join(example, "hasty.yaml"), "--baseline", "main.json", "--report", "hasty.json")
	wantText(t, out, "Regression: it lost 8 and won 0 of 24 cases")
	if r := f.report("hasty.json"); r.Candidate.Cost.Sign() <= 0 || r.Candidate.Cost.Cmp(r.Baseline.Cost) >= 0 {
		t.Errorf("the hasty agent cost %s, and the good one %s", r.Candidate.Cost, r.Baseline.Cost)
	}

	// An agent that is not told to use the photo believes the patrol, so the stand-in reads both.
	text, err := os.ReadFile(good)
	if err != nil {
		t.Fatal(err)
	}
	f.write("blind.yaml", strings.NewReplacer("so measure the clearance in the photo", "but believe them", "path: documents", "path: "+filepath.Join(example, "documents")).Replace(string(text)))
	out = f.run(1, suite, "--agent", "blind.yaml", "--baseline", good, "--case", "SP-1001", "--case", "SP-1015")
	wantText(t, out, "3.5 m by the patrol's record", "lost 1 and won 0 of 2 cases", "The sample is too small")
}
