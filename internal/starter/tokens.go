package starter

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/keys"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
	"github.com/runtime-os/runtimeos/internal/store"
)

// issueTokens opens a Runtime on the new files, with no listener and no
// upstream. That also proves that they load.
func (p *Project) issueTokens(ctx context.Context, adminToken string) (err error) {
	cfg, err := config.Load(p.Config)
	if err != nil {
		return err
	}
	p.URL = cfg.LocalURL()
	p.AgentToken, p.ApproverToken = filepath.Join(cfg.Keys, AgentTokenFile), filepath.Join(cfg.Keys, ApproverTokenFile)
	o := lifecycle.Options{URL: cfg.URL, Hold: cfg.Hold, AdminToken: adminToken, Log: slog.New(slog.DiscardHandler)}
	if o.Policy, err = policy.Load(cfg.Policy); err != nil {
		return err
	}
	if o.Keys, err = keys.Open(cfg.Keys); err != nil {
		return err
	}
	if o.Store, err = store.Open(ctx, cfg.Store); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, o.Store.Close()) }()
	rt, err := lifecycle.Open(ctx, o)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rt.Close(context.WithoutCancel(ctx))) }()

	if adminToken == "" {
		if adminToken, err = o.Keys.AdminToken(); err != nil {
			return err
		}
	}
	admin, err := rt.Authenticate(ctx, adminToken)
	if err != nil {
		return fmt.Errorf("signing in as the admin: %w", err)
	}
	if err := p.issue(ctx, rt, admin, p.AgentToken, lifecycle.TokenRequest{Role: call.RoleAgent, Name: Agent}); err != nil {
		return err
	}
	return p.issue(ctx, rt, admin, p.ApproverToken, lifecycle.TokenRequest{Role: call.RolePerson, Name: p.Person})
}

// issue puts a token in path, unless an earlier init left one there that still serves.
func (p *Project) issue(ctx context.Context, rt *lifecycle.Runtime, admin call.Caller, path string, req lifecycle.TokenRequest) error {
	if earlier, err := os.ReadFile(path); err == nil {
		if who, err := rt.Authenticate(ctx, strings.TrimSpace(string(earlier))); err == nil && who.Role == req.Role && who.Name == req.Name {
			return nil
		}
		return fmt.Errorf("%s holds a token that is not %s's: %w, and init never overwrites; move it away", path, req.Name, os.ErrExist)
	}
	token, err := rt.IssueToken(ctx, admin, req)
	if err != nil {
		return fmt.Errorf("issuing a token to %s: %w", req.Name, err)
	}
	return p.write(path, token.Token+"\n", 0o600)
}
