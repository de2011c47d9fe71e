package demo

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/runtime-os/runtimeos/examples"
	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/server"
	"github.com/runtime-os/runtimeos/internal/shop"
)

// The agents and the people of the refund desk's policy.
const (
	agentName      = "support"
	triageName     = "triage"
	managerName    = "support-lead@example.com"
	financeName    = "finance@example.com"
	operationsName = "operations@example.com"
	analystName    = "risk@example.com"
)

// stage is the shop, the Runtime in front of it, and those who call the Runtime.
type stage struct {
	shop           *shop.Shop
	runtime        *lifecycle.Runtime
	clock          clock
	ledgerKey      string
	admin, manager *remote.Client
	agent          *mcp.ClientSession

	closers []func() error
}

func (s *stage) close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

// open starts everything on loopback, in a temporary folder. The caller closes
// the stage, also after an error.
func (s *stage) open(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "runtimeos-demo-")
	if err != nil {
		return err
	}
	s.closers = append(s.closers, func() error { return os.RemoveAll(dir) })
	shopURL, err := s.openShop(ctx)
	if err != nil {
		return err
	}
	now := time.Now()
	s.clock.set(now.AddDate(0, 0, -historyDays-1))
	if err := s.openRuntime(ctx, dir, shopURL); err != nil {
		return err
	}
	if err := s.liveUntil(ctx, now); err != nil {
		return fmt.Errorf("playing its history: %w", err)
	}
	manager, err := s.admin.Issue(ctx, remote.TokenRequest{Role: call.RolePerson, Name: managerName})
	if err != nil {
		return err
	}
	s.manager = &remote.Client{URL: s.admin.URL, Token: manager.Token}
	return s.connectAgent(ctx)
}

func (s *stage) openShop(ctx context.Context) (url string, err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	s.shop = shop.New()
	web := &http.Server{Handler: s.shop.Handler(), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = web.Serve(listener) }() // If it ends early, the calls to it fail and say so.
	s.closers = append(s.closers, web.Close)
	return "http://" + listener.Addr().String(), nil
}

func (s *stage) openRuntime(ctx context.Context, dir, shopURL string) error {
	path := filepath.Join(dir, "runtimeos.yaml")
	text := fmt.Sprintf("listen: 127.0.0.1:0\nhold: 0s\nupstreams:\n  shop: {url: %q}\n", shopURL)
	if err := errors.Join(
		os.WriteFile(path, []byte(text), 0o600),
		os.WriteFile(filepath.Join(dir, config.DefaultPolicy), []byte(examples.RefundDesk), 0o600),
	); err != nil {
		return err
	}
	cfg, err := config.Load(path)
	if err != nil {
		return err
	}
	runtime, err := server.Start(ctx, cfg, server.Options{Clock: &s.clock})
	if err != nil {
		return err
	}
	s.closers = append(s.closers, func() error {
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		return runtime.Close(closing)
	})
	if err := runtime.Ready(ctx); err != nil {
		return err
	}
	s.runtime = runtime.Runtime()
	s.admin = &remote.Client{URL: runtime.URL()}
	if s.admin.Token, err = keys.ReadAdminToken(cfg.Keys); err != nil {
		return err
	}
	s.ledgerKey, err = keys.ReadVerifierKey(cfg.Keys)
	return err
}

// connectAgent connects an ordinary MCP client. All that it has is a URL and a token.
func (s *stage) connectAgent(ctx context.Context) error {
	token, err := s.admin.Issue(ctx, remote.TokenRequest{Role: call.RoleAgent, Name: agentName})
	if err != nil {
		return err
	}
	transport := bearer{token: token.Token, Transport: &http.Transport{}}
	s.agent, err = mcp.NewClient(&mcp.Implementation{Name: "scripted-agent", Version: "1.0.0"}, nil).Connect(ctx,
		&mcp.StreamableClientTransport{Endpoint: s.admin.URL + "/mcp", HTTPClient: &http.Client{Transport: transport}, DisableStandaloneSSE: true}, nil)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, func() error {
		defer transport.CloseIdleConnections()
		return s.agent.Close()
	})
	return nil
}

type bearer struct {
	*http.Transport
	token string
}

func (b bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+b.token)
	return b.Transport.RoundTrip(req)
}
