package mcp_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/bridge"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

var bridged = route{client: session, upstream: stateless, bridged: true}

func TestEachBridgeHasItsOwnRunWhichOutlivesIt(t *testing.T) {
	d := openDesk(t, bridged, noHold, nil)
	token := d.Issue(runtimetest.Object{"role": "agent", "name": "support", "own_runs": true})
	runOf := func(a *agent) string {
		return d.Admin.Decision(a.call("get_order", `{"order_id":"A1"}`).ran().id()).Context.Run
	}
	first, second := connect(t, d.URL, token, bridged), connect(t, d.URL, token, bridged)
	run := runOf(second)
	if runOf(first) == run || runOf(second) != run {
		t.Error("each process must keep to a run of its own")
	}

	ask := first.call("refund", large).failed(view.Pending)
	must(t, first.Close())
	d.Person(manager).Approve(ask.id())
	d.Admin.AwaitOutcome(ask.id())
	d.wantRefunds(t, "A2=640")

	if reply := d.Admin.Do(http.MethodDelete, "/v1/runs/"+run, nil); reply.Status/100 != 2 {
		t.Fatal(reply)
	}
	// The bridge learns of the end from this call, unless its stream has told it.
	if _, err := second.try(t.Context(), "get_order", `{"order_id":"A1"}`); err != nil && !strings.Contains(err.Error(), "run has ended") {
		t.Error(err)
	}
	if runOf(second) == run {
		t.Error("the ended run is still in use")
	}
}

func TestTheBridgeRecoversWhenTheRuntimeIsBack(t *testing.T) {
	d := openDesk(t, bridged, noHold, nil)
	d.Stop()
	if _, err := d.agent.try(t.Context(), "refund", small); err == nil || !strings.Contains(err.Error(), "Not run: the Runtime at "+d.URL+" cannot be reached") {
		t.Errorf("got %v", err)
	}
	d.Restart()
	d.wantRefunds(t, "")
	d.agent.call("refund", small).ran()
	d.wantRefunds(t, "A1=40")
}

func TestTheBridgeExplainsATokenThatWillNotDo(t *testing.T) {
	rt := runtimetest.Start(t, runtimetest.Options{Policy: openPolicy})
	for token, part := range map[string]string{"": "Set RUNTIMEOS_TOKEN", "wrong": "Set RUNTIMEOS_TOKEN", rt.Admin.Token: "takes an agent's token"} {
		var out strings.Builder
		in := strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}`)
		must(t, bridge.Run(t.Context(), bridge.Options{URL: rt.URL, Token: token, In: in, Out: &out}))
		if !strings.HasPrefix(out.String(), `{"jsonrpc":"2.0","id":1,"error"`) || !strings.Contains(out.String(), part) {
			t.Errorf("got %s, want %q", &out, part)
		}
	}
}
