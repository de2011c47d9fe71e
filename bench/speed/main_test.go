package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

func TestTheBenchmarkRuns(t *testing.T) {
	cmd := exec.Command("go", "run", ".", "-rounds", "1", "-length", "50ms", "-dir", t.TempDir())
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{`(?m)^1 +Runtime +[1-9]`, `(?m)^64 +echo +[1-9]`, `All [1-9]\d* replies were Act`} {
		if !regexp.MustCompile(line).Match(out) {
			t.Errorf("nothing matches %s in\n%s", line, out)
		}
	}
}

func TestThePolicyHasTheRefundDesksRules(t *testing.T) {
	_, desk, _ := strings.Cut(runtimetest.RefundDesk(t), "\nrules:")
	// The one rule about e-mail has no action to apply to here.
	desk = regexp.MustCompile(`  - id: known-recipient\n(    .*\n)*`).ReplaceAllString(desk, "")
	if _, own, _ := strings.Cut(string(policy), "\nrules:"); own != desk {
		t.Errorf("policy.yaml should end with\n%s", desk)
	}
}
