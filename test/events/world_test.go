// Package events_test sends events to a real Runtime, and watches what its triggers and its equipment do.
package events_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

type object = runtimetest.Object

const deskPolicy = `
actions:
  page: {effect: send, args: {type: object}}
  refund: {effect: update, risk: medium, args: {type: object}, redact: [card]}
  set_temp:
    effect: update
    facts: {temp: {event: oven.temp, subject: args.oven, max_age: 30s}}
agents:
  cell: {boundary: {action: [page, refund, set_temp]}}
rules:
  - {id: cool, action: set_temp, unless: facts.temp.celsius < 250, then: stop}
  - {id: wired, action: set_temp, when: "site.offline > duration('0s') || has(event.type)", then: stop}
gates:
  lead: {risk: medium, approvers: [lead]}
people:
  lead: {}
triggers:
  - {id: hot, event: oven.temp, when: event.data.celsius > 300, agent: cell, propose: {action: page, args: {body: event.data}}}
  - {id: paid, event: "invoice.*", agent: cell, propose: {action: page, args: {body: event.data}}}
  - {id: returned, event: parcel.returned, agent: cell, principal: "{{ event.subject }}", propose: {action: refund, args: {body: event.data}}}
`

const pagerSpec = `{"openapi": "3.0.3", "info": {"title": "Pager", "version": "1"}, "paths": {
  "/page": {"post": {"operationId": "page", "requestBody": {"content": {"application/json": {"schema": {}}}}, "responses": {"200": {"description": "Sent"}}}},
  "/refund": {"post": {"operationId": "refund", "requestBody": {"content": {"application/json": {"schema": {}}}}, "responses": {"200": {"description": "Paid"}}}}}}`

// pager is the outside system that triggers act on.
type pager struct {
	url    string
	mu     sync.Mutex
	bodies []string
}

func newPager(t *testing.T) *pager {
	p := &pager{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.Method == http.MethodPost {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.bodies = append(p.bodies, strings.TrimSpace(string(body)))
		}
		w.WriteHeader(http.StatusOK)
	}))
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

func (p *pager) options(policy, config string) runtimetest.Options {
	return runtimetest.Options{
		Policy: policy, Files: map[string]string{"pager.json": pagerSpec},
		Config: fmt.Sprintf("upstreams:\n  pager: {type: openapi, spec: pager.json, url: %q}\n%s", p.url, config),
	}
}

// await returns all that has come, once that is at least n.
func (p *pager) await(t *testing.T, n int) (bodies []string) {
	t.Helper()
	runtimetest.Eventually(t, fmt.Sprintf("%d calls arrive", n), func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		bodies = slices.Clone(p.bodies)
		return len(bodies) >= n
	})
	return bodies
}

func event(id, eventType, subject, data string) object {
	return object{"specversion": "1.0", "id": id, "source": "/test", "type": eventType, "subject": subject, "data": runtimetest.Raw(data)}
}

func at(when time.Time, e object) object {
	e["time"] = when.Format(time.RFC3339Nano)
	return e
}

func send(c *runtimetest.Client, events ...object) []view.Reception {
	return runtimetest.Decode[view.Received](c.Do(http.MethodPost, "/v1/events", events).Want(http.StatusAccepted)).Events
}

func told(c *runtimetest.Client, path string) string {
	return fmt.Sprint(runtimetest.Get[view.Trace](c, path+"/trace").Steps)
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func wantAll(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}
