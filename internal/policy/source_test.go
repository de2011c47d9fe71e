package policy

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

const smallest = "actions: {a: {effect: read}}\nagents: {b: {boundary: {action: read}}}\n"

func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func mustLoad(t *testing.T, files map[string]string) *Policy {
	t.Helper()
	p, err := Load(folder(t, files))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestFolder(t *testing.T) {
	files := map[string]string{
		"main.yaml": smallest, "data.yml": `data: {caps: {file: tables\caps.csv}, ids: {file: ./ids.json}}`,
		"tables/caps.csv": "name;cap\nMüller;1,5\n", "ids.json": `["007"]`,
		"main_test.yaml": "[", "runtimeos.yaml": "[", ".main.yaml": "[", "main.yaml~": "[", "work/x.yaml": "[",
	}
	p := mustLoad(t, files)
	if got := slices.Sorted(maps.Keys(p.Source.Documents)); !slices.Equal(got, []string{"data.yml", "main.yaml"}) {
		t.Errorf("read %v", got)
	}
	want := map[string]any{"caps": []any{map[string]any{"name": "Müller", "cap": json.Number("1.5")}}, "ids": []any{"007"}}
	if diff := cmp.Diff(want, p.Data); diff != "" {
		t.Error(diff)
	}

	var recorded Source
	if data, err := json.Marshal(p.Source); err != nil || json.Unmarshal(data, &recorded) != nil {
		t.Fatalf("the source does not survive JSON: %v", err)
	}
	if again, err := Compile(recorded); err != nil || again.Digest != p.Digest || !cmp.Equal(again.Data, want) {
		t.Errorf("the recorded source compiles to another policy: %v", err)
	}

	windows := map[string]string{}
	for name, text := range files {
		windows[name], _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	}
	if mustLoad(t, windows).Digest != p.Digest {
		t.Error("the digest depends on encoding or line endings")
	}
	files["ids.json"] = `["008"]`
	if mustLoad(t, files).Digest == p.Digest {
		t.Error("the digest ignores data")
	}
}

func TestFolderMistakes(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"has no policy file": {"notes.md": ""},
		`p.yaml:3:18: data "t": t.csv: there is no such file`: {"p.yaml": smallest + "data: {t: {file: t.csv}}"},
		"rules.yaml: the file is empty":                       {"p.yaml": smallest, "rules.yaml": ""},
		`already set to "1" at a.yaml:1:10`:                   {"a.yaml": "version: 1", "b.yaml": smallest + "version: 2"},
		"data.t is a table, and no value equals a whole row": {
			"p.yaml": smallest + "data: {t: {file: t.csv}}\nrules: [{id: r, when: args.to in data.t, then: stop}]", "t.csv": "email\na@example.com\n",
		},
	} {
		dir := folder(t, files)
		if _, err := Load(dir); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), dir) {
			t.Errorf("got %v, want %q in a file under %s", err, want, dir)
		}
	}
}
