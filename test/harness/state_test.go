package harness_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/harness"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func TestARunsStateIsVersionedBoundedAndItsOwn(t *testing.T) {
	d := openDesk(t, "")
	app := d.As(d.token)
	run := app.OpenRun(object{"agent": "support"})
	path := "/v1/runs/" + run.ID
	put := func(c *runtimetest.Client, version int, state any) runtimetest.Reply {
		return c.Do(http.MethodPut, path+"/state", object{"version": version, "state": state})
	}
	first := runtimetest.Raw(`{"secret":"swordfish","n":1.50}`)
	put(run, 0, first).Want(http.StatusOK)
	put(run, 0, first).Want(http.StatusOK)
	put(run, 0, object{"n": 2}).WantProblem(http.StatusConflict, "conflict")
	put(run, -1, first).Want(http.StatusBadRequest)
	put(run, 1, []int{}).Want(http.StatusBadRequest)
	put(run, 1, nil).Want(http.StatusBadRequest)
	put(run, 1, object{"text": strings.Repeat("x", 1<<20)}).Want(http.StatusBadRequest)
	put(d.Agent("support"), 1, object{}).Want(http.StatusNotFound)
	put(d.Admin, 1, object{}).Want(http.StatusForbidden)
	d.Restart()
	saved := runtimetest.Get[view.RunState](d.Client(call.RoleAuditor, "audit"), path+"/state")
	equal(t, "the state", []any{saved.Version, string(saved.State)}, `[1 {"secret":"swordfish","n":1.50}]`)
	lacks(t, string(d.Export()), "swordfish")

	equal(t, "the token", runtimetest.Post[view.Run](app, path+"/resume", nil).Token, run.Token)
	for _, c := range []*runtimetest.Client{d.Client(call.RoleApp, "other"), d.Client(call.RoleAuditor, "audit"), d.Person("lead@example.com"), run} {
		c.Do(http.MethodPost, path+"/resume", nil).Want(http.StatusForbidden)
	}
	app.Do(http.MethodDelete, path, nil).Want(http.StatusNoContent)
	app.Do(http.MethodPost, path+"/resume", nil).Want(http.StatusConflict)
	put(app, 1, object{}).Want(http.StatusForbidden)
}

func TestErasureTakesEveryStateThatMayCopyIt(t *testing.T) {
	d := openDesk(t, "")
	d.order("X100")
	d.model.play(inTurn(calls(`refund {"order_id":"X100","amount":1}`), says("Done.")))
	for _, by := range []string{"target", "principal", "run", "decisions", "mentioning"} {
		r := d.run("budget", agentFile+"max_steps: 1", harness.Options{Principal: "ann@example.com"})
		values := object{"target": "X100", "principal": "ann@example.com", "run": r.Run, "decisions": []string{r.Decisions[0].ID}, "mentioning": []string{"X100"}}
		runtimetest.Post[view.Erasure](d.Admin, "/v1/erasures", object{by: values[by], "reason": "asked"})
		for _, record := range d.Records("state") {
			if record.Body != nil {
				t.Errorf("by %s, a state is left: %s", by, record.Body)
			}
		}
		_, err := d.try(agentFile, harness.Options{Resume: r.Run})
		has(t, err.Error(), "erased")
	}
}
