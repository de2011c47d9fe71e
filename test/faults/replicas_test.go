//go:build unix

package faults_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/pgtest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func replicas(t *testing.T, n int, store string, b *bank) (all []*runtimetest.Process) {
	o := runtimetest.Options{Policy: policy, Upstreams: b.upstreams(), Hold: -1, Store: store}
	for range n {
		all = append(all, runtimetest.Serve(t, o))
		o.ReplicaOf = all[0].Instance
	}
	return all
}

func TestThreeReplicasKeepEveryPromiseThroughFaults(t *testing.T) {
	b, cluster, random := newBank(t), pgtest.NewCluster(t), rand.New(rand.NewPCG(3, 4))
	all := replicas(t, 3, pgtest.Impatient(cluster.URL, 2*time.Second), b)
	l := startLoad(t, 2, all...)
	kill := func(p *runtimetest.Process) {
		p.Kill()
		l.await(random.IntN(20))
		p.Restart()
	}
	stall := func(p *runtimetest.Process) {
		p.Signal(syscall.SIGSTOP)
		defer p.Signal(syscall.SIGCONT)
		l.await(2 * clients)
	}
	// Each round has every fault, in its own order.
	faults := []func(*runtimetest.Process){
		kill, kill, kill, kill, stall,
		func(*runtimetest.Process) { cluster.CutConnections() },
		func(*runtimetest.Process) { cluster.CutConnections() },
		func(*runtimetest.Process) { cluster.Failover() },
		func(*runtimetest.Process) { // Commits that the standby never had become visible, and are then lost.
			cluster.StopStandby()
			cluster.AwaitWaiting()
			cluster.CutConnections()
			cluster.Failover()
		},
	}
	for range rounds {
		for _, i := range random.Perm(len(faults)) {
			l.await(20 + random.IntN(100))
			faults[i](all[random.IntN(len(all))])
		}
	}
	l.await(100)
	audit(t, all[0], l, b)
	if halts := runtimetest.Get[view.Page[view.Halt]](all[0].Admin, "/v1/halts").Items; len(halts) > 0 {
		t.Errorf("no answered commit was lost, yet it halted: %+v", halts)
	}
}

// The gateway asks a credential helper after its commit and before it sends. This one
// pauses its replica there, once, for one principal.
const pausingHelper = `
upstreams:
  bank:
    url: %s
    timeout: %s
    credential:
      command: sh
      args: [-c, 'test "$RUNTIMEOS_PRINCIPAL" = slow && mkdir paused 2>/dev/null && kill -STOP $PPID && touch paused/now; echo "{\"headers\": {\"X-Key\": \"a-made-up-key\"}}"']
`

func TestR8AReplicaPausedAfterItsCommitNeverSendsLate(t *testing.T) {
	// The timeout must really pass, so it starts short. A busy machine may use it up before the pause.
	for timeout := 2 * time.Second; !pauseAfterCommit(t, timeout); timeout *= 2 {
		if timeout > 30*time.Second {
			t.Fatalf("the replica did not pause within %s", timeout)
		}
	}
}

// pauseAfterCommit returns false if the call ended before its replica could be paused.
func pauseAfterCommit(t *testing.T, timeout time.Duration) bool {
	b := newBank(t)
	o := runtimetest.Options{Policy: policy, Store: pgtest.URL(t), Config: fmt.Sprintf(pausingHelper, b.url, timeout)}
	slow := runtimetest.Serve(t, o)
	t.Cleanup(func() { slow.Signal(syscall.SIGCONT) })
	// The other's clock is behind, so the ledger's time stands still during the pause.
	const behind = time.Hour
	o.ReplicaOf, o.Config, o.Now = slow.Instance, fmt.Sprintf(pausingHelper, b.url, "1m"), time.Now().Add(-behind)
	other := runtimetest.Start(t, o)
	agent := slow.Issue(runtimetest.Object{"role": "agent", "name": "clerk", "principal": "slow"})
	const args = `{"ref":"r1","account":"a1","amount":5}`
	answered := make(chan runtimetest.Reply, 1)
	go func() {
		reply, _ := agent.Try("POST", "/v1/signals", runtimetest.Object{"action": "pay", "args": runtimetest.Raw(args), "execute": true})
		answered <- reply
	}()

	runtimetest.Eventually(t, "the replica is paused, or has answered", func() bool {
		_, err := os.Stat(filepath.Join(slow.Dir, "paused", "now"))
		return err == nil || len(answered) > 0
	})
	running := other.Admin.Decisions("outcome=running")
	if len(answered) > 0 || len(running) == 0 {
		slow.Kill()
		t.Logf("with a timeout of %s the call ended first: %s", timeout, <-answered)
		return false
	}
	execution := running[0].Executions[0].ID
	other.Admin.Report(execution, call.Failed).WantProblem(409, "conflict")
	other.Advance(behind)
	if got := other.Admin.AwaitOutcome(running[0].ID).Executions[0].Outcome; got != call.Unknown {
		t.Fatalf("past its deadline the outcome is %s", got)
	}
	other.Admin.Report(execution, call.Failed).Want(200)
	if retry := other.Agent("clerk").Execute("pay", args); retry.Executions[0].Outcome != call.Succeeded {
		t.Fatalf("the retry got %+v", retry)
	}
	slow.Signal(syscall.SIGCONT)
	<-answered
	slow.Stop()
	if effects := b.all(); len(effects) != 1 {
		t.Errorf("the effects are %+v, want one", effects)
	}
	return true
}
