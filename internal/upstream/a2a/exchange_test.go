package a2a

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/upstream/outbound"
)

// frozen is a context whose deadline passes while no timer runs, as in a process that was paused.
type frozen struct {
	context.Context
	passed atomic.Bool
}

func (f *frozen) Deadline() (time.Time, bool) { return time.Unix(1, 0), f.passed.Load() }

func TestNoMessageLeavesAfterItsDeadline(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the message was sent") }))
	defer server.Close()
	cfg := config.Upstream{Name: "travel", URL: server.URL}
	client, err := outbound.New(cfg, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	u := New(cfg, client, nil, slog.New(slog.DiscardHandler))
	u.card.Store(&card{endpoint: server.URL})
	args, err := call.ParseArgs([]byte(`{"messageId":"m","parts":[{"text":"Lisbon"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	ctx := &frozen{Context: t.Context()}
	// Signing the permit is the last step before the connection is made.
	reply := u.Perform(ctx, lifecycle.Job{Args: args, Permit: func() (string, error) {
		ctx.passed.Store(true)
		return "permit", nil
	}})
	if reply.Outcome != call.Failed || !reply.NoEffect {
		t.Errorf("got %+v", reply)
	}
}
