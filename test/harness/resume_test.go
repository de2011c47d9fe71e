package harness_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/harness"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

// guillotine relays to the Runtime, and kills its client at one moment: moment 2n is just
// before request n arrives, and 2n+1 is once it has been served, before its answer is heard.
type guillotine struct {
	relay  http.Handler
	mu     sync.Mutex
	moment int
	kill   func()
	fell   bool
}

func (g *guillotine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.moment -= 2; g.moment >= 0 {
		g.relay.ServeHTTP(w, r)
		return
	}
	if g.moment == -1 {
		g.relay.ServeHTTP(httptest.NewRecorder(), r)
	}
	g.fell = true
	g.kill()
	panic(http.ErrAbortHandler)
}

// It runs one task for each moment, or for a sample without the tag long, kills the process there, and resumes it until it is done.
func TestKilledAtEveryStepItRepeatsNoEffect(t *testing.T) {
	d := openDesk(t, "")
	lead := d.Person("lead@example.com")
	relay := httputil.NewSingleHostReverseProxy(must(url.Parse(d.URL)))
	for moment := 0; ; moment += stride {
		order := fmt.Sprint("K", moment)
		d.order(order)
		d.model.play(inTurn(
			calls(`search_documents {"query":"RF-204"}`, `refund {"order_id":"`+order+`","amount":1}`),
			calls(`refund {"order_id":"`+order+`","amount":600}`, `send_email {"to":"ann@example.com","subject":"`+order+`","body":"`+strings.Repeat("Sorry. ", 50)+`"}`),
			says("Done.")))
		file := d.load(agentFile + handbook + "task: Settle " + order + "\nverify: {action: get_order, args: {order_id: " + order + "}, expect: {refunded: 601}}").File
		g := &guillotine{relay: relay, moment: moment}
		server := httptest.NewServer(g)
		var r harness.Result
		for tries, run := 0, ""; r.Status != harness.Done; tries++ {
			if tries == 5 || r.Status == harness.Failed {
				t.Fatalf("killed at moment %d: %+v", moment, r)
			}
			if g.fell {
				r = d.attempt(&guillotine{}, d.URL, file, run)
			} else if r = d.attempt(g, server.URL, file, run); g.dropped() {
				r = harness.Result{}
			}
			if runs := runtimetest.Get[view.Page[view.Run]](d.Admin, "/v1/runs?limit=1").Items; len(runs) > 0 && runs[0].Task == "Settle "+order {
				run = runs[0].ID
			}
			if r.Status == harness.Waiting {
				lead.AwaitOutcome(lead.Approve(lead.Decisions("status=pending")[0].ID).ID)
			}
		}
		server.Close()
		what := fmt.Sprint("killed at moment ", moment)
		equal(t, what, []any{d.refunds(order), len(d.shop.Emails()) - moment/stride, len(r.Decisions), r.Verified}, "[[1 600] 1 4 true]")
		equal(t, what+", the cost", r.Cost, d.account(r.Run).Cost)
		has(t, d.model.last(), "a damaged parcel", "Sorry. Sorry.")
		if !g.fell {
			t.Logf("killed at %d moments", moment/stride)
			return
		}
	}
}

func (g *guillotine) dropped() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.fell
}

func (g *guillotine) arm(kill func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.kill = kill
}

// attempt runs the real binary, which the guillotine may kill.
func (d *desk) attempt(g *guillotine, url, file, resume string) (r harness.Result) {
	t, binary := d.t, runtimetest.Binary(d.t)
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	cmd := exec.CommandContext(ctx, binary, "run", file, "--json")
	if resume != "" {
		cmd.Args = append(cmd.Args, "--resume", resume)
	}
	var out, log bytes.Buffer
	// Each attempt has a machine of its own, as far as it can tell.
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.TempDir(), &out, &log
	cmd.Env = []string{"HOME=" + cmd.Dir, "RUNTIMEOS_URL=" + url, "RUNTIMEOS_TOKEN=" + d.token}
	ended := make(chan struct{})
	g.arm(func() { kill(); <-ended })
	err := cmd.Run()
	close(ended)
	if ctx.Err() == nil && json.Unmarshal(out.Bytes(), &r) != nil {
		t.Fatalf("%v: %s", err, &log)
	}
	return r
}

func TestAResumptionOutlastsTheIdempotencyKeys(t *testing.T) {
	d := openDesk(t, "")
	d.order("L1")
	d.model.play(inTurn(calls(`refund {"order_id":"L1","amount":1}`), says("Done.")))
	relay := httputil.NewSingleHostReverseProxy(must(url.Parse(d.URL)))
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	dying := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case ctx.Err() != nil:
			http.Error(w, "dead", http.StatusGone)
		case r.URL.Path == "/v1/signals":
			relay.ServeHTTP(httptest.NewRecorder(), r)
			kill()
			http.Error(w, "dead", http.StatusGone)
		default:
			relay.ServeHTTP(w, r)
		}
	}))
	r, err := harness.Run(ctx, d.load(agentFile), harness.Options{Client: clientAt(dying, d.token), Task: "Refund L1."})
	equal(t, "before", []any{err != nil, d.refunds("L1")}, "[true [1]]")
	d.Advance(72 * time.Hour)
	d.run("done", agentFile, harness.Options{Resume: r.Run})
	equal(t, "after", d.refunds("L1"), "[1]")
}

func TestAnUnknownOutcomeWaitsForAPerson(t *testing.T) {
	d := openDesk(t, "")
	d.order("U1")
	d.shop.LoseNextReply()
	d.model.play(inTurn(calls(`refund {"order_id":"U1","amount":1}`), says("Done.")))
	r := d.run("waiting", agentFile, harness.Options{})
	has(t, r.Reason, "unknown")
	d.run("done", agentFile, harness.Options{Resume: r.Run, Wait: true, Progress: func(e harness.Event) {
		if e.Kind == "wait" {
			d.Admin.Report(r.Decisions[0].Executions[0].ID, call.Succeeded).Want(http.StatusOK)
		}
	}})
	equal(t, "refunds", d.refunds("U1"), "[1]")
	has(t, d.model.last(), "A person has checked")
}

func TestOfTwoResumersOnlyTheLaterGoesOn(t *testing.T) {
	d := openDesk(t, "")
	d.order("T1")
	d.model.play(inTurn(calls(`refund {"order_id":"T1","amount":600}`), calls(`refund {"order_id":"T1","amount":2}`), says("Done.")))
	_, err := d.try(agentFile, harness.Options{Wait: true, Progress: func(e harness.Event) {
		if e.Kind == "wait" {
			d.Person("lead@example.com").Approve(e.Decision)
			d.run("done", agentFile, harness.Options{Resume: e.Run})
		}
	}})
	equal(t, "the first", []any{errors.Is(err, harness.ErrTakenOver), d.refunds("T1")}, "[true [600 2]]")
}

func TestEveryKindOfTokenResumesItsOwnRunWithItsTaint(t *testing.T) {
	d := openDesk(t, "")
	d.order("E1")
	d.model.play(inTurn(calls("kit_log {}", `refund {"order_id":"E1","amount":600}`), calls(mailOut), says("Done.")))
	stranger := d.client(d.Issue(object{"role": "agent", "name": "support", "own_runs": true}).Token)
	for name, token := range map[string]string{
		"plain": d.Agent("support").Token, "own_runs": d.Issue(object{"role": "agent", "name": "support", "own_runs": true}).Token,
		"run": d.As(d.token).OpenRun(object{"agent": "support"}).Token,
	} {
		r := d.run("waiting", agentFile, harness.Options{Client: d.client(token)})
		if _, err := d.try(agentFile, harness.Options{Client: d.client(token)}); name != "own_runs" {
			has(t, fmt.Sprint(err), "unfinished task", r.Run)
		}
		_, err := d.try(agentFile, harness.Options{Client: stranger, Resume: r.Run})
		has(t, fmt.Sprint(err), "the token that began it")
		d.Person("lead@example.com").Reject(r.Decisions[1].ID)
		d.run("done", agentFile, harness.Options{Client: d.client(token), Resume: r.Run})
		has(t, d.model.last(), "Not run: rejected", "The run is tainted.")
	}
}

func TestTheCommandWithTheAdminsToken(t *testing.T) {
	d := openDesk(t, "")
	d.order("C1")
	d.model.play(inTurn(calls(`refund {"order_id":"C1","amount":600}`), says("Paid.\x1b[2J")))
	d.load(agentFile)
	file := filepath.Join(d.Dir, "agent.yaml")
	equal(t, "with no task", d.Run("", "run", file).Code, "2")
	first := d.Run("", "run", file, "Refund C1.", "--principal", "ann@example.com")
	ask := d.Admin.Decisions("status=pending")[0]
	equal(t, "waiting", []any{first.Code, first.Stdout, ask.Context.Principal}, "[1  ann@example.com]")
	has(t, first.Stderr, "waits for approval", " approve "+ask.ID, "--resume "+ask.Context.Run)
	d.Person("lead@example.com").Approve(ask.ID)
	second := d.Run("", "run", file, "--resume", ask.Context.Run)
	equal(t, "done", []any{second.Code, d.refunds("C1"), runtimetest.Get[view.Page[view.Run]](d.Admin, "/v1/runs").Items}, "[0 [600] []]")
	has(t, second.Stdout, "Paid.")
	lacks(t, second.Stdout, "\x1b")
	told := d.Run("", "trace", ask.Context.Run).Stdout
	has(t, told, "done, with nothing to verify it", "0.004 USD", "refund: succeeded", "after waiting")
}
