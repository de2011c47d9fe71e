package rest_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/ledger"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

func TestThreePublicDocumentsAreServedAtOnce(t *testing.T) {
	b := start(t)
	var upstreams []config.Upstream
	for name, file := range map[string]string{"github": "github.com/api.github.com.json", "stripe": "stripe.com.json", "k8s": "kubernetes.io.json"} {
		spec := needs.Tool(t, "openapi-documents", "openapi-documents/"+file)
		upstreams = append(upstreams, config.Upstream{Name: name, Prefix: name + "_", Type: config.TypeOpenAPI, URL: b.base, OpenAPI: config.OpenAPI{Spec: spec}})
	}
	began := time.Now()
	rt := runtimetest.Start(t, runtimetest.Options{Upstreams: upstreams, Policy: `
version: "1"
actions: {"*": {effect: execute}}
agents: {support: {owner: lead@example.com, boundary: {action: "*"}}}`})
	token := rt.Agent("support").Token
	const operations = 845 + 452 + 845
	runtimetest.Eventually(t, "every operation is recorded", func() bool { return len(rt.Records(ledger.KindTool)) == operations })
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	t.Logf("ready after %s, with %d MiB in use", time.Since(began).Round(time.Millisecond), memory.HeapAlloc>>20)

	for _, c := range []struct{ upstream, method, path, kind, body string }{
		{"github", "POST", "/repos/o/r/issues", "application/json", `{"title":"Hello","labels":["bug"]}`},
		{"stripe", "POST", "/v1/refunds", "application/x-www-form-urlencoded", "amount=500&metadata%5Border%5D=7"},
		{"k8s", "PATCH", "/apis/apps/v1/namespaces/n/deployments/web?dryRun=All", "application/strategic-merge-patch+json", `{"spec":{"replicas":2}}`},
	} {
		send(t, token, 201, c.method, rt.URL+"/http/"+c.upstream+c.path, c.body, "Content-Type", c.kind)
		all := b.sent("")
		if got := all[len(all)-1]; got.line != c.method+" /v2"+c.path || got.body != c.body || got.header.Get("Content-Type") != c.kind {
			t.Errorf("%+v arrived as %+v", c, got)
		}
	}
	contains(t, send(t, token, 403, "POST", rt.URL+"/http/github/repos/o/r/issues", `{"body":"x"}`).body, "title")
	rt.Restart()
	if n := len(rt.Records(ledger.KindTool)); n != operations {
		t.Errorf("a restart left %d records of tools", n)
	}
}

const vaultToken = "root-token-for-this-test"

// startVault runs Vault in memory, and returns its API's address and its own document.
func startVault(t *testing.T) (base, spec string) {
	program, dir := needs.Tool(t, "vault", "conda/vault/bin/vault"), t.TempDir()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := free.Addr().String()
	_ = free.Close()
	cmd := exec.Command(program, "server", "-dev", "-dev-no-store-token", "-dev-listen-address="+address, "-dev-root-token-id="+vaultToken)
	cmd.Env = []string{"HOME=" + dir, "CHECKPOINT_DISABLE=1", "OPTOUT_LICENSE_REPORTING=true"}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	base = "http://" + address + "/v1"
	client := http.Client{Transport: bearer(vaultToken)}
	runtimetest.Eventually(t, "Vault serves its secrets", func() bool {
		resp, err := client.Get(base + "/secret/config")
		return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
	})
	spec = filepath.Join(dir, "vault.json")
	if err := os.WriteFile(spec, []byte(send(t, vaultToken, 200, "GET", base+"/sys/internal/specs/openapi", "").body), 0o600); err != nil {
		t.Fatal(err)
	}
	return base, spec
}

func TestVaultIsDrivenThroughItsOwnDocument(t *testing.T) {
	base, spec := startVault(t)
	rt := runtimetest.Start(t, runtimetest.Options{Hold: -1, Upstreams: []config.Upstream{{
		Name: "vault", Type: config.TypeOpenAPI, URL: base, OpenAPI: config.OpenAPI{Spec: spec},
		Headers: map[string]string{"X-Vault-Token": vaultToken}, Secrets: []string{vaultToken},
	}}, Policy: `
version: "1"
actions:
  kv-v2-read: {effect: read, target: args.path, mask: [password]}
  kv-v2-write: {effect: update, target: args.path}
  kv-v2-delete: {effect: delete, target: args.path, risk: medium}
  token-look-up-self: {effect: read}
gates: {manager: {risk: medium, approvers: [manager]}}
people: {lead@example.com: {roles: [manager]}}
agents:
  deployer: {owner: lead@example.com, boundary: {action: [read, write], target: "app-*"}}`})
	token := rt.Agent("deployer").Token
	do := func(status int, method, path, body string) response {
		t.Helper()
		return send(t, token, status, method, rt.URL+"/http/vault"+path, body)
	}
	const entry = "/secret/data/app-db"
	do(200, "POST", entry, `{"data":{"user":"app","password":"hunter22","serial":9007199254740993}}`)
	contains(t, send(t, vaultToken, 200, "GET", base+entry, "").body, "hunter22")
	contains(t, do(200, "GET", entry, "").body, `"password":"[hidden]"`, `"user":"app"`)
	text, _ := callTool(t, connect(t, rt.URL, token), "kv-v2-read", map[string]any{"path": "app-db"})
	contains(t, text, "[hidden]", "app")
	contains(t, do(200, "GET", "/auth/token/lookup-self", "").body, fmt.Sprintf(`"id":%q`, "[hidden]"))

	do(404, "GET", "/secret/data/app-none", "")
	do(403, "GET", "/secret/data/payroll", "")
	do(403, "GET", "/secret/data/app-%2F..%2Fpayroll", "")
	do(403, "POST", "/sys/seal", "")

	asked := do(409, "DELETE", entry, "")
	send(t, vaultToken, 200, "GET", base+entry, "")
	rt.Person("lead@example.com").Approve(asked.decision)
	do(204, "DELETE", entry, "")
	send(t, vaultToken, 404, "GET", base+entry, "")
}
