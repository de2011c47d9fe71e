// Package scratch serves a config for an eval: its policy and upstreams, on a temporary
// store, with nothing that would reach a person.
package scratch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/client"
	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/eval"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/server"
)

// ErrRemote refuses a config whose calls could have effects on another machine.
var ErrRemote = errors.New("a temporary store does not make its effects temporary")

// Opener serves the config at path. Unless live is set, every upstream but a model
// must be a command or on loopback.
func Opener(path string, live bool) eval.Opener {
	return func(ctx context.Context, dir string, vars map[string]string) (*eval.Runtime, error) {
		given, err := load(path, vars)
		if err != nil {
			return nil, err
		}
		// Only what is named here is taken over, so no later section can reach a real system.
		cfg := &config.Config{
			Path: given.Path, Policy: given.Policy, Upstreams: given.Upstreams, Hold: given.Hold, Caps: given.Caps,
			Listen: "127.0.0.1:0", Store: filepath.Join(dir, config.DefaultStore), Keys: filepath.Join(dir, config.DefaultKeys),
		}
		rt := &eval.Runtime{}
		for _, u := range cfg.Upstreams {
			rt.Secrets = append(rt.Secrets, u.Secrets...)
			if address, err := url.Parse(u.URL); !live && u.URL != "" && !isModel(u) && (err != nil || !config.Loopback(address.Hostname())) {
				return nil, fmt.Errorf("the upstream %q is on another machine, and %w; point it at a test system here, or pass --live", u.Name, ErrRemote)
			}
		}
		s, err := server.Start(ctx, cfg, server.Options{})
		if err != nil {
			return nil, err
		}
		rt.Close = func() error {
			closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 15*time.Second)
			defer cancel()
			return s.Close(closing)
		}
		if err := connect(ctx, s, cfg, rt); err != nil {
			return nil, errors.Join(err, rt.Close())
		}
		return rt, nil
	}
}

func isModel(u config.Upstream) bool {
	return u.Type == config.TypeOpenAI || u.Type == config.TypeAnthropic
}

// connect fails if an MCP server is down, since an agent would only find its tools missing.
func connect(ctx context.Context, s *server.Server, cfg *config.Config, rt *eval.Runtime) error {
	if err := s.Ready(ctx); err != nil {
		return err
	}
	upstreams, err := s.Insight().Upstreams(call.Caller{Role: call.RoleAdmin})
	if err != nil {
		return err
	}
	for _, u := range upstreams {
		isMCP := slices.ContainsFunc(cfg.Upstreams, func(c config.Upstream) bool { return c.Name == u.Name && c.Type == config.TypeMCP })
		if isMCP && !u.Connected {
			return fmt.Errorf("the upstream %q did not connect: %s", u.Name, cmp.Or(u.Error, "it has not answered; make it one of the suite's services, which are waited for"))
		}
	}
	if rt.AdminToken, err = keys.ReadAdminToken(cfg.Keys); err != nil {
		return err
	}
	rt.Admin, err = client.New(client.Options{URL: s.URL(), Token: rt.AdminToken})
	return err
}

// environment is held while a config reads the variables of one stage.
var environment sync.Mutex

func load(path string, vars map[string]string) (*config.Config, error) {
	environment.Lock()
	defer environment.Unlock()
	for name, value := range vars {
		if err := os.Setenv(name, value); err != nil {
			return nil, err
		}
	}
	return config.Load(path)
}
