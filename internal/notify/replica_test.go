package notify_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/pgtest"
	"github.com/runtime-os/runtimeos/internal/store"
)

func TestOneReplicaSendsEachNoticeAndAnotherTakesOver(t *testing.T) {
	e := newEndpoint(t, 0)
	o := deskOptions
	o.Store, o.Config = pgtest.URL(t), fmt.Sprintf(`notify: {webhooks: [{url: %q, secret: %q}]}`, e.url, hookSecret)
	first := runtimetest.Start(t, o)
	ask := func(rt *runtimetest.Runtime, order string) {
		t.Helper()
		d := rt.Agent("support").Propose("refund", fmt.Sprintf(`{"order": %q, "amount": 640}`, order))
		if got := next(t, e.taken); got.Data.Decision != d.ID {
			t.Fatalf("after the Ask %s came %s", order, got.body)
		}
	}
	ask(first, "alone")
	o.ReplicaOf = first.Instance
	second := runtimetest.Start(t, o)
	ask(second, "theirs")
	ask(first, "ours")
	runtimetest.Eventually(t, "the outbox is empty", func() bool { return outboxIsEmpty(t, o.Store) })
	first.Stop()
	ask(second, "after")
}

func outboxIsEmpty(t *testing.T, location string) (empty bool) {
	st := must(store.Read(t.Context(), location))
	defer func() { _ = st.Close() }()
	err := st.View(t.Context(), time.Time{}, func(tx *store.Tx) error { empty = len(tx.Receivers()) == 0; return nil })
	return empty && err == nil
}
