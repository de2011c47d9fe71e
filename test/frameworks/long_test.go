//go:build long

package frameworks_test

import (
	"testing"
	"time"
)

// Three of the frameworks give up on a call after 30 s, unless their recipe says otherwise.
func TestEveryRecipeOutwaitsALongHold(t *testing.T) {
	eachRecipe(t, func(t *testing.T, recipe string) {
		p := openDesk(t, 35*time.Second).run(recipe, "Refund A2.")
		p.await()
		contains(t, p.call("refund", `{"order_id":"A2","amount":640}`), "Not run yet")
		p.turn.say("It waits for a manager.")
		equal(t, "how the program ended", p.wait(), nil)
	})
}
