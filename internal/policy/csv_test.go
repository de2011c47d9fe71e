package policy

import (
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/document"
)

func TestTables(t *testing.T) {
	runCorpus(t, "testdata/tables.txtar", 0, func(t *testing.T, _ []txtar.File, input txtar.File) string {
		s := readCSV("t.csv", string(input.Data))
		value, problems := s.table()
		if problems != nil {
			return problems.Error()
		}
		rows, err := call.Marshal(value)
		if err != nil {
			t.Fatal(err)
		}
		return strings.TrimSpace(string(rows) + "\n" + s.warnings.Error())
	})
}

func TestJSONTableMistakesHaveALine(t *testing.T) {
	for text, want := range map[string]string{
		"[\n  1,\n]":               "t.json:3:1: this is not valid JSON",
		"{\n\"a\": 1,\n\"a\": 2}":  "t.json:3:1: this key is already set",
		"{\"a\": 1}\n{\"a\": 2}\n": "t.json:2:1: more follows",
	} {
		if _, problems := readJSON("t.json", text); !strings.HasPrefix(problems.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, problems, want)
		}
	}
}

func FuzzCSV(f *testing.F) {
	archive, err := txtar.ParseFile("testdata/tables.txtar")
	if err != nil {
		f.Fatal(err)
	}
	for i := 0; i < len(archive.Files); i += 2 {
		f.Add(archive.Files[i].Data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := document.Text(data)
		if err != nil {
			return
		}
		value, problems := readCSV("t.csv", text).table()
		if (value == nil) == (problems == nil) {
			t.Fatalf("want rows or problems, got %v and %v", value, problems)
		}
		if _, err := call.Marshal(value); err != nil {
			t.Fatalf("not a JSON value: %v", err)
		}
	})
}
