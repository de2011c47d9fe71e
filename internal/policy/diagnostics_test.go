package policy

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/runtime-os/runtimeos/internal/document"
)

var update = flag.Bool("update", false, "rewrite the wanted results in testdata")

// runCorpus runs an archive of inputs, each followed by its result, that starts
// with the given number of shared files.
func runCorpus(t *testing.T, path string, shared int, run func(t *testing.T, shared []txtar.File, input txtar.File) string) {
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for i := shared; i < len(archive.Files); i += 2 {
		input, want := archive.Files[i], &archive.Files[i+1]
		t.Run(input.Name, func(t *testing.T) {
			got := run(t, archive.Files[:shared], input) + "\n"
			if *update {
				want.Data = []byte(got)
			}
			if diff := cmp.Diff(string(want.Data), got); diff != "" {
				t.Error(diff)
			}
		})
	}
	if *update {
		if err := os.WriteFile(path, txtar.Format(archive), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func TestDiagnostics(t *testing.T) {
	runCorpus(t, "testdata/diagnostics.txtar", 1, func(t *testing.T, shared []txtar.File, input txtar.File) string {
		source := Source{Documents: map[string]string{"case.yaml": string(input.Data)}}
		if !strings.HasPrefix(input.Name, "alone") {
			source.Documents["base.yaml"] = string(shared[0].Data)
		}
		p, err := Compile(source)
		if err == nil {
			return strings.TrimSpace("It loads.\n" + document.Problems(p.Warnings).Error())
		}
		if _, ok := errors.AsType[document.Problems](err); !ok {
			t.Errorf("the error is a %T, want document.Problems", err)
		}
		return err.Error()
	})
}

func TestNoExampleSeemsToHaveASlipUnderAGlob(t *testing.T) {
	paths, _ := filepath.Glob("../../examples/policies/*.yaml")
	desks, _ := filepath.Glob("../../examples/*/policy.yaml")
	if len(paths) == 0 || len(desks) == 0 {
		t.Fatal("the examples have moved")
	}
	for _, path := range append(paths, desks...) {
		if strings.HasSuffix(path, "_test.yaml") {
			continue
		}
		p, err := Load(path)
		if err != nil {
			t.Errorf("%s: %v", path, err)
		} else if said := document.Problems(p.Warnings).Error(); strings.Contains(said, "only a glob") {
			t.Error(said)
		}
	}
}

func refundDesk(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("../../examples/refund-desk/policy.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func compile(text string) (*Policy, error) {
	return Compile(Source{Documents: map[string]string{"policy.yaml": text}})
}

func mustCompile(t testing.TB, text string) *Policy {
	t.Helper()
	p, err := compile(text)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestP1MisspeltArgument(t *testing.T) {
	_, err := compile(strings.Replace(refundDesk(t), "when: amount > 500\n", "when: args.ammount > 500\n", 1))
	const want = `policy.yaml:59:11: rule "large": refund has no argument "ammount"; did you mean "amount"?
   59 |     when: args.ammount > 500
      |           ^`
	if err == nil || err.Error() != want {
		t.Errorf("got\n%v\nwant\n%s", err, want)
	}
}

// The refund desk's rules ask at gates that are written below them, so a save
// that stops anywhere among the rules and limits cannot load.
func TestP4HalfSavedFile(t *testing.T) {
	text := refundDesk(t)
	for end := 0; end < strings.Index(text, "gates:"); end += 7 {
		if _, err := compile(text[:end]); err == nil {
			t.Errorf("the first %d bytes load", end)
		}
	}
}

func FuzzCompile(f *testing.F) {
	archive, err := txtar.ParseFile("testdata/diagnostics.txtar")
	if err != nil {
		f.Fatal(err)
	}
	for i := 1; i < len(archive.Files); i += 2 {
		f.Add(string(archive.Files[i].Data))
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, err := Compile(Source{Documents: map[string]string{"base.yaml": string(archive.Files[0].Data), "case.yaml": text}})
		if problems, _ := errors.AsType[document.Problems](err); err != nil && len(problems) == 0 {
			t.Errorf("want Problems, got %v", err)
		}
	})
}
