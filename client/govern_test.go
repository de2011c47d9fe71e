package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

type args = map[string]any

type world struct {
	*runtimetest.Runtime
	t       *testing.T
	agent   *client.Client
	manager *runtimetest.Client
	ran     atomic.Int64
	// network, if set, carries the agent's requests.
	network func(*http.Request) (*http.Response, error)
}

func start(t *testing.T, o runtimetest.Options) *world {
	t.Parallel()
	o.Policy = string(must(os.ReadFile("testdata/policy.yaml")))
	w := &world{Runtime: runtimetest.Start(t, o), t: t, network: http.DefaultTransport.RoundTrip}
	w.agent = must(client.New(client.Options{URL: w.URL + "/", Token: w.Agent("clerk").Token, HTTP: &http.Client{Transport: w}}))
	w.manager = w.Person("lead@example.com")
	return w
}

func (w *world) RoundTrip(r *http.Request) (*http.Response, error) { return w.network(r) }

// echo governs a function that counts its runs, and returns its arguments.
func (w *world) echo(action string) *client.Func[args, args] {
	return client.Govern(w.agent, action, func(_ context.Context, a args) (args, error) {
		w.ran.Add(1)
		return a, nil
	})
}

// want checks the count of runs, and the outcome of the last decision.
func (w *world) want(runs int64, outcome string) {
	w.t.Helper()
	got := ""
	if all := w.Admin.Decisions(""); len(all) > 0 && len(all[0].Executions) > 0 {
		got = string(all[0].Executions[0].Outcome)
	}
	if w.ran.Load() != runs || got != outcome {
		w.t.Errorf("it ran %d times, with the outcome %q; want %d and %q", w.ran.Load(), got, runs, outcome)
	}
}

func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v; want %q, saying %q", err, kind, text)
	}
}

func TestNumbersKeepTheirDigits(t *testing.T) {
	w := start(t, runtimetest.Options{})
	got, err := w.echo("pay").Call(t.Context(), args{"amount": json.Number("19.990"), "account": int64(9007199254740993)})
	if err != nil || fmt.Sprint(got) != "map[account:9007199254740993 amount:19.990]" {
		t.Errorf("got %v, %v", got, err)
	}
	w.want(1, "succeeded")
}

func TestRefusalsRunNothing(t *testing.T) {
	w := start(t, runtimetest.Options{})
	pay := w.echo("pay")
	_, err := pay.Call(t.Context(), args{"amount": 99999})
	wantError(t, err, client.ErrStopped, "Too much")
	pay.Waiting = func(d client.Decision) {
		w.manager.Do(http.MethodPost, "/v1/decisions/"+d.ID+"/votes", args{"vote": "reject", "comment": "No invoice."}).Want(200)
	}
	_, err = pay.Call(t.Context(), args{"amount": 640})
	wantError(t, err, client.ErrRejected, "No invoice.")
	pay.Waiting = func(d client.Decision) { must(w.agent.Cancel(t.Context(), d.ID)) }
	_, err = pay.Call(t.Context(), args{"amount": 641})
	wantError(t, err, client.ErrRejected, "cancelled")
	w.want(0, "")
}

func TestAnEditThatDecodingWouldRoundDoesNotRun(t *testing.T) {
	w := start(t, runtimetest.Options{})
	pay := client.Govern(w.agent, "pay", func(context.Context, map[string]float64) (int64, error) { return w.ran.Add(1), nil })
	pay.Waiting = func(d client.Decision) {
		w.manager.Do(http.MethodPost, "/v1/decisions/"+d.ID+"/votes", `{"vote": "approve", "args": {"amount": 600.00000000000000001}}`).Want(200)
	}
	_, err := pay.Call(t.Context(), map[string]float64{"amount": 640})
	if p, ok := errors.AsType[*client.Problem](err); !ok || p.Code != "permit_mismatch" {
		t.Errorf("got %v", err)
	}
	w.want(0, "")
}

func TestARepeatedDecisionRunsOnce(t *testing.T) {
	w := start(t, runtimetest.Options{})
	ctx := client.WithIdempotencyKey(t.Context(), "step 1")
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			if _, err := w.echo("pay").Call(ctx, args{"amount": 1}); err != nil {
				wantError(t, err, client.ErrUsed, "Do not repeat")
			}
		})
	}
	all.Wait()
	w.want(1, "succeeded")
	for range 2 {
		if got := must(w.echo("settle").Call(t.Context(), args{"invoice": "A1"})); got["invoice"] != "A1" {
			t.Errorf("the result is %v", got)
		}
		must(w.echo("retry").Call(client.WithIdempotencyKey(ctx, "step 2"), args{}))
	}
	w.want(3, "succeeded")
}

func TestEveryEndLeavesAnOutcome(t *testing.T) {
	w := start(t, runtimetest.Options{})
	for i, c := range []struct {
		run     func() (any, error)
		outcome string
	}{
		{func() (any, error) { return nil, errors.New("declined") }, "failed"},
		{func() (any, error) { return nil, context.DeadlineExceeded }, "unknown"},
		{func() (any, error) { return nil, fmt.Errorf("bank: %w", client.ErrUnknown) }, "unknown"},
		{func() (any, error) { panic("broken") }, "unknown"},
		{func() (any, error) { return make(chan int), nil }, "succeeded"},
		{func() (any, error) { return json.Number("1e400"), nil }, "succeeded"},
	} {
		func() {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			defer func() { _ = recover() }()
			_, _ = client.Govern(w.agent, "pay", func(context.Context, args) (any, error) { cancel(); return c.run() }).Call(ctx, args{"amount": i})
		}()
		w.want(0, c.outcome)
	}
}

func TestLostRepliesRepeatNothing(t *testing.T) {
	w := start(t, runtimetest.Options{})
	sent := 0
	w.network = func(r *http.Request) (*http.Response, error) {
		resp, err := http.DefaultTransport.RoundTrip(r)
		if sent++; err != nil || sent%2 == 0 {
			return resp, err
		}
		resp.Body.Close()
		return nil, errors.New("connection reset")
	}
	must(w.echo("pay").Call(t.Context(), args{"amount": 1}))
	if w.want(1, "succeeded"); sent != 6 || len(w.Admin.Decisions("")) != 1 {
		t.Errorf("%d requests made %d decisions", sent, len(w.Admin.Decisions("")))
	}
}

func TestAnUnreachableRuntime(t *testing.T) {
	for route, c := range map[string]struct {
		err     error
		runs    int64
		outcome string
	}{"signals": {client.ErrUnreachable, 0, ""}, "executions": {client.ErrUnreachable, 0, ""}, "outcome": {client.ErrUnreported, 1, "running"}} {
		t.Run(route, func(t *testing.T) {
			w := start(t, runtimetest.Options{})
			w.network = func(r *http.Request) (*http.Response, error) {
				if strings.HasSuffix(r.URL.Path, route) {
					return nil, errors.New("no route")
				}
				return http.DefaultTransport.RoundTrip(r)
			}
			got, err := w.echo("pay").Call(t.Context(), args{"amount": 1})
			wantError(t, err, c.err, "no route")
			if w.want(c.runs, c.outcome); int64(len(got)) != c.runs || c.runs > 0 && errors.Is(err, client.ErrUnreachable) {
				t.Errorf("got %v, %v", got, err)
			}
		})
	}
}

func TestAWaitOutlastsARestart(t *testing.T) {
	w := start(t, runtimetest.Options{})
	d := must(w.agent.Propose(t.Context(), client.Signal{Action: "pay", Args: args{"amount": 640}}))
	w.Stop()
	failures := 0
	w.network = func(r *http.Request) (*http.Response, error) {
		if failures++; failures < 7 {
			return nil, errors.New("down")
		} else if failures == 7 {
			w.Restart()
			w.manager.Approve(d.ID)
		}
		return http.DefaultTransport.RoundTrip(r)
	}
	if got := must(w.agent.Wait(t.Context(), d.ID)); got.Status != client.Permitted {
		t.Errorf("it is %s", got.Status)
	}
}
