package cases_test

import (
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/cases"
	"github.com/runtime-os/runtimeos/internal/policy"
)

func TestEventSteps(t *testing.T) {
	p := must(policy.Load("../../examples/factory/policy.yaml"))
	written := func(text string) string {
		var out strings.Builder
		if err := cases.Write(&out, must(cases.Read(p, "cases.yaml", []byte(text)))...); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	const hot = `{event: {type: oven.state, subject: ovens/b/state, time: "2026-01-01T00:00:00Z", data: {celsius: 250.50}}, offline: 5m, fires: overheated}`
	once := written("cases: [{name: a, steps: [" + hot + "]}]")
	if twice := written(once); twice != once || !strings.Contains(once, "250.5") || !strings.Contains(once, "offline: 5m") {
		t.Errorf("it was written as\n%s\nand then as\n%s", once, twice)
	}
	if steps := failing(t, newStage(t), p, must(cases.Read(p, "cases.yaml", []byte(once)))[0]); steps != nil {
		t.Errorf("the steps %v fail", steps)
	}
	for step, want := range map[string]string{
		`{event: {data: 1}}`:                         `needs a "type"`,
		`{event: {trigger: overheated}}`:             "the id of a schedule",
		`{event: {type: a, dta: 1}}`:                 `did you mean "data"`,
		`{event: {type: a}, args: {}}`:               "a trigger makes the call",
		`{event: {type: a}, action: shut_down}`:      "expect",
		`{action: shut_down, expect: act, fires: a}`: "only an event fires triggers",
	} {
		if _, err := cases.Read(p, "cases.yaml", []byte("cases: [{name: a, agent: guard, steps: ["+step+"]}]")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", step, err, want)
		}
	}
}
