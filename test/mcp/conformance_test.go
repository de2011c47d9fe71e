//go:build long

package mcp_test

import (
	"encoding/json"
	"maps"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/runtimetest/needs"
)

// Every tool counts as an effect, so that the suite also meets the joining of equal calls.
const conformancePolicy = `
version: "1"
actions:
  "*": {effect: execute}
  "resources/*": {effect: read, target: args.uri}
  "prompts/*": {effect: read, target: args.name}
  "completions/*": {effect: read}
  "input/*": {effect: read}
agents:
  suite: {owner: ops@example.com, boundary: {action: [read, execute]}}
`

// resumption is a scenario with nothing to check when a call is answered with plain
// JSON, as the gateway answers it. It must report that, and no failure.
const resumption = "server-sse-polling"

// TestConformance runs the official suite against its reference server, directly
// and through the gateway, and compares the two.
func TestConformance(t *testing.T) {
	node := needs.Tool(t, "long/mcp-conformance", "conda/node22/bin/node")
	suite := needs.Tool(t, "long/mcp-conformance", "node-mcp-conformance/node_modules/@modelcontextprotocol/conformance/dist/index.js")
	reference := filepath.Join(t.TempDir(), "everything-server")
	if out, err := exec.Command("go", "build", "-o", reference, "github.com/modelcontextprotocol/go-sdk/conformance/everything-server").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for _, revision := range []string{session, stateless} {
		t.Run(revision, func(t *testing.T) {
			direct := runSuite(t, node, suite, startReference(t, reference, revision), revision)
			gateway := runSuite(t, node, suite, gatewayBefore(t, startReference(t, reference, revision)), revision)
			passed, kept := 0, 0
			for _, name := range slices.Sorted(maps.Keys(direct)) {
				if direct[name].passed() {
					if passed++; gateway[name].passed() || name == resumption && len(gateway[name]) > 0 && len(gateway[name].with("FAILURE")) == 0 {
						kept++
					} else {
						t.Errorf("%s passes directly, and not through the gateway: %+v", name, gateway[name].with("FAILURE"))
					}
				} else {
					t.Logf("%s does not pass directly; through the gateway: %t", name, gateway[name].passed())
				}
				if warnings := gateway[name].with("WARNING"); direct[name].passed() && len(warnings) > len(direct[name].with("WARNING")) {
					t.Errorf("%s warns only through the gateway: %+v", name, warnings)
				}
			}
			t.Logf("of %d scenarios, %d pass directly, and %d of those through the gateway", len(direct), passed, kept)
			if passed < 30 {
				t.Errorf("only %d scenarios pass directly, so the comparison shows little", passed)
			}
		})
	}
}

func startReference(t *testing.T, program, revision string) string {
	t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	address := free.Addr().String()
	must(t, free.Close())
	cmd := exec.Command(program, "-http", address, "-stateless="+strconv.FormatBool(revision == stateless))
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	runtimetest.Eventually(t, "the reference server listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return "http://" + address + "/mcp"
}

// gatewayBefore returns the URL of a gateway. The suite can send no token, so a proxy adds one.
func gatewayBefore(t *testing.T, server string) string {
	t.Helper()
	u := upstream("reference", server)
	u.Timeout, u.MCP.Allow = 10*time.Minute, []string{"sampling", "elicitation", "roots"}
	rt := runtimetest.Start(t, runtimetest.Options{Policy: conformancePolicy, Upstreams: []config.Upstream{u}})
	token := rt.Agent("suite").Token
	target, err := url.Parse(rt.URL)
	must(t, err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{FlushInterval: -1, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Host = r.In.Host
		r.Out.Header.Set("Authorization", "Bearer "+token)
	}})
	t.Cleanup(proxy.Close)
	return proxy.URL + "/mcp"
}

type check struct{ ID, Status, ErrorMessage string }

type checks []check

func (all checks) with(status string) checks {
	return slices.DeleteFunc(slices.Clone(all), func(c check) bool { return c.Status != status })
}

func (all checks) passed() bool { return len(all.with("SUCCESS")) > 0 && len(all.with("FAILURE")) == 0 }

var timestamp = regexp.MustCompile(`-\d{4}-\d\d-\d\dT.*`)

// runSuite returns the checks of each scenario.
func runSuite(t *testing.T, node, suite, server, revision string) map[string]checks {
	t.Helper()
	dir := t.TempDir()
	out, failure := exec.CommandContext(t.Context(), node, suite, "server", "--url", server, "--requirements", revision, "--output-dir", dir).CombinedOutput()
	files, err := filepath.Glob(filepath.Join(dir, "*", "checks.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("the suite left no results (%v):\n%s", failure, out)
	}
	results := map[string]checks{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		must(t, err)
		var all checks
		must(t, json.Unmarshal(data, &all))
		results[timestamp.ReplaceAllString(strings.TrimPrefix(filepath.Base(filepath.Dir(file)), "server-"), "")] = all
	}
	return results
}
