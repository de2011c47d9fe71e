package events_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func do(t *testing.T, r *http.Request) int {
	t.Helper()
	reply, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = reply.Body.Close() }()
	return reply.StatusCode
}

func TestTheSDKSendsInEveryMode(t *testing.T) {
	t.Parallel()
	pager := newPager(t)
	rt := runtimetest.Start(t, pager.options(deskPolicy, ""))
	app, url := rt.Client(call.RoleApp, "billing"), rt.URL+"/v1/events"
	var want []string
	next := func() cloudevents.Event {
		e, data := cloudevents.NewEvent(), fmt.Sprintf(`{"amount":9007199254740993.1%d}`, len(want)+1)
		e.SetID(strconv.Itoa(len(want)))
		e.SetSource("/billing")
		e.SetType("invoice.paid")
		e.SetSubject("Zoë, 100% paid")
		if err := e.SetData(cloudevents.ApplicationJSON, json.RawMessage(data)); err != nil {
			t.Fatal(err)
		}
		want = append(want, data)
		return e
	}
	binary, _ := cehttp.NewHTTPRequestFromEvent(cloudevents.WithEncodingBinary(t.Context()), url, next())
	structured, _ := cehttp.NewHTTPRequestFromEvent(cloudevents.WithEncodingStructured(t.Context()), url, next())
	batch, _ := cehttp.NewHTTPRequestFromEvents(t.Context(), url, []cloudevents.Event{next(), next()})
	for _, r := range []*http.Request{binary, structured, batch} {
		r.Header.Set("Authorization", "Bearer "+app.Token)
		if status := do(t, r); status != http.StatusAccepted {
			t.Fatalf("%s got %d", r.Header.Get("Content-Type"), status)
		}
	}
	wantAll(t, pager.await(t, 4), want...)
	for _, d := range rt.Admin.Decisions("") {
		if e := d.Context.Event; e.Trigger != "paid" || e.Subject != "Zoë, 100% paid" {
			t.Errorf("the decision names the event %+v", e)
		}
		wantIn(t, told(rt.Admin, "/v1/decisions/"+d.ID), "trigger: paid", "event: invoice.paid at ", "from /billing", "delivered by: "+app.ID)
	}
}

func TestBadEventsAreRefusedWhole(t *testing.T) {
	t.Parallel()
	rt := runtimetest.Start(t, newPager(t).options(deskPolicy, ""))
	app, good := rt.Client(call.RoleApp, "app"), event("good", "oven.temp", "", `{"celsius": 1}`)
	with := func(key string, value any) object {
		e := event("bad", "oven.temp", "", "1")
		e[key] = value
		return e
	}
	for want, bad := range map[string]any{
		`event 2: it has no "id"`:      with("id", ""),
		`"id" must be a string`:        with("id", 7),
		`"specversion" must be`:        with("specversion", "0.3"),
		"RFC 3339":                     with("time", "2026-03-01 09:30"),
		"ahead of the Runtime's":       with("time", rt.Now().Add(time.Hour)),
		"no control character":         with("subject", "a\x1b[2J"),
		"over 256 KiB":                 with("data", strings.Repeat("x", 300<<10)),
		`both "data" and "data_base64`: with("data_base64", "AA=="),
		"it must be an object":         "text",
		"must be a CloudEvent as JSON": with("data", runtimetest.Raw(`{"a":1,"a":2}`)),
	} {
		wantIn(t, app.Do("POST", "/v1/events", []any{good, bad}).WantProblem(400, "invalid").Detail, want)
	}
	if send(app, good)[0].Duplicate {
		t.Error("an event of a refused batch was taken")
	}
	wantIn(t, fmt.Sprint(send(app, event("odd", "oven.temp", "", `{}`))[0].Problems), "hot: its condition could not be evaluated")
}

func TestATokenSendsOnlyItsTypes(t *testing.T) {
	t.Parallel()
	rt := runtimetest.Start(t, newPager(t).options(deskPolicy, ""))
	sensor := rt.Issue(object{"role": "app", "name": "sensor", "events": []string{"oven.*"}})
	send(sensor, event("1", "oven.temp", "", `{"celsius": 1}`))
	sensor.Do("POST", "/v1/events", event("2", "invoice.paid", "", "1")).WantProblem(403, "forbidden")
	if send(rt.Client(call.RoleApp, "billing"), event("1", "invoice.paid", "", "{}"))[0].Duplicate {
		t.Error("a sensor used up the id of an invoice")
	}
	sensor.Do("POST", "/v1/signals", object{"agent": "cell", "action": "page"}).WantProblem(403, "forbidden")
	sensor.Do("POST", "/v1/runs", object{"agent": "cell"}).WantProblem(403, "forbidden")
	sensor.Do("GET", "/v1/decisions", nil).WantProblem(403, "forbidden")
	rt.Agent("cell").Do("POST", "/v1/events", event("3", "oven.temp", "", "1")).WantProblem(403, "forbidden")
	rt.Admin.Do("POST", "/v1/tokens", object{"role": "agent", "name": "cell", "events": []string{"x"}}).WantProblem(400, "invalid")
	rt.Admin.Do("POST", "/v1/tokens", object{"role": "app", "name": "x", "events": []string{}}).WantProblem(400, "invalid")
}

func TestReadingsAsFacts(t *testing.T) {
	t.Parallel()
	rt := runtimetest.Start(t, newPager(t).options(deskPolicy, ""))
	app, cell, n := rt.Client(call.RoleApp, "sensor"), rt.Agent("cell"), 0
	read := func(oven string, celsius int, age time.Duration) {
		n++
		send(app, at(rt.Now().Add(-age), event(strconv.Itoa(n), "oven.temp", oven, fmt.Sprintf(`{"celsius":%d}`, celsius))))
	}
	want := func(verdict string, story ...string) {
		t.Helper()
		d := cell.Propose("set_temp", `{"oven": "a"}`)
		if text := told(rt.Admin, "/v1/decisions/"+d.ID); d.Decision != verdict {
			t.Errorf("the verdict is %s, want %s: %s", d.Decision, verdict, text)
		} else {
			wantIn(t, text, story...)
		}
	}
	read("b", 200, 0)
	want("stop", "no recent reading")
	read("a", 200, 0)
	want("act", `{"celsius":200}`, "its event: oven.temp at ")
	read("a", 290, 10*time.Second)
	want("act", `{"celsius":200}`)
	rt.Restart()
	want("act")
	read("a", 210, -50*time.Second)
	read("a", 220, 0)
	want("act", `{"celsius":220}`)
	read("a", 230, -50*time.Second)
	rt.Advance(31 * time.Second)
	want("stop", "max_age is 30s")

	before := bytes.Count(rt.Export(), []byte("\n"))
	for range 200 {
		read("a", 240, 0)
	}
	if after := bytes.Count(rt.Export(), []byte("\n")); after != before {
		t.Errorf("readings that nothing used added %d lines to the ledger", after-before)
	}
	runtimetest.Post[view.Erasure](rt.Admin, "/v1/erasures", object{"mentioning": []string{"oven.temp"}, "reason": "ticket 7"})
	want("stop", "no recent reading")
}

func TestSignedWebhooks(t *testing.T) {
	t.Parallel()
	secret, pager := "whsec_"+base64.StdEncoding.EncodeToString(bytes.Repeat([]byte("k"), 32)), newPager(t)
	rt := runtimetest.Start(t, pager.options(deskPolicy, "events:\n  webhooks:\n    billing: {secret: "+secret+", types: [invoice.paid]}\n"))
	signer, _ := standardwebhooks.NewWebhook(secret)
	const first, last = `{"type":"invoice.paid","data":{"n":1}}`, `{"type":"invoice.paid","data":{"n":2}}`
	for _, c := range []struct {
		id, signed, sent string
		age              time.Duration
		status           int
	}{
		{"1", first, first, 0, 202},
		{"1", first, first, 0, 202},
		{"2", first, last, 0, 401},
		{"3", first, first, time.Hour, 401},
		{"4", `{"type":"invoice.void"}`, `{"type":"invoice.void"}`, 0, 403},
		{"5", `[]`, `[]`, 0, 400},
		{"6", last, last, 0, 202},
	} {
		when := time.Now().Add(-c.age)
		signature, _ := signer.Sign(c.id, when, []byte(c.signed))
		r, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, rt.URL+"/v1/events/billing", strings.NewReader(c.sent))
		r.Header = http.Header{"Webhook-Id": {c.id}, "Webhook-Timestamp": {strconv.FormatInt(when.Unix(), 10)}, "Webhook-Signature": {signature}}
		if status := do(t, r); status != c.status {
			t.Errorf("message %s got %d, want %d", c.id, status, c.status)
		}
	}
	wantAll(t, pager.await(t, 2), `{"n":1}`, `{"n":2}`)
}
