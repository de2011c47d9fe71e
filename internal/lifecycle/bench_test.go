package lifecycle_test

import (
	"encoding/json"
	"fmt"
	"os"
	"sync/atomic"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

// BenchmarkPropose is bench/speed without HTTP, for profiling the write path.
func BenchmarkPropose(b *testing.B) {
	text, err := os.ReadFile("../../bench/speed/policy.yaml")
	if err != nil {
		b.Fatal(err)
	}
	w := newWorld(b, string(text))
	app := w.as(call.RoleApp, "app")
	var serial atomic.Int64
	b.SetParallelism(32)
	b.ReportAllocs()
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			n := serial.Add(1)
			order := fmt.Appendf(nil, `{"customer":"c%d","total":100,"refunded":0,"refundable":true,"fraud_score":0.1}`, n%1000)
			d, err := w.Propose(ctx, app, lifecycle.Signal{
				Agent: "support", Action: "refund", Args: w.args(fmt.Sprintf(`{"order_id":"o%d","amount":0.01}`, n)),
				Facts: map[string]json.RawMessage{"order": order},
			})
			if err != nil || d.Permit == "" {
				b.Errorf("no permit: %+v, %v", d, err)
			}
		}
	})
	b.StopTimer()
}
