package faults_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestR9AnAgentThatFloodsIsRefusedAndOthersAreServed(t *testing.T) {
	p := runtimetest.Serve(t, runtimetest.Options{Policy: policy, Config: "caps: {bytes_per_minute: 32MiB}\n"})
	flooder, other := p.Agent("clerk"), p.Agent("aide")
	body := fmt.Sprintf(`{"action":"undeclared","args":{"note":%q}}`, strings.Repeat("x", 8<<20-100))
	refused := make(chan runtimetest.Reply, 1)
	var done atomic.Bool
	var flooding sync.WaitGroup
	defer flooding.Wait()
	defer done.Store(true)
	for range 4 {
		flooding.Go(func() {
			for !done.Load() {
				if reply, _ := flooder.Try("POST", "/v1/signals", body); reply.Status != http.StatusOK && reply.Status != 0 {
					select {
					case refused <- reply:
					default:
					}
				}
			}
		})
	}
	served := func(ref string) {
		if d := other.Propose("voucher", fmt.Sprintf(`{"account":%q,"amount":1}`, ref)); d.Status != view.Permitted {
			t.Fatalf("the other agent got %+v", d)
		}
	}
	served("before")
	reply := (<-refused).WantProblem(http.StatusTooManyRequests, "too_many_requests")
	if !strings.Contains(reply.Detail, "caps.bytes_per_minute") || reply.Header.Get("Retry-After") == "" {
		t.Errorf("the refusal names no limit, or no time: %s", reply)
	}
	served("after")
	p.Admin.Do("POST", "/v1/halts", runtimetest.Object{"agent": "clerk", "reason": "It loops."}).Want(http.StatusCreated)
}
