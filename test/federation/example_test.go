package federation_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

func TestTheSupplierExample(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"bash", "curl", "jq"} {
		needs.Program(t, program)
	}
	root, kept := needs.Root(t), filepath.Join(t.TempDir(), "kept here")
	run := child.Command(root, filepath.Join(root, "examples", "supplier", "run"), kept)
	run.Env = append(run.Env, "RUNTIMEOS="+runtimetest.Binary(t))
	out, err := run.CombinedOutput()
	if err != nil || !strings.HasSuffix(string(out), "All checks passed.\n") {
		t.Fatalf("%v\n%s", err, out)
	}

	// The manual's commands are the example's, but for the last, which is run here.
	script := strings.ReplaceAll(string(must(os.ReadFile(run.Path))), "../", "")
	page := must(os.ReadFile(filepath.Join(root, "docs", "federation.md")))
	for _, m := range regexp.MustCompile(`(?m)^ *runtimeos (.*)$`).FindAllSubmatch(page, -1) {
		command := string(m[1])
		if !strings.HasPrefix(command, "ledger verify") {
			contains(t, script, command)
			continue
		}
		out, err := child.Command(kept, runtimetest.Binary(t), strings.Fields(strings.Replace(command, "order.json", "buyer-receipt.json", 1))...).CombinedOutput()
		if err != nil {
			t.Errorf("%s: %v", command, err)
		}
		contains(t, string(out), "The receipt verifies.", "At the peer", "A person approved it.")
	}
}
