package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestAnUpstreamsSandbox(t *testing.T) {
	dir := t.TempDir()
	for _, c := range []struct {
		upstream string
		want     *Sandbox
		problem  string
	}{
		{"command: x, sandbox: false", nil, ""},
		{"command: x, sandbox: true", &Sandbox{}, ""},
		{"command: x, sandbox: {}", &Sandbox{}, ""},
		{"command: x, sandbox: {write: a, read: b, memory: 1GiB}", &Sandbox{filepath.Join(dir, "a"), []string{filepath.Join(dir, "b")}, 1 << 30}, ""},
		{"command: x, sandbox: maybe", nil, "true or false"},
		{"command: x, sandbox: ", nil, "sandbox: true"},
		{"command: x, sandbox: {wirte: a}", nil, `"write"`},
		{"command: x, sandbox: {memory: lots}", nil, "must be a size"},
		{"url: 'http://localhost', sandbox: true", nil, `goes with "command"`},
	} {
		file := filepath.Join(dir, "runtimeos.yaml")
		if err := os.WriteFile(file, []byte("upstreams: {u: {"+c.upstream+"}}"), 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, err := Load(file)
		if err != nil && (c.problem == "" || !strings.Contains(err.Error(), c.problem)) ||
			err == nil && (c.problem != "" || !reflect.DeepEqual(cfg.Upstreams[0].MCP.Sandbox, c.want)) {
			t.Errorf("%s: got %+v, %v", c.upstream, cfg, err)
		}
	}
}
