package policy

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/expr"
)

func TestRefundDeskLoadsWithItsDefaults(t *testing.T) {
	p := mustCompile(t, refundDesk(t))
	refund, err := p.Action("refund")
	if err != nil {
		t.Fatal(err)
	}
	var holds []Hold
	for _, r := range p.RulesFor("refund", refund, []string{"support"}) {
		holds = append(holds, r.Hold)
	}
	manager := *p.GateFor(Medium)
	manager.Pos = document.Position{}
	got := []any{len(p.Warnings), p.Location.String(), refund.Risk, refund.Permit, holds, manager, p.Roles("risk@example.com")}
	want := []any{
		0, "Asia/Tokyo", Low, Permit{TTL: 5 * time.Minute, MaxExecution: 1},
		[]Hold{{Stop: true}, {Gate: "fraud"}, {Risk: Medium}, {Risk: High}},
		Gate{Name: "manager", Risk: Medium, Approvers: []string{"manager", "executive"}, Quorum: 1, Timeout: 4 * time.Hour, Escalate: "executive", Auth: "any"},
		[]string{"fraud-analyst"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnArgumentMayBeAMapOrAListOfExpressions(t *testing.T) {
	p := mustCompile(t, `
agents: {b: {boundary: {action: a}}}
actions:
  a:
    effect: read
    facts:
      order: {call: a, args: {body: {"é\"": [facts.ticket // A comment., 19.99], none: {}}}}
      ticket: {from: app}
triggers: [{id: t, event: e, agent: b, propose: {action: a, args: {body: {to: [event.subject]}}}}]`)
	vars := &expr.Vars{Facts: map[string]any{"ticket": "T1"}, Event: map[string]any{"subject": "S1"}}
	// The order is the last fact, since it reads the ticket.
	for want, body := range map[string]*expr.Program{
		`{"none":{},"é\"":["T1",19.99]}`: p.Actions[0].Facts[1].Args["body"],
		`{"to":["S1"]}`:                  p.Triggers[0].Args["body"],
	} {
		if got, err := body.JSON(vars); err != nil || string(call.Canonical(got)) != want {
			t.Errorf("got %v and %v, want %s", got, err, want)
		}
	}
}

func TestFactsFollowWhatTheyRead(t *testing.T) {
	p := mustCompile(t, `
agents: {b: {}}
actions:
  a:
    effect: read
    target: facts.order.customer
    facts:
      previous: {last: a, target: target}
      order: {call: a, args: {id: facts.ticket.order}}
      ticket: {from: app}`)
	var names []string
	for _, f := range p.Actions[0].Facts {
		names = append(names, f.Name)
	}
	if want := []string{"ticket", "order", "previous"}; !slices.Equal(names, want) {
		t.Errorf("got %v, want %v", names, want)
	}
}

func TestR6RenamedLimitKeepsItsMeter(t *testing.T) {
	text := refundDesk(t)
	meter := mustCompile(t, text).Limits[0].Meter
	for _, tt := range []struct {
		old, changed string
		same         bool
	}{
		{"id: customer-daily", "id: renamed", true},
		{"amount: 1000\n    over: ask", "amount: 5", true},
		{"action: refund\n    per", "action: [refund, refund]\n    per", true},
		{"action: refund\n    per", "action: update\n    per", false},
		{"per: target", "per: agent.id", false},
		{"window: day", "window: 24h", false},
		{"amount: 1000\n", "count: 1000\n", false},
		{"Asia/Tokyo", "UTC", false},
	} {
		if got := mustCompile(t, strings.Replace(text, tt.old, tt.changed, 1)).Limits[0].Meter; (got == meter) != tt.same {
			t.Errorf("%q: the meter goes from %s to %s", tt.changed, meter, got)
		}
	}
}

func TestBoundaryJSON(t *testing.T) {
	for _, text := range []string{
		`{}`,
		`{"action":[],"scope":[],"target":[]}`,
		`{"amount_limit":{"max":0}}`,
		`{"action":["read"],"prohibited":["x*"],"amount_limit":{"max":{"EUR":9007199254740993.5}},"expiration":{"ttl":"90m","at":"2027-01-31T09:00:00.5Z"},"delegate_to":["a"]}`,
	} {
		var b Boundary
		if err := json.Unmarshal([]byte(text), &b); err != nil {
			t.Fatal(err)
		}
		if got, err := json.Marshal(b); string(got) != text {
			t.Errorf("got %s, %v; want %s", got, err, text)
		}
	}
	for _, text := range []string{
		`null`, `[]`, `{"Target":["a"]}`, `{"target":null}`, `{"target":[],"target":["*"]}`, `{"target":[["a"]]}`,
		`{"amount_limit":{}}`, `{"amount_limit":null}`, `{"amount_limit":{"max":-1}}`,
		`{"expiration":{"ttl":"0s"}}`, `{"expiration":{"at":"0001-01-01T00:00:00Z"}}`,
	} {
		if b, err := ParseBoundary([]byte(text)); err == nil {
			t.Errorf("%s was read as %+v", text, b)
		}
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := readText(path)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func referenceExample(t *testing.T) (page, example string) {
	page = readFile(t, "../../docs/policy.md")
	_, example, _ = strings.Cut(page, "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	return page, example
}

func TestReference(t *testing.T) {
	page, example := referenceExample(t)
	if p := mustCompile(t, example); len(p.Warnings) > 0 {
		t.Error(document.Problems(p.Warnings))
	}
	if _, err := compile(strings.Replace(example, "when: amount", "when: args.ammount", 1)); err == nil || !strings.Contains(page, err.Error()) {
		t.Errorf("the page does not show this error:\n%v", err)
	}
}

func TestEditorSchema(t *testing.T) {
	raw := []byte(readFile(t, "../../schemas/policy.schema.json"))
	type part struct{ Properties map[string]any }
	var file struct {
		part
		Definitions map[string]part
	}
	if err := json.Unmarshal(raw, &file); err != nil {
		t.Fatal(err)
	}
	file.Definitions["policy"] = file.part
	for name, part := range file.Definitions {
		if diff := cmp.Diff(slices.Sorted(slices.Values(keys[name])), slices.Sorted(maps.Keys(part.Properties))); diff != "" {
			t.Errorf("%s: the reader and the schema differ: %s", name, diff)
		}
	}
	for name := range keys {
		if file.Definitions[name].Properties == nil {
			t.Errorf("the schema has no %s", name)
		}
	}

	schema, err := CompileSchema(raw)
	if err != nil {
		t.Fatal(err)
	}
	validate := func(text string) error {
		root, err := document.Parse("policy.yaml", []byte(text))
		if err != nil {
			return err
		}
		fields, _ := root.JSON().(map[string]any)
		args, err := call.ArgsOf(fields)
		if err != nil {
			return err
		}
		return schema.Validate(args)
	}
	_, example := referenceExample(t)
	policies := map[string]string{"the reference": example, "the refund desk": refundDesk(t)}
	paths, _ := filepath.Glob("../../examples/*/*.yaml")
	for _, path := range paths {
		if data, err := os.ReadFile(path); err != nil || strings.Contains(string(data), "\nactions:") {
			policies[path] = readFile(t, path)
		}
	}
	for name, text := range policies {
		if err := validate(text); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	if validate(strings.Replace(example, "then: stop", "than: stop", 1)) == nil {
		t.Error("the schema accepts a misspelt key")
	}
}
