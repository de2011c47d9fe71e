// Package crash_test kills the real binary, and checks what the store kept.
package crash_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/shop"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	writers = 16
	policy  = `
actions:
  pay: {effect: update, amount: args.amount, currency: USD, permit: {ttl: 1h}}
agents:
  clerk: {owner: lead@example.com, boundary: {action: [pay], amount_limit: {max: 1000}}}
rules:
  - {id: large, action: pay, when: amount > 500, then: ask}
limits:
  - {id: monthly, action: pay, window: 30d, amount: 1000000000}
gates:
  manager: {risk: medium, approvers: [lead@example.com]}
people:
  lead@example.com: {roles: [manager]}
`
)

// signal is one request of the load, and how far it got before the kill.
type signal struct {
	key      string
	amount   int
	answer   *view.Decision
	redeemed bool
}

func (s *signal) send(agent *runtimetest.Client) (runtimetest.Reply, error) {
	return agent.WithKey(s.key).Try("POST", "/v1/signals", runtimetest.Object{"action": "pay", "args": runtimetest.Object{"amount": s.amount, "ref": s.key}})
}

// load proposes and redeems until the server is gone, which is after answers replies.
func load(t *testing.T, p *runtimetest.Process, agent *runtimetest.Client, round int, answers int64) []*signal {
	var mu sync.Mutex
	var sent []*signal
	var answered atomic.Int64
	var all sync.WaitGroup
	enough := make(chan struct{})
	stop := sync.OnceFunc(func() { close(enough) })
	for w := range writers {
		all.Go(func() {
			defer stop()
			for i := 0; ; i++ {
				s := &signal{key: fmt.Sprintf("%d-%d-%d", round, w, i), amount: []int{1, 7, 600, 3, 2000}[(w+i)%5]}
				mu.Lock()
				sent = append(sent, s)
				mu.Unlock()
				if !s.work(t, agent) {
					return
				}
				if answered.Add(1) == answers {
					stop()
				}
			}
		})
	}
	<-enough
	p.Kill()
	all.Wait()
	if answered.Load() < answers {
		t.Fatalf("the load ended after %d answers, before the kill", answered.Load())
	}
	return sent
}

func (s *signal) work(t *testing.T, agent *runtimetest.Client) bool {
	reply, err := s.send(agent)
	if err != nil {
		return false
	}
	if reply.Status != 200 || json.Unmarshal(reply.Body, &s.answer) != nil {
		t.Errorf("under load: %s", reply)
		return false
	}
	if s.amount != 1 {
		return true
	}
	reply, err = agent.Try("POST", "/v1/executions", runtimetest.Object{"permit": s.answer.Permit, "action": "pay", "args": s.answer.Signal.Args})
	if s.redeemed = reply.Status == 201; err == nil && !s.redeemed {
		t.Errorf("under load: %s", reply)
	}
	return s.redeemed
}

func TestEveryAnswerSurvivesAKill(t *testing.T) {
	p := runtimetest.Serve(t, runtimetest.Options{Policy: policy, Config: "caps: {waiting: 100000}\n"})
	agent := p.Agent("clerk")
	random := rand.New(rand.NewPCG(1, 2))
	var signals []*signal
	for round := range rounds {
		kept := p.As("").Do("GET", "/ledger/checkpoint", nil).Want(200)
		p.WriteFile("kept.checkpoint", string(kept.Body))
		sent := load(t, p, agent, round, 20+random.Int64N(400))
		signals = append(signals, sent...)

		// The store is verified as the kill left it, before a start can mend anything.
		verify(t, p)
		p.Restart()
		for _, s := range sent {
			if s.answer == nil {
				// It may or may not have been decided. Its key makes sure that it is, once.
				reply, err := s.send(agent)
				if err != nil {
					t.Fatal(err)
				}
				s.answer = new(runtimetest.Decode[view.Decision](reply))
			}
			if s.redeemed {
				agent.Redeem(*s.answer).WantProblem(409, "permit_used")
			}
		}
	}
	verify(t, p)
	checkDecisions(t, p, signals)
}

func verify(t *testing.T, p *runtimetest.Process) {
	t.Helper()
	if out := p.Run("", "ledger", "verify", "--checkpoint", "kept.checkpoint"); out.Code != 0 {
		t.Fatalf("ledger verify ended with %d:\n%s%s", out.Code, out.Stdout, out.Stderr)
	}
}

func checkDecisions(t *testing.T, p *runtimetest.Process, signals []*signal) {
	t.Helper()
	stored := map[string]view.Decision{}
	for query := ""; ; {
		page := runtimetest.Get[view.Page[view.Decision]](p.Admin, "/v1/decisions?limit=500"+query)
		for _, d := range page.Items {
			stored[d.ID] = d
		}
		if page.Next == "" {
			break
		}
		query = "&cursor=" + url.QueryEscape(page.Next)
	}
	if len(stored) != len(signals) {
		t.Errorf("%d signals left %d decisions", len(signals), len(stored))
	}
	charged := 0
	for _, s := range signals {
		was := s.answer
		is, ok := stored[was.ID]
		if !ok || is.Decision != was.Decision || is.LedgerIndex != was.LedgerIndex || string(is.Signal.Args) != string(was.Signal.Args) {
			t.Fatalf("the answer was %+v\nand the store has %+v", was, is)
		}
		if was.Decision == "act" {
			charged += s.amount
		}
	}
	if limits := runtimetest.Get[view.Page[view.Limit]](p.Admin, "/v1/limits").Items; len(limits) != 1 || limits[0].Used != fmt.Sprint(charged) {
		t.Errorf("the limit stands at %+v, want %d", limits, charged)
	}
	t.Logf("%d decisions survived %d kills", len(signals), rounds)
}

func TestA3AWaitingCallSurvivesAKill(t *testing.T) {
	store := shop.New()
	upstream := httptest.NewServer(store.Handler())
	t.Cleanup(upstream.Close)
	p := runtimetest.Serve(t, runtimetest.Options{
		Policy: runtimetest.RefundDesk(t), Hold: 10 * time.Millisecond,
		Upstreams: []config.Upstream{{Name: "shop", URL: upstream.URL}},
	})
	const args = `{"order_id":"A2","amount":640}`
	agent, manager := p.Agent("support"), p.Person("support-lead@example.com")
	ask := agent.Execute("refund", args)

	p.Kill()
	p.Restart()
	if waiting := manager.Decisions("status=pending"); len(waiting) != 1 || waiting[0].ID != ask.ID {
		t.Fatalf("after the restart %+v wait, want %s", waiting, ask.ID)
	}
	manager.Approve(ask.ID)
	agent.AwaitOutcome(ask.ID)

	p.Kill()
	p.Restart()
	retry := agent.Execute("refund", args)
	if retry.ID != ask.ID || len(retry.Executions) != 1 || retry.Executions[0].Outcome != call.Succeeded {
		t.Errorf("the retry got %+v, want the result of %s", retry, ask.ID)
	}
	p.Stop()
	if refunds := store.Refunds(); len(refunds) != 1 {
		t.Errorf("the shop made the refunds %+v, want one", refunds)
	}
}
