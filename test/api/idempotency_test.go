package api_test

import (
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestEveryPostMayBeRepeated(t *testing.T) {
	for _, row := range access {
		path, ok := strings.CutPrefix(row.route, "POST ")
		if !ok {
			continue
		}
		t.Run(path, func(t *testing.T) {
			c := newCast(t)
			name := strings.Fields(row.allowed)[0]
			id, body := row.prepare(c, name)
			client, path := c.callers[name].WithKey("k1"), strings.Replace(path, "{id}", id, 1)
			send := func(int) runtimetest.Reply { return client.Do("POST", path, body) }

			replies := together(8, send)
			before := c.Export()
			c.Restart()
			replies = append(replies, send(0))
			made := func(reply runtimetest.Reply) []any {
				if reply.Want(row.status); row.status == http.StatusNoContent {
					return nil
				}
				got := runtimetest.Decode[object](reply)
				return []any{got["id"], got["token"], got["permit"]}
			}
			for _, reply := range replies {
				if !reflect.DeepEqual(made(reply), made(replies[0])) {
					t.Errorf("a repeat got %s\nand the first %s", reply, replies[0])
				}
			}
			if after := c.Export(); len(after) != len(before) {
				t.Errorf("a repeat was recorded:\n%s", after[len(before)-300:])
			}
		})
	}
}

func TestAKeyIsBoundToItsBody(t *testing.T) {
	rt := payments(t)
	agent := rt.Agent("clerk").WithKey("k1")
	agent.Propose("pay", payment("ana", 40))
	agent.Do("POST", "/v1/signals", object{"action": "pay", "args": raw(payment("ana", 400))}).WantProblem(422, "idempotency_mismatch")
	if n := len(rt.Records(ledger.KindDecision)); n != 1 {
		t.Errorf("%d decisions were recorded, want 1", n)
	}
}

func TestAKeyIsScopedToItsPath(t *testing.T) {
	agent := payments(t).Agent("clerk")
	for _, d := range []view.Decision{agent.Propose("pay", payment("ana", 600)), agent.Propose("pay", payment("ben", 600))} {
		agent.WithKey("k1").Do("POST", "/v1/decisions/"+d.ID+"/cancel", nil).Want(200)
		want(t, agent.Decision(d.ID), "ask", view.Cancelled)
	}
}

func TestAKeyLastsADay(t *testing.T) {
	rt := payments(t)
	agent := rt.Agent("clerk").WithKey("k1")
	first := agent.Propose("look_up", `{}`)
	rt.Advance(23 * time.Hour)
	if again := agent.Propose("look_up", `{}`); again.ID != first.ID {
		t.Errorf("after 23 hours the key gave %s, want %s", again.ID, first.ID)
	}
	rt.Advance(26 * time.Hour)
	if again := agent.Propose("look_up", `{}`); again.ID == first.ID {
		t.Error("the key is still held after two days")
	}
}

func TestARefusedRequestDoesNotSpendItsKey(t *testing.T) {
	agent := payments(t).Agent("clerk")
	agent.WithKey(strings.Repeat("k", 256)).Do("POST", "/v1/signals", object{"action": "look_up"}).WantProblem(400, "invalid")

	d := agent.Propose("pay", payment("ana", 40))
	keyed := agent.WithKey("k1")
	keyed.Do("POST", "/v1/executions", object{"permit": d.Permit, "action": "pay"}).WantProblem(403, "permit_mismatch")
	keyed.Redeem(d).Want(201)
}

func TestR4CallersShareNothing(t *testing.T) {
	rt := payments(t)
	first := rt.Agent("clerk")
	d := first.WithKey("k1").Propose("pay", payment("ana", 40))
	e := execution(first.Redeem(d))
	first.Do("POST", "/v1/executions/"+e.ID+"/outcome", object{"outcome": "succeeded", "result": "receipt-7731"}).Want(200)
	unused := first.WithKey("k2").Propose("pay", payment("ben", 40))

	for name, second := range map[string]*runtimetest.Client{"the same agent": rt.Agent("clerk"), "another agent": rt.Agent("other")} {
		for _, own := range []view.Decision{
			second.WithKey("k1").Propose("pay", payment("ana", 40)),
			second.WithKey("k2").Propose("pay", payment("ben", 40)),
			second.Propose("pay", payment("ben", 40)),
		} {
			if slices.Contains([]string{d.ID, unused.ID}, own.ID) || own.Permit == unused.Permit || len(own.Executions) > 0 {
				t.Errorf("a token of %s was given the first caller's decision: %+v", name, own)
			}
		}
		for _, path := range []string{"/v1/decisions", "/v1/decisions/" + d.ID, "/v1/decisions/" + unused.ID, "/v1/decisions/" + d.ID + "/trace"} {
			if body := string(second.Do("GET", path, nil).Body); strings.Contains(body, "receipt-7731") || strings.Contains(body, unused.Permit) {
				t.Errorf("a token of %s reads the first caller's permit or result at %s", name, path)
			}
		}
	}
}

func TestR4OnceGivesAnotherRunNoResult(t *testing.T) {
	d := refundDesk(t, runtimetest.RefundDesk(t))
	want(t, d.support.Execute("refund", refund("A1", 40)), "act", view.Used)
	second := d.Agent("support").Execute("refund", refund("A1", 40))
	want(t, second, "stop", view.Stopped, "duplicate")
	if len(second.Executions) > 0 {
		t.Errorf("another run was shown %+v", second.Executions)
	}
	d.wantRefunds(t, "A1 40")
}
