// Package postgres_test runs whole Runtimes on PostgreSQL, as an operator would.
package postgres_test

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/pgtest"
	"github.com/runtime-os/runtimeos/internal/view"
)

const policy = `
actions:
  pay: {effect: update, amount: args.amount, currency: USD}
  look: {effect: read}
agents:
  clerk: {boundary: {action: [read, write]}}
limits:
  - {id: daily, action: pay, window: 24h, amount: 1000, over: stop}
`

func replicas(t *testing.T, url string) (a, b *runtimetest.Runtime) {
	a = runtimetest.Start(t, runtimetest.Options{Policy: policy, Store: url})
	return a, runtimetest.Start(t, runtimetest.Options{Policy: policy, ReplicaOf: a.Instance})
}

func halts(rt *runtimetest.Instance) []view.Halt {
	return runtimetest.Get[view.Page[view.Halt]](rt.Admin, "/v1/halts").Items
}

func TestAFailoverUnderLoadLosesNothingThatWasAnswered(t *testing.T) {
	t.Parallel()
	cluster := pgtest.NewCluster(t)
	a, b := replicas(t, cluster.URL)
	clerk := a.Agent("clerk")
	spent := clerk.Propose("pay", `{"amount": 900}`)
	clerk.Redeem(spent).Want(http.StatusCreated)

	var answered sync.Map
	var counts [2]atomic.Int64
	var stop atomic.Bool
	var clients sync.WaitGroup
	finish := func() {
		stop.Store(true)
		clients.Wait()
	}
	defer finish()
	for i := range 4 {
		client := []*runtimetest.Runtime{a, b}[i%2].As(clerk.Token)
		clients.Go(func() {
			for n := 0; !stop.Load(); n++ {
				reply := client.Do(http.MethodPost, "/v1/signals", fmt.Sprintf(`{"action": "look", "args": {"n": "%d-%d"}}`, i, n))
				switch {
				case reply.Status < 300:
					answered.Store(runtimetest.Decode[view.Decision](reply).ID, true)
					counts[i%2].Add(1)
				case reply.Status != http.StatusServiceUnavailable || strings.Contains(string(reply.Body), "127.0.0.1"):
					t.Errorf("while the database is away: %s", reply)
					return
				}
			}
		})
	}
	for _, trouble := range []func(){cluster.CutConnections, cluster.Failover, cluster.RestartPrimary, cluster.Failover, func() {}} {
		from := [2]int64{counts[0].Load(), counts[1].Load()}
		runtimetest.Eventually(t, "both replicas serve", func() bool { return t.Failed() || counts[0].Load() > from[0]+20 && counts[1].Load() > from[1]+20 })
		trouble()
	}
	finish()

	for _, r := range a.Records(ledger.KindDecision) {
		answered.Delete(r.Leaf.ID)
	}
	for id := range answered.Range {
		t.Errorf("%s was answered, and is lost", id)
	}
	if found := halts(b.Instance); len(found) > 0 {
		t.Errorf("a safe failover halted: %+v", found)
	}
	b.As(clerk.Token).Redeem(spent).Want(http.StatusConflict)
	if d := b.As(clerk.Token).Propose("pay", `{"amount": 200}`); d.Status != view.Stopped {
		t.Errorf("over the limit, a payment is %s", d.Status)
	}
	if strings.Contains(a.Log()+b.Log(), pgtest.Password) {
		t.Error("the log shows the password")
	}
}

func TestAFailoverToAStandbyThatLagsHaltsOnce(t *testing.T) {
	t.Parallel()
	cluster := pgtest.NewCluster(t)
	a, b := replicas(t, cluster.URL)
	clerk := a.Agent("clerk")
	d := clerk.Propose("pay", `{"amount": 900}`)
	cluster.Abandon()
	clerk.Redeem(d).Want(http.StatusCreated)
	b.As(clerk.Token).Propose("look", `{}`)
	cluster.Failover()
	for _, rt := range []*runtimetest.Runtime{a, b} {
		runtimetest.Eventually(t, "the spent permit is refused", func() bool {
			reply := rt.As(clerk.Token).Redeem(d)
			if reply.Status < 300 {
				t.Fatalf("a permit was spent twice: %s", reply)
			}
			return reply.Status != http.StatusServiceUnavailable
		})
	}
	if found := halts(b.Instance); len(found) != 1 || !strings.Contains(found[0].Reason, "back in time") {
		t.Fatalf("the halts are %+v", found)
	}
}

func TestAStoreMovesWithItsTokensPermitsAndTotals(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	p := runtimetest.Serve(t, runtimetest.Options{Policy: policy})
	clerk := p.Agent("clerk")
	d := clerk.Propose("pay", `{"amount": 900}`)
	want := func(out runtimetest.Output, code int, text string) {
		t.Helper()
		if all := strings.Join(strings.Fields(out.Stdout+out.Stderr), " "); out.Code != code || !strings.Contains(all, text) || strings.Contains(all, pgtest.Password) {
			t.Fatalf("got %+v, want the code %d and %q", out, code, text)
		}
	}
	want(p.Run("", "store", "move", url), 1, "stop it first")
	p.Stop()
	records := fmt.Sprint(d.LedgerIndex+1, " records")
	want(p.Run("", "store", "move", "mysql://db"), 2, "postgres://")
	want(p.Run("", "store", "move", url), 0, records+" to postgres://127.0.0.1")
	want(p.Run("", "serve"), 1, "was moved to PostgreSQL")

	text, err := os.ReadFile(p.Config)
	if err != nil {
		t.Fatal(err)
	}
	p.Store = url
	p.WriteFile("runtimeos.yaml", strings.Replace(string(text), `store: "data"`, "store: "+url, 1))
	want(p.Run("", "ledger", "verify"), 0, records)
	want(p.Run("", "replay"), 0, "")
	p.Restart()
	clerk.Redeem(d).Want(http.StatusCreated)
	if d := clerk.Propose("pay", `{"amount": 200}`); d.Status != view.Stopped || len(halts(p.Instance)) > 0 {
		t.Errorf("over the limit, a payment is %s; the halts are %+v", d.Status, halts(p.Instance))
	}
	if strings.Contains(p.Log(), pgtest.Password) {
		t.Error("the log shows the password")
	}
}
