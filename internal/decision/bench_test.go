package decision_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/decision"
)

// BenchmarkDecide decides a refund, also beside 1,000 rules for another action.
func BenchmarkDecide(b *testing.B) {
	for _, others := range []int{0, 1000} {
		var rules strings.Builder
		for i := range others {
			fmt.Fprintf(&rules, "  - {id: r%d, action: close_account, when: args.n == %[1]d, then: stop}\n", i)
		}
		p := compile(b, strings.Replace(deskText(b), "rules:\n", "rules:\n"+rules.String(), 1))
		c := refund("40")
		in, _ := c.decide(b, p)
		b.Run(fmt.Sprint("other_rules=", others), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if r, err := decision.Decide(p, in); err != nil || r.Verdict != decision.Act {
					b.Fatal(r, err)
				}
			}
		})
	}
}

// BenchmarkFinish is the part of a refund's decision that holds the writer's lock.
func BenchmarkFinish(b *testing.B) {
	p, c := compile(b, deskText(b)), refund("40")
	in, _ := c.decide(b, p)
	d, st := c.draft(b, p), decision.Recorded(in)
	d.Evaluate()
	b.ReportAllocs()
	for b.Loop() {
		if _, r, err := d.Finish(noon, st); err != nil || r.Verdict != decision.Act {
			b.Fatal(r, err)
		}
	}
}
