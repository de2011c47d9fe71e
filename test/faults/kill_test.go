package faults_test

import (
	"math/rand/v2"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

func TestKillsLoseNoAnswerAndRepeatNoEffect(t *testing.T) {
	b, random := newBank(t), rand.New(rand.NewPCG(1, 2))
	p := runtimetest.Serve(t, runtimetest.Options{Policy: policy, Upstreams: b.upstreams(), Hold: -1})
	l := startLoad(t, 1, p)
	for i := range kills {
		l.await(1 + random.IntN(60))
		p.Kill()
		if i%(kills/4) == 0 {
			verify(t, p) // As the kill left it, before a start can mend anything.
		}
		p.Restart()
	}
	audit(t, p, l, b)
}
