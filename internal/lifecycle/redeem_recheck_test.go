package lifecycle_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

// repeatable is a policy whose one action may run so many times on a permit.
func repeatable(times, limit int, amount, expiration string) string {
	return fmt.Sprintf(`
actions:
  pay: {effect: create, amount: %s, permit: {ttl: 1h, max_execution: %d}}
agents:
  clerk: {owner: olga, boundary: {action: pay, expiration: {at: "%s"}}}
limits:
  - {id: l, action: pay, window: day, amount: %d}
`, amount, times, expiration, limit)
}

func TestAPermitAllowsNoMoreThanTheNewPolicyJudged(t *testing.T) {
	const far, soon = "2030-01-01T00:00:00Z", "2026-03-02T09:10:00Z"
	begin := func(t *testing.T) (*world, func() error) {
		w := newWorld(t, repeatable(5, 500, "args.amount", far))
		clerk := w.as(call.RoleAgent, "clerk")
		d := w.want(w.propose(clerk, "pay", `{"amount":100}`), view.Permitted)
		w.must(second(w.redeem(clerk, d)))
		return w, func() error { return second(w.redeem(clerk, d)) }
	}
	t.Run("fewer executions", func(t *testing.T) {
		w, redeem := begin(t)
		w.publish(repeatable(2, 200, "args.amount", far))
		w.must(redeem())
		w.wantRefusal(redeem(), lifecycle.CodePermitUsed)
		w.wantUsed("l ", "200")
	})
	t.Run("none left", func(t *testing.T) {
		w, redeem := begin(t)
		w.publish(repeatable(1, 100, "args.amount", far))
		w.wantRefusal(redeem(), lifecycle.CodePermitRevoked)
		w.wantUsed("l ", "100")
	})
	t.Run("a boundary that ends sooner", func(t *testing.T) {
		w, redeem := begin(t)
		w.publish(repeatable(5, 500, "args.amount", soon))
		w.must(redeem())
		w.pass(10 * time.Minute)
		w.wantRefusal(redeem(), lifecycle.CodePermitExpired)
	})
	t.Run("another amount than has been spent", func(t *testing.T) {
		w, redeem := begin(t)
		w.publish(repeatable(5, 500, "args.amount / 100", far))
		w.wantRefusal(redeem(), lifecycle.CodePermitRevoked)
		w.wantUsed("l ", "100")
	})
}
