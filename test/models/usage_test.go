package models_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

func summary(groups []view.Usage) string {
	var lines []string
	for _, u := range groups {
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintln(u.Agent, u.Run, u.Principal, u.Upstream, u.Model, u.Calls)), " "))
	}
	return strings.Join(lines, "; ")
}

// busyGateway has had two calls by writer for pia, in a run, and one by coder.
func busyGateway(t *testing.T) (*gateway, *runtimetest.Client) {
	g := newGateway(t, "", "")
	run := g.Client(call.RoleApp, "desk").OpenRun(runtimetest.Object{"agent": "writer", "principal": "pia"})
	run.Do(http.MethodPost, chatPath, chatBody).Want(http.StatusOK)
	run.Do(http.MethodPost, chatPath, chatBody).Want(http.StatusOK)
	run.Do(http.MethodPost, messagesPath+"/count_tokens", chatBody).Want(http.StatusOK)
	g.Agent("coder").Do(http.MethodPost, messagesPath, flatStream).Want(http.StatusOK)
	return g, run
}

func TestUsageIsGroupedFilteredAndShownToThoseItConcerns(t *testing.T) {
	t.Parallel()
	g, run := busyGateway(t)
	equal(t, "a group", usage(g.Admin, "agent=writer")[0], view.Usage{
		Agent: "writer", Principal: "pia", Model: "small", Calls: 2, Cost: "0.001144",
		Tokens: 130, InputTokens: 20, OutputTokens: 10, CacheReadTokens: 40, CacheWriteTokens: 60,
	})
	for query, want := range map[string]string{
		"":                             "coder flat 1; writer pia small 2",
		"group_by=upstream":            "claude 1; llm 2",
		"group_by=run&principal=pia":   run.ID + " 2",
		"group_by=model&run=" + run.ID: "small 2",
		"group_by=agent&model=flat":    "coder 1",
		"upstream=claude":              "coder flat 1",
		"limit=1&cursor=1":             "writer pia small 2",
		"principal=nobody":             "",
		"until=2020-01-01T00:00:00Z":   "",
	} {
		equal(t, query, summary(usage(g.Admin, query)), want)
	}
	for person, want := range map[string]string{"pia": "writer pia small 2", "olga": "writer pia small 2", "max": ""} {
		equal(t, person, summary(usage(g.Person(person), "")), want)
	}
	g.agent.Do(http.MethodGet, "/v1/usage", nil).WantProblem(http.StatusForbidden, "forbidden")
	for query, want := range map[string]string{"group_by=modle": `"model"`, "run=7": "run's id", "cursor=x": "cursor"} {
		contains(t, g.Admin.Do(http.MethodGet, "/v1/usage?"+query, nil).Detail, want)
	}
}

func TestUsageOverAnyRangeIsTheSumOfItsCalls(t *testing.T) {
	t.Parallel()
	g, random := newGateway(t, "", ""), rand.New(rand.NewPCG(1, 2))
	var begun []time.Time
	for range 40 {
		g.Advance([]time.Duration{0, time.Minute, 50 * time.Minute, 13 * time.Hour, 9 * 24 * time.Hour}[random.IntN(5)])
		begun = append(begun, g.decisionOf(g.post(chatPath, chatBody).Want(http.StatusOK).Header).Executions[0].Started)
	}
	for range 40 {
		from, to := random.IntN(len(begun)), random.IntN(len(begun))
		from, to = min(from, to), max(from, to)
		for _, by := range []string{"agent", "run", "day"} {
			query := url.Values{"group_by": {by}, "since": {begun[from].Format(time.RFC3339Nano)}, "until": {begun[to].Format(time.RFC3339Nano)}}.Encode()
			equal(t, query, view.TotalUsage(usage(g.Admin, query)).Calls, int64(to-from))
		}
	}
}

func TestSettlingACallAsNeverMadeTakesItOutOfUsage(t *testing.T) {
	t.Parallel()
	g := newGateway(t, capOfOne, "")
	g.provider.does(func(w http.ResponseWriter, _ received) { reply(w, http.StatusInternalServerError, "{}") })
	failed := g.decisionOf(g.post(chatPath, flatStream).Header)
	equal(t, "before", summary(usage(g.Admin, "")), "writer flat 1")
	g.Admin.Report(failed.Executions[0].ID, call.Failed).Want(http.StatusOK)
	equal(t, "after", summary(usage(g.Admin, ""))+summary(usage(g.Admin, "group_by=run")), "")
	equal(t, "spent", g.spent(), "0")
}

func TestUsageOutlivesAnErasure(t *testing.T) {
	t.Parallel()
	g, _ := busyGateway(t)
	g.post(chatPath, chatBody).Want(http.StatusOK)
	before := view.TotalUsage(usage(g.Admin, ""))
	g.Admin.Do(http.MethodPost, "/v1/erasures", runtimetest.Object{"principal": "pia", "reason": "A request."}).Want(http.StatusOK)
	equal(t, "the total", view.TotalUsage(usage(g.Admin, "")), before)
	equal(t, "the groups", summary(usage(g.Admin, "")), "coder flat 1; writer [erased] small 2; writer small 1")
}

func TestUsageOnTheCommandLineAndInTheConsole(t *testing.T) {
	t.Parallel()
	g, _ := busyGateway(t)
	g.post(chatPath, `{"model":"=1+1<b>",`+hello+`}`).Want(http.StatusOK)

	table := g.Run(g.Admin.Token, "usage", "--since", "1d").Stdout
	contains(t, strings.Join(strings.Fields(table), " "), "writer pia small 2 20 10 40 60 0.001144", "Total 4 40 20 80 120 0.006144", "lacks 1 call with no price")
	contains(t, g.Run(g.Admin.Token, "usage", "--group-by", "model", "--csv").Stdout, "model,calls,", "\r\nflat,1,10,5,20,30,0,0,0.005\r\n", "\r\n'=1+1<b>,")
	contains(t, g.Run(g.Admin.Token, "usage", "--group-by", "run", "--json").Stdout, `{"items":[{"run":"run_`)
	contains(t, g.Run(g.Admin.Token, "usage", "--group-by", "agnet").Stderr, `did you mean "agent"?`)

	console := g.SignIn(call.RoleAuditor, "ada")
	contains(t, console.Open("/usage?by=model").Body, "0.0062", "0.0012", "=1+1&lt;b&gt;", "no price")
	contains(t, console.Open("/usage.csv?by=principal&period=month").Body, "pia,2,")
}
