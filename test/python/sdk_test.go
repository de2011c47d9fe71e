package python_test

import (
	"encoding/pem"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

func TestPytest(t *testing.T) {
	t.Parallel()
	rt := runtimetest.Start(t, runtimetest.Options{Policy: policy})
	cmd := python(t, rt, t.TempDir(), "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", filepath.Join(sdk(t), "tests"))
	cmd.Env = append(cmd.Env, "RUNTIMEOS_ADMIN_TOKEN="+rt.Admin.Token, "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1")
	t.Log(output(t, cmd))
}

const firstCall = `
import importlib.resources, runtimeos
assert importlib.resources.files(runtimeos).joinpath("py.typed").is_file()
print(runtimeos.governed(action="echo")(lambda: "governed")(), runtimeos.__file__)
`

func TestThePackageInstallsAndWorksOutsideTheCheckout(t *testing.T) {
	t.Parallel()
	rt := runtimetest.Start(t, runtimetest.Options{Policy: policy})
	interpreter, git := needs.Tool(t, "python-sdk", "python/python-sdk/bin/python"), needs.Program(t, "git")
	dir := t.TempDir()
	run := func(program string, args ...string) { output(t, command(t, rt, dir, program, args...)) }

	clone := filepath.Join(dir, "clone")
	if err := os.CopyFS(filepath.Join(clone, "sdk", "python"), os.DirFS(sdk(t))); err != nil {
		t.Fatal(err)
	}
	run(git, "init", "-q", clone)
	run(git, "-C", clone, "add", ".")
	run(git, "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "SDK")
	offline := []string{"-q", "--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"}
	run(interpreter, append([]string{"-m", "pip", "wheel", sdk(t)}, offline...)...)
	wheels, _ := filepath.Glob(filepath.Join(dir, "runtimeos-*-py3-none-any.whl"))
	if len(wheels) != 1 {
		t.Fatalf("built the wheels %q, want one", wheels)
	}

	for name, source := range map[string]string{
		"wheel": wheels[0],
		"path":  filepath.Join(clone, "sdk", "python"),
		"git":   "git+file://" + filepath.ToSlash(clone) + "#subdirectory=sdk/python",
	} {
		target := filepath.Join(dir, name)
		run(interpreter, append([]string{"-m", "pip", "install", "--target", target, source}, offline...)...)
		cmd := command(t, rt, target, interpreter, "-c", firstCall)
		cmd.Env = append(cmd.Env, "RUNTIMEOS_TOKEN="+rt.Agent("support").Token)
		if out := output(t, cmd); !strings.HasPrefix(out, "governed ") || !strings.Contains(out, filepath.Join(name, "runtimeos")) {
			t.Errorf("installed from a %s, it printed %q", name, out)
		}
	}
}

func TestAPrivateAuthorityIsTrustedOnlyWhenNamed(t *testing.T) {
	t.Parallel()
	rt, dir := runtimetest.Start(t, runtimetest.Options{Policy: policy}), t.TempDir()
	target, err := url.Parse(rt.URL)
	if err != nil {
		t.Fatal(err)
	}
	front := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(target))
	defer front.Close()
	ca := filepath.Join(dir, "ca.pem")
	if err := os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{"": "CERTIFICATE_VERIFY_FAILED", ca: "permitted"} {
		cmd := python(t, rt, dir, "-c", `import runtimeos; print(runtimeos.Client(retry_for=0).propose("echo").status)`)
		cmd.Env = append(cmd.Env, "RUNTIMEOS_URL="+front.URL, "RUNTIMEOS_CA_FILE="+file, "RUNTIMEOS_TOKEN="+rt.Agent("support").Token)
		if out, _ := cmd.CombinedOutput(); !strings.Contains(string(out), want) {
			t.Errorf("with RUNTIMEOS_CA_FILE=%q it printed %s, want %s", file, out, want)
		}
	}
}
