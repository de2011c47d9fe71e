package operations

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	cosignature "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
	"github.com/runtime-os/runtimeos/internal/runtimetest/pgtest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func scrape(c *runtimetest.Client) string {
	return string(c.Do(http.MethodGet, "/metrics", nil).Want(http.StatusOK).Body)
}

func TestMetricsTellWhatHappened(t *testing.T) {
	for name, store := range map[string]func(testing.TB) string{"SQLite": func(testing.TB) string { return "" }, "PostgreSQL": pgtest.URL} {
		t.Run(name, func(t *testing.T) {
			upstream := withShop(t, func(w http.ResponseWriter, _ *http.Request, body string) bool {
				if strings.Contains(body, `"order_id":"A5","amount"`) {
					w.WriteHeader(http.StatusBadGateway)
					return false
				}
				return true
			})
			rt := runtimetest.Start(t, runtimetest.Options{Policy: runtimetest.RefundDesk(t), Hold: -1, Store: store(t), Config: upstream + "caps: {waiting: 1}\n"})
			agent := rt.Issue(runtimetest.Object{"role": "agent", "name": "support", "principal": "ana@example.com"})
			agent.Execute("refund", `{"order_id":"A1","amount":20}`)
			agent.Execute("refund", `{"order_id":"A2","amount":640}`)
			agent.Do(http.MethodPost, "/v1/signals", `{"action":"refund","args":{"order_id":"A4","amount":5}}`).Want(http.StatusTooManyRequests)
			agent.Execute("refund", `{"order_id":"A5","amount":30}`)
			for i := range 3 {
				agent.Propose(fmt.Sprint("invented_", i), `{}`)
				agent.Do(http.MethodGet, fmt.Sprint("/v1/decisions/invented_", i), nil)
			}
			rt.Admin.Do(http.MethodPost, "/v1/halts", `{"agent":"triage","reason":"a drill"}`).Want(http.StatusCreated)
			rt.Advance(time.Hour)
			rt.WriteFile("policy.yaml", "rules: [")
			rt.AwaitPolicy(func(p view.Policy) bool { return p.Error != "" })

			open := scrape(rt.As(""))
			contains(t, open,
				`runtimeos_decisions_total{verdict="act"} 2`, `runtimeos_decisions_total{verdict="ask"} 1`, `runtimeos_decisions_total{verdict="stop"} 3`,
				"runtimeos_decision_duration_seconds_count 5", `runtimeos_refusals_total{code="too_many_requests"} 1`,
				`runtimeos_executions_total{outcome="succeeded",upstream="shop"} 1`, `runtimeos_executions_total{outcome="unknown",upstream="shop"} 1`,
				`runtimeos_facts_total{outcome="succeeded",upstream="shop"} 4`, `runtimeos_http_requests_total{code="404",route="GET /v1/decisions/{id}"} 3`,
				"runtimeos_asks_waiting 1", "runtimeos_oldest_ask_age_seconds 36", "runtimeos_unknown_outcomes 1", "runtimeos_halts 1",
				"runtimeos_policy_load_error 1", "runtimeos_ready 1", "runtimeos_calls_in_flight 0", `runtimeos_upstream_up{upstream="shop"}`,
				"runtimeos_ledger_records ", "runtimeos_build_info{")
			lacks(t, open, "refund", "support")
			all := scrape(rt.Client(call.RoleAuditor, "prometheus"))
			contains(t, all, `runtimeos_action_decisions_total{action="refund",agent="support",verdict="act"} 2`,
				`runtimeos_action_decisions_total{action="(other)",agent="support",verdict="stop"} 3`)
			lacks(t, all, "invented", "example.com")
			agent.Do(http.MethodGet, "/metrics", nil).WantProblem(http.StatusForbidden, "forbidden")
			rt.As("not-a-token").Do(http.MethodGet, "/metrics", nil).WantProblem(http.StatusUnauthorized, "unauthorized")
		})
	}
}

func witnessThatIsDown(t *testing.T) string {
	address, err := child.FreeAddress()
	must(t, err)
	_, key, err := note.GenerateKey(rand.Reader, "witness.example.com")
	must(t, err)
	key, err = cosignature.VKeyToCosignatureV1(key)
	must(t, err)
	return fmt.Sprintf("witnesses: [{url: 'http://%s', key: '%s'}]\n", address, key)
}

func TestPrometheusAcceptsTheMetricsAndTheAlerts(t *testing.T) {
	promtool, dir := needs.Tool(t, "promtool", "bin/promtool"), filepath.Join(needs.Root(t), "examples", "monitoring")
	rt := runtimetest.Start(t, runtimetest.Options{Policy: runtimetest.RefundDesk(t), Config: withShop(t, nil) + witnessThatIsDown(t)})
	rt.Agent("support").Execute("refund", `{"order_id":"A1","amount":20}`)
	var served string
	runtimetest.Eventually(t, "the witness has failed", func() bool {
		served = scrape(rt.Admin)
		return strings.Contains(served, "runtimeos_witnesses_failing 1")
	})
	contains(t, rt.Run("", "doctor").Stdout, "witness.example.com has not cosigned since")
	for _, args := range []string{"check metrics", "check rules alerts.yaml", "test rules alerts_test.yaml"} {
		cmd := exec.Command(promtool, strings.Fields(args)...)
		cmd.Dir, cmd.Stdin = dir, strings.NewReader(served)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args, err, out)
		}
	}
	rules, err := os.ReadFile(filepath.Join(dir, "alerts.yaml"))
	must(t, err)
	manual, err := os.ReadFile(filepath.Join(needs.Root(t), "docs", "operations.md"))
	must(t, err)
	for _, name := range regexp.MustCompile(`runtimeos_\w+`).FindAllString(string(rules), -1) {
		if !strings.Contains(served, "\n"+name) && !strings.HasPrefix(name, "runtimeos_tls") { // The test of TLS has that one.
			t.Errorf("an alert reads %s, which is not served", name)
		}
	}
	for _, match := range regexp.MustCompile(`# TYPE (runtimeos_\w+)`).FindAllStringSubmatch(served, -1) {
		if !strings.Contains(string(manual), "`"+match[1]+"`") {
			t.Errorf("the manual lacks %s", match[1])
		}
	}
}
