package cases_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/cases"
	"github.com/runtime-os/runtimeos/internal/policy"
)

func TestAStepGivesAModelItsCost(t *testing.T) {
	p := must(policy.Compile(policy.Source{Documents: map[string]string{"policy.yaml": `
actions: {llm: {effect: send}, pay: {effect: update}}
agents: {bot: {boundary: {action: llm, target: [small]}}}
limits: [{id: budget, action: llm, window: day, amount: 1}]`}}))
	read := must(cases.Read(p, "test.yaml", []byte(`
cases:
  - name: The budget
    steps:
      - {action: llm, args: {model: small}, cost: 0.6, expect: act}
      - {action: llm, args: {model: small}, cost: 0.6, expect: stop, because: budget}
      - {action: llm, args: {model: large}, cost: 0.1, expect: stop, because: boundary}
      - {action: llm, args: {model: small}, cost: unpriced, expect: stop, because: budget}
      - {action: llm, args: {model: small}, expect: stop, because: budget}
      - {action: llm, args: {model: small}, cost: 0.4, expect: act}`)))
	var written bytes.Buffer
	if err := cases.Write(&written, read...); err != nil {
		t.Fatal(err)
	}
	for _, c := range append(read, must(cases.Read(p, "written.yaml", written.Bytes()))...) {
		if steps := failing(t, newStage(t), p, c); len(steps) > 0 {
			t.Errorf("steps %v fail", steps)
		}
	}
	for step, want := range map[string]string{"action: llm, cost: -1": "is not a cost", "action: pay, cost: 1": "only a call to a model"} {
		if _, err := cases.Read(p, "test.yaml", []byte("cases: [{name: a, steps: [{expect: act, "+step+"}]}]")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", step, err, want)
		}
	}
}
