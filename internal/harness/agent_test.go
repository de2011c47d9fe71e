package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/runtime-os/runtimeos/internal/document"
)

const least = "agent: a\nmodel: llm/m\ninstructions: Work.\n"

// load reads an agent's file, and says whether the editor's schema takes it.
func load(t *testing.T, text string) (a *Agent, fits bool, err error) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range map[string]string{"agent.yaml": text, "notes.md": "\ufeffBe brief.\r\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	root, err := document.Parse("agent.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	a, err = Load(filepath.Join(dir, "agent.yaml"))
	return a, jsonschema.NewCompiler().MustCompile("../../schemas/agent.schema.json").Validate(root.JSON()) == nil, err
}

func TestEveryKeyIsReadAndInTheSchema(t *testing.T) {
	a, fits, err := load(t, `
agent: a
model: {upstream: llm, name: org/m, api: anthropic, window: 8000, tool_choice: required, options: {temperature: 0.20}}
instructions: {file: notes.md}
task: Go.
documents: [{path: notes.md, owner: ana, description: Notes.}, {name: wiki, tool: find, owner: bo}]
max_steps: 3
timeout: 90s
max_cost: 0.5
verify: [make test, {command: [go, vet]}, {action: get, args: {id: "007"}, expect: {ok: true}}]
`)
	if err != nil || !fits {
		t.Fatalf("the reader says %v, and the schema takes it: %t", err, fits)
	}
	got := fmt.Sprint([]any{a.Model, a.Instructions, a.Task, a.Documents[0].Name, a.Documents[1].Tool, a.MaxSteps, a.Timeout, a.MaxCost, a.Verify[0].Command[2], a.Verify[1:]})
	const want = "[{llm org/m anthropic 8000 2000 required map[temperature:0.20]} Be brief. Go. notes find 3 1m30s 0.5 make test [{[go vet]  map[] <nil>} {[] get map[id:007] map[ok:true]}]]"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestMistakesNameTheirPlaceAndFix(t *testing.T) {
	model := func(text string) string { return strings.Replace(least, "llm/m", text, 1) }
	for _, c := range []struct {
		text, want string
		fits       bool // A schema cannot see this mistake.
	}{
		{"", `"agent" is missing`, false},
		{least + "max_step: 2", `agent.yaml:4:1: unknown key "max_step"; did you mean "max_steps"?`, false},
		{least + "max_steps: 0", "more than zero", false},
		{least + "max_cost: -1", "remove it for no cap", false},
		{least + "timeout: 30", "30s", false},
		{model("gpt-5"), `as in "llm/gpt-5"`, false},
		{model("{upstream: u, name: m, api: gemini}"), "openai", false},
		{model("{upstream: u, name: m, options: {stream: true}}"), `sets "stream" itself`, true},
		{model("{upstream: u, name: m, max_output_tokens: 9, window: 9}"), `less than "window"`, true},
		{least + "documents: notes.md", "write {path: notes.md, owner: WHO}", false},
		{least + "documents: {path: notes.md}", `"owner" is missing`, false},
		{least + "documents: {path: notes.md, tool: find, owner: a}", "either", false},
		{least + "documents: {path: absent, owner: a}", "from this file's folder", true},
		{least + "documents: [{path: notes.md, owner: a}, {path: notes.md, owner: b}]", `another body is called "notes"`, true},
		{least + "verify:", "has no value", false},
		{least + "verify: [pytest, -q]", "write {command: [pytest, ...]}", true},
		{least + "verify: {action: get}", `"expect" is missing`, false},
		{least + "verify: {command: a, expect: b}", "a check of its own", false},
	} {
		if _, fits, err := load(t, c.text); err == nil || !strings.Contains(err.Error(), c.want) || fits != c.fits {
			t.Errorf("%s\ngave %v\nwant %s\nthe schema takes it: %t", c.text, err, c.want, fits)
		}
	}
}
