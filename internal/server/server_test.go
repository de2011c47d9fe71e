package server

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/document"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/shop"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	adminToken = "an-admin-token-that-is-only-for-these-tests"
	grants     = `
actions:
  get_order: {effect: read}
  close_account: {effect: update, risk: medium}
agents:
  support: {owner: lead@example.com, boundary: {action: [read, update]}}
gates:
  manager: {risk: medium, approvers: [manager]}
people:
  lead@example.com: {roles: [manager]}
`
	rules = `rules:
  - {id: frozen, action: get_order, when: 'args.order_id == "A9"', then: stop}
`
)

var unpooled = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}

func newConfig(t *testing.T, upstreams ...config.Upstream) *config.Config {
	dir := t.TempDir()
	cfg := &config.Config{
		Listen: "127.0.0.1:0", Upstreams: upstreams,
		Store: filepath.Join(dir, "data"), Keys: filepath.Join(dir, "keys"), Policy: filepath.Join(dir, "policy.yaml"),
	}
	save(t, cfg.Policy, grants+rules)
	return cfg
}

func save(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// start leaves polling the policy to the test.
func start(t *testing.T, cfg *config.Config) *Server {
	t.Helper()
	s, err := Start(t.Context(), cfg, Options{AdminToken: adminToken, PolicyPoll: time.Hour})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return s
}

func caller(t *testing.T, s *Server, secret string) call.Caller {
	t.Helper()
	who, err := s.runtime.Authenticate(t.Context(), secret)
	if err != nil {
		t.Fatal(err)
	}
	return who
}

func agentToken(t *testing.T, s *Server) string {
	t.Helper()
	token, err := s.runtime.IssueToken(t.Context(), caller(t, s, adminToken), lifecycle.TokenRequest{Role: call.RoleAgent, Name: "support"})
	if err != nil {
		t.Fatal(err)
	}
	return token.Token
}

// send returns once the request is written. The channel yields its status and body.
func send(t *testing.T, method, url, token, body string) <-chan string {
	t.Helper()
	written, answer := make(chan struct{}), make(chan string, 1)
	wrote := sync.OnceFunc(func() { close(written) })
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { wrote() }})
	req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	go func() {
		defer wrote()
		resp, err := unpooled.Do(req)
		if err != nil {
			answer <- err.Error()
			return
		}
		defer resp.Body.Close()
		text, _ := io.ReadAll(resp.Body)
		answer <- resp.Status + " " + string(text)
	}()
	<-written
	return answer
}

func wantAnswer(t *testing.T, answer <-chan string, status, holds string) {
	t.Helper()
	if got := <-answer; !strings.HasPrefix(got, status) || !strings.Contains(got, holds) {
		t.Errorf("want %s with %s, got %s", status, holds, got)
	}
}

func serveShop(t *testing.T, name string, open <-chan struct{}) config.Upstream {
	handler := shop.New().Handler()
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if open != nil {
			<-open
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(upstream.Close)
	return config.Upstream{Name: name, Type: config.TypeMCP, URL: upstream.URL, Timeout: time.Minute}
}

func TestP4AColdStartRefusesABadPolicy(t *testing.T) {
	cfg := newConfig(t)
	if err := start(t, cfg).Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	save(t, cfg.Policy, grants+rules[:40])
	_, err := Start(t.Context(), cfg, Options{})
	if _, ok := errors.AsType[document.Problems](err); !ok || !strings.Contains(err.Error(), "policy.yaml:") {
		t.Errorf("want the policy's mistakes, got %v", err)
	}
}

func TestATakenPortOrStoreIsExplained(t *testing.T) {
	first := newConfig(t)
	address := strings.TrimPrefix(start(t, first).URL(), "http://")

	samePort := newConfig(t)
	samePort.Listen = address
	if _, err := Start(t.Context(), samePort, Options{}); err == nil || !strings.Contains(err.Error(), address+" is already in use") {
		t.Errorf("on a taken port: %v", err)
	}
	if _, err := os.Stat(samePort.Store); err == nil {
		t.Error("a start that could not listen made a store")
	}
	if _, err := Start(t.Context(), first, Options{}); err == nil || !strings.Contains(err.Error(), first.Store) {
		t.Errorf("on a store that is being served: %v", err)
	}
}

func TestTheFirstToolListWaitsForASlowUpstream(t *testing.T) {
	open := make(chan struct{})
	s := start(t, newConfig(t, serveShop(t, "shop", open)))
	const request = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	list := send(t, "POST", s.URL()+"/mcp", agentToken(t, s), request)
	wantAnswer(t, send(t, "GET", s.URL()+"/healthz", "", ""), "200", "ok")
	wantAnswer(t, send(t, "GET", s.URL()+"/readyz", "", ""), "503", "unavailable")

	close(open)
	wantAnswer(t, list, "200", "get_order")
	wantAnswer(t, send(t, "POST", s.URL()+"/mcp/", agentToken(t, s), request), "200", "get_order")
	wantAnswer(t, send(t, "GET", s.URL()+"/readyz", "", ""), "200", "ok")
}

func TestAnUpstreamThatIsDownLeavesTheServerReady(t *testing.T) {
	down := config.Upstream{Name: "down", Command: filepath.Join(t.TempDir(), "missing"), Timeout: time.Minute}
	if err := start(t, newConfig(t, down, serveShop(t, "shop", nil))).Ready(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestG4AClashAtTheStartIsAnError(t *testing.T) {
	err := start(t, newConfig(t, serveShop(t, "east", nil), serveShop(t, "west", nil))).Ready(t.Context())
	if !errors.Is(err, lifecycle.ErrClash) || !strings.Contains(err.Error(), "prefix") {
		t.Errorf("want a clash that suggests a prefix, got %v", err)
	}
}

func TestAnUpstreamThatHangsDelaysReadinessByTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		began := time.Now()
		err := awaitAttempts(t.Context(), []attempt{{"stuck", nil}}, readyWithin, slog.New(slog.NewTextHandler(&log, nil)))
		if waited := time.Since(began); err != nil || waited != 10*time.Second || !strings.Contains(log.String(), "stuck") {
			t.Errorf("after %s: the error is %v, and the log %q", waited, err, &log)
		}
	})
}

func TestCloseAnswersThoseWhoWait(t *testing.T) {
	s := start(t, newConfig(t))
	token := agentToken(t, s)
	d, err := s.runtime.Propose(t.Context(), caller(t, s, token), lifecycle.Signal{Action: "close_account"})
	if err != nil {
		t.Fatal(err)
	}
	waiting := send(t, "GET", s.URL()+"/v1/decisions/"+d.ID+"?wait=5m", token, "")
	awaitWaiter(t)
	if err := s.Close(t.Context()); err != nil {
		t.Error(err)
	}
	wantAnswer(t, waiting, "200", `"status":"pending"`)
}

// awaitWaiter returns once a request has reached lifecycle's Decision.
func awaitWaiter(t *testing.T) {
	t.Helper()
	stacks := make([]byte, 1<<20)
	for began := time.Now(); !strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), "lifecycle.(*Runtime).Decision("); runtime.Gosched() {
		if time.Since(began) > time.Minute {
			t.Fatal("no request is waiting")
		}
	}
}
