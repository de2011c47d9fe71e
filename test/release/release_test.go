//go:build long

// Package release_test installs the product as its users do, outside the checkout.
package release_test

import (
	"encoding/json"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

// shell runs a script in dir, with args as $1 and on, and returns what it printed.
func shell(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	out, err := child.Command(dir, "sh", append([]string{"-ec", script, "sh"}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// firstUse runs the demo, and then has a real installation decide and verify.
func firstUse(t *testing.T, binary string) {
	t.Helper()
	dir := t.TempDir()
	shell(t, dir, `"$1" demo --yes`, binary)
	address, err := child.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	shell(t, dir, `"$1" init --listen "$2" --person lead@example.com`, binary, address)
	server, err := child.Start(child.Command(dir, binary, "serve"), "http://"+address)
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := server.Stop(); err != nil {
			t.Error(err)
		}
	}()
	out := shell(t, dir, `
		curl -s "http://$2/v1/signals" -H "Authorization: Bearer $(cat keys/agent.token)" -H 'Content-Type: application/json' -d '{"action": "unheard_of"}'
		"$1" ledger verify
		"$1" doctor`, binary, address)
	if !strings.Contains(out, `"decision":"ask"`) {
		t.Errorf("the policy that init writes did not ask about a new action:\n%s", out)
	}
}

func TestAnArchiveWorks(t *testing.T) {
	needs.Tool(t, "long/release", "conda/release/bin/goreleaser")
	dist := filepath.Join(needs.Root(t), "dist", "release")
	shell(t, needs.Root(t), "make release")
	checked := shell(t, dist, "sha256sum --check checksums.txt")
	for _, system := range []string{"linux_%.tar.gz", "darwin_%.tar.gz", "windows_%.zip"} {
		for _, arch := range []string{"amd64", "arm64"} {
			name := strings.Replace(system, "%", arch, 1)
			if !strings.Contains(checked, name+": OK") || !strings.Contains(checked, name+".sbom.json: OK") {
				t.Fatalf("%s or its bill of materials has no checksum:\n%s", name, checked)
			}
			if !strings.Contains(shell(t, dist, `cat *_"$1".sbom.json`, name), "modernc.org/sqlite") {
				t.Errorf("the bill of materials of %s lacks the store's driver", name)
			}
		}
	}
	dir := t.TempDir()
	shell(t, dir, `tar -xzf "$1"/*_"$2".tar.gz`, dist, runtime.GOOS+"_"+runtime.GOARCH)
	var built, told struct{ Version string }
	_ = json.Unmarshal([]byte(shell(t, dist, "cat metadata.json")), &built)
	_ = json.Unmarshal([]byte(shell(t, dir, "./runtimeos version --json")), &told)
	if told.Version != "v"+built.Version {
		t.Errorf("the release is %q, and its binary says %q", built.Version, told.Version)
	}
	firstUse(t, filepath.Join(dir, "runtimeos"))
}

func TestAGitURLWorks(t *testing.T) {
	dir := t.TempDir()
	shell(t, dir, `git clone -q "file://$1" clone; cd clone; CGO_ENABLED=0 GOBIN="$2" go install -trimpath ./cmd/runtimeos; cd ..; rm -rf clone`, needs.Root(t), dir)
	firstUse(t, filepath.Join(dir, "runtimeos"))
}

func TestTheDeploymentFilesLoad(t *testing.T) {
	deploy := filepath.Join(needs.Root(t), "deploy")
	shell(t, deploy, `"$1" config --quiet`, needs.Tool(t, "long/release", "conda/release/bin/docker-compose"))
	shell(t, deploy, `"$1" check config/policy.yaml`, runtimetest.Binary(t))
	if _, err := config.Load(filepath.Join(deploy, "config", "runtimeos.yaml")); err != nil {
		t.Error(err)
	}
	// The program must exist for the unit to pass.
	out := shell(t, t.TempDir(), `sed "s|/usr/local/bin/runtimeos|$1|" "$2/runtimeos.service" >runtimeos.service; "$3" verify ./runtimeos.service`,
		runtimetest.Binary(t), deploy, needs.Program(t, "systemd-analyze"))
	if out != "" {
		t.Errorf("systemd-analyze: %s", out)
	}
}
