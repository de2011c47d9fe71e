package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func writeOIDC(t *testing.T, keys string) string {
	path := filepath.Join(t.TempDir(), "runtimeos.yaml")
	if err := os.WriteFile(path, []byte("oidc: {"+keys+"}"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOIDC(t *testing.T) {
	path := writeOIDC(t, `issuer: "https://id.example.com/", client_id: a, client_secret: "${OIDC_TEST_SECRET}", scopes: email groups openid, admins: ops, agents: {support: [desk]}`)
	if c, err := Locate(path); err != nil || c.OIDC == nil {
		t.Fatalf("a client command needs the secret: %v", err)
	}
	t.Setenv("OIDC_TEST_SECRET", "s")
	c, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	want := &OIDC{
		Issuer: "https://id.example.com/", ClientID: "a", ClientSecret: "s", Scopes: []string{"openid", "email", "groups"}, IDClaim: "email",
		Admins: []string{"ops"}, Agents: map[string][]string{"support": {"desk"}}, Session: 8 * time.Hour,
	}
	if diff := cmp.Diff(want, c.OIDC); diff != "" {
		t.Error(diff)
	}
}

func TestOIDCMistakes(t *testing.T) {
	_, err := Load(writeOIDC(t, `issuer: "http://id.example.com", client_secret: hunter2hunter2, session: 0, admin: ops`))
	for _, want := range []string{`"issuer" must be`, `"client_id"`, `"session" must be`, `"admins"`} {
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("want %s and no secret in: %v", want, err)
		}
	}
}
