package hooks

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/hook/touch"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

// The manual's commands lead from a clone to an approved call.
func TestTheManualsSetUp(t *testing.T) {
	t.Parallel()
	root, binary := needs.Root(t), runtimetest.Binary(t)
	w := &world{t: t, home: touch.Real(t.TempDir()), project: touch.Real(t.TempDir())}
	w.env = []string{"HOME=" + w.home, "PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH")}
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(read(t, filepath.Join(root, "docs", "coding-agents.md")), 4)
	sh := func(dir, script string) string {
		t.Helper()
		cmd := exec.Command(needs.Program(t, "sh"), "-ec", script)
		cmd.Dir, cmd.Env, cmd.Stdin = dir, w.env, strings.NewReader("y\n")
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
		return string(out)
	}
	address, err := child.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	sh(w.home, "mkdir runtime") // The README's steps leave it.
	sh(root, strings.NewReplacer("runtimeos init", "runtimeos init --listen "+address, "runtimeos serve\n", "true\n").Replace(blocks[0][1]))

	folder := filepath.Join(w.home, "coding-runtime")
	serve := exec.CommandContext(t.Context(), binary, "serve")
	serve.Dir, serve.Env = folder, w.env
	if err := serve.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = serve.Wait() }) // The context has killed it.
	runtimetest.Eventually(t, "the Runtime", func() bool {
		return w.run("", nil, "inbox", "--config", filepath.Join(folder, "runtimeos.yaml")).Code == 0
	})

	sh(w.home, blocks[1][1])
	s := w.start("claude-code", "Publish it.")
	s.want("deny", s.shell("git push"), "needs approval")
	sh(folder, blocks[2][1])
	s.want("", s.shell("git push"), "")
	if out := sh(folder, blocks[3][1]); !strings.Contains(out, `"deny"`) || !strings.Contains(out, "holds secrets") {
		t.Errorf("the sample event got %s", out)
	}
}
