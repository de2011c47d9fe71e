package document

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/runtime-os/runtimeos/internal/call"
)

var update = flag.Bool("update", false, "rewrite the wanted results in testdata")

const corpus = "testdata/documents.txtar"

func describe(data []byte) string {
	root, err := Parse("f.yaml", data)
	if err != nil {
		return err.Error()
	}
	value, _ := call.Marshal(root.JSON())
	if err := root.Err(); err != nil {
		return err.Error()
	}
	return string(value)
}

func mustParse(t *testing.T, text string) *Node {
	t.Helper()
	root, err := Parse("f.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func TestDocuments(t *testing.T) {
	archive, err := txtar.ParseFile(corpus)
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(archive.Files); i += 2 {
		input, want := archive.Files[i], &archive.Files[i+1]
		t.Run(input.Name, func(t *testing.T) {
			got := describe(input.Data) + "\n"
			if *update {
				want.Data = []byte(got)
			}
			if diff := cmp.Diff(string(want.Data), got); diff != "" {
				t.Error(diff)
			}
			windows := byteOrderMark + strings.ReplaceAll(string(input.Data), "\n", "\r\n")
			if diff := cmp.Diff(got, describe([]byte(windows))+"\n"); diff != "" {
				t.Errorf("as saved on Windows: %s", diff)
			}
		})
	}
	if *update {
		if err := os.WriteFile(corpus, txtar.Format(archive), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// Each document has one X in the value of k, and the caret must land on it.
func TestCaretInsideScalars(t *testing.T) {
	for _, text := range []string{
		"k: a + X",
		"k: a + X   \nz: 1",
		"k: a + X  # note",
		"k:\t  é + 日本 + X",
		"k: a &&\n   b &&\n\n   X\nz: 1",
		"k:\n  a &&\n  X",
		"k: 'it''s ''X'''",
		`k: "a \"b\" \\ \t \u00e9 \x41 \ud83d\ude00 \u0020 X"`,
		"k: \"a\n   b \\\n   X\"",
		"k: |\n  a\n    b\n\n  c X\nz: 1",
		"k: >- # note\n  a\n  # b\n  X",
		"k: !!str a X",
		"k: &name a X",
		"z: &name a X\nk: *name",
		"{z: \"\\u00e9\\n\", y: 'a''b', k: a X}",
		"# 日本\nz: |\n  text\n\ny: [1,\n  2]\nk: a X",
	} {
		t.Run(text, func(t *testing.T) {
			n := mustParse(t, text).Get("k")
			before, _, _ := strings.Cut(n.Text(), "X")
			n.ErrorAt(utf8.RuneCountInString(before), "here")
			want := ProblemAt("f.yaml", text, strings.Index(text, "X"), "here")
			if diff := cmp.Diff(Problems{want}, n.Problems()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestHugeShapesAreRefused(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	var indented, chained strings.Builder
	chained.WriteString("a0: &a0 [x]\n")
	for i := range 500 {
		indented.WriteString(strings.Repeat(" ", i) + "a:\n")
		fmt.Fprintf(&chained, "a%d: &a%[1]d [*a%d]\n", i+1, i)
	}
	for name, tt := range map[string]struct{ text, want string }{
		"alias bomb":      {bomb, "aliases expand"},
		"long text alias": {"a: &a " + strings.Repeat("x", 1<<18) + "\nb: [" + strings.Repeat("*a, ", 200) + "]", "aliases expand"},
		"brackets":        {strings.Repeat("[", 100_000), "nested"},
		"braces":          {strings.Repeat("{a: ", 50_000), "nested"},
		"dashes":          {strings.Repeat("- ", 50_000) + "x", "nested"},
		"indentation":     {indented.String(), "nested"},
		"chained aliases": {chained.String(), "nested"},
		"size":            {strings.Repeat("#", MaxSize+1), "larger than"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := describe([]byte(tt.text)); !strings.Contains(got, tt.want) || len(got) > 1000 {
				t.Errorf("got %.1200s, want a short message with %q", got, tt.want)
			}
		})
	}
}

func FuzzParse(f *testing.F) {
	archive, err := txtar.ParseFile(corpus)
	if err != nil {
		f.Fatal(err)
	}
	for i := 0; i < len(archive.Files); i += 2 {
		f.Add(archive.Files[i].Data)
	}
	var blame func(n *Node)
	blame = func(n *Node) {
		n.ErrorAt(len(n.text)/2, "here")
		for _, item := range n.items {
			blame(item)
		}
		for _, e := range n.Keys("a").entries {
			blame(e.Value)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		root, err := Parse("f.yaml", data)
		if err == nil {
			if _, err := call.Marshal(root.JSON()); err != nil {
				t.Fatalf("not a JSON value: %v", err)
			}
			blame(root)
			err = root.Err()
		}
		if problems, _ := errors.AsType[Problems](err); len(problems) == 0 || strings.ContainsAny(err.Error(), "\x1b\r\x00") {
			t.Fatalf("want printable Problems, got %q", err)
		}
	})
}

func TestANoBreakSpaceAfterAKeyIsNamedAtItsPlace(t *testing.T) {
	for text, place := range map[string]string{
		"agent:\u00a0support\nmodel: m\n":           "1:7",
		"a: 1\nb:\u00a02\nc: 3\n":                   "2:3",
		"a:\u00a0\n  b: 1\n":                        "1:3",
		"a:\u202f1\n\n# note\n\nb: 2\n":             "1:3",
		"a:\n  - b:\u00a01\n    c: 2\n":             "2:7",
		"a: |\n  Note:\u00a0x\nb:\u00a01\nc: 2\n":   "3:3",
		"a: 'x\n  Note:\u00a0y'\nb:\u00a01\nc: 2\n": "3:3",
	} {
		if got := describe([]byte(text)); !strings.HasPrefix(got, "f.yaml:"+place+": "+oddSpaceMessage) {
			t.Errorf("%q gives %s", text, got)
		}
	}
	mustParse(t, "a: Note:\u00a0x\nb: |\n  Note:\u00a0y\n")
}
