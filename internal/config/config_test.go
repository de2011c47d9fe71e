package config_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/runtime-os/runtimeos/internal/config"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// write saves a configuration in a new working folder, with a known environment.
func write(t *testing.T, text string) (name, dir string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, value := range map[string]string{"SHOP_TOKEN": "shop-secret\n", "PORT": "8080", "EMPTY": "", "NESTED": "${PORT}"} {
		t.Setenv(name, value)
	}
	if err := os.WriteFile("runtimeos.yaml", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return "runtimeos.yaml", must(os.Getwd())
}

func load(t *testing.T, text string) *config.Config {
	t.Helper()
	name, _ := write(t, text)
	c, err := config.Load(name)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestDefaults(t *testing.T) {
	name, dir := write(t, "# Nothing differs.\n")
	want := &config.Config{
		Path: filepath.Join(dir, name), Listen: "127.0.0.1:7400", URL: "http://127.0.0.1:7400", Hold: 3 * time.Second,
		Caps:  config.Caps{InFlight: 256, Waiting: 1000, BytesPerMinute: 1 << 30},
		Store: filepath.Join(dir, "data"), Keys: filepath.Join(dir, "keys"), Policy: filepath.Join(dir, "policy.yaml"),
	}
	if diff := cmp.Diff(want, must(config.Load(name))); diff != "" {
		t.Error(diff)
	}
}

func TestEveryKey(t *testing.T) {
	name, dir := write(t, `
listen: 0.0.0.0:${PORT}
url: https://runtime.example.com/
store: var/data
keys: var/data-keys
policy: ~/policy
hold: 0
caps: {in_flight: 8, bytes_per_minute: 1.5 MB}
upstreams:
  shop:
    type: streamable-http
    url: https://shop.example.com/mcp
    headers: {Authorization: "Bearer ${SHOP_TOKEN}"}
    timeout: ${PORT}ms
    prefix: shop_
  files: {command: npx, args: [-y, 007, 1.10, "$${PORT}", "$PORT", "${NESTED}", "${EMPTY}"], env: {DEBUG: yes}}
  local: {type: stdio, command: ./my tools/server, cwd: work}
`)
	t.Chdir(t.TempDir())
	want := &config.Config{
		Path: filepath.Join(dir, name), Listen: "0.0.0.0:8080", URL: "https://runtime.example.com",
		Caps:  config.Caps{InFlight: 8, Waiting: 1000, BytesPerMinute: 1_500_000},
		Store: filepath.Join(dir, "var", "data"), Keys: filepath.Join(dir, "var", "data-keys"), Policy: filepath.Join(must(os.UserHomeDir()), "policy"),
		Upstreams: []config.Upstream{{
			Name: "shop", Type: "mcp", Prefix: "shop_", URL: "https://shop.example.com/mcp", Timeout: 8080 * time.Millisecond,
			Headers: map[string]string{"Authorization": "Bearer shop-secret"}, Secrets: []string{"Bearer shop-secret", "shop-secret"},
		}, {
			Name: "files", Type: "mcp", Command: "npx", Args: []string{"-y", "007", "1.10", "${PORT}", "$PORT", "${PORT}", ""},
			Env: map[string]string{"DEBUG": "yes"}, Dir: dir, Timeout: time.Minute, Secrets: []string{"${PORT}"},
		}, {
			Name: "local", Type: "mcp", Command: filepath.Join(dir, "my tools", "server"), Dir: filepath.Join(dir, "work"), Timeout: time.Minute,
		}},
	}
	if diff := cmp.Diff(want, must(config.Load(want.Path))); diff != "" {
		t.Error(diff)
	}
}

func TestAddresses(t *testing.T) {
	for listen, want := range map[string][2]string{
		":80":            {"http://127.0.0.1:80", "http://127.0.0.1:80"},
		"[::]:80":        {"http://127.0.0.1:80", "http://127.0.0.1:80"},
		"[::1]:80":       {"http://[::1]:80", "http://[::1]:80"},
		"localhost:7400": {"http://localhost:7400", "http://localhost:7400"},
		"127.0.0.1:0":    {"", "http://127.0.0.1:0"},
	} {
		if c := load(t, `listen: "`+listen+`"`); [2]string{c.URL, c.LocalURL()} != want {
			t.Errorf("%s: got %q and %q, want %q", listen, c.URL, c.LocalURL(), want)
		}
	}
}

func TestSecrets(t *testing.T) {
	for upstream, want := range map[string][]string{
		`{url: "https://me:p%40ssword@x.example/mcp?api_key=abc+def&region=europe"}`: {"p%40ssword", "p@ssword", "abc def", "abc+def"},
		`{url: "https://x.example/${SHOP_TOKEN}"}`:                                   {"shop-secret"},
		`{url: "https://x.example", headers: {X-Key: literal, X-Version: 2}}`:        {"literal"},
		`{command: x, args: ["--token=${SHOP_TOKEN}", "--port=${PORT}", ordinary]}`:  {"shop-secret"},
		`{command: x, args: ["postgres://app:hunter22@db/shop"]}`:                    {"hunter22"},
		`{command: x, env: {A: "${SHOP_TOKEN}", DB: "redis://:hunter22@db"}}`:        {"shop-secret", "hunter22"},
		`{command: x, env: {API_KEY: 111111, PGPASSWORD: 222222, GH_PAT: 333333}}`:   {"111111", "222222", "333333"},
		`{command: x, env: {PATH: /usr/bin, GIT_AUTHOR: someone, TOKEN: short}}`:     nil,
	} {
		if diff := cmp.Diff(want, load(t, "upstreams: {a: "+upstream+"}").Upstreams[0].Secrets); diff != "" {
			t.Errorf("%s:\n%s", upstream, diff)
		}
	}
}

func TestPathsAndSystemVariablesAreNotSecrets(t *testing.T) {
	dir := t.TempDir()
	for _, c := range []struct {
		name, value string
		secret      bool
	}{
		{"HOME", "/home/nobody-here", false},
		{"USER", "samantha", false},
		{"PATH", "/usr/bin:/bin", false},
		{"PWD", dir, false},
		{"PROJECT", dir, false},
		{"PROJECT", filepath.Join(dir, "absent"), true},
		{"PROJECT", "runtimeos.yaml", true},
		{"KEY_FILE", dir, true},
		{"HOME_TOKEN", "abcdef", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			name, _ := write(t, `upstreams: {a: {command: x, args: ["${`+c.name+`}/work"]}}`)
			t.Setenv(c.name, c.value)
			if got := must(config.Load(name)).Upstreams[0].Secrets; (got != nil) != c.secret {
				t.Errorf("%s gives the secrets %q", c.value, got)
			}
		})
	}
}

func TestLocateNeedsNoCredentials(t *testing.T) {
	name, dir := write(t, `{keys: k, upstreams: {a: {url: "${RUNTIMEOS_TEST_UNSET}"}}}`)
	if c, err := config.Locate(name); err != nil || c.Keys != filepath.Join(dir, "k") || c.Upstreams != nil {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestMissingFile(t *testing.T) {
	if _, err := config.Load(filepath.Join(t.TempDir(), "x.yaml")); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "x.yaml") {
		t.Errorf("got %v", err)
	}
}

func TestKeysInsideTheStore(t *testing.T) {
	for _, text := range []string{"keys: data", "keys: data/keys", "store: .", "keys: x/../data/a/b", "{store: real, keys: link/keys}"} {
		name, _ := write(t, text)
		if err := errors.Join(os.Mkdir("real", 0o700), os.Symlink("real", "link")); err != nil {
			t.Fatal(err)
		}
		if _, err := config.Load(name); err == nil || !strings.Contains(err.Error(), "inside the store") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
