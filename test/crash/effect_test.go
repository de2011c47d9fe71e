package crash_test

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/shop"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestAKillAfterTheEffectNeverRepeatsIt(t *testing.T) {
	store := shop.New()
	handler := store.Handler()
	refunded, killed := make(chan struct{}), make(chan struct{})
	var once sync.Once
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The reply stays in its buffer until this handler returns.
		handler.ServeHTTP(unflushed{w}, r)
		if len(store.Refunds()) > 0 {
			once.Do(func() {
				close(refunded)
				<-killed
			})
		}
	}))
	t.Cleanup(upstream.Close)
	p := runtimetest.Serve(t, runtimetest.Options{
		Policy:    runtimetest.RefundDesk(t),
		Upstreams: []config.Upstream{{Name: "shop", URL: upstream.URL}},
	})
	const args = `{"order_id":"A1","amount":40}`
	agent := p.Agent("support")
	answer := make(chan runtimetest.Reply, 1)
	go func() {
		reply, _ := agent.Try("POST", "/v1/signals", runtimetest.Object{"action": "refund", "args": runtimetest.Raw(args), "execute": true})
		answer <- reply
	}()
	select {
	case <-refunded:
	case reply := <-answer:
		t.Fatalf("nothing was refunded for %s", reply)
	}
	p.Kill()
	close(killed)
	<-answer

	p.Restart()
	first := agent.AwaitOutcome(agent.Decisions("")[0].ID)
	if got := first.Executions[0].Outcome; got != call.Unknown {
		t.Errorf("the outcome is %s, want unknown", got)
	}
	if retry := agent.Execute("refund", args); retry.Status != view.Stopped {
		t.Errorf("the retry got %+v, want a Stop", retry)
	}
	if refunds := store.Refunds(); len(refunds) != 1 {
		t.Errorf("the shop made the refunds %+v, want one", refunds)
	}
}

// unflushed hides a ResponseWriter's Flush.
type unflushed struct{ http.ResponseWriter }
