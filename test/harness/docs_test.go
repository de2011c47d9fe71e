package harness_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/shop"
)

func TestTheManualsExample(t *testing.T) {
	t.Parallel()
	page := string(must(os.ReadFile("../../docs/harness.md")))
	file := func(name string) string {
		return regexp.MustCompile("(?s)```yaml\n# " + name + "\n(.*?)```").FindStringSubmatch(page)[1]
	}
	m := &model{script: inTurn(calls(`search_documents {"query":"refunds"}`), calls(`refund {"order_id":"A2","amount":640}`), says("Refunded."))}
	rt := runtimetest.Start(t, runtimetest.Options{
		Policy: file("policy.yaml"), Hold: -1,
		Files:  map[string]string{"AGENT.yaml": file("AGENT.yaml"), "handbook/refunds.md": "Refunds are paid in full."},
		Config: file("runtimeos.yaml") + fmt.Sprintf("  shop: {url: %q}\n  llm: {type: openai, url: %q}\n", serve(t, shop.New().Handler()), serve(t, m)),
	})
	has(t, page, `runtimeos run AGENT.yaml "Refund order A2."`, "runtimeos run AGENT.yaml --resume RUN", "runtimeos trace RUN")
	has(t, rt.Run("", "run", "AGENT.yaml", "Refund order A2.").Stderr, "waits for approval")
	ask := rt.Admin.Decisions("status=pending")[0]
	rt.Person("lead@example.com").Approve(ask.ID)
	done := rt.Run("", "run", "AGENT.yaml", "--resume", ask.Context.Run)
	equal(t, done.Stderr, []any{done.Code, strings.TrimSpace(done.Stdout)}, "[0 Refunded.]")
	has(t, rt.Run("", "trace", ask.Context.Run).Stdout, "done and verified")
}
