package cases_test

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/cases"
	"github.com/runtime-os/runtimeos/internal/decision"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
)

const (
	deskPolicy = "../../examples/refund-desk/policy.yaml"
	deskCases  = "../../examples/refund-desk/policy_test.yaml"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newStage(t *testing.T) *lifecycle.Stage {
	stage := must(lifecycle.NewStage(t.Context()))
	t.Cleanup(func() { _ = stage.Close() })
	return stage
}

// failing returns the indexes of the steps that fail.
func failing(t *testing.T, stage *lifecycle.Stage, p *policy.Policy, c cases.Case) (steps []int) {
	for i, x := range must(cases.Play(t.Context(), stage, p, c)) {
		if c.Steps[i].Compare(x) != nil {
			steps = append(steps, i)
		}
	}
	return steps
}

func TestCasesPass(t *testing.T) {
	docs := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(must(os.ReadFile("../../docs/testing-policies.md")))
	stage := newStage(t)
	for name, file := range map[string]struct {
		policy string
		cases  []byte
	}{
		"refund desk": {deskPolicy, must(os.ReadFile(deskCases))},
		"docs":        {deskPolicy, docs[1]},
		"state":       {"testdata/policy.yaml", must(os.ReadFile("testdata/policy_test.yaml"))},
	} {
		p := must(policy.Load(file.policy))
		for _, c := range must(cases.Read(p, name, file.cases)) {
			if steps := failing(t, stage, p, c); steps != nil {
				t.Errorf("%s, %s: the steps at %v fail", name, c.Name, steps)
			}
		}
	}
}

func TestEveryChangedExpectationFailsItsStepAlone(t *testing.T) {
	p, stage, changes := must(policy.Load(deskPolicy)), newStage(t), 0
	for _, c := range must(cases.Read(p, "cases", must(os.ReadFile(deskCases)))) {
		for i, step := range c.Steps {
			for _, wrong := range wrongExpectations(step) {
				changed := c
				changed.Steps = slices.Replace(slices.Clone(c.Steps), i, i+1, wrong)
				var file bytes.Buffer
				if err := cases.Write(&file, changed); err != nil {
					t.Fatal(err)
				}
				if got := failing(t, stage, p, must(cases.Read(p, "changed", file.Bytes()))[0]); !slices.Equal(got, []int{i}) {
					t.Errorf("the steps at %v fail, want only %d:\n%s", got, i, &file)
				}
				changes++
			}
		}
	}
	if changes < 80 {
		t.Errorf("only %d changes were tried", changes)
	}
}

func wrongExpectations(s cases.Step) (wrong []cases.Step) {
	change := func(edit func(*cases.Step)) {
		changed := s
		edit(&changed)
		wrong = append(wrong, changed)
	}
	for _, verdict := range []decision.Verdict{decision.Act, decision.Ask, decision.Stop} {
		if verdict != s.Expect {
			change(func(s *cases.Step) { s.Expect = verdict })
		}
	}
	change(func(s *cases.Step) { s.Because = []string{"halted"} })
	if s.Because != nil {
		change(func(s *cases.Step) { s.Because = []string{s.Because[0][1:]} })
	}
	if s.Gates != nil {
		change(func(s *cases.Step) { s.Gates = s.Gates[1:] })
		change(func(s *cases.Step) { s.Gates = append(slices.Clone(s.Gates), "another") })
	}
	return wrong
}

func TestMistakes(t *testing.T) {
	const head = "cases:\n- name: c\n  agent: support\n  steps:\n"
	p := must(policy.Load(deskPolicy))
	for text, want := range map[string]string{
		"":                   "f:1:1: there are no cases",
		"cases: []":          "there are no cases",
		"case: []":           `f:1:1: unknown key "case"; did you mean "cases"?`,
		"actions: {}":        "this is a policy",
		head:                 `f:4:3: case "c": there are no steps`,
		"cases: [{name: c}]": `"steps" is missing`,

		"cases: [{name: c, steps: [{action: a, expect: act}]}]":      `"agent" is missing: the policy has 2 agents (support, triage)`,
		head + "  - {action: a}":                                     `f:5:5: case "c": "expect" is missing`,
		head + "  - {action: a, expect: allow}":                      `f:5:25: case "c": "expect" cannot be "allow"`,
		head + "  - {action: a, expect: act, gate: x}":               `f:5:30: case "c": unknown key "gate"; did you mean "gates"?`,
		head + "  - {action: a, expect: act, because: }":             `"because" has no value`,
		head + "  - {action: a, expect: act, args: [1]}":             `"args" must be keys and values`,
		head + "  - {action: a, expect: act, args: {n: 1e999}}":      "these arguments could not be sent",
		head + "  - {action: a, expect: act, agent: suport}":         `f:5:37: case "c": the policy has no agent "suport"; did you mean "support"?`,
		head + "  - {action: a, expect: act, at: 0001-01-01}":        "the year 1 is out of range",
		head + "  - {action: refund, expect: act, facts: {ordr: 1}}": `f:5:43: case "c": refund has no fact "ordr"; did you mean "order"?`,
		head + "  - {action: get_order, expect: act, facts: {a: 1}}": "get_order declares no facts",

		head + "  - {action: a, expect: act}\n  - {at: 2025-01-01, action: a, expect: act}": `f:6:10: case "c": time cannot go backwards`,
	} {
		if _, err := cases.Read(p, "f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v\nwant %s", text, err, want)
		}
	}
}

var anyText = rapid.OneOf(
	rapid.String(),
	rapid.StringOf(rapid.SampledFrom([]rune("a1 \t\n\r:#,-\"'\\{}[]&*!<>|%@\u00a0\u2028\ufeff\x0e\x00é😀"))),
	rapid.SampledFrom([]string{"null", "Null", "~", "true", "NO", "007", "1.10", "1,000", "<<", "2026-01-01", "a - b", "---"}),
)

func anyValue(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{
		anyText.AsAny(), rapid.Bool().AsAny(), rapid.Just[any](nil),
		rapid.Map(rapid.StringMatching(`-?(0|[1-9]\d{0,30})(\.\d{1,20})?([eE][-+]?\d)?`), func(s string) any { return json.Number(s) }),
	}
	if depth > 0 {
		kinds = append(kinds, rapid.SliceOfN(anyValue(depth-1), 0, 3).AsAny(), rapid.MapOfN(anyText, anyValue(depth-1), 0, 3).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func TestWriteRoundTrips(t *testing.T) {
	p := must(policy.Load(deskPolicy))
	raw := rapid.Map(anyValue(2), func(v any) json.RawMessage { return must(call.Marshal(v)) })
	texts := rapid.OneOf(rapid.Just[[]string](nil), rapid.SliceOfN(anyText, 0, 3))
	generator := rapid.Custom(func(t *rapid.T) cases.Case {
		return cases.Case{
			Name: anyText.Draw(t, "name"), Agent: "support", Principal: anyText.Draw(t, "principal"), Task: anyText.Draw(t, "task"),
			Steps: []cases.Step{{
				At:    time.Unix(0, rapid.Int64Range(1e18, 2e18).Draw(t, "at")).UTC(),
				Agent: "triage", Action: "refund", Purpose: anyText.Draw(t, "purpose"), Paths: texts.Draw(t, "paths"),
				Args:  must(call.ArgsOf(rapid.MapOfN(anyText, anyValue(2), 1, 3).Draw(t, "args"))),
				Facts: map[string]json.RawMessage{"order": raw.Draw(t, "fact")}, Result: raw.Draw(t, "result"),
				Expect: decision.Ask, Because: texts.Draw(t, "because"), Gates: texts.Draw(t, "gates"), Approve: rapid.Bool().Draw(t, "approve"),
			}},
		}
	})
	for seed := range 2000 {
		want := generator.Example(seed)
		var file bytes.Buffer
		if err := cases.Write(&file, want); err != nil {
			t.Fatal(err)
		}
		got, err := cases.Read(p, "f", file.Bytes())
		if err != nil {
			t.Fatalf("%v\n%s", err, &file)
		}
		if got[0].Steps[0].Pos = (document.Position{}); !reflect.DeepEqual(got[0], want) {
			t.Fatalf("got  %#v\nwant %#v\n%s", got[0], want, &file)
		}
	}
}

func TestEditorSchema(t *testing.T) {
	schema := must(policy.CompileSchema(must(os.ReadFile("../../schemas/cases.schema.json"))))
	validate := func(data []byte) error {
		return schema.Validate(must(call.ArgsOf(must(document.Parse("f", data)).JSON().(map[string]any))))
	}
	for _, file := range []string{deskCases, "testdata/policy_test.yaml"} {
		if err := validate(must(os.ReadFile(file))); err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
	if validate([]byte("cases: [{name: c, steps: [{action: a, expect: act, gate: x}]}]")) == nil {
		t.Error("an unknown key was accepted")
	}
}

func FuzzRead(f *testing.F) {
	p := must(policy.Load(deskPolicy))
	f.Add(must(os.ReadFile(deskCases)))
	f.Fuzz(func(t *testing.T, data []byte) {
		all, err := cases.Read(p, "f", data)
		if err != nil {
			return
		}
		if len(all) == 0 || slices.ContainsFunc(all, func(c cases.Case) bool { return len(c.Steps) == 0 }) {
			t.Error("a file that tests nothing was accepted")
		}
	})
}
