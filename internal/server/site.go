package server

import (
	"context"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/edge"
	"github.com/runtime-os/runtimeos/internal/edge/uplink"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// ownPolicy loads the policy's files. A site has none.
func ownPolicy(cfg *config.Config) (*policy.Policy, error) {
	if cfg.Edge != nil {
		return nil, nil
	}
	return policy.Load(cfg.Policy)
}

// openRuntime opens the Runtime. A site's gets its policy and its time from the centre.
func (s *Server) openRuntime(ctx context.Context, o lifecycle.Options) (*lifecycle.Runtime, error) {
	if s.config.Edge == nil {
		return lifecycle.Open(ctx, o)
	}
	machine := edge.ThisMachine()
	if s.options.Machine != nil {
		machine = *s.options.Machine
	}
	link, err := uplink.Open(ctx, uplink.Options{Config: *s.config.Edge, Store: o.Store, Keys: o.Keys, Machine: machine, Log: s.log})
	if err != nil {
		return nil, err
	}
	o.Site, o.Policy, o.Clock, s.options.Clock = link.Site, link.Policy, link.Site.Clock, link.Site.Clock
	rt, err := lifecycle.Open(ctx, o)
	if err != nil {
		return nil, err
	}
	link.Greet(ctx, rt)
	s.workers = append(s.workers, func(ctx context.Context) { link.Run(ctx, rt) })
	return rt, nil
}
