package models_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/pgtest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func usageOf(output int) string {
	return fmt.Sprintf(`"usage":{"prompt_tokens":1,"completion_tokens":%d}}`, output)
}

// atOnce makes n calls, and returns how many were answered. All others must be stopped.
func (g *gateway) atOnce(n int, body string, stopped func()) int {
	var answered atomic.Int64
	var wg sync.WaitGroup
	for range n {
		wg.Go(func() {
			switch r := g.post(chatPath, body); r.Status {
			case http.StatusOK:
				answered.Add(1)
			case http.StatusForbidden:
				stopped()
			default:
				g.t.Errorf("got %s", r)
				stopped()
			}
		})
	}
	wg.Wait()
	return int(answered.Load())
}

func TestG6AtMostTenOfFiftyCallsReachTheProvider(t *testing.T) {
	t.Parallel()
	g := newGateway(t, capOfOne, "")
	g.provider.does(func(w http.ResponseWriter, _ received) { reply(w, http.StatusOK, "{"+usageOf(100)) })
	equal(t, "answered", g.atOnce(50, `{"model":"flat","max_tokens":100,`+hello+`}`, func() {}), 10)
	equal(t, "calls", g.provider.calls(), 10)
	equal(t, "spent", g.spent(), "1")
}

func TestReplicasShareOneCapAndOneUsage(t *testing.T) {
	t.Parallel()
	p, o := newProvider(t), runtimetest.Options{Policy: policyHead + capOfOne, Store: pgtest.URL(t)}
	p.does(func(w http.ResponseWriter, _ received) { stream(w, chatFirst, chunk+"],"+usageOf(100)+"\n\n", done) })
	first := startGatewayWith(t, o, p.URL, prices)
	o.ReplicaOf = first.Instance
	second := startGatewayWith(t, o, p.URL, prices)
	var wg sync.WaitGroup
	for _, g := range []*gateway{first, second} {
		wg.Go(func() { g.atOnce(25, flatStream, func() {}) })
	}
	wg.Wait()
	equal(t, "calls", p.calls(), 10)
	for _, query := range []string{"", "group_by=run", "group_by=day", "since=" + time.Now().UTC().Add(-10*time.Minute).Format(time.RFC3339)} {
		total := view.TotalUsage(usage(second.Admin, query))
		equal(t, query, fmt.Sprint(total.Calls, " ", total.Cost), "10 1")
	}
}

func TestTwoHundredStreamsNeverPassTheCap(t *testing.T) {
	t.Parallel()
	g := newGateway(t, "limits: [{id: budget, action: llm, window: 24h, amount: 15}]", "")
	// The provider keeps its own bill, in tokens at 0.001 each, and cuts every seventh stream.
	var billed, begun, settled atomic.Int64
	allDecided := make(chan struct{})
	decided := func() {
		if settled.Add(1) == 200 {
			close(allDecided)
		}
	}
	g.provider.does(func(w http.ResponseWriter, _ received) {
		n := int(begun.Add(1))
		output := 1 + n*37%100
		billed.Add(int64(output))
		stream(w, chatFirst)
		decided()
		<-allDecided
		if n%7 == 0 {
			panic(http.ErrAbortHandler)
		}
		stream(w, chunk+"],"+usageOf(output)+"\n\n", done)
	})
	equal(t, "streams that were open together", g.atOnce(200, flatStream, decided), 150)

	// In later waves calls settle while others reserve, until not one more fits.
	for ran := 1; ran > 0; {
		ran = g.atOnce(200, flatStream, func() {})
	}
	spent := must(call.ParseDecimal(g.spent()))
	bill := must(call.ParseDecimal(fmt.Sprint(billed.Load(), "e-3")))
	if bill.Cmp(spent) > 0 || spent.Cmp(call.DecimalOf(15)) > 0 || spent.Cmp(must(call.ParseDecimal("14.9"))) <= 0 {
		t.Errorf("the provider billed %s and the Runtime charged %s, under a cap of 15", bill, spent)
	}
	total := view.TotalUsage(usage(g.Admin, ""))
	equal(t, "usage", fmt.Sprint(total.Cost, total.Calls, total.Estimated), fmt.Sprint(spent.String(), begun.Load(), begun.Load()/7))
}

func TestG7ACutStreamIsChargedItsWorstCaseAndAnUnsentCallNothing(t *testing.T) {
	t.Parallel()
	g := newGateway(t, capOfOne, "")
	g.provider.does(func(w http.ResponseWriter, _ received) {
		stream(w, chatFirst, usageChunk[:40])
		panic(http.ErrAbortHandler)
	})
	cut := g.post(chatPath, flatStream).Want(http.StatusOK)
	contains(t, string(cut.Body), chatFirst+`data: {"error":`, "cut short")
	equal(t, "the outcome", g.decisionOf(cut.Header).Executions[0].Outcome, call.Failed)
	equal(t, "after the cut", g.spent(), "0.1")

	g.provider.Close()
	unsent := g.post(chatPath, flatStream).Want(http.StatusBadGateway)
	contains(t, problem(t, unsent).Error.Message, "not sent")
	equal(t, "the outcome", g.decisionOf(unsent.Header).Executions[0].Outcome, call.Failed)
	equal(t, "after the unsent call", g.spent(), "0.1")
	equal(t, "usage", usage(g.Admin, "group_by=model")[0], view.Usage{Model: "flat", Calls: 1, Estimated: 1, Cost: "0.1"})
}

func TestWhatEachFailureIsCharged(t *testing.T) {
	t.Parallel()
	g := newGateway(t, capOfOne, "")
	status := func(code int) func(http.ResponseWriter, received) {
		return func(w http.ResponseWriter, _ received) {
			w.Header().Set("Location", "/v1/elsewhere")
			reply(w, code, `{"error":{"message":"No."}}`)
		}
	}
	events := func(pieces ...string) func(http.ResponseWriter, received) {
		return func(w http.ResponseWriter, _ received) { stream(w, pieces...) }
	}
	for name, c := range map[string]struct {
		script func(http.ResponseWriter, received)
		want   string // the status, the outcome and the charge
	}{
		"refused":             {status(400), "400 failed 0"},
		"rate limited":        {status(429), "429 failed 0"},
		"overloaded":          {status(529), "529 failed 0"},
		"redirected":          {status(307), "502 failed 0"},
		"the server's error":  {status(500), "500 failed 0.1"},
		"a proxy gave up":     {status(499), "499 failed 0.1"},
		"no answer":           {func(http.ResponseWriter, received) { panic(http.ErrAbortHandler) }, "502 failed 0.1"},
		"no usage":            {func(w http.ResponseWriter, _ received) { reply(w, 200, `{}`) }, "200 succeeded 0.1"},
		"only the first part": {events(messageEvents[:3]...), "200 failed 0.1"},
		"an error event":      {events(messageEvents[0], event("error", `"error":{"type":"overloaded_error"}`)), "200 failed 0.1"},
		"usage, and no end":   {events(messageEvents[:5]...), "200 succeeded 0.005"},
	} {
		g.provider.does(c.script)
		before, calls := must(call.ParseDecimal(g.spent())), g.provider.calls()
		r := g.post(messagesPath, flatStream)
		equal(t, name, fmt.Sprint(r.Status, " ", g.decisionOf(r.Header).Executions[0].Outcome, " ", must(call.ParseDecimal(g.spent())).Sub(before)), c.want)
		equal(t, name+": times sent", g.provider.calls()-calls, 1)
	}
}

func TestACallEndsWhenItsClientGoesOrItsTimeIsUp(t *testing.T) {
	t.Parallel()
	// stalling returns a gateway whose provider says no more after its first event.
	stalling := func(more string) (g *gateway, wantEnded func(http.Header, string)) {
		g, ended := newGateway(t, capOfOne, more), make(chan struct{})
		g.provider.does(func(w http.ResponseWriter, r received) {
			stream(w, chatFirst)
			<-r.Context().Done()
			close(ended)
		})
		return g, func(h http.Header, why string) {
			<-ended
			contains(t, g.Admin.AwaitOutcome(h.Get("Runtimeos-Decision")).Executions[0].Error, why)
			equal(t, "spent", g.spent(), "0.1")
		}
	}

	g, wantEnded := stalling("")
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	resp, err := g.open(ctx, chatPath, flatStream)
	if err != nil {
		t.Fatal(err)
	}
	readExactly(t, resp.Body, chatFirst)
	leave()
	resp.Body.Close()
	wantEnded(resp.Header, "went away")

	// On a busy machine a short timeout may pass before the provider has answered.
	for seconds := 1; seconds < 60; seconds *= 2 {
		g, wantEnded := stalling(fmt.Sprintf("\n    timeout: %ds", seconds))
		if r, why := g.post(chatPath, flatStream), fmt.Sprintf("after %ds", seconds); r.Status == http.StatusOK {
			contains(t, string(r.Body), why)
			wantEnded(r.Header, why)
			return
		}
	}
	t.Error("no stream began")
}

func TestG8AModelWithNoPriceIsStoppedUnderACap(t *testing.T) {
	t.Parallel()
	g, body := newGateway(t, capOfOne, ""), strings.Replace(chatBody, "small", "large", 1)
	stopped := g.post(chatPath, body).Want(http.StatusForbidden)
	contains(t, problem(t, stopped).Error.Message, "upstreams.llm.prices.large")
	equal(t, "calls", g.provider.calls(), 0)

	g.SetPolicy("version: uncapped" + policyHead)
	g.post(chatPath, body).Want(http.StatusOK)
	u := usage(g.Admin, "")[0]
	equal(t, "with no cap", fmt.Sprint(u.Model, u.Unpriced, u.Tokens, u.Cost), fmt.Sprint("large", 1, 65, "0"))
}

func TestAForgottenAmountIsStoppedAndNotIgnored(t *testing.T) {
	t.Parallel()
	rt := runtimetest.Start(t, runtimetest.Options{Policy: `
actions: {wire: {effect: send}}
agents: {clerk: {boundary: {action: wire}}}
limits: [{id: daily, action: wire, window: day, amount: 100}]`})
	equal(t, "the verdict", rt.Agent("clerk").Propose("wire", `{"amount": 5000}`).Decision, "stop")
}
