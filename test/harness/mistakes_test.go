package harness_test

import (
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/harness"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestACheckMustBeOneOfThePolicysReads(t *testing.T) {
	d := openDesk(t, "")
	// The server says that this tool only reads, and the policy does not.
	d.WriteFile("policy.yaml", strings.Replace(policy, "actions:", "actions:\n  kit_log: {effect: execute}", 1))
	before := runtimetest.Get[view.Policy](d.Admin, "/v1/policy")
	equal(t, "the source, unasked", before.Source, "<nil>")
	runtimetest.Eventually(t, "the new policy", func() bool {
		return strings.Contains(d.Admin.Do("GET", "/v1/policy?with=source", nil).String(), "effect: execute")
	})
	for action, want := range map[string]string{"refund": "is update", "kit_log": "is execute", "get_ordr": `did you mean "get_order"`} {
		d.load(agentFile + "verify: {action: " + action + ", args: {order_id: A1, amount: 1}, expect: {}}")
		out := d.Run("", "run", "agent.yaml", "Help.")
		equal(t, action, out.Code, "2")
		has(t, out.Stderr, "agent.yaml:4:18:", want)
	}
	equal(t, "model calls, refunds and open runs", []any{len(d.model.seen()), d.refunds("A1"), runtimetest.Get[view.Page[view.Run]](d.Admin, "/v1/runs").Items}, "[0 [] []]")
}

func TestAnUnpricedModelIsNotFree(t *testing.T) {
	d := openDesk(t, "")
	d.order("U1")
	d.model.play(inTurn(calls(`refund {"order_id":"U1","amount":1}`), says("Done.")))
	file := strings.Replace(agentFile, "small", "other", 1)
	r := d.run("budget", file+"max_cost: 1", harness.Options{})
	has(t, r.Reason, "upstreams.gpt.prices.other")
	equal(t, "under a cap", []any{r.Unpriced, len(d.model.seen()), d.refunds("U1")}, "[1 1 []]")
	d.run("done", agentFile+"max_cost: 1", harness.Options{Resume: r.Run})

	d.load(file)
	out := d.Run("", "run", "agent.yaml", "Help.")
	has(t, out.Stderr, "2 steps, unpriced")
	lacks(t, out.Stderr, "USD")
	has(t, d.Run("", "trace", r.Run).Stdout, "that lacks 1 call with no price", ", unpriced  dec_")
}

func TestACheckThatCannotStartIsNotTriedAgain(t *testing.T) {
	d := openDesk(t, "")
	d.model.play(inTurn(says("Done.")))
	for _, command := range []string{"./nope.sh", "./agent.yaml"} {
		r := d.run("verification", agentFile+"verify: "+command, harness.Options{})
		has(t, r.Reason, "could not be started", command)
		equal(t, "steps", r.Steps, "1")
	}
	has(t, d.run("verification", agentFile+"verify: echo one; echo two; false", harness.Options{}).Reason, "exit status 1. one two")
}
