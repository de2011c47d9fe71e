package eval

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"

	"github.com/runtime-os/runtimeos/internal/document"
)

const example = "../../examples/vegetation/"

func loadText(t *testing.T, text string) (*Suite, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "suite.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestMistakesNameTheirPlaceAndFix(t *testing.T) {
	withCheck := func(check string) string { return "cases: [{name: a, task: b, checks: [" + check + "]}]" }
	good := withCheck("answer: {lacks: x}") + "\n"
	search := "queries: [{query: a, relevant: [b]}]\n"
	for text, want := range map[string]string{
		"":                                                  "nothing to run",
		good + "repeat: 2":                                  `suite.yaml:2:1: unknown key "repeat"; did you mean "repeats"?`,
		good + "repeats: 0":                                 "from 1 to 1000",
		good + "gate: {pass_rate: 90}":                      "write it as 90% or 0.9",
		good + "gate: {lower_bound: 100%}":                  "write pass_rate: 100%",
		good + "gate: {ndcg: 0.5}":                          "needs queries",
		search + "gate: {pass_rate: 90%}":                   "for queries, use ndcg",
		good + "max_cost: 0":                                "more than 0",
		good + "config: absent.yaml":                        `no file "absent.yaml"`,
		good + "include: suite.yaml":                        `unknown key "include"`,
		good + "fresh: case":                                "needs a config",
		good + "each: {asks: approve}":                      "name who votes",
		good + "each: {asks: {approve: ana}}":               "never votes on a live Runtime",
		good + "each: {env: {RUNTIMEOS_TOKEN: x}}":          "cannot name a variable",
		"cases: [{name: a, task: b}]":                       `case "a": it has no checks`,
		"cases: [{name: a, task: b}, {name: a, task: c}]":   "has this name too",
		withCheck("command: python check.py"):               "a list of words",
		withCheck("answer: {}"):                             "answer needs",
		withCheck("answer: {contains: ''}"):                 "this is empty",
		withCheck("answer: {matches: '('}"):                 "missing closing )",
		withCheck("decision: {count: 1}"):                   "which decisions",
		withCheck("decision: {action: a, min: 0}"):          "could never fail",
		withCheck("decision: {action: a, min: 2, max: 1}"):  "could never pass",
		withCheck("decision: {verdict: allow}"):             "act",
		withCheck("read: {action: a}"):                      "expect",
		withCheck("{answer: {lacks: x}, command: [check]}"): "exactly one of",
	} {
		if _, err := loadText(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v\nwant %s", text, err, want)
		}
	}
}

func TestEditorSchema(t *testing.T) {
	schema := jsonschema.NewCompiler().MustCompile("../../schemas/suite.schema.json")
	root, err := parseFile(example + "suite.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if err := schema.Validate(root.JSON()); err != nil {
		t.Error(err)
	}
	if schema.Validate(map[string]any{"each": map[string]any{"checks": []any{map[string]any{"name": "of no kind"}}}}) == nil {
		t.Error("a check of no kind was accepted")
	}
}

func TestSearchIsScoredAgainstPlainChunks(t *testing.T) {
	a, err := LoadAgent(example + "AGENT.yaml")
	if err != nil {
		t.Fatal(err)
	}
	score := func(query string) (*Search, error) {
		s, err := loadText(t, "queries: ["+query+"]")
		if err != nil {
			t.Fatal(err)
		}
		return scoreSearch(t.Context(), a, s.Queries)
	}
	// Only a stem finds "Poplar" from "poplars".
	if s, err := score("{query: poplars, relevant: species.md}, {query: poplars, relevant: access.md}"); err != nil || s.NDCG != 0.5 || s.Plain != 0 {
		t.Errorf("got %+v, %v", s, err)
	}
	if _, err := score("{query: poplars, relevant: specis.md}"); err == nil || !strings.Contains(err.Error(), `has no file "specis.md"`) {
		t.Errorf("a misspelt file gave %v", err)
	}
}

func TestASavedCaseKeepsItsTextAndTheRestOfTheFile(t *testing.T) {
	const old = "{name: old, task: b, checks: [answer: {lacks: x}]}"
	files := []string{"", "# Only a comment.", "cases:\n", "cases:\n- " + old, "cases:\r\n    - " + old + "\r\n\r\n# Gate.\r\ngate: {}\r\n"}
	rapid.Check(t, func(t *rapid.T) {
		file, text := rapid.SampledFrom(files).Draw(t, "file"), "x"+rapid.String().Draw(t, "text")
		d := Draft{map[string]any{"name": "new", "task": text}, []string{text}}
		d.Check("decision", map[string]any{"args": map[string]any{text: text}})
		added, err := d.AddTo("suite.yaml", []byte(file))
		if err != nil {
			t.Fatal(err)
		}
		root, err := document.Parse("suite.yaml", added)
		if cases := root.Get("cases").Items(); err != nil || cases[len(cases)-1].Get("task").Text() != text {
			t.Fatalf("%v in:\n%s", err, added)
		}
		for line := range strings.Lines(file) {
			if !strings.Contains(string(added), line) {
				t.Fatalf("%q was lost from:\n%s", line, added)
			}
		}
	})
	d := Draft{Fields: map[string]any{"name": "old", "task": "b"}}
	for file, want := range map[string]string{"cases: [" + old + "]": "save to a new file", "cases:\n- " + old: "has this name too"} {
		if _, err := d.AddTo("suite.yaml", []byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", file, err)
		}
	}
}
