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

// policyAt loads the policy of a --policy flag, or the configuration's if that is "".
func (a *app) policyAt(path string) (p *policy.Policy, err error) {
	if path == "" {
		if path, err = a.configuredPolicy("with --policy"); err != nil {
			return nil, err
		}
	}
	return loadPolicy(path)
}

// policyFirst returns args, or the configuration's policy if there are none.
func (a *app) policyFirst(args []string) ([]string, error) {
	if len(args) > 0 {
		return args, nil
	}
	path, err := a.configuredPolicy("as the first argument")
	return []string{path}, err
}

// configuredPolicy returns the path of the configuration's policy. how says how else to name one.
func (a *app) configuredPolicy(how string) (string, error) {
	if _, err := os.Stat(a.config); err != nil {
		return "", badInputf("there is no %s to name a policy; name one %s", a.config, how)
	}
	cfg, err := a.locate()
	if err != nil {
		return "", err
	}
	if cfg.Edge != nil {
		return "", badInputf("%s is a site's, whose policy is the centre's; name that policy %s", a.config, how)
	}
	return nearby(cfg.Policy), nil
}

// activePolicy returns the policy that a server enforces. It takes an admin's token, or an auditor's.
func activePolicy(ctx context.Context, c *remote.Client) (*policy.Policy, error) {
	var active struct{ Source policy.Source }
	if err := c.Get(ctx, "/v1/policy?with=source", &active); err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	return policy.Compile(active.Source)
}
