package lifecycle_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/replay"
	"github.com/runtime-os/runtimeos/internal/runtimetest/pgtest"
	"github.com/runtime-os/runtimeos/internal/store"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var ctx = context.Background()

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Fatalf(string, ...any)
	Cleanup(func())
}

// world is a Runtime on a real store, with a clock that moves only when told to,
// and one upstream whose answers the test chooses.
type world struct {
	*lifecycle.Runtime
	t      tester
	dir    string
	store  *store.Store
	keys   *keys.Keys
	policy *policy.Policy
	admin  call.Caller
	now    atomic.Int64

	mu     sync.Mutex
	sent   []lifecycle.Job
	answer func(lifecycle.Job) lifecycle.Reply
	tools  []string
	// adjust changes the options of the next start.
	adjust func(*lifecycle.Options)
	// location is the store's folder or URL.
	location string
}

func newWorld(t tester, policyText string, tools ...string) *world {
	t.Helper()
	return (&world{t: t, policy: compile(t, policyText), tools: tools}).open()
}

func (w *world) open() *world {
	t := w.t
	t.Helper()
	dir, err := os.MkdirTemp("", "lifecycle")
	w.must(err)
	if w.dir = cmp.Or(w.dir, dir); w.location == "" {
		w.location = filepath.Join(dir, "data")
		if tb, ok := t.(testing.TB); ok {
			w.location = pgtest.Or(tb, w.location)
		}
	}
	w.now.Store(time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC).UnixMicro())
	w.answer = func(lifecycle.Job) lifecycle.Reply { return succeeded(`{"ok":true}`) }
	w.start()
	t.Cleanup(func() {
		defer func() { w.must(os.RemoveAll(dir)) }()
		defer w.stop()
		w.audit()
	})
	return w
}

func compile(t tester, text string) *policy.Policy {
	t.Helper()
	p, err := policy.Compile(policy.Source{Documents: map[string]string{"policy.yaml": text}})
	if err != nil {
		t.Fatalf("%v", err)
	}
	return p
}

func (w *world) start() {
	w.t.Helper()
	var err error
	w.keys, err = keys.Open(filepath.Join(w.dir, "keys"))
	w.must(err)
	w.store, err = store.Open(ctx, w.location)
	w.must(err)
	options := lifecycle.Options{
		Store: w.store, Keys: w.keys, Policy: w.policy, Clock: w, AdminToken: "the-admin", Upstreams: map[string]lifecycle.Upstream{"up": w, "other": w},
	}
	if w.adjust != nil {
		w.adjust(&options)
	}
	w.Runtime, err = lifecycle.Open(ctx, options)
	w.must(err)
	w.must(w.Offer(ctx, "up", toolsNamed(w.tools...)))
	w.admin = w.signIn("the-admin")
}

func (w *world) restartWith(adjust func(*lifecycle.Options)) {
	w.stop()
	w.adjust = adjust
	w.start()
}

func toolsNamed(names ...string) (tools []lifecycle.Tool) {
	for _, name := range names {
		tools = append(tools, lifecycle.Tool{Action: name, Definition: json.RawMessage(`{"name":"` + name + `"}`)})
	}
	return tools
}

func (w *world) stop() { w.must(errors.Join(w.Close(ctx), w.store.Close())) }

// audit holds the ledger to what users would check: it verifies, and every ruling derives again.
func (w *world) audit() {
	w.t.Helper()
	_, err := ledger.Verify(bytes.NewReader(w.export()), ledger.VerifyOptions{Key: w.keys.Public().Ledger})
	w.must(err)
	_, err = replay.Derive(w.history(), time.Time{}, func(c replay.Change) error {
		if !strings.Contains(c.CannotTell, "was hashed") && !strings.Contains(c.CannotTell, "was erased") {
			w.t.Fatalf("a ruling does not derive again: %+v", c)
		}
		return nil
	})
	w.must(err)
}

func (w *world) export() []byte {
	var out bytes.Buffer
	w.must(lifecycle.Export(ctx, w.store, w.keys, &out))
	return out.Bytes()
}

func (w *world) history() replay.History {
	return func(visit func(ledger.Record) error) error {
		var size int64
		w.must(w.store.View(ctx, w.Now(), func(tx *store.Tx) error { size = tx.Size(); return nil }))
		for r, err := range w.store.Records(ctx, 0, size) {
			if err = errors.Join(err, visit(r)); err != nil {
				return err
			}
		}
		return nil
	}
}

func (w *world) Now() time.Time { return time.UnixMicro(w.now.Load()) }

// pass moves the clock and fires no timer, as if the sweep were slow.
func (w *world) pass(d time.Duration) { w.now.Add(d.Microseconds()) }

func (w *world) advance(d time.Duration) {
	w.pass(d)
	w.must(w.Sweep(ctx))
}

func (w *world) Timeout() time.Duration { return time.Minute }

func (w *world) Perform(_ context.Context, job lifecycle.Job) lifecycle.Reply {
	w.mu.Lock()
	if !job.Read {
		w.sent = append(w.sent, job)
	}
	answer := w.answer
	w.mu.Unlock()
	return answer(job)
}

func (w *world) replies(answer func(lifecycle.Job) lifecycle.Reply) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.answer = answer
}

func (w *world) always(reply lifecycle.Reply) {
	w.replies(func(lifecycle.Job) lifecycle.Reply { return reply })
}

func succeeded(result string) lifecycle.Reply {
	return lifecycle.Reply{Outcome: call.Succeeded, Result: &call.Result{Raw: json.RawMessage(result)}}
}

func (w *world) wantEffects(want int) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.sent) != want {
		w.t.Fatalf("the upstream was sent %d writes, want %d", len(w.sent), want)
	}
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("%v", err)
	}
}

func (w *world) publish(text string) {
	w.t.Helper()
	w.policy = compile(w.t, text)
	w.must(w.Publish(ctx, w.policy))
}

func (w *world) signIn(secret string) call.Caller {
	w.t.Helper()
	who, err := w.Authenticate(ctx, secret)
	w.must(err)
	return who
}

func (w *world) issue(r lifecycle.TokenRequest) call.Caller {
	w.t.Helper()
	token, err := w.IssueToken(ctx, w.admin, r)
	w.must(err)
	return w.signIn(token.Token)
}

func (w *world) as(role call.Role, name string) call.Caller {
	w.t.Helper()
	return w.issue(lifecycle.TokenRequest{Role: role, Name: name})
}

func (w *world) run(r lifecycle.RunRequest) call.Caller {
	w.t.Helper()
	run, err := w.OpenRun(ctx, w.as(call.RoleApp, "app"), r)
	w.must(err)
	return w.signIn(run.Token)
}

func (w *world) args(text string) call.Args {
	w.t.Helper()
	args, err := call.ParseArgs([]byte(text))
	w.must(err)
	return args
}

func (w *world) signal(who call.Caller, s lifecycle.Signal) view.Decision {
	w.t.Helper()
	d, err := w.Propose(ctx, who, s)
	w.must(err)
	return d
}

func (w *world) propose(who call.Caller, action, args string) view.Decision {
	w.t.Helper()
	return w.signal(who, lifecycle.Signal{Action: action, Args: w.args(args)})
}

func (w *world) call(who call.Caller, action, args string) view.Decision {
	w.t.Helper()
	return w.signal(who, lifecycle.Signal{Action: action, Args: w.args(args), Execute: true})
}

func (w *world) get(who call.Caller, id string) view.Decision {
	w.t.Helper()
	d, err := w.Decision(ctx, who, id, 0)
	w.must(err)
	return d
}

// vote returns once the call that it lets run, if any, has ended.
func (w *world) vote(person call.Caller, id string, b lifecycle.Ballot) view.Decision {
	w.t.Helper()
	d, err := w.Vote(ctx, person, id, b)
	w.must(err)
	return w.ended(d)
}

func (w *world) ended(d view.Decision) view.Decision {
	if !d.Signal.Execute || len(d.Executions) == 0 {
		return d
	}
	_, err := w.AwaitExecution(ctx, w.admin, d.ID, d.Executions[0].ID)
	w.must(err)
	return w.get(w.admin, d.ID)
}

func (w *world) approve(person call.Caller, id string) view.Decision {
	w.t.Helper()
	return w.vote(person, id, lifecycle.Ballot{Approve: true})
}

func (w *world) redeem(who call.Caller, d view.Decision) (view.Execution, error) {
	return w.Redeem(ctx, who, lifecycle.Redemption{Permit: d.Permit, Action: d.Signal.Action, Args: w.args(string(d.Signal.Args))})
}

func (w *world) report(who call.Caller, e view.Execution, outcome call.Outcome) error {
	_, err := w.Report(ctx, who, e.ID, lifecycle.Report{Outcome: outcome})
	return err
}

// want checks a decision's status, and that it has a reason with each code or id.
func (w *world) want(d view.Decision, status view.Status, reasons ...string) view.Decision {
	w.t.Helper()
	if d.Status != status {
		w.t.Fatalf("%s is %s, want %s; its reasons are %+v", d.Title, d.Status, status, d.Reasons)
	}
	for _, want := range reasons {
		found := false
		for _, r := range d.Reasons {
			found = found || r.Code == want || r.ID == want
		}
		if !found {
			w.t.Fatalf("%s has the reasons %+v, want %q among them", d.Title, d.Reasons, want)
		}
	}
	return d
}

func (w *world) wantRefusal(err error, code string) {
	w.t.Helper()
	var refusal *lifecycle.Refusal
	if !errors.As(err, &refusal) || refusal.Code != code {
		w.t.Fatalf("got the error %#v, want the refusal %s", err, code)
	}
}

// used returns each total as "limit key" → used.
func (w *world) used() map[string]string {
	w.t.Helper()
	totals := map[string]string{}
	for paging := (lifecycle.Paging{Limit: 2}); ; {
		page, err := w.Limits(ctx, w.admin, paging)
		w.must(err)
		for _, l := range page.Items {
			totals[l.ID+" "+l.Key] = l.Used
		}
		if paging.Cursor = page.Next; page.Next == "" {
			return totals
		}
	}
}

func (w *world) wantUsed(key, want string) {
	w.t.Helper()
	if used := w.used(); used[key] != want {
		w.t.Fatalf("the totals are %v, want %q for %q", used, want, key)
	}
}

func second[T any](_ T, err error) error { return err }
