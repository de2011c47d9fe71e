package eval

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/client"
)

// cleanup bounds each step that must happen even after an interrupt.
const cleanup = 30 * time.Second

// Runtime is one that cases run on.
type Runtime struct {
	// Admin holds an admin's token, which no agent is given.
	Admin *client.Client
	// AdminToken is set for a temporary Runtime, whose set-up and checks may use it.
	AdminToken string
	// Secrets are the upstreams' credentials. No agent inherits a variable that holds one.
	Secrets []string
	Close   func() error
}

// Opener returns a Runtime. A temporary one lives in dir, and its config may read vars.
type Opener func(ctx context.Context, dir string, vars map[string]string) (*Runtime, error)

// stage is a Runtime with its services, and the eval's tokens for it.
type stage struct {
	*Runtime
	app      *client.Client
	people   map[string]*client.Client
	services []*process
	// upstreams names the upstream that offers each action.
	upstreams map[string]string
	// agentEnv is what an agent inherits, and env what every other command does.
	agentEnv, env []string
	closers       []func() error
}

func (r *runner) openStage(ctx context.Context, cases []Case) (_ *stage, err error) {
	s := &stage{upstreams: map[string]string{}, people: map[string]*client.Client{}}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.close())
		}
	}()
	dir, err := os.MkdirTemp("", "runtimeos-eval-")
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, func() error { return os.RemoveAll(dir) })
	shared := filepath.Join(dir, "shared")
	if err := os.Mkdir(shared, 0o700); err != nil {
		return nil, err
	}
	vars := map[string]string{"RUNTIMEOS_EVAL_DIR": shared}
	if err := s.startServices(ctx, r.suite.Services, append(slices.Clone(r.environ), "TMPDIR="+shared), vars); err != nil {
		return nil, err
	}
	if s.Runtime, err = r.Open(ctx, dir, vars); err != nil {
		return nil, err
	}
	s.closers = append(s.closers, s.Close)
	s.env = append(s.env, "RUNTIMEOS_URL="+s.Admin.URL())
	if s.AdminToken != "" {
		s.env = append(s.env, "RUNTIMEOS_ADMIN_TOKEN="+s.AdminToken)
	}
	s.agentEnv = slices.DeleteFunc(slices.Clone(r.environ), func(pair string) bool {
		_, value, _ := strings.Cut(pair, "=")
		return slices.Contains(s.Secrets, value)
	})
	if s.app, err = s.issue(ctx, "app", "eval"); err != nil {
		return nil, fmt.Errorf("an eval needs an admin's token, to issue its own: %w", err)
	}
	active, err := ActivePolicy(ctx, s.Admin)
	if err != nil {
		return nil, err
	}
	// Those of other stages too, so that no case has run when a mistake is found.
	if err := checkNames(active, r.suite.Cases); err != nil {
		return nil, err
	}
	tools, err := listAll[struct{ Action, Upstream string }](ctx, s.Admin, "/v1/tools", url.Values{})
	if err != nil {
		return nil, fmt.Errorf("listing the upstreams' tools: %w", err)
	}
	for _, tool := range tools {
		s.upstreams[tool.Action] = tool.Upstream
	}
	for _, c := range cases {
		for _, name := range slices.Concat(c.approve, c.reject) {
			if s.people[name] != nil {
				continue
			}
			if s.people[name], err = s.issue(ctx, "person", name); err != nil {
				return nil, fmt.Errorf("case %q: %s cannot vote: %w", c.Name, name, err)
			}
		}
	}
	return s, nil
}

// startServices adds each service's port to vars, and returns once they all listen.
func (s *stage) startServices(ctx context.Context, services []Service, environ []string, vars map[string]string) error {
	for _, service := range services {
		port, release, err := freePort(ctx)
		if err != nil {
			return err
		}
		vars[service.port], s.closers = port, append(s.closers, release)
	}
	s.env = environ
	for name, value := range vars {
		s.env = append(s.env, name+"="+value)
	}
	for _, service := range services {
		p, err := service.start(ctx, s.env, vars)
		if err != nil {
			return err
		}
		s.services, s.closers = append(s.services, p), append(s.closers, p.stop)
	}
	for _, p := range s.services {
		if err := p.awaitListening(ctx, vars[p.port]); err != nil {
			return err
		}
	}
	return nil
}

// issue returns a client whose token is revoked when the stage closes.
func (s *stage) issue(ctx context.Context, role, name string) (*client.Client, error) {
	var issued struct{ ID, Token string }
	if err := s.Admin.Do(ctx, http.MethodPost, "/v1/tokens", map[string]string{"role": role, "name": name, "ttl": "7d"}, &issued); err != nil {
		return nil, err
	}
	s.closers = append(s.closers, func() error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanup)
		defer cancel()
		if err := s.Admin.Do(ctx, http.MethodDelete, "/v1/tokens/"+issued.ID, nil, nil); err != nil {
			return fmt.Errorf("revoking the eval's token %s: %w", issued.ID, err)
		}
		return nil
	})
	return s.Admin.WithToken(issued.Token), nil
}

// lost returns an error if a service has ended.
func (s *stage) lost() (err error) {
	for _, p := range s.services {
		err = errors.Join(err, p.lost())
	}
	return err
}

func (s *stage) close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

// environ is this process's environment, less what would lead a command to another Runtime.
func environ() []string {
	return slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return name == "RUNTIMEOS_URL" || name == "RUNTIMEOS_TOKEN" || name == "RUNTIMEOS_ADMIN_TOKEN"
	})
}
