package events_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/pgtest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func awaitDecisions(t *testing.T, rt *runtimetest.Instance, query string, n int) (found []view.Decision) {
	t.Helper()
	runtimetest.Eventually(t, fmt.Sprintf("there are %d decisions", n), func() bool {
		found = rt.Admin.Decisions(query)
		return len(found) >= n
	})
	return found
}

func TestFiringsSurviveRestartsInOrder(t *testing.T) {
	t.Parallel()
	pager := newPager(t)
	rt := runtimetest.Start(t, pager.options(deskPolicy, ""))
	app := rt.Client(call.RoleApp, "billing")
	var events []object
	var want []string
	for i := range 40 {
		want = append(want, fmt.Sprintf(`{"n":%d}`, i/2)) // Two events may ask for equal calls.
		events = append(events, event(strconv.Itoa(i), "invoice.paid", "", want[i]))
	}
	for i := range 4 {
		for _, r := range send(app, events...) {
			if r.Duplicate != (i > 0) {
				t.Fatalf("in round %d: %+v", i, r)
			}
		}
		pager.await(t, 1+10*i)
		rt.Restart()
	}
	send(app, event("last", "invoice.paid", "", "{}"))
	wantAll(t, pager.await(t, 41), append(want, "{}")...)
}

func TestAFiringOutlastsAnOutageBeforeItsDecision(t *testing.T) {
	t.Parallel()
	var asked atomic.Int64
	fetching := make(chan struct{})
	stock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked.Add(1) == 1 {
			close(fetching)
			<-r.Context().Done()
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, "7")
	}))
	t.Cleanup(stock.Close)
	pager := newPager(t)
	o := pager.options(strings.Replace(nightPolicy, "{page: {effect: send,", "{stock: {effect: read}, page: {effect: send, facts: {stock: {call: stock}},", 1),
		fmt.Sprintf("  stock: {type: openapi, spec: stock.json, url: %q}\n", stock.URL))
	o.Now = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	o.Files["stock.json"] = `{"openapi": "3.0.3", "info": {"title": "Stock", "version": "1"},
	  "paths": {"/": {"get": {"operationId": "stock", "responses": {"200": {"description": "A count"}}}}}}`
	rt := runtimetest.Start(t, o)
	send(rt.Client(call.RoleApp, "billing"), event("1", "invoice.paid", "", "{}"))
	<-fetching
	rt.Stop()
	rt.Advance(time.Hour)
	rt.Restart()
	wantAll(t, pager.await(t, 1), "{}")
	if decisions := rt.Admin.Decisions(""); len(decisions) != 1 || string(decisions[0].Context.Facts["stock"]) != "7" {
		t.Errorf("the decisions are %+v", decisions)
	}
}

func TestATriggersAskWaitsForItsVote(t *testing.T) {
	t.Parallel()
	pager := newPager(t)
	o := pager.options(deskPolicy, "")
	o.Hold = time.Minute
	rt := runtimetest.Start(t, o)
	send(rt.Client(call.RoleApp, "post"), event("1", "parcel.returned", "kim@example.com", `{"card":"4111111111111111"}`), event("2", "parcel.returned", "kim@example.com", `{}`))
	d := awaitDecisions(t, rt.Instance, "", 2)[1]
	if d.Status != view.Pending || d.Context.Principal != "kim@example.com" {
		t.Fatalf("the decision is %+v", d)
	}
	if bytes.Contains(rt.Export(), []byte("4111111111111111")) {
		t.Error("the export shows a redacted argument in its event")
	}
	rt.Advance(time.Hour)
	rt.Restart()
	rt.Person("lead").Approve(d.ID)
	wantAll(t, pager.await(t, 1), `{"card":"4111111111111111"}`)
	rt.Admin.AwaitOutcome(d.ID)
	rt.Advance(48 * time.Hour)
	runtimetest.Post[view.Erasure](rt.Admin, "/v1/erasures", object{"principal": "kim@example.com", "reason": "ticket 7"})
	if export := rt.Export(); bytes.Contains(export, []byte("kim@example.com")) || bytes.Contains(export, []byte("4111111111111111")) {
		t.Error("the event outlived its erasure")
	}
}

func TestLoopsEnd(t *testing.T) {
	t.Parallel()
	rt := runtimetest.Start(t, newPager(t).options(deskPolicy, ""))
	app, cause := rt.Client(call.RoleApp, "echo"), ""
	for hop := range 9 {
		e := event(fmt.Sprint("hop", hop), "invoice.paid", fmt.Sprint("invoice", hop), "{}")
		e["causationid"] = cause
		if r := send(app, e)[0]; hop == 8 {
			wantIn(t, fmt.Sprint(r.Fired, r.Problems), "[] [paid: 8 firings have led to this event")
		} else {
			cause = awaitDecisions(t, rt.Instance, "", hop+1)[0].ID
		}
	}
	var events []object
	for i := range 101 {
		events = append(events, event(strconv.Itoa(i), "invoice.paid", "the same", strconv.Itoa(i)))
	}
	r := send(app, events...)
	wantIn(t, fmt.Sprint(r[99].Fired, r[100].Fired, r[100].Problems), "[paid] [] [paid: it has fired 100 times in a row")
	rt.Advance(61 * time.Second)
	wantAll(t, send(app, events[100])[0].Fired, "paid")
}

const nightPolicy = `
timezone: Europe/Berlin
actions: {page: {effect: send, args: {type: object}}}
agents: {cell: {boundary: {action: [page]}}}
triggers:
  - {id: night, schedule: "30 2 * * *", agent: cell, propose: {action: page, args: {body: "{'at': event.time}"}}}
  - {id: paid, event: invoice.paid, agent: cell, propose: {action: page, args: {body: event.data}}}
`

func TestAScheduleFiresOnceAcrossThreeReplicas(t *testing.T) {
	t.Parallel()
	for start, want := range map[string][]string{
		"2027-03-26T12:00:00Z": {"2027-03-27T02:30:00+01:00", "2027-03-28T03:00:00+02:00", "2027-03-29T02:30:00+02:00"},
		"2027-10-29T12:00:00Z": {"2027-10-30T02:30:00+02:00", "2027-10-31T02:30:00+02:00", "2027-11-01T02:30:00+01:00"},
	} {
		t.Run(start, func(t *testing.T) {
			pager := newPager(t)
			o := pager.options(nightPolicy, "")
			o.Now, _ = time.Parse(time.RFC3339, start)
			o.Store = pgtest.URL(t)
			replicas := []*runtimetest.Runtime{runtimetest.Start(t, o)}
			o.ReplicaOf = replicas[0].Instance
			replicas = append(replicas, runtimetest.Start(t, o), runtimetest.Start(t, o))
			app := replicas[0].Client(call.RoleApp, "billing")
			// Every replica looks at once, as if each believed that it led.
			all := func(do func(*runtimetest.Runtime)) {
				var racing sync.WaitGroup
				for _, rt := range replicas {
					racing.Go(func() { do(rt) })
				}
				racing.Wait()
			}
			for step := range 3 * 48 {
				all(func(rt *runtimetest.Runtime) {
					if err := rt.Server().Runtime().QueueSchedules(t.Context()); err != nil {
						t.Error(err)
					}
				})
				runtimetest.Eventually(t, "no firing waits", func() bool {
					vitals, err := replicas[0].Server().Runtime().Vitals(t.Context())
					return err == nil && vitals.Firings == 0
				})
				if step%48 == 47 {
					pager.await(t, 1+step/48)
					replicas[step/48].Restart()
				}
				for _, rt := range replicas {
					rt.Advance(30 * time.Minute)
				}
			}
			for i := range want {
				want[i] = `{"at":"` + want[i] + `"}`
			}
			all(func(rt *runtimetest.Runtime) { send(rt.As(app.Token), event("1", "invoice.paid", "", "{}")) })
			wantAll(t, pager.await(t, 4), append(want, "{}")...)
			if runs := replicas[0].Records(ledger.KindRun); len(runs) != 4 {
				t.Errorf("there were %d firings, want 4", len(runs))
			}
		})
	}
}

func TestSchedulesMissedWhileDown(t *testing.T) {
	t.Parallel()
	pager := newPager(t)
	o := pager.options(nightPolicy, "")
	o.Now = time.Date(2027, 1, 1, 1, 0, 0, 0, time.UTC)
	rt := runtimetest.Start(t, o)
	for _, down := range []time.Duration{2 * time.Hour, 71 * time.Hour} {
		if err := rt.Server().Runtime().QueueSchedules(t.Context()); err != nil {
			t.Fatal(err)
		}
		rt.Stop()
		rt.Advance(down)
		rt.Restart()
	}
	wantAll(t, pager.await(t, 1), `{"at":"2027-01-04T02:30:00+01:00"}`)
	wantIn(t, rt.Log(), "a schedule missed its time")
}

const triagePolicy = `
actions:
  llm: {effect: read}
  page: {effect: send, args: {type: object}}
agents: {triage: {boundary: {action: [llm, page]}}}
rules:
  - {id: doubted, action: page, unless: "run.tainted && !trusted(args.body.to) && args.body.to == event.data.from", then: stop}
triggers:
  - {id: mail, event: mail.received, agent: triage, run: {task: "Answer {{ event.data.from }}"}}
`

func TestATriggerStartsOneRunAndResumesIt(t *testing.T) {
	t.Parallel()
	var asked atomic.Int64
	interrupted, restarting := make(chan struct{}), make(chan struct{})
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		message := `{"role":"assistant","content":"Answered."}`
		if r.Method != http.MethodPost {
			return
		} else if !strings.Contains(string(body), "tool_call_id") {
			message = `{"role":"assistant","tool_calls":[{"id":"c1","type":"function","function":{"name":"page","arguments":"{\"body\":{\"to\":\"kim@example.com\"}}"}}]}`
		} else if asked.Add(1) == 1 {
			close(interrupted)
			<-restarting
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"choices":[{"index":0,"finish_reason":"stop","message":%s}],"usage":{"prompt_tokens":1,"completion_tokens":1}}`, message)
	}))
	t.Cleanup(model.Close)
	pager := newPager(t)
	o := pager.options(triagePolicy, fmt.Sprintf("  llm: {type: openai, url: %q, prices: {small: {input: 1, output: 1}}}\nevents: {agents: [triage.yaml]}\n", model.URL))
	o.Files["triage.yaml"] = "agent: triage\nmodel: llm/small\ninstructions: Answer the mail.\n"
	rt := runtimetest.Start(t, o)
	send(rt.Client(call.RoleApp, "mail"), event("1", "mail.received", "", `{"from":"kim@example.com"}`))
	wantAll(t, pager.await(t, 1), `{"to":"kim@example.com"}`)
	<-interrupted
	go func() {
		defer close(restarting)
		runtimetest.Eventually(t, "the server stops", func() bool {
			_, err := rt.Admin.Try("GET", "/healthz", nil)
			return err != nil
		})
	}()
	rt.Restart()
	runtimetest.Eventually(t, "the run ends", func() bool { return len(rt.Records(ledger.KindEnd)) > 0 })
	runs := rt.Records(ledger.KindRun)
	if len(runs) != 1 || len(pager.await(t, 1)) != 1 {
		t.Fatalf("there were %d runs and the calls %q", len(runs), pager.await(t, 1))
	}
	wantIn(t, rt.Log(), "status=done")
	wantIn(t, run(t, rt, 0, "replay", "--policy", "policy.yaml"), "changes none of")
	wantIn(t, told(rt.Admin, "/v1/runs/"+runs[0].Leaf.ID), "trigger: mail", "task: Answer kim@example.com")
}

func TestRunsThatWaitOrFailHoldUpNoOthers(t *testing.T) {
	t.Parallel()
	const runs = 66 // More than work at once.
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/json")
		message := `{"role":"assistant","tool_calls":[{"id":"c1","type":"function","function":{"name":"page","arguments":"{\"body\":{}}"}}]}`
		if strings.Contains(string(body), "Answer nobody") {
			http.Error(w, `{"error":{"message":"No such model."}}`, http.StatusBadRequest)
			return
		} else if strings.Contains(string(body), "tool_call_id") {
			message = `{"role":"assistant","content":"Answered."}`
		}
		_, _ = fmt.Fprintf(w, `{"choices":[{"index":0,"finish_reason":"stop","message":%s}],"usage":{"prompt_tokens":1,"completion_tokens":1}}`, message)
	}))
	t.Cleanup(model.Close)
	pager := newPager(t)
	policy := regexp.MustCompile(`unless: .*`).ReplaceAllString(triagePolicy, "then: ask}") + "gates: {lead: {risk: medium, approvers: [lead]}}\npeople: {lead: {}}\n"
	o := pager.options(policy, fmt.Sprintf("  llm: {type: openai, url: %q, prices: {small: {input: 1, output: 1}}}\nevents: {agents: [triage.yaml]}\n", model.URL))
	o.Files["triage.yaml"], o.Hold = "agent: triage\nmodel: llm/small\ninstructions: Answer the mail.\n", -1
	rt := runtimetest.Start(t, o)
	events := []object{event("bad", "mail.received", "", `{"from":"nobody"}`)}
	for i := range runs {
		events = append(events, event(strconv.Itoa(i), "mail.received", "", fmt.Sprintf(`{"from":"%d@example.com"}`, i)))
	}
	send(rt.Client(call.RoleApp, "mail"), events...)
	rt.Person("lead").Approve(awaitDecisions(t, rt.Instance, "status=pending", runs)[0].ID)
	runtimetest.Eventually(t, "one run is done, and one has failed", func() bool {
		return len(rt.Records(ledger.KindEnd)) > 0 && strings.Contains(rt.Log(), "failed, and is left open")
	})
	if open := runtimetest.Get[view.Page[view.Run]](rt.Admin, "/v1/runs").Items; len(open) != runs || len(pager.await(t, 1)) != 1 {
		t.Errorf("%d runs are open, want %d", len(open), runs)
	}
}

func TestEachEventGetsOneDecisionThroughKills(t *testing.T) {
	t.Parallel()
	pager := newPager(t)
	rt := runtimetest.Serve(t, pager.options(deskPolicy, ""))
	app := rt.Client(call.RoleApp, "billing")
	var events []object
	for round := range 3 {
		for i := 30 * round; i < 30*(round+1); i++ {
			events = append(events, event(strconv.Itoa(i), "invoice.paid", fmt.Sprint("customer", i%3), fmt.Sprintf(`{"n":%d}`, i)))
		}
		send(app, events...)
		pager.await(t, 25*round+5)
		rt.Kill()
		rt.Restart()
	}
	decided := map[string]int{}
	for _, d := range awaitDecisions(t, rt.Instance, "limit=1000", len(events)) {
		decided[d.Context.Event.ID]++
	}
	rt.Stop()
	sent := slices.Sorted(slices.Values(pager.await(t, 1)))
	if all := rt.Records(ledger.KindDecision); len(decided) != len(events) || len(all) != len(events) || len(sent) != len(slices.Compact(slices.Clone(sent))) {
		t.Errorf("%d events got %d decisions, %v, and the calls %q", len(events), len(all), decided, sent)
	}
}

func TestASitesScheduleFiresThereAndNotAtTheCentre(t *testing.T) {
	t.Parallel()
	pager := newPager(t)
	o := pager.options(nightPolicy+"sites: {plant: {agents: [cell], lease: 7d}}\n", "")
	o.Now = time.Date(2027, 1, 1, 1, 0, 0, 0, time.UTC)
	centre := runtimetest.Start(t, o)
	o.Policy, o.Config = "", o.Config+centre.Edge("plant", centre.URL)
	site := runtimetest.Start(t, o)
	for _, later := range []time.Duration{0, time.Hour} {
		for _, rt := range []*runtimetest.Runtime{centre, site} {
			rt.Advance(later)
			if err := rt.Server().Runtime().QueueSchedules(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
	}
	wantAll(t, pager.await(t, 1), `{"at":"2027-01-01T02:30:00+01:00"}`)
	vitals, err := centre.Server().Runtime().Vitals(t.Context())
	if here, there := len(centre.Admin.Decisions("")), len(site.Admin.Decisions("")); err != nil || vitals.Firings > 0 || here != 0 || there != 1 {
		t.Errorf("the centre made %d decisions and the site %d: %+v %v", here, there, vitals, err)
	}
}
