package events_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/runtimetest/mqtttest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

func blocks(t *testing.T, page, language string) (found []string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(needs.Root(t), "docs", page))
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		found = append(found, block[1])
	}
	return found
}

func run(t *testing.T, rt *runtimetest.Runtime, exit int, args ...string) string {
	t.Helper()
	out := rt.Run(rt.Admin.Token, args...)
	if out.Code != exit {
		t.Errorf("runtimeos %q: %+v", args, out)
	}
	return strings.Join(strings.Fields(out.Stdout+out.Stderr), " ")
}

func TestTheManualsFirstTrigger(t *testing.T) {
	t.Parallel()
	needs.Program(t, "curl")
	broker, yaml, script := mqtttest.Start(t), blocks(t, "events.md", "yaml"), blocks(t, "events.md", "sh")[0]
	config := strings.NewReplacer("mqtts://broker.example.com:8883", broker.URL, "${BROKER_PASSWORD}", "unused-here").Replace(blocks(t, "equipment.md", "yaml")[0])
	cases := yaml[len(yaml)-1]
	rt := runtimetest.Start(t, runtimetest.Options{Policy: yaml[0], Config: config, Files: map[string]string{
		"good.yaml": cases,
		"bad.yaml":  strings.NewReplacer("celsius: 310", "celsius: 299", "celsius: 190", "kelvin: 463").Replace(cases),
	}})
	oven := broker.Device("oven", "cell7/oven/vent")

	cmd := child.Command(rt.Dir, needs.Program(t, "sh"), "-e", "-c", script)
	cmd.Env = append(cmd.Env, "RUNTIMEOS_URL="+rt.URL, "RUNTIMEOS_TOKEN="+rt.Admin.Token, "no_proxy=127.0.0.1",
		"PATH="+filepath.Dir(runtimetest.Binary(t))+string(os.PathListSeparator)+os.Getenv("PATH"))
	_, printed, _ := strings.Cut(script, "# ")
	if out, err := cmd.Output(); err != nil || string(out) != printed {
		t.Fatalf("it ended with %v, and printed %s", err, out)
	}
	wantAll(t, []string{string(oven.Next().Payload)}, `{"reason":"over 310","seconds":20}`)
	d := rt.Admin.AwaitOutcome(rt.Admin.Decisions("")[0].ID)

	wantIn(t, run(t, rt, 0, "trace", d.ID), "trigger: too-hot", "event: oven.temp at")
	wantIn(t, run(t, rt, 0, "test", "policy.yaml", "good.yaml"), "Passed: 6 steps in 3 cases.")
	wantIn(t, run(t, rt, 1, "test", "policy.yaml", "bad.yaml"),
		"step 1, the event oven.temp", "- fires: too-hot", "+ expect: no call", "too-hot: its condition could not be evaluated")
	wantIn(t, run(t, rt, 0, "doctor"), "plc (mqtt) answers, and offers 2 actions", "2 triggers", "morning is next due on")
	console := rt.SignIn(call.RoleAdmin, "")
	wantIn(t, console.Open("/policy").Body, "30 5 * * MON-FRI</bdi></code>, next at")
	wantIn(t, console.Open("/decisions/"+d.ID).Body, "Trigger: <bdi>too-hot")
	wantIn(t, string(rt.As("").Do("GET", "/metrics", nil).Body), "runtimeos_misfires_total 0", `runtimeos_upstream_up{upstream="plc"} 1`)

	rt.WriteFile("policy.yaml", strings.Replace(yaml[0], `propose: {action: vent, args: {seconds: "60"}}`, "run: {task: Air it.}", 1))
	wantIn(t, run(t, rt, 1, "doctor"), "morning starts runs of cell, which has no file")

	if said := run(t, rt, 1, "doctor"); strings.Contains(said, "subscribes to") {
		t.Error(said)
	}
	rt.WriteFile("runtimeos.yaml", strings.Replace(config, "oven.temp:", "oven.tmp:", 1))
	wantIn(t, run(t, rt, 1, "doctor"), "plc subscribes to oven.tmp, which no trigger or fact reads", `Did you mean "oven.temp"?`)
}

func TestTheToolsWithNoServerKnowEvents(t *testing.T) {
	t.Parallel()
	pager := newPager(t)
	rt := runtimetest.Start(t, pager.options(strings.Replace(deskPolicy, "gates:", `  - {id: big, action: page, when: "event.data.total > 100 || !run.tainted", then: stop}
gates:`, 1), ""))
	app := rt.Client(call.RoleApp, "billing")
	send(app, event("1", "oven.temp", "a", `{"celsius":200}`), event("2", "invoice.paid", "", `{"total":50}`), event("3", "invoice.paid", "", `{"total":500}`))
	stopped := awaitDecisions(t, rt.Instance, "", 2)[0]
	rt.Agent("cell").Propose("set_temp", `{"oven":"a"}`)

	wantIn(t, run(t, rt, 0, "replay"), "Derived 3 decisions again")
	wantIn(t, run(t, rt, 0, "replay", "--policy", "policy.yaml"), "changes none of 3 decisions")
	wantIn(t, run(t, rt, 0, "replay", "--save", stopped.ID), "trigger: paid", "expect: stop")
	const facts = `{"temp": {"celsius": 1}}`
	wantIn(t, run(t, rt, 0, "decide", "set_temp", "--facts", facts, "--json"), `{"decision":"act"`)
	wantIn(t, run(t, rt, 0, "decide", "set_temp", "--facts", facts, "--json", "--offline", "5m"), `{"decision":"stop"`)
	wantIn(t, run(t, rt, 0, "decide", "set_temp", "--facts", facts, "--json", "--event", `{"type": "x"}`), `{"decision":"stop"`)
	wantIn(t, run(t, rt, 2, "decide", "set_temp", "--event", `{"data": 1}`), `an event needs a "type"`)
}
