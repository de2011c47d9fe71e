package notify_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/notify"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

const (
	manager = "manager@example.com"
	finance = "finance@example.com"
	chief   = "chief@example.com"
	owner   = "owner@example.com"
)

const deskPolicy = `
actions:
  refund: {effect: update, title: "Refund {{ args.order }}", amount: args.amount, currency: USD, editable: [amount]}
  charge: {effect: update, risk: medium, title: "Charge card {{ args.card }} with code {{ args.code }}", redact: [card, code]}
  look: {effect: read}
  wire: {effect: update, risk: critical}
  close: {effect: update, risk: high}
  tip: {effect: update, target: args.to, amount: args.amount, currency: USD}
data:
  desk: {score: 0.8765}
agents:
  support: {owner: owner@example.com, boundary: {action: [read, update]}}
rules:
  - {id: large, action: refund, when: amount > 500, then: ask, reason: "Over 500, and the score is {{ data.desk.score }}."}
limits:
  - {id: tips, action: tip, per: target, window: day, amount: 100, over: stop}
gates:
  manager: {risk: medium, approvers: [manager], timeout: 4h, escalate: executive}
  executive: {risk: high, approvers: [executive], quorum: 2, timeout: 24h}
  vault: {risk: critical, approvers: [executive], auth: passkey}
people:
  manager@example.com: {roles: [manager]}
  night-desk: {roles: [manager]}
  finance@example.com: {roles: [executive]}
  chief@example.com: {roles: [executive]}
  owner@example.com: {roles: [owner]}
`

var deskOptions = runtimetest.Options{Policy: deskPolicy}

// world is a real Runtime, followed by a Notifier whose pace the test sets.
type world struct {
	*runtimetest.Runtime
	t     *testing.T
	agent *runtimetest.Client
	store *store.Store
	stop  func()

	mu  sync.Mutex
	log bytes.Buffer
}

// newWorld takes pairs of old and new text for the policy.
func newWorld(t *testing.T, replace ...string) *world {
	t.Helper()
	o := deskOptions
	o.Policy = strings.NewReplacer(replace...).Replace(o.Policy)
	o.Now = time.Date(2030, 1, 7, 9, 0, 0, 0, time.UTC)
	w := &world{Runtime: runtimetest.Start(t, o), t: t}
	w.agent = w.Agent("support")
	w.store = must(store.Read(t.Context(), w.Store))
	t.Cleanup(func() { _ = w.store.Close() })
	return w
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (w *world) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.Write(p)
}

func (w *world) logged() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.String()
}

func (w *world) notify(channels ...notify.Channel) { w.notifyAt(20, time.Millisecond, channels...) }

func (w *world) notifyAt(burst int, window time.Duration, channels ...notify.Channel) {
	n := must(notify.New(w.t.Context(), notify.Options{
		Runtime: w.Server().Runtime(), Store: w.store, Keys: must(keys.Open(filepath.Join(w.Dir, "keys"))),
		Channels: channels, Admins: []string{"oncall@example.com"}, URL: w.URL, Clock: w.Runtime, Log: slog.New(slog.NewTextHandler(w, nil)),
		Timing: notify.Timing{Gather: time.Millisecond, Retry: time.Millisecond, MaxRetry: 20 * time.Millisecond, Burst: burst, Window: window},
	}))
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { n.Run(ctx) })
	w.stop = func() {
		cancel()
		running.Wait()
	}
	w.t.Cleanup(w.stop)
}

// settle waits until the outbox is empty.
func (w *world) settle() {
	w.t.Helper()
	runtimetest.Eventually(w.t, "the outbox is empty", func() (empty bool) {
		_ = w.store.View(w.t.Context(), w.Now(), func(tx *store.Tx) error {
			empty = len(tx.Receivers()) == 0
			return nil
		})
		return empty
	})
}

func (w *world) refund(order string) view.Decision {
	w.t.Helper()
	return w.agent.Propose("refund", fmt.Sprintf(`{"order": %s, "amount": 640}`, must(json.Marshal(order))))
}

func (w *world) halt() {
	w.t.Helper()
	runtimetest.Post[view.Halt](w.Admin, "/v1/halts", runtimetest.Object{"agent": "support", "reason": "It is looping."})
}

func next[T any](t *testing.T, from <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-from:
	case <-time.After(30 * time.Second):
		t.Fatalf("no %T came", v)
	}
	return v
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}
