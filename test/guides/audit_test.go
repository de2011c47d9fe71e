package guides_test

import (
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

func TestAnAuditorProvesWhoApprovedAPayment(t *testing.T) {
	t.Parallel()
	needs.Program(t, "curl")
	needs.Program(t, "jq")
	g := follow(t, "audit.md")
	g.Through("kill %1")
	// The auditor has nothing of the company's but the policy that was signed off.
	g.Sh("rm -r ../company/data ../company/keys ../company/runtimeos.yaml")
	g.Finish()

	enforced := `jq -j '.records[].body // empty | fromjson | .source.documents["policy.yaml"] // empty' payment.json`
	g.Sh(enforced + " | cmp - ../company/policy.yaml")
	signedOff := g.Sh("runtimeos check ../company/policy.yaml --json | jq -r .digest")
	looser := g.Sh("sed 's/> 2000/> 9000/' ../company/policy.yaml > policy.yaml && runtimeos check policy.yaml --json | jq -r .digest")
	if receipt := g.Sh("cat payment.json"); !strings.Contains(receipt, signedOff) || strings.Contains(receipt, looser) {
		t.Errorf("the receipt does not tell %s from %s", signedOff, looser)
	}
}
