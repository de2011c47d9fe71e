package operations

import (
	"crypto/tls"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/certs/certstest"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
)

const month = 30 * 24 * time.Hour

func trusting(ca *certstest.Authority) *http.Client {
	return &http.Client{Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: ca.Pool}, ForceAttemptHTTP2: true, DisableKeepAlives: true}}
}

// bridge calls a tool through `runtimeos mcp`, and returns the answer.
func (s *site) bridge(variables ...string) string {
	cmd := s.command(append(variables, "mcp")...)
	cmd.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get_order","arguments":{"order_id":"A1"}}}` + "\n")
	out, _ := cmd.CombinedOutput()
	return string(out)
}

func TestEveryClientWorksOverTLS(t *testing.T) {
	t.Parallel()
	s, ca := newSite(t, withShop(t, nil)+"tls: {cert: server.pem, key: server.key}"), certstest.New(t)
	contains(t, s.run(2, "serve"), "cannot read", "server.pem")
	ca.Issue(s.path("server"), -time.Hour, "127.0.0.1")
	contains(t, s.run(2, "serve"), "server.pem expired at")
	_, otherKey := ca.Issue(s.path("other"), month)
	ca.Issue(s.path("server"), month, "127.0.0.1")
	must(t, os.Rename(otherKey, s.path("server.key")))
	contains(t, s.run(2, "serve"), "server.key is not the key of")

	ca.Issue(s.path("server"), month, "127.0.0.1", "localhost")
	s.start("serve")
	url := "https://" + s.address
	contains(t, s.read("out"), url+"/mcp")
	agent, admin := "RUNTIMEOS_TOKEN="+s.token("agent", "support"), "RUNTIMEOS_TOKEN="+s.token("admin", "remote")
	contains(t, s.bridge(agent), "ana@example.org")
	contains(t, s.run(0, "doctor"), url+" is ready", "The certificate fits its key", "All is well")
	link := regexp.MustCompile(`https://localhost:\d+/`).FindString(s.run(0, "login"))
	if status, body := send(trusting(ca), http.MethodGet, link+"healthz", ""); status != http.StatusOK {
		t.Errorf("the link's site %q answers %d %s", link, status, body)
	}
	_, metrics := send(trusting(ca), http.MethodGet, url+"/metrics", "")
	contains(t, metrics, "runtimeos_tls_expiry_timestamp_seconds ")

	// From another machine, which has no configuration.
	far, at, authority := &site{t: t, dir: t.TempDir()}, "RUNTIMEOS_URL="+url, "RUNTIMEOS_CA_FILE="+ca.File
	contains(t, far.run(1, at, admin, "halt", "--reason", "a drill"), "nothing was sent", "set RUNTIMEOS_CA_FILE")
	contains(t, far.run(1, at, "doctor", "--json"), `"ok":false`, "set RUNTIMEOS_CA_FILE")
	contains(t, far.bridge(at, agent), "Not run", "set RUNTIMEOS_CA_FILE")
	far.run(0, at, admin, authority, "inbox")
	far.run(0, at, authority, "doctor")
	contains(t, far.bridge(at, agent, authority), "ana@example.org")
	contains(t, far.run(1, "RUNTIMEOS_URL=http://"+s.address, admin, "inbox"), "speaks HTTPS; use "+url)
	contains(t, far.bridge("RUNTIMEOS_URL=http://"+s.address, agent), "set RUNTIMEOS_URL to "+url)

	next := certstest.New(t)
	next.Issue(s.path("server"), month, "127.0.0.1")
	runtimetest.Eventually(t, "the renewed certificate is served", func() bool {
		status, _ := send(trusting(next), http.MethodGet, url+"/healthz", "")
		return status == http.StatusOK
	})
	s.run(0, "inbox")
}

func TestAClientAuthorityKeepsOutAllButProbes(t *testing.T) {
	t.Parallel()
	ca, clients := certstest.New(t), certstest.New(t)
	s := newSite(t, withShop(t, nil)+"tls: {cert: server.pem, key: server.key, client_ca: '"+clients.File+"'}")
	ca.Issue(s.path("server"), month, "127.0.0.1")
	s.start("serve")
	for path, want := range map[string]int{"/healthz": 200, "/readyz": 200, "/metrics": 403, "/v1/me": 403, "/mcp": 403, "/": 403} {
		if status, body := send(trusting(ca), http.MethodGet, "https://"+s.address+path, ""); status != want {
			t.Errorf("%s answers %d %s", path, status, body)
		}
	}
	showing := func(issuer *certstest.Authority, name string) []string {
		cert, key := issuer.Issue(s.path(name), month)
		return []string{"RUNTIMEOS_CLIENT_CERT=" + cert, "RUNTIMEOS_CLIENT_KEY=" + key}
	}
	contains(t, s.run(1, "inbox"), "RUNTIMEOS_CLIENT_CERT")
	s.run(1, append(showing(ca, "stranger"), "inbox")...)
	known := showing(clients, "known")
	agent := "RUNTIMEOS_TOKEN=" + s.token("agent", "support", known...)
	contains(t, s.bridge(agent), "Not run", "RUNTIMEOS_CLIENT_CERT")
	contains(t, s.bridge(append(known, agent)...), "ana@example.org")
}

func TestHTTPSSpokenToPlainHTTP(t *testing.T) {
	rt := runtimetest.Start(t, runtimetest.Options{Policy: runtimetest.RefundDesk(t)})
	far, at := &site{t: t, dir: t.TempDir()}, "RUNTIMEOS_URL=https"+strings.TrimPrefix(rt.URL, "http")
	contains(t, far.run(1, at, "RUNTIMEOS_TOKEN="+rt.Admin.Token, "inbox"), "speaks plain HTTP")
	contains(t, far.run(1, at, "doctor"), "speaks plain HTTP")
}
