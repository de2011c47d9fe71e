package config_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/runtime-os/runtimeos/internal/config"
)

func loadCredentials(t *testing.T, dir, keys string) (*config.Config, error) {
	t.Helper()
	path := filepath.Join(dir, "runtimeos.yaml")
	if err := os.WriteFile(path, []byte("upstreams:\n  crm: {"+keys+"}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Load(path)
}

func TestCredentials(t *testing.T) {
	dir := t.TempDir()
	for keys, want := range map[string]config.Credentials{
		`oauth: {token_url: "https://id.example.com/t", client_id: 7, client_secret: crm-secret, client_auth: post, scopes: read write, params: {audience: crm}}`: {
			OAuth: &config.OAuth{
				TokenURL: "https://id.example.com/t", ClientID: "7", ClientSecret: "crm-secret", Post: true, Scopes: []string{"read", "write"}, Params: map[string]string{"audience": "crm"},
			},
		},
		`credential: {command: ./token, args: [-v], env: {API_KEY: crm-secret}}, tls: {ca: ca.pem}`: {
			Helper: &config.Helper{Command: filepath.Join(dir, "token"), Args: []string{"-v"}, Env: map[string]string{"API_KEY": "crm-secret"}, Dir: dir, Timeout: 10 * time.Second},
			TLS:    config.ClientTLS{CA: filepath.Join(dir, "ca.pem")},
		},
		`headers: {Authorization: Basic dXNlcjpjcm0tc2VjcmV0}`: {},
	} {
		cfg, err := loadCredentials(t, dir, `url: "https://crm.example.com", `+keys)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, cfg.Upstreams[0].Credentials); diff != "" || !slices.Contains(cfg.Upstreams[0].Secrets, "crm-secret") {
			t.Errorf("%s: the secrets are %q\n%s", keys, cfg.Upstreams[0].Secrets, diff)
		}
	}
}

func TestMistakesInCredentials(t *testing.T) {
	const url, oauth = `url: "https://crm.example.com", `, `oauth: {token_url: "https://id.example.com", client_id: a, client_secret: crm-secret`
	for keys, want := range map[string]string{
		url + `oauth: {client_id: a}`:                                     "token_url",
		url + `oauth: {token_url: "http://id.example.com", client_id: a}`: "http:// is only for this machine",
		url + oauth + `, scope: read}`:                                    `"scopes"`,
		url + oauth + `, params: {state: x}}`:                             `sets "state" itself`,
		url + oauth + `, list_as: ana}`:                                   `add the "authorize_url"`,
		url + oauth + `}, credential: {command: token}`:                   "keep the one",
		url + `credential: {command: vault read}`:                         "no shell reads it",
		url + `credential: {args: [a]}`:                                   "command",
		url + `credential: token`:                                         "credential",
		url + `tls: {cert: a.pem}`:                                        `both "cert" and "key"`,
		`url: "http://crm.example.com", tls: {ca: a.pem}`:                 "does nothing for an http://",
		`command: server, credential: {command: token}`:                   `goes with "url"`,
	} {
		if _, err := loadCredentials(t, t.TempDir(), keys); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "crm-secret") {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
}
