package sandbox

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// Guard hides a Runtime's secrets. It also protects the files that steer the Runtime, and
// the programs that it starts outside any sandbox.
func (o *Options) Guard(cfg *config.Config) error {
	o.Hide = append(o.Hide, cfg.SecretPaths()...)
	o.Protect = append(o.Protect, cfg.Policy)
	if cfg.TLS != nil {
		o.protect(cfg.TLS.Cert, cfg.TLS.ClientCA)
	}
	for _, u := range cfg.Upstreams {
		o.protect(u.OpenAPI.Spec, u.Credentials.TLS.Cert, u.Credentials.TLS.CA)
		if u.MCP.Sandbox == nil {
			o.protect(u.Command)
		}
		if h := u.Credentials.Helper; h != nil {
			o.protect(h.Command)
		}
	}
	info, err := os.Stat(cfg.Policy)
	if err != nil {
		return nil // It names no more files, and the command cannot make it.
	}
	source, err := policy.ReadSource(cfg.Policy)
	if err != nil {
		return fmt.Errorf("finding the policy's files, to keep them read-only: %w", err)
	}
	dir := cfg.Policy
	if !info.IsDir() {
		dir = filepath.Dir(dir)
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(source.Documents)), slices.Sorted(maps.Keys(source.Data))) {
		o.protect(filepath.Join(dir, filepath.FromSlash(name)))
	}
	return nil
}

// protect passes over what is not set, and over a command that is found on PATH.
func (o *Options) protect(paths ...string) {
	for _, path := range paths {
		if filepath.IsAbs(path) && !slices.Contains(o.Protect, path) {
			o.Protect = append(o.Protect, path)
		}
	}
}

// Upstream returns u with its command wrapped in its sandbox, if it has one.
func Upstream(cfg *config.Config, u config.Upstream) (config.Upstream, error) {
	s := u.MCP.Sandbox
	if s == nil {
		return u, nil
	}
	o := Options{Command: append([]string{u.Command}, u.Args...), Env: u.Env, Dir: u.Dir, Write: s.Write, Read: slices.Clone(s.Read), Memory: s.Memory}
	err := o.Guard(cfg)
	if err == nil {
		u.Command, u.Args, u.Env, err = wrap(o)
	}
	if err != nil {
		return u, fmt.Errorf("its sandbox: %w", err)
	}
	return u, nil
}
