package main

import (
	"crypto/rand"
	"fmt"
	"net"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/runtime-os/runtimeos/internal/runtimetest/child"
)

// toolHiveConfig has no authentication and no policy, which could only slow it down.
const toolHiveConfig = `name: bench
groupRef: bench
backends:
  - {name: shop, url: "http://%s/mcp", transport: streamable-http}
incomingAuth: {type: anonymous}
outgoingAuth:
  source: inline
  default: {type: unauthenticated}
aggregation:
  conflictResolution: prefix
  conflictResolutionConfig: {prefixFormat: "{workload}_"}
audit: {enabled: true, component: vmcp, logFile: %q}
`

func (b *bench) startToolHive(shop string) (t *target, auditLog string, err error) {
	binary, err := installed("long/gateways", "bin/vmcp")
	if err != nil {
		return nil, "", err
	}
	b.noteVersion("ToolHive", binary)
	auditLog = filepath.Join(b.scratch, "toolhive-audit.log")
	dir, err := b.folder(map[string]string{"vmcp.yaml": fmt.Sprintf(toolHiveConfig, shop, auditLog)})
	if err != nil {
		return nil, "", err
	}
	address, err := child.FreeAddress()
	if err != nil {
		return nil, "", err
	}
	host, port, _ := net.SplitHostPort(address) // It came from a listener.
	cmd := child.Command(dir, binary, "serve", "--config", "vmcp.yaml", "--host", host, "--port", port)
	cmd.Env = append(cmd.Env, "HOME="+dir, "XDG_CONFIG_HOME="+dir, "XDG_DATA_HOME="+dir, "XDG_STATE_HOME="+dir,
		"TOOLHIVE_SKIP_UPDATE_CHECK=true", "TOOLHIVE_USAGE_METRICS_ENABLED=false")
	s, err := b.start(cmd, "http://"+address+"/health")
	return mcpTarget("toolhive", s, address, "/mcp", "", "shop_refund"), auditLog, err
}

// contextForgeSettings turn off all that is optional and would cost it time.
var contextForgeSettings = []string{
	"CACHE_TYPE=memory", "LOG_LEVEL=ERROR", "SSRF_ALLOW_LOCALHOST=true", "PASSWORD_CHANGE_ENFORCEMENT_ENABLED=false",
	"RATE_LIMITING_ENABLED=false", "TOOL_RATE_LIMIT=100000000", "TOOL_CONCURRENT_LIMIT=1000", "COMPRESSION_ENABLED=false",
	"DB_METRICS_RECORDING_ENABLED=false", "TOKEN_USAGE_LOGGING_ENABLED=false", "CPEX_CONTROL_TELEMETRY_ENABLED=false", "OTEL_ENABLE_OBSERVABILITY=false",
	"MCPGATEWAY_CATALOG_ENABLED=false", "MCPGATEWAY_A2A_ENABLED=false", "LLMCHAT_ENABLED=false",
}

// startContextForge runs one worker for each core, on SQLite.
func (b *bench) startContextForge(shop string) (*target, error) {
	binary, err := installed("long/gateways", "conda/contextforge/bin/uvicorn")
	if err != nil {
		return nil, err
	}
	const dist = "mcp_contextforge_gateway-"
	if found, _ := filepath.Glob(filepath.Join(binary, "..", "..", "lib", "python*", "site-packages", dist+"*.dist-info")); len(found) > 0 {
		b.Versions["ContextForge"] = strings.TrimSuffix(strings.TrimPrefix(filepath.Base(found[0]), dist), ".dist-info")
	}
	dir, err := b.folder(nil)
	if err != nil {
		return nil, err
	}
	address, err := child.FreeAddress()
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(address) // It came from a listener.
	cmd := child.Command(dir, binary, "mcpgateway.main:app", "--host", host, "--port", port, "--workers", strconv.Itoa(runtime.NumCPU()),
		"--no-access-log", "--timeout-keep-alive", "600", "--timeout-worker-healthcheck", "600")
	secret := rand.Text() + rand.Text()
	cmd.Env = append(append(cmd.Env, contextForgeSettings...), "DATABASE_URL=sqlite:///"+filepath.Join(dir, "forge.db"), "JWT_SECRET_KEY="+secret)
	for _, name := range []string{"AUTH_ENCRYPTION_SECRET", "BASIC_AUTH_PASSWORD", "PLATFORM_ADMIN_PASSWORD", "DEFAULT_USER_PASSWORD"} {
		cmd.Env = append(cmd.Env, name+"=a!"+rand.Text()+rand.Text())
	}
	s, err := b.start(cmd, "http://"+address+"/health")
	if err != nil {
		return nil, err
	}
	// Every worker must be up before the clients connect.
	if _, err := s.settle(); err != nil {
		return nil, err
	}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{
		"sub": "admin@example.com", "iss": "mcpgateway", "aud": "mcpgateway-api", "jti": rand.Text(),
		"iat": time.Now().Unix(), "exp": time.Now().Add(day).Unix(), "is_admin": true, "teams": nil,
	}).SignedString([]byte(secret))
	if err != nil {
		return nil, err
	}
	registration := `{"name":"shop","url":"http://` + shop + `/mcp","transport":"STREAMABLEHTTP","visibility":"public"}`
	if err := postJSON("http://"+address+"/gateways", token, registration, new(any)); err != nil {
		return nil, err
	}
	return mcpTarget("contextforge", s, address, "/mcp/", bearer(token), "shop-refund"), nil
}
