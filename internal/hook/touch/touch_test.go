package touch

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func project(t testing.TB) string {
	dir := Real(t.TempDir())
	at := func(name string) string { return filepath.Join(dir, name) }
	err := errors.Join(
		os.MkdirAll(at("src/deep"), 0o755), os.WriteFile(at(".env"), nil, 0o600), os.WriteFile(at("src/a.go"), nil, 0o600),
		os.Symlink("src/deep", at("link")), os.Symlink("loop", at("loop")), os.Symlink(at("new/file"), at("dangling")))
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestPaths(t *testing.T) {
	dir := project(t)
	t.Setenv("SOME_TOKEN", "a/secret.value")
	for args, want := range map[string]string{
		`{"file_path": "link/../a.go"}`: "a.go src/a.go",
		`{"file_path": "link/not/yet"}`: "link/not/yet src/deep/not/yet",
		`{"file_path": "dangling"}`:     "dangling new/file",
		`{"file_path": "loop"}`:         "loop",
		`{"edits": [{"path": "a"}, {"destination": "b"}], "content": "c.txt"}`:       "a b",
		`{"pattern": ".env", "glob": "*"}`:                                           "*",
		`{"pattern": "x", "glob": ".e*"}`:                                            ".e* .env",
		`{"include": ["*v"]}`:                                                        "*v .env",
		`{"input": "*** Begin Patch\r\n*** Update File: a b\r\n*** Move to: c\r\n"}`: "a b c",
		`{"command": "cat a.go", "dir_path": "src"}`:                                 "a.go src src/a.go",
		`{"command": "cat src/*.go"}`:                                                "src/*.go src/a.go",
		`{"command": "login $SOME_TOKEN"}`:                                           "",
		`{"command": "cat .env ("}`:                                                  ".env",
	} {
		c := Call{Cwd: dir, Shell: strings.Contains(args, "command")}
		if err := json.Unmarshal([]byte(args), &c.Args); err != nil {
			t.Fatal(err)
		}
		paths, err := Paths(c)
		if got := strings.ReplaceAll(strings.Join(paths, " "), dir+"/", ""); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", args, got, err, want)
		}
	}
}

func TestALineThatExpandsWithoutEndIsRefused(t *testing.T) {
	line := "for a in {1..200}; do for b in $a{1..200}; do cat $a$b.txt; done; done"
	if _, err := Paths(Call{Shell: true, Cwd: project(t), Args: map[string]any{"command": line}}); !errors.Is(err, ErrTooMany) {
		t.Errorf("got %v", err)
	}
}
