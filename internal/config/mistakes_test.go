package config_test

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/document"
)

var update = flag.Bool("update", false, "rewrite the errors in testdata/mistakes.txtar")

// Each file in the archive is followed by the error that it must give.
func TestMistakes(t *testing.T) {
	path := must(filepath.Abs("testdata/mistakes.txtar"))
	archive := must(txtar.ParseFile(path))
	for i := 0; i < len(archive.Files); i += 2 {
		file, want := archive.Files[i], &archive.Files[i+1]
		t.Run(file.Name, func(t *testing.T) {
			name, _ := write(t, string(file.Data))
			_, err := config.Load(name)
			if _, ok := errors.AsType[document.Problems](err); !ok {
				t.Fatalf("got %v, want Problems", err)
			}
			got := err.Error() + "\n"
			if strings.Contains(got, "-secret") {
				t.Errorf("a credential is shown:\n%s", got)
			}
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
