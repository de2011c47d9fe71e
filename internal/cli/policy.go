package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/runtime-os/runtimeos/internal/cli/remote"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// loadPolicy loads the file or the folder at path.
func loadPolicy(path string) (*policy.Policy, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, badInputf("cannot read %s: %w", path, errors.Unwrap(err))
	}
	p, err := policy.Load(path)
	return p, badInput(err)
}

// policyAt loads the policy at path, or the configuration's if path is "".
func (a *app) policyAt(path string) (*policy.Policy, error) {
	if path != "" {
		return loadPolicy(path)
	}
	if _, err := os.Stat(a.config); err != nil {
		return nil, badInputf("there is no %s to name a policy; name one with --policy", a.config)
	}
	cfg, err := a.locate()
	if err != nil {
		return nil, err
	}
	return loadPolicy(nearby(cfg.Policy))
}

// activePolicy returns the policy that a server enforces. It takes an admin's token, or an auditor's.
func activePolicy(ctx context.Context, c *remote.Client) (*policy.Policy, error) {
	var active struct{ Source policy.Source }
	if err := c.Get(ctx, "/v1/policy?with=source", &active); err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	return policy.Compile(active.Source)
}
