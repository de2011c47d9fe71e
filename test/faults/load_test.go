package faults_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	clients = 8
	// callsPerAccount is enough to run each account into its limit.
	callsPerAccount = 24
)

// load is agents that repeat each request, at any replica, until it is answered.
type load struct {
	t              *testing.T
	urls           []string
	agent, manager string // tokens
	http           *http.Client
	began          time.Time
	calls          atomic.Int64
	answers        chan struct{}
	stopping       atomic.Bool
	running        sync.WaitGroup

	mu       sync.Mutex
	answered []view.Decision
	redeemed map[string][]string // the executions that were answered, by decision
	history  []porcupine.Operation
}

func startLoad(t *testing.T, seed uint64, replicas ...*runtimetest.Process) *load {
	l := &load{
		t: t, agent: replicas[0].Agent("clerk").Token, manager: replicas[0].Person("lead@example.com").Token,
		http:  &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 4 * clients}},
		began: time.Now(), answers: make(chan struct{}), redeemed: map[string][]string{},
	}
	for _, r := range replicas {
		l.urls = append(l.urls, r.URL)
	}
	for i := range uint64(clients) {
		random := rand.New(rand.NewPCG(seed, i))
		l.running.Go(func() {
			for !l.stopping.Load() && !t.Failed() {
				l.work(random)
			}
		})
	}
	t.Cleanup(l.stop)
	return l
}

func (l *load) stop() {
	l.stopping.Store(true)
	l.running.Wait()
	l.http.CloseIdleConnections()
}

// await returns after n more answers, which shows that the Runtime serves again.
func (l *load) await(n int) {
	l.t.Helper()
	for range n {
		select {
		case <-l.answers:
		case <-time.After(time.Minute):
			l.t.Fatal("the Runtime did not recover")
		}
	}
}

func (l *load) work(random *rand.Rand) {
	n := l.calls.Add(1)
	args := transfer{Ref: fmt.Sprint("r", n), Account: fmt.Sprint("a", n/callsPerAccount), Amount: 1 + random.IntN(30)}
	switch random.IntN(3) {
	case 0:
		l.send("pay", "", args) // Only its once key makes a repeat safe, as for an MCP client.
	case 1:
		l.send("wire", args.Ref, args)
	default:
		l.voucher(args)
	}
}

func (l *load) decide(token, path, key string, body runtimetest.Object) (d view.Decision) {
	if status, reply := l.post(token, path, key, body); status != http.StatusOK || json.Unmarshal(reply, &d) != nil {
		l.t.Errorf("%s %v answered %d %s", path, body, status, reply)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.answered = append(l.answered, d)
	return d
}

func (l *load) send(action, key string, args transfer) {
	d := l.decide(l.agent, "/v1/signals", key, runtimetest.Object{"action": action, "args": args, "execute": true})
	if d.Status == view.Pending {
		l.decide(l.manager, "/v1/decisions/"+d.ID+"/votes", d.ID, runtimetest.Object{"vote": "approve"})
	}
}

// voucher gets a permit, and races more redemptions of it than it allows.
func (l *load) voucher(args transfer) {
	began := l.now()
	d := l.decide(l.agent, "/v1/signals", args.Ref, runtimetest.Object{"action": "voucher", "args": args})
	l.note(began, claim{on: args.Account, amount: args.Amount * uses, most: ceiling}, d.Decision == "act")
	if d.Decision != "act" {
		return
	}
	var racing sync.WaitGroup
	for i := range uses + 1 {
		racing.Go(func() {
			began := l.now()
			status, reply := l.post(l.agent, "/v1/executions", fmt.Sprint(args.Ref, "-", i), runtimetest.Object{"permit": d.Permit, "action": "voucher", "args": args})
			var e struct{ ID, Code string }
			if err := json.Unmarshal(reply, &e); err != nil || status != http.StatusCreated && e.Code != "permit_used" {
				l.t.Errorf("redeeming %s answered %d %s", d.ID, status, reply)
			}
			l.note(began, claim{on: d.ID, amount: 1, most: uses}, status == http.StatusCreated)
			if l.mu.Lock(); status == http.StatusCreated {
				l.redeemed[d.ID] = append(l.redeemed[d.ID], e.ID)
			}
			l.mu.Unlock()
		})
	}
	racing.Wait()
}

func (l *load) now() int64 { return int64(time.Since(l.began)) }

func (l *load) note(began int64, c claim, granted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.history = append(l.history, porcupine.Operation{Input: c, Output: granted, Call: began, Return: l.now()})
}

// post repeats a request, with a client's pause, until it gets an answer other than "not now".
// It leaves a stalled replica soon, and is more patient each time, so that a slow machine gets through.
func (l *load) post(token, path, key string, body runtimetest.Object) (status int, reply []byte) {
	data, _ := json.Marshal(body)
	client := *l.http
	for client.Timeout = 2 * time.Second; !l.t.Failed(); time.Sleep(10 * time.Millisecond) {
		req, _ := http.NewRequest(http.MethodPost, l.urls[rand.IntN(len(l.urls))]+path, bytes.NewReader(data))
		if req.Header.Set("Authorization", "Bearer "+token); key != "" {
			req.Header.Set("Idempotency-Key", key)
		}
		resp, err := client.Do(req)
		if os.IsTimeout(err) {
			client.Timeout += time.Second
		}
		if err != nil {
			continue
		}
		reply, err = io.ReadAll(resp.Body)
		if resp.Body.Close(); err == nil && resp.StatusCode != http.StatusServiceUnavailable {
			select {
			case l.answers <- struct{}{}:
			default:
			}
			return resp.StatusCode, reply
		}
	}
	return 0, nil
}
