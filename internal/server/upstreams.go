package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/view"
)

// readyWithin is the longest that a slow upstream holds up readiness.
const readyWithin = 10 * time.Second

// upstream is an upstream of any type, as the server starts and ends it.
type upstream interface {
	lifecycle.Upstream
	// Start connects and heals in the background, and yields its first attempt's result.
	Start(offer func(context.Context, []lifecycle.Tool) error) <-chan error
	Health() view.Health
	Close() error
}

type upstreams map[string]upstream

// makers make each type of upstream.
var makers = map[string]func(*Server, config.Upstream) (upstream, error){
	config.TypeMCP:       newMCP,
	config.TypeOpenAPI:   (*Server).newREST,
	config.TypeOpenAI:    (*Server).newModel,
	config.TypeAnthropic: (*Server).newModel,
	config.TypeA2A:       (*Server).newA2A,
	config.TypeMQTT:      (*Server).newMQTT,
	config.TypePeer:      (*Server).newPeer,
	config.TypeMemory:    (*Server).newMemory,
}

// attempt is an upstream's first attempt to connect.
type attempt struct {
	upstream string
	ended    <-chan error
}

func (s *Server) newUpstreams(configs []config.Upstream) (upstreams, error) {
	all := upstreams{}
	for _, c := range configs {
		maker := makers[cmp.Or(c.Type, config.TypeMCP)]
		if maker == nil {
			return nil, fmt.Errorf("upstream %q has the type %q, which this build does not serve", c.Name, c.Type)
		}
		var err error
		if all[c.Name], err = maker(s, c); err != nil {
			return nil, fmt.Errorf("upstream %q: %w", c.Name, err)
		}
	}
	return all, nil
}

func (all upstreams) byName() map[string]lifecycle.Upstream {
	named := make(map[string]lifecycle.Upstream, len(all))
	for name, u := range all {
		named[name] = u
	}
	return named
}

func (all upstreams) start(rt *lifecycle.Runtime) []attempt {
	attempts := make([]attempt, 0, len(all))
	for name, u := range all {
		attempts = append(attempts, attempt{name, u.Start(func(ctx context.Context, tools []lifecycle.Tool) error {
			return rt.Offer(ctx, name, tools)
		})})
	}
	return attempts
}

func (all upstreams) close() error {
	errs := make([]error, 0, len(all))
	var mu sync.Mutex
	var closing sync.WaitGroup
	for name, u := range all {
		closing.Go(func() {
			if err := u.Close(); err != nil {
				mu.Lock()
				defer mu.Unlock()
				errs = append(errs, fmt.Errorf("closing upstream %q: %w", name, err))
			}
		})
	}
	closing.Wait()
	return errors.Join(errs...)
}

// awaitAttempts returns the clashes of names among the attempts that end in time.
// Upstreams log their other failures themselves, and keep trying.
func awaitAttempts(ctx context.Context, attempts []attempt, within time.Duration, log *slog.Logger) error {
	limit, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	clashes := make([]error, len(attempts))
	var waiting sync.WaitGroup
	for i, a := range attempts {
		waiting.Go(func() {
			select {
			case err := <-a.ended:
				if errors.Is(err, lifecycle.ErrClash) {
					clashes[i] = err
				}
			case <-limit.Done():
				if ctx.Err() == nil {
					log.Warn("serving without an upstream that is still connecting", "upstream", a.upstream, "waited", within)
				}
			}
		})
	}
	waiting.Wait()
	return errors.Join(clashes...)
}
